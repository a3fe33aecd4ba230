# The beck command. Its tests link all of it but main.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(beck_cli STATIC ${cli_sources})
target_link_libraries(beck_cli PUBLIC beck_core jansson csv)

add_executable(beck src/cli/main.c)
target_link_libraries(beck PRIVATE beck_cli)
