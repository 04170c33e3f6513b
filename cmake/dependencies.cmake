# The libraries that rankle builds on.
find_package(Threads REQUIRED)
set(core_libraries Threads::Threads ${CMAKE_DL_LIBS} m)
if(RANKLE_CORE_ONLY)
  return()
endif()

find_package(PkgConfig)
set(missing "")
foreach(package jansson libxxhash libcrypto lapacke openblas hdf5 libzip matio inih popt)
  if(PkgConfig_FOUND)
    pkg_check_modules(rk_${package} IMPORTED_TARGET ${package})
  endif()
  if(NOT rk_${package}_FOUND)
    list(APPEND missing ${package})
  endif()
  list(APPEND private_link_flags ${rk_${package}_LDFLAGS})
endforeach()
if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "These libraries were not found with their headers: ${missing}. On Debian and Ubuntu, "
                      "`scripts/install-packages.sh build` installs them; docs/install.md has the list.")
endif()
list(APPEND private_link_flags -lpthread -ldl -lm)

# LAPACK is a private copy. A shared one would be whichever the host process has loaded, as conda's NumPy has its
# own: results would then differ from the command's, and setting its thread count can hang the host.
find_library(lapacke_archive liblapacke.a HINTS ${rk_lapacke_LIBRARY_DIRS} REQUIRED)
find_library(openblas_archive libopenblas.a HINTS ${rk_openblas_LIBRARY_DIRS} REQUIRED)
add_library(private_lapack INTERFACE IMPORTED)
target_include_directories(private_lapack INTERFACE ${rk_lapacke_INCLUDE_DIRS} ${rk_openblas_INCLUDE_DIRS})
target_link_libraries(private_lapack INTERFACE ${lapacke_archive} ${openblas_archive} -l:libgfortran.so.5)
target_link_options(private_lapack INTERFACE LINKER:--exclude-libs,liblapacke.a:libopenblas.a)

list(PREPEND core_libraries PkgConfig::rk_jansson PkgConfig::rk_libxxhash PkgConfig::rk_libcrypto
     private_lapack)
set(format_libraries PkgConfig::rk_hdf5 PkgConfig::rk_libzip PkgConfig::rk_matio PkgConfig::rk_inih)
