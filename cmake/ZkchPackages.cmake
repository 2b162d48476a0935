# What `cpack` makes: a tarball of the tools if their dependencies are linked statically, and
# otherwise Debian packages. scripts/make-tarball and the preset `deb` build for each.
set(CPACK_PACKAGE_CONTACT "The zkch maintainers" CACHE STRING "The packages' Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "checks and repairs ClickHouse's state in ZooKeeper or Keeper")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)

if(ZKCH_STATIC_DEPENDENCIES)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME zkch-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_COMPONENTS_ALL tools)
  set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
else()
  set(CPACK_GENERATOR DEB)
  set(CPACK_COMPONENTS_ALL tools library c development)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR})
  set(library_package libzkch${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

  if(BUILD_SHARED_LIBS)
    zkch_install_notices(COMPONENT library DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${library_package})
    zkch_install_notices(COMPONENT c DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/libzkch-c1)
  endif()

  set(CPACK_DEBIAN_TOOLS_PACKAGE_NAME zkch)
  set(CPACK_DEBIAN_TOOLS_PACKAGE_SECTION database)
  set(CPACK_DEBIAN_TOOLS_DESCRIPTION "The programs zkch, zkch-orphans and zkch-rmtask.")
  set(CPACK_DEBIAN_TOOLS_PACKAGE_DEPENDS "${library_package} (= ${PROJECT_VERSION})")

  set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME ${library_package})
  set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_LIBRARY_PACKAGE_RECOMMENDS tzdata)
  set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The shared library for C++.")
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

  set(CPACK_DEBIAN_C_PACKAGE_NAME libzkch-c1)
  set(CPACK_DEBIAN_C_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_C_DESCRIPTION "The shared library for C, and for languages that call C.")
  set(CPACK_DEBIAN_C_PACKAGE_DEPENDS "${library_package} (= ${PROJECT_VERSION})")

  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libzkch-dev)
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "Headers, and files for CMake and pkg-config.")
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS
      "${library_package} (= ${PROJECT_VERSION}), libzkch-c1 (= ${PROJECT_VERSION}), libabsl-dev")
endif()

include(CPack)
