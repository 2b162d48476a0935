# Part of zkch's own build, and also a project of its own that uses an installed zkch:
#
#   cmake -S examples -B /tmp/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build /tmp/examples
cmake_minimum_required(VERSION 3.25)
project(zkch_examples LANGUAGES C CXX)

if(NOT TARGET zkch::zkch)
  find_package(zkch CONFIG REQUIRED)
endif()
find_package(Threads REQUIRED)

add_executable(remove_orphans remove_orphans.cc)
target_link_libraries(remove_orphans PRIVATE zkch::core)

add_executable(retire_host retire_host.cc)
target_link_libraries(retire_host PRIVATE zkch::core)

add_executable(health_check health_check.cc)
target_link_libraries(health_check PRIVATE zkch::zkch Threads::Threads)

if(TARGET zkch::c)
  add_executable(list_orphans list_orphans.c)
  target_link_libraries(list_orphans PRIVATE zkch::c)
  set_target_properties(list_orphans PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
endif()
