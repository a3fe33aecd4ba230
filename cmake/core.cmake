# beck_core: all that the C API, the drop-in and the command share.
include(cmake/kernels.cmake)

set(generated ${PROJECT_BINARY_DIR}/generated)

set(core_sources "")
foreach(folder base tensor formats kernels graph ops builder autodiff optimize runtime train models)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.c)
  list(APPEND core_sources ${sources})
endforeach()
list(FILTER core_sources EXCLUDE REGEX "\\.simd\\.c$")

# The registry's list of op families.
file(GLOB_RECURSE op_sources CONFIGURE_DEPENDS src/ops/*.c)
set(families "")
foreach(source IN LISTS op_sources)
  file(STRINGS ${source} line REGEX "^OP_FAMILY\\(")
  if(line MATCHES "\\(([a-z0-9_]+),")
    set(family ${CMAKE_MATCH_1})
    if(families MATCHES "\\(${family}\\)")
      message(FATAL_ERROR "${source}: another file's op family is already named '${family}'")
    endif()
    string(APPEND families "FAMILY(${family})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT ${generated}/op_families.inc CONTENT "${families}")

# Readers and writers for the protocol buffer schemas.
find_program(PROTOC_C protoc-c REQUIRED)
file(GLOB schemas CONFIGURE_DEPENDS src/formats/proto/*.proto)
set(schema_sources "")
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME_WE)
  list(APPEND schema_sources ${generated}/proto/${name}.pb-c.c ${generated}/proto/${name}.pb-c.h)
endforeach()
if(schemas)
  add_custom_command(
    OUTPUT ${schema_sources}
    COMMAND ${PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR}/src/formats --c_out=${generated} ${schemas}
    DEPENDS ${schemas})
  set_source_files_properties(${schema_sources} PROPERTIES COMPILE_OPTIONS -w)
endif()

add_library(beck_core STATIC ${core_sources} ${schema_sources} ${simd_objects})
target_include_directories(beck_core PUBLIC src ${generated})
target_compile_definitions(beck_core PUBLIC BECK_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(beck_core PUBLIC protobuf-c m Threads::Threads ${CMAKE_DL_LIBS})
