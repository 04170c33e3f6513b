# The libraries that rankle builds on. The trainer needs only `core_libraries`.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

foreach(package jansson libxxhash libmd openblas lapacke hdf5 libzip matio inih popt)
  pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()
find_library(csv_library csv REQUIRED)

set(core_libraries PkgConfig::jansson PkgConfig::libxxhash PkgConfig::libmd PkgConfig::lapacke
                   PkgConfig::openblas Threads::Threads ${CMAKE_DL_LIBS} m)
set(format_libraries PkgConfig::hdf5 PkgConfig::libzip PkgConfig::matio PkgConfig::inih ${csv_library})
