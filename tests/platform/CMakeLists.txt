# Live tests that need no shell, for cross builds. Their environment names the runtime: see
# support/program.h. The CI stages run them.
add_library(program_support STATIC support/program.c)
target_link_libraries(program_support PUBLIC test_support)

add_executable(platform_runtime runtime.c)
target_link_libraries(platform_runtime PRIVATE program_support failing_allocator)
