# Builds every *.simd.c file once for each instruction set of the target processor.
set(all_isas portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND all_isas avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND all_isas neon)
endif()
if(NOT BECK_ISAS)
  set(BECK_ISAS ${all_isas})
endif()
foreach(isa IN LISTS all_isas)
  if(NOT isa IN_LIST BECK_ISAS)
    string(TOUPPER ${isa} upper_isa)
    add_compile_definitions(WITHOUT_${upper_isa})
  endif()
endforeach()
set(isa_flags_avx2 -mavx2 -mfma -mf16c)
set(isa_flags_avx512 ${isa_flags_avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq)

file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kernels/*.simd.c)
set(simd_objects "")
foreach(isa IN LISTS BECK_ISAS)
  if(simd_sources)
    string(TOUPPER ${isa} upper_isa)
    add_library(beck_${isa} OBJECT ${simd_sources})
    target_include_directories(beck_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(beck_${isa} PRIVATE SIMD_${upper_isa})
    # The first two let the compiler vectorize loops marked `omp simd`. Neither changes a result.
    target_compile_options(beck_${isa} PRIVATE -fopenmp-simd -fno-trapping-math ${isa_flags_${isa}}
                           $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
    list(APPEND simd_objects $<TARGET_OBJECTS:beck_${isa}>)
  endif()
endforeach()

# Its types have no vec_fma, so the compiler fuses their products and sums.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/kernels/matmul/generic.simd.c
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
