# The C API: libbeck.so, libbeck.a, and their headers in build/include.
set(public_include ${PROJECT_BINARY_DIR}/include)
file(GLOB public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include include/beck/*.h)
foreach(header IN LISTS public_headers)
  configure_file(include/${header} ${public_include}/${header} COPYONLY)
endforeach()

# The typed op functions and their reference, from the op registry.
add_executable(generate_ops tools/generate_ops.c tools/op_names.c)
target_link_libraries(generate_ops PRIVATE beck_core)
set(op_products header source reference)
set(op_files ${public_include}/beck/ops.h ${generated}/typed_ops.c ${PROJECT_BINARY_DIR}/docs/ops.md)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/docs)
foreach(product file IN ZIP_LISTS op_products op_files)
  add_custom_command(
    OUTPUT ${file}
    COMMAND generate_ops ${product} > ${generated}/ops_${product}
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${generated}/ops_${product} ${file}
    DEPENDS generate_ops)
endforeach()
add_custom_target(typed_ops DEPENDS ${op_files})
set_source_files_properties(${generated}/typed_ops.c PROPERTIES COMPILE_OPTIONS -O1)

add_library(beck_headers INTERFACE)
target_include_directories(beck_headers INTERFACE include ${public_include})
add_dependencies(beck_headers typed_ops)

file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
add_library(beck_api_objects OBJECT ${api_sources} ${generated}/typed_ops.c)
target_link_libraries(beck_api_objects PUBLIC beck_headers beck_core)

# For tests, which also reach inside.
add_library(beck_api STATIC $<TARGET_OBJECTS:beck_api_objects>)
target_link_libraries(beck_api PUBLIC beck_headers beck_core)

add_library(beck_shared SHARED $<TARGET_OBJECTS:beck_api_objects>)
set_target_properties(beck_shared PROPERTIES OUTPUT_NAME beck EXPORT_NAME beck
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(beck_shared PUBLIC $<BUILD_INTERFACE:beck_headers> PRIVATE beck_core)
target_link_options(beck_shared PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)

# The archive is one object in which only beck_ names are global, so none can clash with a program's.
add_custom_command(
  OUTPUT ${generated}/beck.o
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${generated}/beck.o
          --whole-archive $<TARGET_FILE:beck_api> --no-whole-archive $<TARGET_FILE:beck_core>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=beck_* ${generated}/beck.o
  DEPENDS beck_api beck_core
  VERBATIM)
add_library(beck_static STATIC ${generated}/beck.o)
set_target_properties(beck_static PROPERTIES OUTPUT_NAME beck EXPORT_NAME static LINKER_LANGUAGE C)
get_target_property(core_libraries beck_core INTERFACE_LINK_LIBRARIES)
target_link_libraries(beck_static PUBLIC $<BUILD_INTERFACE:beck_headers> INTERFACE ${core_libraries})

add_library(beck::beck ALIAS beck_shared)
add_library(beck::static ALIAS beck_static)
