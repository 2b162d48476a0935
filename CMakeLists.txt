cmake_minimum_required(VERSION 3.25)
project(zkch VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Checks and repairs ClickHouse's state in ZooKeeper or Keeper")

option(ZKCH_BUILD_TOOLS "Build the command-line tools" ${PROJECT_IS_TOP_LEVEL})
option(ZKCH_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ZKCH_BUILD_C "Build the C library" ${PROJECT_IS_TOP_LEVEL})
option(ZKCH_BUILD_PYTHON "Build the Python package" OFF)
option(ZKCH_BUILD_FUZZER "Build the libFuzzer targets; needs clang" OFF)
option(ZKCH_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(ZKCH_STATIC_DEPENDENCIES "Link all but glibc into the tools" OFF)
option(ZKCH_WERROR "Treat compiler warnings as errors" OFF)
option(ZKCH_PCH "Precompile third-party headers" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Several times faster from cold. It reaches no project that includes this one.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(ZkchDependencies)
include(ZkchTargets)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(zkch)
add_library(zkch::zkch ALIAS zkch)
zkch_add_sources(zkch ${PROJECT_SOURCE_DIR}/src)
zkch_configure_target(zkch)
# The headers hold plain structs, so a minor release keeps the API but not the ABI.
set_target_properties(zkch PROPERTIES POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Without it, position-independent code is not inlined.
target_compile_options(zkch PRIVATE -fno-semantic-interposition)
target_include_directories(zkch PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(zkch PRIVATE ZKCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(zkch
  PUBLIC absl::status absl::statusor absl::span absl::time
  PRIVATE absl::cleanup absl::cord absl::flat_hash_map absl::flat_hash_set absl::strings
          Boost::json ${ZKCH_FMT} OpenSSL::SSL Snappy::snappy Threads::Threads ZLIB::ZLIB ZooKeeper::mt
          pugixml::pugixml RE2::RE2 yaml-cpp)

if(ZKCH_BUILD_TOOLS OR ZKCH_BUILD_TESTS)
  add_subdirectory(tools)
endif()
if(ZKCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
if(ZKCH_BUILD_C OR ZKCH_BUILD_PYTHON OR ZKCH_BUILD_TESTS)
  add_subdirectory(bindings)
endif()
if(ZKCH_BUILD_FUZZER)
  add_subdirectory(fuzz)
endif()
if(ZKCH_INSTALL)
  include(ZkchInstall)
endif()
if(ZKCH_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(ZkchPackages)
endif()
if(ZKCH_BUILD_TESTS AND ZKCH_BUILD_FUZZER)
  include(ZkchLint)
endif()
