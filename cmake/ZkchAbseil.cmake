# Sets `result` to what decides the layout of Abseil's types: its release, and the options that it
# was installed with. Empty if its headers are not found.
function(zkch_describe_abseil result)
  get_target_property(folders absl::status INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" folders "${folders}")
  set(${result} "" PARENT_SCOPE)
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}/absl/base/options.h")
      file(STRINGS ${folder}/absl/base/config.h release REGEX "^#define ABSL_LTS_RELEASE_VERSION ")
      file(STRINGS ${folder}/absl/base/options.h options
           REGEX "^#define ABSL_OPTION_(INLINE_NAMESPACE_NAME|USE_)")
      string(JOIN ", " text ${release} ${options})
      string(REGEX REPLACE "#define ABSL_(OPTION_)?" "" text "${text}")
      set(${result} "${text}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
