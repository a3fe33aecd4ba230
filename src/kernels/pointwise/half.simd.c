// Loops over float16 for the operations so cheap that widening into a tile would be most of their
// time. The rest borrow float32's.
#include "kernels/pointwise/loops.h"
#include "kernels/simd/vec_math.h"

#if defined(HAS_HALVES)

ALWAYS_INLINE Vec evaluate(Operation operation, Vec a, Vec b) {
  switch (operation) {
    case DO_ADD: return a + b;
    case DO_SUB: return a - b;
    case DO_MUL: return a * b;
    case DO_DIV: return a / b;
    case DO_TANH: return vec_smooth_tanh(a);  // Float16 rounds to 1 long before 8.
    default: return vec_activate(a, (Activation){(ActivationKind)operation, 0});
  }
}

ALWAYS_INLINE Outcome map_halves(Operation operation, uint16_t *y, const uint16_t *a,
                                 const uint16_t *b, int64_t count) {
  for (; count >= LANES; count -= LANES, y += LANES, a += LANES, b += LANES) {
    vec_store_halves(y, evaluate(operation, vec_load_halves(a), vec_load_halves(b)));
  }
  if (count == 0) return FORMULA_DONE;
  uint16_t rest[2][LANES] = {0};
  const size_t size = (size_t)count * sizeof *y;
  memcpy(rest[0], a, size);
  memcpy(rest[1], b, size);
  vec_store_halves(rest[0],
                   evaluate(operation, vec_load_halves(rest[0]), vec_load_halves(rest[1])));
  memcpy(y, rest[0], size);
  return FORMULA_DONE;
}

#endif

Outcome SIMD_NAME(half_loops)(LOOP_PARAMETERS) {
  (void)third;
#if defined(HAS_HALVES)
  switch (formula.operation) {
    case DO_ADD: return map_halves(DO_ADD, result, first, second, count);
    case DO_SUB: return map_halves(DO_SUB, result, first, second, count);
    case DO_MUL: return map_halves(DO_MUL, result, first, second, count);
    case DO_DIV: return map_halves(DO_DIV, result, first, second, count);
    case DO_RELU: return map_halves(DO_RELU, result, first, second, count);
    case DO_TANH: return map_halves(DO_TANH, result, first, second, count);
    case DO_SIGMOID: return map_halves(DO_SIGMOID, result, first, second, count);
    default: break;
  }
#else
  (void)formula, (void)result, (void)first, (void)second, (void)count;
#endif
  return FORMULA_UNDEFINED;
}
