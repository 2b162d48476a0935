set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(zkch_c SHARED api.cc results.cc)
add_library(zkch::c ALIAS zkch_c)
zkch_configure_target(zkch_c)
target_include_directories(zkch_c PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(zkch_c PRIVATE ZKCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(zkch_c PRIVATE zkch_binding_options)
target_link_options(zkch_c PRIVATE LINKER:--version-script=${exports})
# The C ABI only grows, so its number does not follow the project's. Its users need no C++.
set_target_properties(zkch_c PROPERTIES
  SOVERSION 1 VERSION 1.${PROJECT_VERSION} LINK_DEPENDS ${exports}
  INTERFACE_COMPILE_FEATURES "")

if(ZKCH_BUILD_TESTS)
  target_link_libraries(bindings_test PRIVATE zkch::c)
  target_compile_definitions(bindings_test PRIVATE ZKCH_C_LIBRARY="$<TARGET_FILE:zkch_c>")
endif()
