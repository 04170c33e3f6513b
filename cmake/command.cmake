# The `rankle` command. Each file in cli/commands is one of its commands.
file(GLOB command_sources CONFIGURE_DEPENDS cli/commands/*.c)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(TRANSFORM command_sources REPLACE ".*/(.*)\\.c" "COMMAND(\\1)" OUTPUT_VARIABLE commands)
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT generated/commands.def CONTENT "${commands}\n")
add_executable(rankle_cli ${cli_sources} ${command_sources})
target_include_directories(rankle_cli PRIVATE cli ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(rankle_cli PRIVATE rankle_static PkgConfig::rk_popt)
set_target_properties(rankle_cli PROPERTIES OUTPUT_NAME rankle)

add_custom_command(TARGET rankle_cli POST_BUILD BYPRODUCTS rankle.1 rankle.bash
                   COMMAND rankle_cli manual man > rankle.1 COMMAND rankle_cli manual bash > rankle.bash)
