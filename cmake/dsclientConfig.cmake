# Provides dsclient::dsclient (shared) and dsclient::static.
include(CMakeFindDependencyMacro)
list(PREPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
find_dependency(LibUV 1.44)
list(POP_FRONT CMAKE_MODULE_PATH)
find_dependency(ZLIB)
include("${CMAKE_CURRENT_LIST_DIR}/dsclientTargets.cmake")
