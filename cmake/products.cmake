# The three ways in.
include(cmake/api.cmake OPTIONAL)
include(cmake/compat.cmake OPTIONAL)
include(cmake/cli.cmake OPTIONAL)
