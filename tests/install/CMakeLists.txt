# A user's project, which finds Beck installed or else fetches it from BECK_URL.
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES C)

if(BECK_URL)
  include(FetchContent)
  FetchContent_Declare(beck GIT_REPOSITORY ${BECK_URL} GIT_TAG ${BECK_COMMIT})
  FetchContent_MakeAvailable(beck)
else()
  find_package(beck 0.1 REQUIRED)
endif()

add_executable(shared_digits digits.c)
target_link_libraries(shared_digits PRIVATE beck::beck m)
add_executable(static_digits digits.c)
target_link_libraries(static_digits PRIVATE beck::static)
