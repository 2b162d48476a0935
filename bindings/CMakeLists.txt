# Too few files for precompiled headers to pay.
set(ZKCH_PCH OFF)

add_library(zkch_binding_options STATIC common/options.cc)
zkch_configure_target(zkch_binding_options)
target_include_directories(zkch_binding_options PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(zkch_binding_options PUBLIC zkch::zkch ${ZKCH_FMT} Boost::json)
set_target_properties(zkch_binding_options PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(ZKCH_BUILD_C OR ZKCH_BUILD_TESTS)
  add_subdirectory(c)
endif()
if(ZKCH_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(ZKCH_BUILD_TESTS)
  # Set here, so that the examples' own project stays what a user would write.
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/examples)
  add_compile_options(-O0 -Wall -Wextra -Wno-missing-field-initializers
                      $<$<COMPILE_LANGUAGE:C>:-Wpedantic> $<$<BOOL:${ZKCH_WERROR}>:-Werror>)
  set(CMAKE_UNITY_BUILD OFF)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/examples)
  # The sanitizers' runtime for C lacks what the C++ inside the library needs.
  if(TARGET list_orphans AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    set_target_properties(list_orphans PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  add_dependencies(bindings_test health_check list_orphans remove_orphans retire_host)
endif()
