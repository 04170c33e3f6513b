# The GPU's kernels are compiled at run time, so the library carries their text.

# Writes the files, with an empty line after each, as a list of bytes that C can include.
function(embed name)
  set(bytes "")
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${file})
    file(READ ${PROJECT_SOURCE_DIR}/src/${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}0a")
    string(APPEND bytes "${hex}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.inc CONTENT "${bytes}")
endfunction()

embed(gpu_preamble gpu/kernels/dialect.cl kernels/constants.h kernels/formulas.h gpu/job.h gpu/kernels/model.cl)
embed(gpu_templates gpu/kernels/writers.cl gpu/kernels/arrays.cl gpu/kernels/layers.cl gpu/kernels/tied.cl
      gpu/kernels/losses.cl)
set_property(SOURCE src/gpu/plan.c APPEND PROPERTY INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)

if(RANKLE_TESTS)
  add_executable(gpu_speed EXCLUDE_FROM_ALL bench/gpu_speed.c)
  target_include_directories(gpu_speed PRIVATE src)
  target_link_libraries(gpu_speed PRIVATE rankle_static ${core_libraries})
endif()
