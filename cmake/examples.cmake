# The example programs, in build/examples.

# Builds `source` into build/`folder`, as the target `folder`_NAME.
function(add_beck_program folder source library)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${folder}_${name} ${source})
  set_target_properties(${folder}_${name} PROPERTIES
                        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  target_link_libraries(${folder}_${name} PRIVATE ${library} m Threads::Threads)
endfunction()

file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
foreach(source IN LISTS examples)
  add_beck_program(examples ${source} beck_shared)
endforeach()
