# A user's project from the time of release 0.1.0, with that release's examples.
cmake_minimum_required(VERSION 3.25)
project(old_service LANGUAGES C CXX)

find_package(zkch 0.1 CONFIG REQUIRED)
add_executable(remove_orphans remove_orphans.cc)
target_link_libraries(remove_orphans PRIVATE zkch::core)
add_executable(list_orphans list_orphans.c)
target_link_libraries(list_orphans PRIVATE zkch::c)
