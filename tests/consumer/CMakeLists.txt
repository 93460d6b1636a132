# Someone else's project, which builds main.c against dsclient. See tests/packages.sh.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

if(FETCH_FROM)
  include(FetchContent)
  FetchContent_Declare(dsclient GIT_REPOSITORY ${FETCH_FROM} GIT_TAG ${FETCH_TAG})
  FetchContent_MakeAvailable(dsclient)
  if(TARGET dsctl)
    message(FATAL_ERROR "A subproject should build the library alone")
  endif()
else()
  find_package(dsclient 0.1 REQUIRED)
endif()

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE dsclient::dsclient)
