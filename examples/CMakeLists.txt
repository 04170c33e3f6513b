cmake_minimum_required(VERSION 3.22)
project(evaluate LANGUAGES C)

find_package(rankle 0.1 REQUIRED)
add_executable(evaluate evaluate.c)
target_link_libraries(evaluate PRIVATE rankle::rankle)
