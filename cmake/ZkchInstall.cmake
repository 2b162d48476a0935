# A tree that can be moved: nothing in it names the prefix. Its components are tools, development, and
# the shared objects: library and c.
include(CMakePackageConfigHelpers)

foreach(kind IN ITEMS BIN LIB INCLUDE)
  file(RELATIVE_PATH relative_${kind} ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${kind}DIR})
endforeach()
file(RELATIVE_PATH bin_to_lib /${relative_BIN} /${relative_LIB})
get_target_property(zkch_type zkch TYPE)

function(zkch_install_pkg_config pc_name pc_requires pc_libs)
  set(pc_libdir ${relative_LIB})
  set(pc_includedir ${relative_INCLUDE})
  file(RELATIVE_PATH pc_to_prefix /${pc_libdir}/pkgconfig /)
  string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/zkch.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endfunction()

function(zkch_install_library targets component headers)
  install(TARGETS ${targets} EXPORT zkchTargets
          LIBRARY COMPONENT ${component} NAMELINK_COMPONENT development
          ARCHIVE COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${headers}/zkch TYPE INCLUDE COMPONENT development)
endfunction()

zkch_install_library("zkch;zkch_core" library ${PROJECT_SOURCE_DIR}/include)
set(public_modules "absl_status = ${absl_VERSION} absl_statusor absl_span absl_time")
if(zkch_type STREQUAL "STATIC_LIBRARY")
  zkch_install_pkg_config(zkch
    "${public_modules} absl_cord absl_flat_hash_map absl_flat_hash_set absl_strings fmt libcurl liblz4 libzstd openssl pugixml re2 snappy yaml-cpp zlib"
    "-lzkch -lboost_json -lzookeeper_mt -pthread")
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/FindRE2.cmake ${PROJECT_SOURCE_DIR}/cmake/FindZooKeeper.cmake
                ${PROJECT_SOURCE_DIR}/cmake/FindLZ4.cmake ${PROJECT_SOURCE_DIR}/cmake/FindZstd.cmake
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/zkch COMPONENT development)
else()
  zkch_install_pkg_config(zkch "${public_modules}" "-lzkch")
endif()

if(TARGET zkch_c)
  set_target_properties(zkch_c PROPERTIES EXPORT_NAME c)
  if(zkch_type STREQUAL "SHARED_LIBRARY")
    set_property(TARGET zkch_c APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  endif()
  zkch_install_library(zkch_c c ${PROJECT_SOURCE_DIR}/bindings/c/include)
  zkch_install_pkg_config(zkch-c "" "-lzkch_c")
endif()

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/zkch)
install(EXPORT zkchTargets NAMESPACE zkch:: DESTINATION ${config_dir} COMPONENT development)
include(ZkchAbseil)
zkch_describe_abseil(zkch_abseil)
configure_package_config_file(cmake/zkchConfig.cmake.in zkchConfig.cmake
                              INSTALL_DESTINATION ${config_dir} NO_SET_AND_CHECK_MACRO)
# What a release offered keeps compiling in every later one.
write_basic_package_version_file(zkchConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/zkchConfig.cmake ${PROJECT_BINARY_DIR}/zkchConfigVersion.cmake
              ${PROJECT_SOURCE_DIR}/cmake/ZkchAbseil.cmake
        DESTINATION ${config_dir} COMPONENT development)

if(NOT ZKCH_BUILD_TOOLS)
  return()
endif()

set(ZKCH_ZSH_COMPLETION_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions
    CACHE STRING "Where zsh's completions are installed")
set(described ${PROJECT_BINARY_DIR}/described)
file(MAKE_DIRECTORY ${described})
set(descriptions)
foreach(program IN ITEMS zkch zkch-orphans zkch-rmtask)
  string(REPLACE "-" "_" target ${program}_program)
  if(TARGET ${target})
    if(zkch_type STREQUAL "SHARED_LIBRARY")
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
    endif()
    install(TARGETS ${target} COMPONENT tools)
  else()  # A link to the one static program.
    set(target zkch_program)
    install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program} TYPE BIN COMPONENT tools)
  endif()

  # Each program describes itself, so these cannot fall behind its flags.
  set(run ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE_DIR:${target}>/${program})
  set(files ${described}/${program}.1.gz ${described}/${program} ${described}/_${program})
  add_custom_command(OUTPUT ${files} DEPENDS ${target} WORKING_DIRECTORY ${described}
    COMMAND ${run} --manual > ${program}.1
    COMMAND gzip -9nf ${program}.1
    COMMAND ${run} --completion bash > ${program}
    COMMAND ${run} --completion zsh > _${program})
  list(APPEND descriptions ${files})
  install(FILES ${described}/${program}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT tools)
  install(FILES ${described}/${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT tools)
  install(FILES ${described}/_${program} DESTINATION ${ZKCH_ZSH_COMPLETION_DIR} COMPONENT tools)
endforeach()
add_custom_target(zkch_descriptions ALL DEPENDS ${descriptions})

install(FILES README.md CONTRIBUTING.md TYPE DOC COMPONENT tools)
install(DIRECTORY docs TYPE DOC COMPONENT tools)
install(FILES monitoring/alerts.yml DESTINATION ${CMAKE_INSTALL_DOCDIR}/monitoring COMPONENT tools)
zkch_install_notices(COMPONENT tools DESTINATION ${CMAKE_INSTALL_DOCDIR} ALSO CLI11)
