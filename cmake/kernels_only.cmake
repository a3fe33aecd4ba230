# A beck_core with only the kernels in it, for testing them on an emulated processor.
include(cmake/kernels.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/base/*.c src/tensor/*.c src/kernels/*.c)
list(FILTER sources EXCLUDE REGEX "\\.simd\\.c$")
add_library(beck_core STATIC ${sources} ${simd_objects})
target_include_directories(beck_core PUBLIC src)
target_link_libraries(beck_core PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})

set(BECK_TEST_FILTER "^kernels/")
