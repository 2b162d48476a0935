# Two translation units that hold all the project's code, for clang-tidy. They are never built.
# It spends half a minute on third-party headers in each unit, however little of ours is in it.
function(zkch_add_lint_unit name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/chdb_host/")
  list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" text ${sources})
  set(unit ${PROJECT_BINARY_DIR}/lint/${name}.cc)
  file(CONFIGURE OUTPUT ${unit} CONTENT "${text}" @ONLY)

  add_library(zkch_lint_${name} OBJECT EXCLUDE_FROM_ALL ${unit})
  set_target_properties(zkch_lint_${name} PROPERTIES UNITY_BUILD OFF CXX_EXTENSIONS OFF)
  foreach(target IN ITEMS zkch zkch_cli zkch_test_support zkch-fuzz)
    target_include_directories(zkch_lint_${name} PRIVATE
      $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(zkch_lint_${name} PRIVATE
      $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  endforeach()
  target_compile_features(zkch_lint_${name} PRIVATE cxx_std_20)
endfunction()

zkch_add_lint_unit(product src tools/cli)
zkch_add_lint_unit(tests tests bench fuzz)
