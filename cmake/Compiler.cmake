# Flags for this directory and those below it; a parent project is not affected.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)

if(MSVC)
  add_compile_options(/W3 /utf-8 $<$<BOOL:${DSCLIENT_WERROR}>:/WX>)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes
    -Wmissing-prototypes -Wcast-qual -Wformat=2 -Wundef -Wvla -Wwrite-strings
    -Wno-missing-field-initializers -Wno-overlength-strings
    $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-enum-float-conversion>
    -ffunction-sections -fdata-sections $<$<BOOL:${DSCLIENT_WERROR}>:-Werror>)
  add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
endif()

if(MINGW)
  # Its isfinite() and isnan() trip this themselves.
  add_compile_options(-Wno-float-conversion)
endif()
if(WIN32)
  add_compile_definitions(WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_link_options(LINKER:--gc-sections LINKER:--as-needed)
endif()

if(DSCLIENT_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -static -s")
endif()

if(DSCLIENT_SANITIZE)
  add_compile_options(-fsanitize=${DSCLIENT_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${DSCLIENT_SANITIZE})
endif()
