include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dsclient)
install(TARGETS dsclient_shared dsclient_static EXPORT dsclient)
install(DIRECTORY include/dsclient TYPE INCLUDE)
install(EXPORT dsclient NAMESPACE dsclient:: FILE dsclientTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(dsclientConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/dsclientConfig.cmake cmake/FindLibUV.cmake
  ${PROJECT_BINARY_DIR}/dsclientConfigVersion.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that `cmake --install --prefix` and a moved tree both work.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries PREPEND -l OUTPUT_VARIABLE pc_private)
list(JOIN pc_private " " pc_private)
configure_file(cmake/dsclient.pc.in dsclient.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dsclient.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
