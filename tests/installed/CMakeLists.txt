cmake_minimum_required(VERSION 3.22)
project(energy LANGUAGES CXX)

find_package(polyfuse 0.1 REQUIRED)
add_executable(energy energy.cpp)
target_link_libraries(energy PRIVATE polyfuse::polyfuse)
