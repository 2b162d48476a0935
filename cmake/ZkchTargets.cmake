# Adds the files that follow `target`. In a unity build each folder is one translation unit, so
# file-local names must be unique within a folder.
function(zkch_add_files target)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# Adds every .cc file under `dir`.
function(zkch_add_sources target dir)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${dir}/*.cc)
  zkch_add_files(${target} ${sources})
endfunction()

# Applies the project's language level, warnings and private include path. Further arguments are
# headers to precompile beside the common ones.
function(zkch_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${ZKCH_WERROR}>:-Werror>)
  # GCC 12 reports overlapping copies inside std::string that do not exist.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  if(ZKCH_PCH)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <filesystem> <functional> <map> <mutex> <optional> <set> <thread> <variant>
      <absl/status/statusor.h> <absl/time/time.h> <boost/json.hpp> <fmt/format.h> ${ARGN})
  endif()
endfunction()
