# 64-bit Windows from Debian, with tests under Wine. Name the dependencies' prefix in
# CMAKE_FIND_ROOT_PATH; scripts/cross.sh makes one.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(triplet x86_64-w64-mingw32)
set(CMAKE_RC_COMPILER ${triplet}-windres)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
include(${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
