# Each C file in unit/, live/, soak/, fuzz/ and bench/ is a program, and each C# file in targets/
# an assembly, so a new one needs no entry here.
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY NAMES cmocka cmocka-static REQUIRED)
option(DSCLIENT_LIVE_TESTS "Build the tests that need a .NET SDK" ON)
option(DSCLIENT_FUZZ "Link the fuzz targets with libFuzzer (clang)" OFF)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC dsclient::static ZLIB::ZLIB ${CMOCKA_LIBRARY} m)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # Tests take small sizes from 64-bit random numbers.
  target_compile_options(test_support PUBLIC -Wno-conversion)
endif()

# Builds KIND/NAME.c as KIND_NAME, and lists the names in `programs`.
function(add_programs kind)
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/*.c)
  set(names)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${kind}_${name} ${source})
    target_link_libraries(${kind}_${name} PRIVATE test_support ${ARGN})
    list(APPEND names ${name})
  endforeach()
  set(programs ${names} PARENT_SCOPE)
endfunction()

function(add_tests kind timeout)
  foreach(name IN LISTS programs)
    add_test(NAME ${kind}.${name} COMMAND ${kind}_${name})
    set_tests_properties(${kind}.${name} PROPERTIES LABELS ${kind} TIMEOUT ${timeout})
  endforeach()
endfunction()

# The wrappers let a test fail one allocation: see support/allocation.h.
add_library(failing_allocator OBJECT support/wrap/allocation.c)
target_link_libraries(failing_allocator PUBLIC test_support)
target_link_options(failing_allocator INTERFACE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

add_programs(unit failing_allocator)
add_tests(unit 300)

if(DSCLIENT_FUZZ)
  add_programs(fuzz -fsanitize=fuzzer)
else()
  add_library(fuzz_replay OBJECT fuzz/driver/replay.c)
  target_link_libraries(fuzz_replay PUBLIC test_support)
  add_programs(fuzz fuzz_replay)
  foreach(name IN LISTS programs)
    add_test(NAME fuzz.${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${name})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS unit TIMEOUT 300)
  endforeach()
endif()

add_subdirectory(platform)

if(DSCLIENT_LIVE_TESTS)
  # Build trees may share the assemblies, which do not depend on the C compiler.
  set(DSCLIENT_TARGETS_DIR ${PROJECT_BINARY_DIR}/targets CACHE PATH "Where the C# programs go")
  target_compile_definitions(test_support PUBLIC TARGETS_DIR="${DSCLIENT_TARGETS_DIR}")
  file(GLOB sources CONFIGURE_DEPENDS targets/*.cs)
  set(assemblies)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(assembly ${DSCLIENT_TARGETS_DIR}/${name}.dll)
    add_custom_command(OUTPUT ${assembly} DEPENDS ${source}
      COMMAND ${PROJECT_SOURCE_DIR}/scripts/csc.sh ${source} ${assembly} VERBATIM)
    list(APPEND assemblies ${assembly})
  endforeach()
  add_custom_target(targets ALL DEPENDS ${assemblies})

  # It is loaded into runtimes, which have no sanitizer.
  add_library(test_profiler MODULE targets/profiler.c)
  target_compile_options(test_profiler PRIVATE -fno-sanitize=all)
  target_link_options(test_profiler PRIVATE -fno-sanitize=all)
  add_dependencies(targets test_profiler)

  file(GLOB live_sources CONFIGURE_DEPENDS support/live/*.c)
  add_library(live_support STATIC ${live_sources})
  target_link_libraries(live_support PUBLIC test_support)
  add_programs(live live_support failing_allocator)
  add_tests(live 600)
  add_programs(soak live_support failing_allocator)
  add_programs(bench live_support)
endif()
