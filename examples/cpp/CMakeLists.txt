# A project that uses Papirus by its own name.
#
#     cmake -S . -B build -DCMAKE_PREFIX_PATH=DIR && cmake --build build && build/fill
cmake_minimum_required(VERSION 3.13)
project(fill CXX)

find_package(Papirus 0.1 REQUIRED)

add_executable(fill fill.cpp)
target_link_libraries(fill Papirus::papi)

add_executable(fill_static fill.cpp)
target_link_libraries(fill_static Papirus::papi_static)
