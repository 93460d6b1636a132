# 32-bit x86 Linux from Debian. The tests run directly, through the cross compiler's own loader.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR i686)
set(triplet i686-linux-gnu)
set(CMAKE_CROSSCOMPILING_EMULATOR /usr/${triplet}/lib/ld-linux.so.2 --library-path /usr/${triplet}/lib)
include(${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
