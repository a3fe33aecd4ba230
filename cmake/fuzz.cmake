# The fuzz targets, for their test, and with BECK_FUZZ the libFuzzer program that drives them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
list(FILTER fuzz_sources EXCLUDE REGEX "/main\\.c$")
add_library(beck_fuzz STATIC EXCLUDE_FROM_ALL ${fuzz_sources})
target_include_directories(beck_fuzz PUBLIC fuzz)
target_compile_definitions(beck_fuzz PRIVATE FIXTURES_DIR="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_link_libraries(beck_fuzz PUBLIC beck_cli)
target_link_options(beck_fuzz INTERFACE LINKER:--wrap=crc32c_agree LINKER:--wrap=clock_now)

# It is described in every build, so that clang-tidy knows how to read it.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/main.c)
target_link_libraries(fuzzer PRIVATE beck_fuzz -fsanitize=fuzzer)

if(BECK_FUZZ)
  # clang takes many minutes to put these checks into the unrolled tiles.
  file(GLOB tiles src/kernels/matmul/*.simd.c)
  set_source_files_properties(${tiles} PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined)
  # The vector kernels are too hot to trace.
  foreach(library beck_core beck_cli)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
