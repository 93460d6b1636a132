# The shared and the static library, from one set of objects.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS protocol/*.c lib/*.c)
list(FILTER sources EXCLUDE REGEX "/lib/os/[^/]*$")

# A file in lib/os is named after the platforms that it serves.
set(system_libraries)
if(WIN32)
  set(platforms windows)
  set(system_libraries advapi32 ntdll shell32 userenv ws2_32)
elseif(CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  set(platforms unix linux)
else()
  set(platforms unix bsd)
endif()
foreach(platform common ${platforms})
  file(GLOB platform_sources CONFIGURE_DEPENDS lib/os/${platform}*.c)
  list(APPEND sources ${platform_sources})
endforeach()

add_library(dsclient_objects OBJECT ${sources})
target_include_directories(dsclient_objects PRIVATE include .)
target_link_libraries(dsclient_objects PRIVATE LibUV::LibUV ZLIB::ZLIB)
target_compile_options(dsclient_objects PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-semantic-interposition>)
set_target_properties(dsclient_objects PROPERTIES
  C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)

add_library(dsclient_shared SHARED $<TARGET_OBJECTS:dsclient_objects>)
add_library(dsclient_static STATIC $<TARGET_OBJECTS:dsclient_objects>)
set_target_properties(dsclient_shared PROPERTIES EXPORT_NAME dsclient
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(dsclient_static PROPERTIES EXPORT_NAME static)

foreach(library dsclient_shared dsclient_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME dsclient)
  target_link_libraries(${library} PRIVATE ${system_libraries})
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # libuv is public for the sake of <dsclient/uv.h>.
  target_link_libraries(${library} PUBLIC LibUV::LibUV PRIVATE ZLIB::ZLIB)
endforeach()

# Debian's archive of libuv cannot go into a shared library.
set_target_properties(dsclient_shared PROPERTIES EXCLUDE_FROM_ALL ${DSCLIENT_STATIC})
if(WIN32)
  include(${CMAKE_CURRENT_LIST_DIR}/Exports.cmake)
  set_target_properties(dsclient_shared PROPERTIES PREFIX "")
endif()
if(MSVC)
  # dsclient.lib is the DLL's import library.
  set_target_properties(dsclient_static PROPERTIES OUTPUT_NAME dsclient_static)
endif()

add_library(dsclient::static ALIAS dsclient_static)
if(PROJECT_IS_TOP_LEVEL OR BUILD_SHARED_LIBS)
  add_library(dsclient::dsclient ALIAS dsclient_shared)
else()
  add_library(dsclient::dsclient ALIAS dsclient_static)
endif()
