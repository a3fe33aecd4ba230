# The drop-in: build/compat, with the files that programs built for libtensorflow look for.
file(GLOB compat_sources CONFIGURE_DEPENDS src/compat/*.c)
add_library(beck_compat OBJECT ${compat_sources})
target_link_libraries(beck_compat PUBLIC beck_core)

set(compat_exports ${PROJECT_SOURCE_DIR}/src/compat/exports.map)
add_library(tensorflow SHARED)
target_link_libraries(tensorflow PRIVATE beck_compat)
target_link_options(tensorflow PRIVATE LINKER:--version-script=${compat_exports} LINKER:-Bsymbolic
                    LINKER:--no-undefined)
set_target_properties(tensorflow PROPERTIES LINK_DEPENDS ${compat_exports})

# Programs link or load this one too. It has nothing of its own, and leads to the other.
file(CONFIGURE OUTPUT ${generated}/framework.c CONTENT "typedef int Empty;\n")
add_library(tensorflow_framework SHARED ${generated}/framework.c)
target_link_libraries(tensorflow_framework PRIVATE tensorflow)
target_link_options(tensorflow_framework PRIVATE LINKER:--no-as-needed)

set_target_properties(tensorflow tensorflow_framework PROPERTIES
  SOVERSION 2
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/compat
  BUILD_RPATH_USE_ORIGIN ON)

if(BECK_TESTS)
  add_executable(check_op_defs tools/check_op_defs.c)
  target_link_libraries(check_op_defs PRIVATE beck_core)
  # Only for clang-tidy's list of commands. tests/abi/compare builds these with TensorFlow's headers.
  file(GLOB probe_sources CONFIGURE_DEPENDS tests/abi/*.c)
  add_library(abi_probe OBJECT EXCLUDE_FROM_ALL ${probe_sources})
endif()
