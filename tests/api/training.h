// Data and checks for tests of training.
#pragma once

#include "api/checks.h"

#define assert_near(actual, expected, what)                          \
  do {                                                               \
    const double found = (actual), wanted = (expected);              \
    if (!(fabs(found - wanted) <= 2e-5 * fmax(fabs(wanted), 0.1))) { \
      FAIL_TEST("%s gives %.8g, not %.8g", what, found, wanted);     \
    }                                                                \
  } while (0)

static inline beck_tensor tabulate(beck_scope s, beck_shape shape,
                                   double (*element)(int64_t, double), double setting) {
  const int64_t count = beck_tensor_count(s, beck_zeros(s, BECK_UINT8, shape));
  static double values[1 << 17];
  assert_in_range(count, 0, sizeof values / sizeof *values);
  for (int64_t i = 0; i < count; i++) values[i] = element(i, setting);
  return beck_tensor_from_numbers(s, BECK_FLOAT32, shape, values, (int)count);
}

static inline double wave(int64_t i, double phase) { return sin((double)i * 1.7 + phase); }
static inline double noise(int64_t i, double period) { return sin(fmod((double)(i * i), period)); }
static inline double cycle(int64_t i, double period) { return fmod((double)i, period); }

static inline beck_tensor weight_of(beck_scope s, beck_network network, int index) {
  return beck_variable_read(s, beck_network_weight(s, network, index).variable);
}
