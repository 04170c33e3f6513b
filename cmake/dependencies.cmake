# The libraries that rankle builds on.
find_package(Threads REQUIRED)
set(core_libraries Threads::Threads ${CMAKE_DL_LIBS} m)
if(RANKLE_CORE_ONLY)
  return()
endif()

find_package(PkgConfig REQUIRED)
foreach(package jansson libxxhash libmd lapacke hdf5 libzip matio inih popt)
  pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()
pkg_check_modules(blas REQUIRED IMPORTED_TARGET openblas)
find_library(csv_library csv REQUIRED)

list(PREPEND core_libraries PkgConfig::jansson PkgConfig::libxxhash PkgConfig::libmd PkgConfig::lapacke
     PkgConfig::blas)
set(format_libraries PkgConfig::hdf5 PkgConfig::libzip PkgConfig::matio PkgConfig::inih ${csv_library})
