# zkch::zkch is the whole library. zkch::core is the same without the SELECT analysis, the retention
# advice, and the HTML page and table of views that use it, for a service that only checks and repairs.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.cc)
set(analysis_sources ${core_sources})
set(analysis_pattern "^src/(sql/(select|ranges)/|lifecycle/|client/lifecycle|config/schema_file")
string(APPEND analysis_pattern "|report/(html/|lifecycle|query_ranges)|monitor/page|dispatch/)")
list(FILTER core_sources EXCLUDE REGEX ${analysis_pattern})
list(FILTER analysis_sources INCLUDE REGEX ${analysis_pattern})

foreach(part IN ITEMS core analysis)
  add_library(zkch_${part}_objects OBJECT)
  zkch_add_files(zkch_${part}_objects ${${part}_sources})
  zkch_configure_target(zkch_${part}_objects)
  # Without it, position-independent code is not inlined.
  target_compile_options(zkch_${part}_objects PRIVATE -fno-semantic-interposition)
  target_compile_definitions(zkch_${part}_objects PRIVATE ZKCH_VERSION="${PROJECT_VERSION}")
endforeach()

add_library(zkch $<TARGET_OBJECTS:zkch_core_objects> $<TARGET_OBJECTS:zkch_analysis_objects>)
add_library(zkch::zkch ALIAS zkch)
add_library(zkch_core $<TARGET_OBJECTS:zkch_core_objects>)
add_library(zkch::core ALIAS zkch_core)
set_target_properties(zkch_core PROPERTIES EXPORT_NAME core)
# The headers hold plain structs, so a minor release keeps the API but not the ABI.
set_target_properties(zkch zkch_core PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

foreach(target IN ITEMS zkch zkch_core zkch_core_objects zkch_analysis_objects)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # A project that includes this one compiles only what it links.
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT ZKCH_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target}
    PUBLIC absl::status absl::statusor absl::span absl::time
    PRIVATE absl::cleanup absl::cord absl::flat_hash_map absl::flat_hash_set absl::strings
            Boost::json CURL::libcurl ${ZKCH_FMT} OpenSSL::SSL Snappy::snappy Threads::Threads
            ZLIB::ZLIB ZooKeeper::mt pugixml::pugixml RE2::RE2 ${ZKCH_YAML} LZ4::LZ4 Zstd::Zstd)
endforeach()
