# Live tests that need no shell, for cross builds. Their environment names the runtime: see
# support/program.h.
add_library(program_support STATIC support/program.c)
target_link_libraries(program_support PUBLIC test_support)

set(programs runtime)
if(WIN32)
  list(APPEND programs windows)
endif()
foreach(name IN LISTS programs)
  add_executable(platform_${name} ${name}.c)
  target_link_libraries(platform_${name} PRIVATE program_support failing_allocator)
endforeach()
if(CMAKE_CROSSCOMPILING)
  add_tests(platform 300)
endif()

if(NOT DSCLIENT_LIVE_TESTS)
  return()
endif()

add_executable(live_bsd bsd.c ${PROJECT_SOURCE_DIR}/lib/os/bsd_ports.c)
target_link_libraries(live_bsd PRIVATE live_support failing_allocator)
set(programs bsd)

# Python cannot load a library that was built for a sanitizer.
if(NOT DSCLIENT_SANITIZE)
  add_executable(live_python python.c)
  target_link_libraries(live_python PRIVATE live_support)
  target_compile_definitions(live_python PRIVATE SHARED_LIBRARY="$<TARGET_FILE:dsclient_shared>")
  add_dependencies(live_python dsclient_shared)
  list(APPEND programs python)
endif()
add_tests(live 600)
