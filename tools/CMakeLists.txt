find_package(CLI11 CONFIG REQUIRED)

add_library(zkch_cli STATIC)
zkch_add_sources(zkch_cli ${CMAKE_CURRENT_SOURCE_DIR}/cli)
zkch_configure_target(zkch_cli)
target_include_directories(zkch_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(zkch_cli PUBLIC zkch::zkch PRIVATE CLI11::CLI11 ${ZKCH_FMT})

set(ZKCH_PCH OFF)
if(ZKCH_STATIC_DEPENDENCIES)
  add_executable(zkch_program zkch_static.cc)
  zkch_configure_target(zkch_program)
  target_link_libraries(zkch_program PRIVATE zkch_cli OpenSSL::Crypto)
  target_link_options(zkch_program PRIVATE -static-pie)
  set_target_properties(zkch_program PROPERTIES OUTPUT_NAME zkch UNITY_BUILD OFF)
  add_custom_command(TARGET zkch_program POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink zkch $<TARGET_FILE_DIR:zkch_program>/zkch-orphans
    COMMAND ${CMAKE_COMMAND} -E create_symlink zkch $<TARGET_FILE_DIR:zkch_program>/zkch-rmtask)
  return()
endif()

foreach(program IN ITEMS zkch zkch-orphans zkch-rmtask)
  string(REPLACE "-" "_" name ${program})
  add_executable(${name}_program ${name}.cc)
  zkch_configure_target(${name}_program)
  target_link_libraries(${name}_program PRIVATE zkch_cli)
  set_target_properties(${name}_program PROPERTIES OUTPUT_NAME ${program} UNITY_BUILD OFF)
endforeach()
