# Checks of the libraries as programs get them.
add_dependencies(cli_command_test beck)
add_dependencies(cli_guest_test beck)
add_dependencies(api_process_test beck_shared)

enable_language(CXX)
add_executable(api_from_cpp api/from_cpp.cc)
set_target_properties(api_from_cpp PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
set_target_properties(api_from_cpp PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Wpedantic;-Werror")
target_link_libraries(api_from_cpp PRIVATE beck_static)
add_test(NAME api_from_cpp COMMAND api_from_cpp)

add_test(NAME api_exports_only_beck_names
         COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/check_exports.sh ${CMAKE_NM}
                 $<TARGET_FILE:beck_shared> $<TARGET_FILE:beck_static> ${PROJECT_BINARY_DIR}/include)

if(NOT BECK_SANITIZE AND NOT BECK_COVERAGE)
  add_test(NAME api_fits_a_small_package
           COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/check_size.sh $<TARGET_FILE:beck_shared>)
endif()

# A program with protocol buffers of its own, linked before and after each library.
add_custom_command(
  OUTPUT own_messages.pb-c.c own_messages.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_LIST_DIR} --c_out=. own_messages.proto
  DEPENDS api/own_messages.proto)
add_library(own_messages STATIC own_messages.pb-c.c)
target_include_directories(own_messages PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(own_messages PUBLIC protobuf-c)
foreach(libraries "own_messages;beck_shared" "beck_shared;own_messages" "own_messages;beck_static"
                  "beck_static;own_messages")
  string(REPLACE ";" "_then_" name "api_${libraries}")
  add_executable(${name} api/own_messages.c)
  target_link_libraries(${name} PRIVATE ${libraries})
  add_test(NAME ${name} COMMAND ${name} model seven.npy
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/digits)
endforeach()

add_custom_command(
  OUTPUT locales/tr_TR/LC_NUMERIC
  COMMAND ${CMAKE_COMMAND} -E make_directory locales
  COMMAND localedef --inputfile=tr_TR --charmap=ISO-8859-9 locales/tr_TR)
add_custom_target(turkish_locale DEPENDS locales/tr_TR/LC_NUMERIC)
add_dependencies(api_host_test turkish_locale)

add_executable(soak soak.c)
target_link_libraries(soak PRIVATE beck_api test_support)

add_test(NAME example_serve WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/digits
         COMMAND examples_serve model seven.npy)

include(${PROJECT_SOURCE_DIR}/cmake/doc_examples.cmake)
