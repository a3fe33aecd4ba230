# Builds each C block of the README and the guides. One without a main is put inside one, with a
# scope `s`. One that is followed by "This prints:" and a block is also run, and must print that.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
list(FILTER pages EXCLUDE REGEX "(architecture|adding_an_op)\\.md$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

# Moves the text between `opening` and the next fence from `rest` into `block`.
function(take_block opening)
  string(FIND "${rest}" "${opening}" start)
  string(LENGTH "${opening}" length)
  math(EXPR start "${start} + ${length}")
  string(SUBSTRING "${rest}" ${start} -1 rest)
  string(FIND "${rest}" "```" end)
  string(SUBSTRING "${rest}" 0 ${end} block)
  string(SUBSTRING "${rest}" ${end} -1 rest)
  set(block "${block}" PARENT_SCOPE)
  set(rest "${rest}" PARENT_SCOPE)
endfunction()

function(write_if_changed path text)
  file(WRITE ${path}.new "${text}")
  configure_file(${path}.new ${path} COPYONLY)
endfunction()

add_custom_target(doc_examples)
foreach(page IN LISTS pages)
  get_filename_component(page_name ${page} NAME_WE)
  file(READ ${page} rest)
  set(number 0)
  while(rest MATCHES "\n```c\n")
    math(EXPR number "${number} + 1")
    set(name ${page_name}_${number})
    take_block("\n```c\n")
    if(NOT block MATCHES "int main\\(")
      set(block "#include <beck/beck.h>\n#include <stdio.h>\n
int main(void) {\nbeck_scope s = beck_scope_open(NULL);\n{\n${block}}
fputs(beck_error_message(s), stdout);\nbeck_scope_close(s);\n}\n")
    endif()
    write_if_changed(${generated}/docs/${name}.c "${block}")
    add_beck_program(docs ${generated}/docs/${name}.c beck_shared)
    set_target_properties(docs_${name} PROPERTIES C_STANDARD 99)
    target_compile_options(docs_${name} PRIVATE -Wpedantic -Wno-shadow -Wno-unused-variable)
    add_dependencies(doc_examples docs_${name})
    if(rest MATCHES "^```\n\nThis prints:\n\n```[a-z]*\n")
      take_block("${CMAKE_MATCH_0}")
      write_if_changed(${generated}/docs/${name}.txt "${block}")
      add_test(NAME docs_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
               COMMAND bash -o pipefail -c "\"$0\" | diff \"$1\" -" $<TARGET_FILE:docs_${name}>
                       ${generated}/docs/${name}.txt)
    endif()
  endwhile()
endforeach()
