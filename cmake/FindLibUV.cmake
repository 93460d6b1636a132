# Provides LibUV::LibUV. Debian ships no CMake package for libuv, and upstream's target names
# changed in 1.45. Set LibUV_LIBRARY to choose an archive.
find_path(LibUV_INCLUDE_DIR uv.h)
find_library(LibUV_LIBRARY NAMES uv libuv uv_a)
mark_as_advanced(LibUV_INCLUDE_DIR LibUV_LIBRARY)

if(EXISTS "${LibUV_INCLUDE_DIR}/uv/version.h")
  file(STRINGS "${LibUV_INCLUDE_DIR}/uv/version.h" LibUV_VERSION
    REGEX "define UV_VERSION_(MAJOR|MINOR|PATCH) ")
  string(REGEX MATCHALL "[0-9]+" LibUV_VERSION "${LibUV_VERSION}")
  list(JOIN LibUV_VERSION . LibUV_VERSION)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibUV
  REQUIRED_VARS LibUV_LIBRARY LibUV_INCLUDE_DIR
  VERSION_VAR LibUV_VERSION
  REASON_FAILURE_MESSAGE "On Debian: apt-get install libuv1-dev")

if(LibUV_FOUND AND NOT TARGET LibUV::LibUV)
  find_package(Threads REQUIRED)
  add_library(LibUV::LibUV UNKNOWN IMPORTED)
  set_target_properties(LibUV::LibUV PROPERTIES
    IMPORTED_LOCATION "${LibUV_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${LibUV_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS}")
  if(WIN32)
    # What an archive of libuv needs.
    target_link_libraries(LibUV::LibUV INTERFACE
      advapi32 dbghelp iphlpapi ole32 psapi shell32 user32 userenv ws2_32)
  endif()
endif()
