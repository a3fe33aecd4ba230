// Reading numbers gives what the C library gives, to the bit.
#include "base/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/test.h"

static void check(const char *text) {
  for (int is_single = 0; is_single < 2; is_single++) {
    char *end;
    const double expected = is_single ? strtof(text, &end) : strtod(text, &end);
    double value;
    assert_int_equal(decimal_to_real(bytes_of(text), is_single, &value), *text && !*end);
    if (*text && !*end && (value != expected || signbit(value) != signbit(expected))) {
      fail_msg("%s gives %a, not %a", text, value, expected);
    }
  }
}

static void odd_spellings(void **state) {
  static const char *const texts[] = {"",
                                      "-",
                                      ".",
                                      "-0",
                                      "+.5",
                                      "5.",
                                      "1e",
                                      "1e+",
                                      "e5",
                                      "1.2.3",
                                      "1e5.",
                                      "0e999",
                                      "1e-45",
                                      "1e39",
                                      "0x10",
                                      "-inf",
                                      "1E+22",
                                      "1e23",
                                      "16777217",
                                      "9007199254740993",
                                      "18446744073709551616",
                                      "3.4028235677973366e38",
                                      "1e99999999999999999999999",
                                      "0.000000000000000000000000000001"};
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) check(texts[i]);
}

static void floats_and_the_points_halfway_between_them(void **state) {
  uint32_t random = 1;
  for (int i = 0; i < 3000; i++) {
    random = random * 1664525 + 1013904223;
    const float number = ldexpf((float)(random >> 8), i % 150 - 110);
    const double halfway = ((double)number + nextafterf(number, INFINITY)) / 2;
    for (int digits = 6; digits < 20; digits++) {
      char text[64];
      (void)snprintf(text, sizeof text, "%.*g", digits, i % 3 ? halfway : -number);
      check(text);
    }
  }
}

TEST_MAIN(cmocka_unit_test(odd_spellings),
          cmocka_unit_test(floats_and_the_points_halfway_between_them))
