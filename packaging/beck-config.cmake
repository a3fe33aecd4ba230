# find_package(beck) gives the targets beck::beck and beck::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/beck-targets.cmake)
