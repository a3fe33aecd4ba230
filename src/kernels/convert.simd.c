// Conversions. Each narrow type widens to one of a few, and only those convert to one another.
#include "kernels/convert.h"

#include <complex.h>

#include "kernels/simd/simd.h"
#include "tensor/float8.h"
#include "tensor/half.h"

typedef void Conversion(void *target, const void *source, int64_t count);

#define CONVERSION(name, To, From, expression)                        \
  static void name(void *target, const void *source, int64_t count) { \
    FOR_EACH_LANE(count) {                                            \
      const From x = ((const From *)source)[i];                       \
      ((To *)target)[i] = (To)(expression);                           \
    }                                                                 \
  }

CONVERSION(widen_int8, int32_t, int8_t, x)
CONVERSION(widen_uint8, int32_t, uint8_t, x)
CONVERSION(widen_int16, int32_t, int16_t, x)
CONVERSION(widen_uint16, int32_t, uint16_t, x)
CONVERSION(widen_uint32, int64_t, uint32_t, x)
CONVERSION(widen_bfloat16, float, uint16_t, bfloat16_to_float(x))
CONVERSION(widen_complex64, double complex, float complex, x)
CONVERSION(widen_int4, int32_t, uint8_t, ((x & 15) ^ 8) - 8)
CONVERSION(widen_uint4, int32_t, uint8_t, x & 15)
CONVERSION(widen_e5m2, double, uint8_t, float8_to_double(DT_FLOAT8_E5M2, x))
CONVERSION(widen_e4m3fn, double, uint8_t, float8_to_double(DT_FLOAT8_E4M3FN, x))
CONVERSION(narrow_to_e5m2, uint8_t, double, float8_from_double(DT_FLOAT8_E5M2, x))
CONVERSION(narrow_to_e4m3fn, uint8_t, double, float8_from_double(DT_FLOAT8_E4M3FN, x))
CONVERSION(narrow_to_4, uint8_t, int32_t, x & 15)
CONVERSION(narrow_to_8, uint8_t, int32_t, x)
CONVERSION(narrow_to_16, uint16_t, int32_t, x)
CONVERSION(narrow_to_32, uint32_t, int64_t, x)
CONVERSION(narrow_to_bfloat16, uint16_t, float, bfloat16_from_float(x))
CONVERSION(narrow_to_complex64, float complex, double complex, x)

static void widen_half(void *target, const void *source, int64_t count) {
  float *floats = target;
  const uint16_t *halves = source;
#if defined(HAS_HALVES)
  for (; count >= LANES; count -= LANES, floats += LANES, halves += LANES)
    vec_store(floats, vec_load_halves(halves));
#endif
  FOR_EACH_LANE(count) floats[i] = half_to_float(halves[i]);
}

static void narrow_to_half(void *target, const void *source, int64_t count) {
  uint16_t *halves = target;
  const float *floats = source;
#if defined(HAS_HALVES)
  for (; count >= LANES; count -= LANES, floats += LANES, halves += LANES)
    vec_store_halves(halves, vec_load(floats));
#endif
  FOR_EACH_LANE(count) halves[i] = half_from_float(floats[i]);
}

// A row of `between_wide`, given the value as each of the three integers.
#define FROM_WIDE(name, From, as_int32, as_int64, as_uint64, real) \
  CONVERSION(name##_to_int32, int32_t, From, as_int32)             \
  CONVERSION(name##_to_int64, int64_t, From, as_int64)             \
  CONVERSION(name##_to_uint64, uint64_t, From, as_uint64)          \
  CONVERSION(name##_to_float, float, From, x)                      \
  CONVERSION(name##_to_double, double, From, x)                    \
  CONVERSION(name##_to_complex, double complex, From, x)           \
  CONVERSION(name##_to_bool, uint8_t, From, (real) != 0)

#define FROM_FLOATING(name, From, Real, real)                                       \
  static inline Real name##_within(Real x, Real limit) {                            \
    return x > -limit && x < limit ? x : -limit;                                    \
  }                                                                                 \
  FROM_WIDE(name, From, name##_within(real, 0x1p31F), name##_within(real, 0x1p63F), \
            (real) >= 0x1p63F && (real) < 0x1p64F                                   \
                ? (uint64_t)(real)                                                  \
                : (uint64_t)(int64_t)name##_within(real, 0x1p63F),                  \
            real)

FROM_WIDE(flag, uint8_t, x, x, x, x)
FROM_WIDE(int32, int32_t, x, x, x, x)
FROM_WIDE(int64, int64_t, x, x, x, x)
FROM_WIDE(uint64, uint64_t, x, x, x, x)
FROM_FLOATING(float, float, float, x)
FROM_FLOATING(double, double, double, x)
FROM_FLOATING(complex128, double complex, double, creal(x))

// Bool counts as wide, since it must see the whole of a wide value.
typedef enum { INT32, INT64, UINT64, FLOAT, DOUBLE, COMPLEX, BOOL, WIDE_COUNT } Wide;

#define ROW(name)                                                                          \
  {                                                                                        \
    name##_to_int32, name##_to_int64, name##_to_uint64, name##_to_float, name##_to_double, \
        name##_to_complex, name##_to_bool                                                  \
  }

static Conversion *const between_wide[WIDE_COUNT][WIDE_COUNT] = {
    ROW(int32), ROW(int64), ROW(uint64), ROW(float), ROW(double), ROW(complex128), ROW(flag)};

static const struct {
  Wide wide;
  Conversion *widen, *narrow;
} routes[DT_COUNT] = {
    [DT_BOOL] = {BOOL, NULL, NULL},
    [DT_INT4] = {INT32, widen_int4, narrow_to_4},
    [DT_UINT4] = {INT32, widen_uint4, narrow_to_4},
    [DT_INT8] = {INT32, widen_int8, narrow_to_8},
    [DT_QINT8] = {INT32, widen_int8, narrow_to_8},
    [DT_UINT8] = {INT32, widen_uint8, narrow_to_8},
    [DT_QUINT8] = {INT32, widen_uint8, narrow_to_8},
    [DT_INT16] = {INT32, widen_int16, narrow_to_16},
    [DT_QINT16] = {INT32, widen_int16, narrow_to_16},
    [DT_UINT16] = {INT32, widen_uint16, narrow_to_16},
    [DT_QUINT16] = {INT32, widen_uint16, narrow_to_16},
    [DT_INT32] = {INT32, NULL, NULL},
    [DT_QINT32] = {INT32, NULL, NULL},
    [DT_UINT32] = {INT64, widen_uint32, narrow_to_32},
    [DT_INT64] = {INT64, NULL, NULL},
    [DT_UINT64] = {UINT64, NULL, NULL},
    [DT_HALF] = {FLOAT, widen_half, narrow_to_half},
    [DT_BFLOAT16] = {FLOAT, widen_bfloat16, narrow_to_bfloat16},
    [DT_FLOAT] = {FLOAT, NULL, NULL},
    [DT_FLOAT8_E5M2] = {DOUBLE, widen_e5m2, narrow_to_e5m2},
    [DT_FLOAT8_E4M3FN] = {DOUBLE, widen_e4m3fn, narrow_to_e4m3fn},
    [DT_DOUBLE] = {DOUBLE, NULL, NULL},
    [DT_COMPLEX64] = {COMPLEX, widen_complex64, narrow_to_complex64},
    [DT_COMPLEX128] = {COMPLEX, NULL, NULL},
};

enum { TILE = 256 };

void SIMD_NAME(convert_elements)(DType to, void *target, DType from, const void *source,
                                 int64_t count) {
  if (to == from) {
    if (count > 0 && target != source) memcpy(target, source, (size_t)count * dtype_size(to));
    return;
  }
  const Wide wide_from = routes[from].wide, wide_to = routes[to].wide;
  Conversion *steps[3];
  int last = -1;
  if (routes[from].widen) steps[++last] = routes[from].widen;
  if (wide_from != wide_to || (last < 0 && !routes[to].narrow)) {
    steps[++last] = between_wide[wide_from][wide_to];
  }
  if (routes[to].narrow) steps[++last] = routes[to].narrow;

  _Alignas(64) char tiles[2][TILE * sizeof(double complex)];
  const int64_t tile = last == 0 ? count : TILE;
  for (int64_t at = 0; at < count; at += tile) {
    const void *input = (const char *)source + (size_t)at * dtype_size(from);
    for (int i = 0; i <= last; i++) {
      void *output = i == last ? (char *)target + (size_t)at * dtype_size(to) : tiles[i];
      steps[i](output, input, MIN(tile, count - at));
      input = output;
    }
  }
}
