# The Python module, which loads the librankle.so that lies beside it, in its three homes.

# In the build folder, for the tests: PYTHONPATH=build/python.
file(GLOB python_sources CONFIGURE_DEPENDS python/rankle/*.py python/rankle/py.typed)
set(staged ${PROJECT_BINARY_DIR}/python/rankle)
file(MAKE_DIRECTORY ${staged})
foreach(source ${python_sources})
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${staged}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../librankle.so ${staged}/librankle.so SYMBOLIC)

# In the wheel, with the command. pyproject.toml asks for this component alone.
if(SKBUILD)
  install(PROGRAMS $<TARGET_FILE:rankle_shared> RENAME librankle.so DESTINATION rankle COMPONENT wheel)
  install(TARGETS rankle_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()

# In the Debian package, with all that `cmake --install` lays down.
set(dist_packages lib/python3/dist-packages)
file(RELATIVE_PATH library_from_module ${CMAKE_INSTALL_PREFIX}/${dist_packages}/rankle
     ${CMAKE_INSTALL_FULL_LIBDIR}/librankle.so)
file(CREATE_LINK ${library_from_module} ${PROJECT_BINARY_DIR}/generated/librankle.so SYMBOLIC)
install(FILES ${python_sources} ${PROJECT_BINARY_DIR}/generated/librankle.so
        DESTINATION ${dist_packages}/rankle COMPONENT deb EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} rankle Unspecified / ${PROJECT_BINARY_DIR} rankle deb /)
set(CPACK_PACKAGE_CONTACT "The rankle authors")
set(CPACK_PACKAGE_DESCRIPTION "Finds how many power or EM traces give away an AES key, and how far that answer
can be trusted. Holds the command, the C library with its headers, and the Python module.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-numpy, python3-tqdm")
if(PROJECT_IS_TOP_LEVEL)
  include(CPack)
endif()
