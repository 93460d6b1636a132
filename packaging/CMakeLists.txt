# Manual pages, bash completion, and CPack's .deb and tarball.
set(pages)
foreach(tool dsctl dsagent)
  if(TARGET ${tool})
    add_custom_command(OUTPUT ${tool}.1 DEPENDS ${tool} man.sh
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man.sh $<TARGET_FILE:${tool}> ${PROJECT_VERSION} ${tool}.1
      VERBATIM)
    list(APPEND pages ${CMAKE_CURRENT_BINARY_DIR}/${tool}.1)
    install(FILES completion.bash RENAME ${tool}
      DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  endif()
endforeach()
add_custom_target(manual_pages ALL DEPENDS ${pages})
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The dsclient authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libuv1-dev, zlib1g-dev")
include(CPack)
