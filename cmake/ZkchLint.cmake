# Translation units that hold all the project's code, for clang-tidy. They are never built.
# It spends half a minute on third-party headers in each unit, however little of ours is in it.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

function(zkch_add_lint_unit name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/(chdb_host|release-0.1)/")
  # Each file goes to the first unit that names it, and its main() gets a name of its own.
  list(REMOVE_ITEM sources ${zkch_linted})
  set(zkch_linted ${zkch_linted} ${sources} PARENT_SCOPE)
  set(text "")
  foreach(source IN LISTS sources)
    set(line "#include \"${source}\"\n")
    file(STRINGS ${source} has_main REGEX "^int main\\(")
    if(has_main)
      list(FIND sources ${source} index)
      set(line "#define main Main${index}\n${line}#undef main\n")
    endif()
    string(APPEND text "${line}")
  endforeach()
  set(unit ${PROJECT_BINARY_DIR}/lint/${name}.cc)
  file(CONFIGURE OUTPUT ${unit} CONTENT "${text}" @ONLY)

  add_library(zkch_lint_${name} OBJECT EXCLUDE_FROM_ALL ${unit})
  set_target_properties(zkch_lint_${name} PROPERTIES UNITY_BUILD OFF CXX_EXTENSIONS OFF)
  foreach(target IN ITEMS zkch_core_objects zkch_c zkch_cli zkch_test_support zkch-fuzz bindings_test)
    target_include_directories(zkch_lint_${name} PRIVATE
      $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(zkch_lint_${name} PRIVATE
      $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  endforeach()
  target_link_libraries(zkch_lint_${name} PRIVATE Python::Module pybind11::headers)
  target_compile_features(zkch_lint_${name} PRIVATE cxx_std_20)
endfunction()

zkch_add_lint_unit(product src tools/cli)
zkch_add_lint_unit(tests tests bench fuzz bindings/python/tests)
zkch_add_lint_unit(bindings bindings examples tools)
