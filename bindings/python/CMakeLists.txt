find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

# Always one translation unit: most of the time goes on pybind11's headers.
file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
Python_add_library(zkch_python MODULE WITH_SOABI ${sources})
zkch_configure_target(zkch_python)
target_link_libraries(zkch_python PRIVATE zkch_binding_options absl::cleanup pybind11::headers)
target_link_options(zkch_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(ZKCH_BUILD_TESTS)
  target_compile_options(zkch_python PRIVATE -O0)
endif()

# With this folder on PYTHONPATH, the package works from the build tree.
set(staged ${PROJECT_BINARY_DIR}/python)
set_target_properties(zkch_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${staged}/zkch
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden)
file(GLOB files CONFIGURE_DEPENDS zkch/*.py zkch/*.pyi zkch/py.typed)
file(MAKE_DIRECTORY ${staged}/zkch)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${staged}/zkch/${name} SYMBOLIC)
endforeach()

# Only on request, since the prefix is then a site-packages: cmake --install --component python.
install(TARGETS zkch_python LIBRARY DESTINATION zkch COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${files} DESTINATION zkch COMPONENT python EXCLUDE_FROM_ALL)
zkch_install_notices(COMPONENT python EXCLUDE_FROM_ALL DESTINATION zkch ALSO pybind11)
# No path leads from a site-packages to the library's prefix, so the package gets its own copy.
if(BUILD_SHARED_LIBS)
  set_property(TARGET zkch_python APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  install(TARGETS zkch LIBRARY DESTINATION zkch COMPONENT python EXCLUDE_FROM_ALL NAMELINK_SKIP)
endif()

if(ZKCH_BUILD_TESTS)
  add_executable(tree-host tests/tree_host.cc)
  zkch_configure_target(tree-host)
  target_compile_options(tree-host PRIVATE -O0)
  target_link_libraries(tree-host PRIVATE zkch_test_support)
  set_target_properties(tree-host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  add_test(NAME python
    COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/tests)
  add_test(NAME python_stubs
    COMMAND Python::Interpreter -m mypy.stubtest zkch._native
            --allowlist ${CMAKE_CURRENT_SOURCE_DIR}/tests/stubtest.txt)
  set_tests_properties(python python_stubs PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${staged};MYPYPATH=${CMAKE_CURRENT_SOURCE_DIR};ZKCH_TREE_HOST=$<TARGET_FILE:tree-host>")
endif()
