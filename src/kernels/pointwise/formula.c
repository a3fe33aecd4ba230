// Finds the loop for a formula. A type that has none borrows that of a wider type, tile by tile.
#include "kernels/pointwise/formula.h"

#include "base/macros.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/pointwise/loops.h"

SIMD_DECLARE(Loops, float_loops);
SIMD_DECLARE(Loops, half_loops);
SIMD_DECLARE(Loops, double_loops);
SIMD_DECLARE(Loops, complex64_loops);
SIMD_DECLARE(Loops, uint8_loops);
SIMD_DECLARE(Loops, int32_loops);
SIMD_DECLARE(Loops, int64_loops);
SIMD_DECLARE(Loops, uint64_loops);
SIMD_DECLARE(Loops, bool_loops);
SIMD_DECLARE(Loops, select_loops);

static const uint8_t wider_types[DT_COUNT] = {
    [DT_INT8] = DT_INT32,     [DT_UINT8] = DT_INT32,   [DT_INT16] = DT_INT32,
    [DT_UINT16] = DT_INT32,   [DT_QINT8] = DT_INT32,   [DT_QUINT8] = DT_INT32,
    [DT_QINT16] = DT_INT32,   [DT_QUINT16] = DT_INT32, [DT_QINT32] = DT_INT32,
    [DT_INT32] = DT_INT64,    [DT_UINT32] = DT_INT64,  [DT_HALF] = DT_FLOAT,
    [DT_BFLOAT16] = DT_FLOAT, [DT_FLOAT] = DT_DOUBLE,  [DT_COMPLEX64] = DT_COMPLEX128};

static Outcome vector_loops(LOOP_PARAMETERS) {
  if (formula.operation == DO_SELECT) return SIMD_SELECT(select_loops)(LOOP_ARGUMENTS);
  if (formula.operation == DO_CAST) {
    convert_elements(formula.result_type, result, formula.type, first, count);
    return FORMULA_DONE;
  }
  switch (formula.type) {
    case DT_FLOAT: return SIMD_SELECT(float_loops)(LOOP_ARGUMENTS);
    case DT_HALF: return SIMD_SELECT(half_loops)(LOOP_ARGUMENTS);
    case DT_DOUBLE: return SIMD_SELECT(double_loops)(LOOP_ARGUMENTS);
    case DT_COMPLEX64: return SIMD_SELECT(complex64_loops)(LOOP_ARGUMENTS);
    case DT_UINT8: return SIMD_SELECT(uint8_loops)(LOOP_ARGUMENTS);
    case DT_INT32: return SIMD_SELECT(int32_loops)(LOOP_ARGUMENTS);
    case DT_INT64: return SIMD_SELECT(int64_loops)(LOOP_ARGUMENTS);
    case DT_UINT64: return SIMD_SELECT(uint64_loops)(LOOP_ARGUMENTS);
    case DT_BOOL: return SIMD_SELECT(bool_loops)(LOOP_ARGUMENTS);
    default: return FORMULA_UNDEFINED;
  }
}

// Not inlined, so that the other types do not pay for its frame.
__attribute__((noinline)) static Outcome widened_loops(LOOP_PARAMETERS) {
  enum { TILE_SIZE = 2048 };
  Formula wide = formula;
  wide.type = wider_types[formula.type];
  if (formula.result_type != DT_BOOL) wide.result_type = wider_types[formula.result_type];
  const size_t size = dtype_size(wide.type), result_size = dtype_size(wide.result_type);
  if (size == 0) return FORMULA_UNDEFINED;

  _Alignas(64) char tiles[4][TILE_SIZE];
  const char *operands[] = {first, second, third};
  const int64_t length = (int64_t)(TILE_SIZE / MAX(size, result_size));
  for (int64_t at = 0; at < count; at += length) {
    const int64_t part = MIN(length, count - at);
    const void *widened[] = {tiles[0], tiles[0], tiles[0]};
    for (int i = 0; i < 3; i++) {
      if (i > 0 && operands[i] == first) continue;
      const char *source = operands[i] + (size_t)at * dtype_size(formula.type);
      convert_elements(wide.type, tiles[i], formula.type, source, part);
      widened[i] = tiles[i];
    }
    const Outcome outcome = formula_apply(wide, tiles[3], widened[0], widened[1], widened[2], part);
    if (outcome != FORMULA_DONE) return outcome;
    char *target = (char *)result + (size_t)at * dtype_size(formula.result_type);
    convert_elements(formula.result_type, target, wide.result_type, tiles[3], part);
  }
  return FORMULA_DONE;
}

Outcome formula_apply(Formula formula, void *result, const void *a, const void *b, const void *c,
                      int64_t count) {
  Outcome outcome = vector_loops(formula, result, a, b, c, count);
  if (outcome == FORMULA_UNDEFINED) outcome = scalar_loops(formula, result, a, b, c, count);
  if (outcome != FORMULA_UNDEFINED) return outcome;
  const bool is_floor = formula.operation == DO_FLOOR_DIV;
  if ((is_floor || formula.operation == DO_TRUNCATE_DIV) && dtype_in(formula.type, DTYPES_FLOAT)) {
    // The quotient is rounded to its own type first, which can carry it past an integer.
    formula.operation = DO_DIV;
    widened_loops(formula, result, a, b, c, count);
    formula.operation = is_floor ? DO_FLOOR : DO_TRUNCATE;
    a = b = c = result;
  }
  return widened_loops(formula, result, a, b, c, count);
}

int64_t formula_cost(Formula formula) {
  const Operation operation = formula.operation;
  const int64_t per_byte = operation <= DO_LEAKY_RELU || operation >= DO_ADD ? 4
                           : operation >= DO_DIV                             ? 12
                           : operation >= DO_LGAMMA                          ? 4000
                           : operation >= DO_POW                             ? 200
                           : operation >= DO_GATED_TANH                      ? 48
                                                                             : 24;
  const size_t size = MAX(dtype_size(formula.type), dtype_size(formula.result_type));
  const bool is_narrow = !dtype_in(formula.type, DTYPE_BIT(DT_FLOAT) | DTYPE_BIT(DT_INT32)) &&
                         wider_types[formula.type] != DT_INVALID;
  return per_byte * (int64_t)(is_narrow ? 3 * dtype_size(wider_types[formula.type]) : size);
}
