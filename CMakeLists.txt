cmake_minimum_required(VERSION 3.18)
project(beck VERSION 0.1.0 LANGUAGES C)

option(BECK_TESTS "Build the tests" OFF)
option(BECK_STRICT "Treat warnings as errors" OFF)
set(BECK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/settings.cmake)
include(cmake/core.cmake)
include(cmake/products.cmake)

if(BECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
