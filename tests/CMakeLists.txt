find_package(GTest CONFIG REQUIRED)

# Tests spend their time in the library and in servers; optimising them only slows the build.
add_compile_options(-O0)

add_library(zkch_test_support STATIC)
zkch_add_sources(zkch_test_support ${CMAKE_CURRENT_SOURCE_DIR}/support)
zkch_configure_target(zkch_test_support <gmock/gmock.h>)
target_include_directories(zkch_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(zkch_test_support PRIVATE
  ZKCH_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  ZKCH_CHDB_HOST="$<TARGET_FILE:chdb-host>"
  ZKCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(zkch_test_support PUBLIC zkch::zkch Boost::json fmt::fmt GTest::gmock
                      PRIVATE OpenSSL::SSL)

# Never sanitized: it only hosts ClickHouse, which brings its own allocator.
add_executable(chdb-host chdb_host/main.cc chdb_host/server.cc support/socket.cc)
target_include_directories(chdb-host PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
zkch_configure_target(chdb-host)
target_compile_options(chdb-host PRIVATE -fno-sanitize=all)
target_link_options(chdb-host PRIVATE -fno-sanitize=all)
target_link_libraries(chdb-host PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
set_target_properties(chdb-host PROPERTIES
  DISABLE_PRECOMPILE_HEADERS ON UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(zkch_test_support chdb-host)

add_executable(keeper-stand-in keeper_host/main.cc)
zkch_configure_target(keeper-stand-in)
target_link_libraries(keeper-stand-in PRIVATE zkch_test_support)
set_target_properties(keeper-stand-in PROPERTIES
  DISABLE_PRECOMPILE_HEADERS ON UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# One program per folder, so that each starts its servers once.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
foreach(suite IN LISTS suites)
  add_executable(${suite}_test)
  zkch_add_sources(${suite}_test ${CMAKE_CURRENT_SOURCE_DIR}/${suite})
  set(pch_wanted ${ZKCH_PCH})
  set(ZKCH_PCH OFF)
  zkch_configure_target(${suite}_test)
  set(ZKCH_PCH ${pch_wanted})
  if(ZKCH_PCH)
    target_precompile_headers(${suite}_test REUSE_FROM zkch_test_support)
  endif()
  target_link_libraries(${suite}_test PRIVATE zkch_test_support GTest::gmock_main)
  set_target_properties(${suite}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(NOT suite STREQUAL "drills")
    add_test(NAME ${suite} COMMAND ${suite}_test --gtest_brief=1)
    set_tests_properties(${suite} PROPERTIES TIMEOUT 1200)
  endif()
endforeach()

# The drills take longest, so they run as three tests, and start first. Those of S3Queue need an
# object store, and are left to scripts/release-check.
foreach(shard RANGE 2)
  add_test(NAME drills-${shard} COMMAND drills_test --gtest_brief=1 --gtest_filter=-S3QueueDrill.*)
  set_tests_properties(drills-${shard} PROPERTIES TIMEOUT 1200 COST 1000
    ENVIRONMENT "GTEST_TOTAL_SHARDS=3;GTEST_SHARD_INDEX=${shard}")
endforeach()

if(ZKCH_INSTALL AND ZKCH_BUILD_TOOLS AND ZKCH_BUILD_C)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/run ${PROJECT_BINARY_DIR})
  set_tests_properties(package PROPERTIES TIMEOUT 1200
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}")
endif()
