# What `cmake --install` lays down. No file names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rankle)

install(TARGETS rankle_cli rankle_static)
install(FILES ${PROJECT_BINARY_DIR}/rankle.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/rankle.bash RENAME rankle
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES LICENSE RENAME copyright TYPE DOC)
install(DIRECTORY docs/ examples TYPE DOC)
install(DIRECTORY contrib/slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/rankle USE_SOURCE_PERMISSIONS OPTIONAL)
install(DIRECTORY include/rankle TYPE INCLUDE)

# find_package(rankle) gives rankle::rankle, as add_subdirectory does.
add_library(rankle::rankle ALIAS rankle_shared)
set_target_properties(rankle_shared PROPERTIES EXPORT_NAME rankle)
install(TARGETS rankle_shared EXPORT rankle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT rankle NAMESPACE rankle:: FILE rankle-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(rankle-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rankle-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN private_link_flags " " private_libs)
configure_file(cmake/rankle.pc.in rankle.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rankle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
