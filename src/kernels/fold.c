// Serves each element type through a wide one.
#include "kernels/fold.h"

#include <complex.h>
#include <float.h>
#include <math.h>

#include "base/macros.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/strided.h"

SIMD_DECLARE(const FoldKernels, fold_kernels);

static DType wide_type_for(Fold fold, DType type, bool averages) {
  if (type == DT_DOUBLE || fold == FOLD_LOG_SUM_EXP) return DT_DOUBLE;
  if (dtype_in(type, DTYPES_FLOAT)) return DT_FLOAT;
  if (dtype_in(type, DTYPES_COMPLEX)) return DT_COMPLEX128;
  if (type == DT_BOOL || type == DT_UINT64) return type;
  if (type == DT_UINT8 && (fold == FOLD_MAX || fold == FOLD_MIN)) return type;
  return averages || type == DT_INT64 || type == DT_UINT32 ? DT_INT64 : DT_INT32;
}

Folder folder_for(Fold fold, DType type, bool averages) {
  const DType wide_type = wide_type_for(fold, type, averages);
  return (Folder){.fold = fold,
                  .type = type,
                  .wide_type = wide_type,
                  .size = (int64_t)dtype_size(type),
                  .wide_size = (int64_t)dtype_size(wide_type),
                  .loops = SIMD_SELECT(fold_kernels)->find_loops(wide_type, fold)};
}

void fold_begin(const Folder *folder, void *totals, const void *values, int64_t count) {
  if (folder->type == folder->wide_type) {
    move_bytes(totals, values, count * folder->size);
  } else {
    convert_elements(folder->wide_type, totals, folder->type, values, count);
  }
}

void fold_into(const Folder *folder, void *totals, const void *values, int64_t count) {
  if (folder->type == folder->wide_type) {
    folder->loops.accumulate(totals, values, count);
    return;
  }
  FoldTile tile;
  for (int64_t i = 0; i < count; i += FOLD_TILE) {
    const int64_t part = MIN(count - i, FOLD_TILE);
    fold_begin(folder, &tile, (const char *)values + i * folder->size, part);
    folder->loops.accumulate((char *)totals + i * folder->wide_size, &tile, part);
  }
}

static double highest_float(DType type) {
  switch (type) {
    case DT_HALF: return 0x1.ffcp15;
    case DT_BFLOAT16: return 0x1.fep127;
    case DT_FLOAT: return FLT_MAX;
    default: return DBL_MAX;
  }
}

// As the bits of a 64-bit integer.
static uint64_t integer_limit(DType type, bool is_highest) {
  if (type == DT_BOOL) return is_highest;
  const uint64_t all_ones = UINT64_MAX >> (64 - 8 * dtype_size(type)) % 64;
  if (dtype_in(type, DTYPES_UNSIGNED | DTYPE_BIT(DT_QUINT8) | DTYPE_BIT(DT_QUINT16))) {
    return is_highest ? all_ones : 0;
  }
  return is_highest ? all_ones >> 1 : ~(all_ones >> 1);
}

void fold_identity(const Folder *folder, void *totals, int64_t count, bool is_finite) {
  const bool is_highest = folder->fold == FOLD_MIN;
  double _Complex identity;  // Room for any wide type.
  if (folder->fold == FOLD_SUM || folder->fold == FOLD_PRODUCT) {
    convert_elements(folder->wide_type, &identity, DT_INT32,
                     &(int32_t){folder->fold == FOLD_PRODUCT}, 1);
  } else if (dtype_in(folder->type, DTYPES_FLOAT)) {
    const double size = is_finite ? highest_float(folder->type) : INFINITY;
    convert_elements(folder->wide_type, &identity, DT_DOUBLE, &(double){is_highest ? size : -size},
                     1);
  } else {
    convert_elements(folder->wide_type, &identity, DT_UINT64,
                     &(uint64_t){integer_limit(folder->type, is_highest)}, 1);
  }
  fill_elements(totals, &identity, (size_t)folder->wide_size, count, 1);
}

#define UPDATE_EACH(Type, result)         \
  for (int64_t i = 0; i < count; i++) {   \
    const Type x = ((Type *)totals)[i];   \
    ((Type *)totals)[i] = (Type)(result); \
  }                                       \
  break

void fold_square(const Folder *folder, void *totals, int64_t count) {
  switch (folder->wide_type) {
    case DT_FLOAT: UPDATE_EACH(float, (x * x));
    case DT_DOUBLE: UPDATE_EACH(double, (x * x));
    case DT_COMPLEX128: UPDATE_EACH(double _Complex, creal(x) * creal(x) + cimag(x) * cimag(x));
    case DT_INT32: UPDATE_EACH(uint32_t, (x * x));
    default: UPDATE_EACH(uint64_t, (x * x));
  }
}

void fold_root(const Folder *folder, void *totals, int64_t count) {
  switch (folder->wide_type) {
    case DT_FLOAT: UPDATE_EACH(float, sqrtf(x));
    case DT_DOUBLE: UPDATE_EACH(double, sqrt(x));
    case DT_COMPLEX128: UPDATE_EACH(double _Complex, csqrt(x));
    case DT_INT32: UPDATE_EACH(uint32_t, sqrt(x));
    default: UPDATE_EACH(uint64_t, sqrt((double)x));
  }
}

void fold_divide(const Folder *folder, void *totals, int64_t count, double divisor) {
  const int64_t whole_divisor = MAX((int64_t)divisor, 1);
  switch (folder->wide_type) {
    case DT_FLOAT: SIMD_SELECT(fold_kernels)->divide_floats(totals, count, (float)divisor); break;
    case DT_DOUBLE: UPDATE_EACH(double, x / divisor);
    case DT_COMPLEX128: UPDATE_EACH(double _Complex, x / divisor);
    case DT_UINT64: UPDATE_EACH(uint64_t, x / (uint64_t)whole_divisor);
    default: UPDATE_EACH(int64_t, x / whole_divisor);
  }
}
