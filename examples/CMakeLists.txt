# Programs here see the public headers alone.

# Each file in this directory is an example, built as bin/example-NAME.
file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  add_executable(example-${name} ${source})
  target_link_libraries(example-${name} PRIVATE dsclient::static)
endforeach()

file(GLOB tools CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(tool IN LISTS tools)
  cmake_path(GET tool PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
