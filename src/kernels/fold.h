// The associative operations behind reductions, scans and segment ops, for every numeric type.
#pragma once

#include "tensor/dtype.h"

// On bool, the largest is "any" and the smallest is "all". Both let NaN through. Integers wrap.
typedef enum { FOLD_SUM, FOLD_PRODUCT, FOLD_MAX, FOLD_MIN, FOLD_LOG_SUM_EXP, FOLD_COUNT } Fold;

// One fold over one wide type.
typedef struct {
  // totals[i] = totals[i] (fold) values[i]. The two must not overlap.
  void (*accumulate)(void *totals, const void *values, int64_t count);
  // Turns values[0], values[step] and so on into their running totals.
  void (*run)(void *values, int64_t count, int64_t step);
} FoldLoops;

// A few wide types serve all the others: totals are wide, and inputs are converted as they come.
typedef struct {
  Fold fold;
  DType type, wide_type;
  int64_t size, wide_size;  // Of an element.
  FoldLoops loops;
} Folder;

// Complex types have no largest or smallest, and only floats have FOLD_LOG_SUM_EXP. `averages`
// gives integer sums the room that a mean needs.
Folder folder_for(Fold fold, DType type, bool averages);

// Callers keep up to this many wide elements on the stack.
enum { FOLD_TILE = 256 };
typedef struct {
  _Alignas(64) char bytes[FOLD_TILE * sizeof(double _Complex)];
} FoldTile;

// Sets wide totals to elements of the folder's type, or folds those into them.
void fold_begin(const Folder *folder, void *totals, const void *values, int64_t count);
void fold_into(const Folder *folder, void *totals, const void *values, int64_t count);

// Sets wide totals to the fold of nothing. For the largest of no floats that is minus infinity, or
// with `is_finite` the type's lowest finite number.
void fold_identity(const Folder *folder, void *totals, int64_t count, bool is_finite);

// These change wide totals in place. A complex number's square is that of its magnitude, and
// integers round towards zero.
void fold_square(const Folder *folder, void *totals, int64_t count);
void fold_root(const Folder *folder, void *totals, int64_t count);
void fold_divide(const Folder *folder, void *totals, int64_t count, double divisor);

// What fold.simd.c gives.
typedef struct {
  FoldLoops (*find_loops)(DType wide_type, Fold fold);
  void (*divide_floats)(float *values, int64_t count, float divisor);
} FoldKernels;
