cmake_minimum_required(VERSION 3.21)

file(STRINGS include/dsclient/base.h version_line REGEX "define DS_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(dsclient VERSION ${version} LANGUAGES C
  DESCRIPTION "A client for the diagnostic port of .NET processes")

# The tools need getopt_long, which MSVC lacks.
include(CMakeDependentOption)
cmake_dependent_option(DSCLIENT_TOOLS "Build dsctl, dsagent and the examples"
  ${PROJECT_IS_TOP_LEVEL} "NOT MSVC" OFF)
option(DSCLIENT_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(DSCLIENT_TESTS "Build the tests, fuzz targets and benchmarks" OFF)
option(DSCLIENT_STATIC "Link the programs fully statically, and strip them (Linux)" OFF)
option(DSCLIENT_WERROR "Treat warnings as errors" OFF)
set(DSCLIENT_SANITIZE "" CACHE STRING "A list for -fsanitize, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(cmake/Compiler.cmake)
find_package(LibUV 1.44 REQUIRED)
find_package(ZLIB REQUIRED)
include(cmake/Library.cmake)

if(DSCLIENT_TOOLS OR DSCLIENT_TESTS)
  add_subdirectory(examples)
endif()
if(DSCLIENT_INSTALL)
  include(cmake/Install.cmake)
endif()
if(DSCLIENT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
