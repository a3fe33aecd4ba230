# Checks of the libraries as programs get them.
add_dependencies(cli_command_test beck)

enable_language(CXX)
add_executable(api_from_cpp api/from_cpp.cc)
set_target_properties(api_from_cpp PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
set_target_properties(api_from_cpp PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Wpedantic;-Werror")
target_link_libraries(api_from_cpp PRIVATE beck_static)
add_test(NAME api_from_cpp COMMAND api_from_cpp)

add_test(NAME api_exports_only_beck_names
         COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/check_exports.sh ${CMAKE_NM}
                 $<TARGET_FILE:beck_shared> $<TARGET_FILE:beck_static> ${PROJECT_BINARY_DIR}/include)

include(${PROJECT_SOURCE_DIR}/cmake/doc_examples.cmake)
