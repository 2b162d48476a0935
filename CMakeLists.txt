cmake_minimum_required(VERSION 3.25)
project(zkch VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Checks and repairs ClickHouse's state in ZooKeeper or Keeper")

option(ZKCH_BUILD_TOOLS "Build the command-line tools" ${PROJECT_IS_TOP_LEVEL})
option(ZKCH_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ZKCH_BUILD_FUZZER "Build the libFuzzer targets; needs clang" OFF)
option(ZKCH_WERROR "Treat compiler warnings as errors" OFF)
option(ZKCH_PCH "Precompile third-party headers" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(ZkchDependencies)
include(ZkchTargets)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(zkch)
add_library(zkch::zkch ALIAS zkch)
zkch_add_sources(zkch ${PROJECT_SOURCE_DIR}/src)
zkch_configure_target(zkch)
set_target_properties(zkch PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(zkch PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(zkch PRIVATE ZKCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(zkch
  PUBLIC absl::status absl::statusor absl::span absl::time
  PRIVATE absl::cleanup absl::cord absl::flat_hash_map absl::flat_hash_set absl::strings
          Boost::json fmt::fmt OpenSSL::SSL Snappy::snappy Threads::Threads ZLIB::ZLIB ZooKeeper::mt
          pugixml::pugixml yaml-cpp)

if(ZKCH_BUILD_TOOLS OR ZKCH_BUILD_TESTS)
  add_subdirectory(tools)
endif()
if(ZKCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
if(ZKCH_BUILD_FUZZER)
  add_subdirectory(fuzz)
endif()
if(ZKCH_BUILD_TESTS AND ZKCH_BUILD_FUZZER)
  include(ZkchLint)
endif()
