cmake_minimum_required(VERSION 3.20)
project(rankle VERSION 0.1.0 LANGUAGES C DESCRIPTION "Profiled side-channel analysis of AES")

option(RANKLE_WERROR "Treat warnings as errors" OFF)
option(RANKLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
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
  add_compile_options(-g -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)

file(GLOB command_sources CONFIGURE_DEPENDS cli/commands/*.c)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(TRANSFORM command_sources REPLACE ".*/(.*)\\.c" "COMMAND(\\1)" OUTPUT_VARIABLE commands)
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT generated/commands.def CONTENT "${commands}\n")
add_executable(rankle_cli ${cli_sources} ${command_sources})
target_include_directories(rankle_cli PRIVATE cli ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(rankle_cli PRIVATE rankle_static PkgConfig::popt)
set_target_properties(rankle_cli PROPERTIES OUTPUT_NAME rankle)

install(TARGETS rankle_cli rankle_shared rankle_static)
install(DIRECTORY include/rankle TYPE INCLUDE)

if(RANKLE_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
