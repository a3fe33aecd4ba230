// Element-wise loops over integers and bools, and the choice between elements of any type.
#include <math.h>

#include "kernels/pointwise/loops.h"
#include "kernels/simd/simd.h"

#define larger MAX
#define smaller MIN

#define SHIFT (b > 0 ? MIN(b, (T)formula.constant) : 0)
#define SHIFT_CASES                          \
  CASE(DO_LEFT_SHIFT, (Unsigned)a << SHIFT); \
  CASE(DO_RIGHT_SHIFT, a >> SHIFT)

#define INTEGER_CASES                      \
  EQUALITY_CASES;                          \
  ORDER_CASES;                             \
  CASE(DO_ADD, (Unsigned)a + (Unsigned)b); \
  CASE(DO_SUB, (Unsigned)a - (Unsigned)b); \
  CASE(DO_MUL, (Unsigned)a *(Unsigned)b);  \
  CASE(DO_AND, a &b);                      \
  CASE(DO_OR, a | b);                      \
  CASE(DO_XOR, a ^ b);                     \
  CASE(DO_NOT, ~a)

#define SIGNED_CASES                                                                      \
  INTEGER_CASES;                                                                          \
  SHIFT_CASES;                                                                            \
  CASE(DO_SQUARE, (Unsigned)a *(Unsigned)a);                                              \
  CASE(DO_SQUARED_DIFFERENCE, ((Unsigned)a - (Unsigned)b) * ((Unsigned)a - (Unsigned)b)); \
  CASE(DO_NEG, -(Unsigned)a);                                                             \
  CASE(DO_ABS, a < 0 ? -(Unsigned)a : (Unsigned)a);                                       \
  CASE(DO_SIGN, a > 0 ? 1 : a < 0 ? -1 : 0);                                              \
  CASE(DO_ROUND, a);                                                                      \
  CASE(DO_RELU, MAX(a, 0));                                                               \
  CASE(DO_RELU6, MIN(MAX(a, 0), 6))

// NOLINTBEGIN(bugprone-branch-clone): it takes all `omp simd` loops for the same.

// The type of images.
Outcome SIMD_NAME(uint8_loops)(LOOP_PARAMETERS) {
  typedef uint8_t T, Unsigned;
  switch (formula.operation) {
    INTEGER_CASES;
    default: return FORMULA_UNDEFINED;
  }
}

// Doubles divide 32-bit integers exactly enough, and do so in vectors. 2^31 wraps around.
ALWAYS_INLINE int32_t wrapped(double quotient) {
  return (int32_t)(quotient < 0x1p31 ? quotient : -0x1p31);
}
#define TRUNCATED wrapped((double)a / b)
#define FLOORED wrapped(floor((double)a / b))

Outcome SIMD_NAME(int32_loops)(LOOP_PARAMETERS) {
  typedef int32_t T;
  typedef uint32_t Unsigned;
  REFUSE_ZERO_DIVISORS;
  switch (formula.operation) {
    SIGNED_CASES;
    case DO_DIV:
      CASE(DO_TRUNCATE_DIV, TRUNCATED);
      CASE(DO_FLOOR_DIV, FLOORED);
      CASE(DO_TRUNCATE_MOD, (Unsigned)a - (Unsigned)TRUNCATED * (Unsigned)b);
      CASE(DO_FLOOR_MOD, (Unsigned)a - (Unsigned)FLOORED * (Unsigned)b);
    default: return FORMULA_UNDEFINED;
  }
}

Outcome SIMD_NAME(int64_loops)(LOOP_PARAMETERS) {
  typedef int64_t T;
  typedef uint64_t Unsigned;
  switch (formula.operation) {
    SIGNED_CASES;
    default: return FORMULA_UNDEFINED;
  }
}

// Only where the sign matters.
Outcome SIMD_NAME(uint64_loops)(LOOP_PARAMETERS) {
  typedef uint64_t T, Unsigned;
  switch (formula.operation) {
    ORDER_CASES;
    SHIFT_CASES;
    CASE(DO_RELU, a);
    CASE(DO_RELU6, MIN(a, 6));
    default: return SIMD_NAME(int64_loops)(LOOP_ARGUMENTS);
  }
}

Outcome SIMD_NAME(bool_loops)(LOOP_PARAMETERS) {
  typedef uint8_t T;
  switch (formula.operation) {
    CASE(DO_EQUAL, !a == !b);
    CASE(DO_NOT_EQUAL, !a != !b);
    CASE(DO_AND, (a != 0) & (b != 0));
    CASE(DO_OR, (a | b) != 0);
    CASE(DO_NOT, !a);
    default: return FORMULA_UNDEFINED;
  }
}

#define SELECT_CASE(Bits)                                                     \
  case sizeof(Bits):                                                          \
    FOR_EACH_LANE(count) {                                                    \
      const Bits b = ((const Bits *)second)[i], c = ((const Bits *)third)[i]; \
      ((Bits *)result)[i] = conditions[i] ? b : c;                            \
    }                                                                         \
    return FORMULA_DONE

Outcome SIMD_NAME(select_loops)(LOOP_PARAMETERS) {
  // A complex64 is eight bytes, but is aligned to four.
  typedef uint64_t Pair __attribute__((aligned(4), may_alias));
  typedef uint32_t Word __attribute__((may_alias));
  const uint8_t *conditions = first;
  const size_t size = dtype_size(formula.type);
  switch (size) {
    SELECT_CASE(uint8_t);
    SELECT_CASE(uint16_t);
    SELECT_CASE(Word);
    SELECT_CASE(Pair);
    default:
      for (size_t i = 0; i < (size_t)count; i++) {
        const char *chosen = conditions[i] ? second : third;
        memmove((char *)result + i * size, chosen + i * size, size);
      }
      return FORMULA_DONE;
  }
}

// NOLINTEND(bugprone-branch-clone)
