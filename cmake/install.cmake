install(TARGETS rankle_cli rankle_shared rankle_static)
install(DIRECTORY include/rankle TYPE INCLUDE)
