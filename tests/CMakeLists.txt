# Each *_test.c is a cmocka program. One whose name has "thread" in it also runs under TSan.
add_compile_options(-Wno-conversion -Wno-unused-parameter)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
if(BECK_KERNELS_ONLY)
  set(support_sources support/test.c)
endif()
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC beck_core cmocka)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")

# Tests of these folders run once for each instruction set that the machine has.
set(folders_with_simd kernels ops optimize)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
if(BECK_TEST_FILTER)
  list(FILTER tests INCLUDE REGEX ${BECK_TEST_FILTER})
endif()
foreach(source IN LISTS tests)
  string(REGEX REPLACE "\\.c$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
  string(REGEX REPLACE "/.*" "" folder ${source})
  add_executable(${name} ${source})
  if(folder STREQUAL engine)
    target_link_libraries(${name} PRIVATE beck_api)
  endif()
  # A way in may define a library beck_<folder> for its tests to link.
  target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:beck_${folder}> test_support)
  if(name MATCHES "allocation_test$")  # See support/allocator.h.
    target_link_options(${name} PRIVATE
      LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free)
  endif()
  if(name MATCHES "faults_test$")  # See support/mishaps.h.
    foreach(function open fstat flock read pread write fsync mkdir rmdir remove unlink link linkat
                     rename renameat2)
      target_link_options(${name} PRIVATE LINKER:--wrap=${function})
    endforeach()
  endif()
  if(folder IN_LIST folders_with_simd)
    foreach(isa IN LISTS BECK_ISAS)
      add_test(NAME ${name}_${isa} COMMAND ${name})
      set_tests_properties(${name}_${isa} PROPERTIES ENVIRONMENT BECK_ISA=${isa} SKIP_RETURN_CODE 77)
    endforeach()
  else()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endforeach()

if(TARGET api_allocation_test)
  include(api/products.cmake)
endif()

if(TARGET engine_library_test)
  include(engine/libraries.cmake)
endif()

if(TARGET compat_library_test)
  add_dependencies(compat_library_test tensorflow_framework)
endif()
