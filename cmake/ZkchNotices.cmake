# The notices of the libraries that a package links, taken from the Debian packages that it is built
# with. Each row is a target's namespace and its package.
set(zkch_notice_sources
    absl=libabsl-dev Boost=libboost1.81-dev CLI11=libcli11-dev CURL=libcurl4-openssl-dev
    fmt=libfmt-dev LZ4=liblz4-dev OpenSSL=libssl-dev pugixml=libpugixml-dev pybind11=pybind11-dev
    RE2=libre2-dev Snappy=libsnappy-dev Threads=libc6-dev yaml-cpp=libyaml-cpp-dev ZLIB=zlib1g-dev
    ZooKeeper=libzookeeper-mt-dev Zstd=libzstd-dev)

# Installs the notices of the library's dependencies, and of those named after ALSO, into
# DESTINATION/third-party. Other arguments go to install().
function(zkch_install_notices)
  cmake_parse_arguments(arg "" DESTINATION ALSO ${ARGN})
  get_target_property(linked zkch_core_objects LINK_LIBRARIES)
  list(TRANSFORM linked REPLACE "::.*" "")
  list(REMOVE_DUPLICATES linked)
  set(packages libstdc++6)  # One notice covers all of GCC's runtime.
  foreach(name IN LISTS linked arg_ALSO)
    if(NOT ";${zkch_notice_sources}" MATCHES ";${name}=([^;]+)")
      message(FATAL_ERROR "zkch links ${name}; add its package to cmake/ZkchNotices.cmake")
    endif()
    list(APPEND packages ${CMAKE_MATCH_1})
  endforeach()

  set(where DESTINATION ${arg_DESTINATION}/third-party ${arg_UNPARSED_ARGUMENTS})
  set(licences)
  set(missing)
  foreach(package IN LISTS packages)
    file(REAL_PATH ${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright notice)
    if(NOT EXISTS ${notice})
      list(APPEND missing ${package})
      continue()
    endif()
    install(FILES ${notice} RENAME ${package} ${where})
    # A notice only refers to the common licences.
    file(READ ${notice} text)
    string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]" named "${text}")
    list(APPEND licences ${named})
  endforeach()
  list(REMOVE_DUPLICATES licences)
  foreach(licence IN LISTS licences)
    file(REAL_PATH ${licence} text)
    cmake_path(GET licence FILENAME name)
    if(EXISTS ${text})
      install(FILES ${text} RENAME ${name} ${where})
    endif()
  endforeach()

  list(JOIN missing ", " missing)
  if(ZKCH_REQUIRE_NOTICES AND missing)
    message(FATAL_ERROR "There is no Debian copyright file for ${missing}")
  elseif(missing)
    message(STATUS "No notices will be installed for ${missing}: they come from Debian's packages")
  endif()
endfunction()
