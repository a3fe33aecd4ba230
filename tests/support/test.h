// What every test includes first: cmocka, and checks on errors.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

// Unlike cmocka's own failures, this tells the static analyser that the test ends here.
#define FAIL_TEST(...)     \
  do {                     \
    fail_msg(__VA_ARGS__); \
    __builtin_trap();      \
  } while (0)

// The call must succeed.
#define assert_ok(succeeded, error)                      \
  do {                                                   \
    if (!(succeeded)) FAIL_TEST("%s", (error)->message); \
  } while (0)

#define assert_contains(text, part)                                        \
  do {                                                                     \
    if (!strstr(text, part)) FAIL_TEST("\"%s\" lacks \"%s\"", text, part); \
  } while (0)

// The call must fail with this code, and a message that has `part` in it.
#define assert_fails(succeeded, error, expected_code, part) \
  do {                                                      \
    assert_false(succeeded);                                \
    assert_contains((error)->message, part);                \
    assert_int_equal((error)->code, expected_code);         \
  } while (0)

// Ends the program as skipped when BECK_ISA names an instruction set that the machine lacks.
void skip_missing_isa(void);

// Defines main. Tests are `static void name(void **state)`, listed as cmocka_unit_test(name).
#define TEST_MAIN(...)                                     \
  int main(void) {                                         \
    skip_missing_isa();                                    \
    const struct CMUnitTest tests[] = {__VA_ARGS__};       \
    return cmocka_run_group_tests(tests, NULL, NULL) != 0; \
  }
