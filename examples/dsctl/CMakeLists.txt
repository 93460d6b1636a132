# commands/NAME.c defines `NAME_command`, and the table of commands is made from the file names.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
set(table)
foreach(source IN LISTS commands)
  cmake_path(GET source STEM name)
  string(APPEND table "COMMAND(${name}_command)\n")
endforeach()
file(CONFIGURE OUTPUT commands.inc CONTENT "${table}")

# What dsagent shares: flags, printing and signals.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/system_[a-z]*.c$")
add_library(cli STATIC ${cli_sources} cli/system_$<IF:$<BOOL:${WIN32}>,windows,unix>.c)
target_include_directories(cli PUBLIC .)
target_link_libraries(cli PUBLIC dsclient::static)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(dsctl ${sources} ${commands})
target_include_directories(dsctl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dsctl PRIVATE cli)
if(DSCLIENT_INSTALL)
  install(TARGETS dsctl)
endif()
