cmake_minimum_required(VERSION 3.22)
project(rankle VERSION 0.1.0 LANGUAGES C DESCRIPTION "Profiled side-channel analysis of AES")

option(RANKLE_WERROR "Treat warnings as errors" OFF)
option(RANKLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RANKLE_CORE_ONLY "Build only the networks, their engines and their tests, on the C library alone" OFF)
option(RANKLE_TESTS "Build the C tests" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2") # assertions stay on: they guard the kernels' contracts

# Contraction is off so that the source alone decides how every sum rounds.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -Wformat=2 -Wno-format-nonliteral -Wno-psabi
                    -Wno-missing-field-initializers $<$<BOOL:${RANKLE_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(RANKLE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)
include(cmake/gpu.cmake)
if(NOT RANKLE_CORE_ONLY)
  include(cmake/command.cmake)
  include(cmake/install.cmake)
  include(cmake/packages.cmake)
endif()

if(RANKLE_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
