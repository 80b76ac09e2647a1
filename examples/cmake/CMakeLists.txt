# A project that knows only PAPI.
#
#     cmake -S . -B build -DPAPI_PREFIX=DIR && cmake --build build && build/count
cmake_minimum_required(VERSION 3.13)
project(count C)

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_SOURCE_DIR})
find_package(PAPI 6.0 REQUIRED)

add_executable(count ../count.c)
target_link_libraries(count PAPI::PAPI)
