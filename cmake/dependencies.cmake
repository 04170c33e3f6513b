# The libraries that rankle builds on.
find_package(Threads REQUIRED)
set(core_libraries Threads::Threads ${CMAKE_DL_LIBS} m)
if(RANKLE_CORE_ONLY)
  return()
endif()

find_package(PkgConfig)
set(missing "")
foreach(package jansson libxxhash libmd libcrypto lapacke openblas hdf5 libzip matio inih popt)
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

list(PREPEND core_libraries PkgConfig::rk_jansson PkgConfig::rk_libxxhash PkgConfig::rk_libmd
     PkgConfig::rk_libcrypto PkgConfig::rk_lapacke PkgConfig::rk_openblas)
set(format_libraries PkgConfig::rk_hdf5 PkgConfig::rk_libzip PkgConfig::rk_matio PkgConfig::rk_inih)
