// Ops that count values into bins.
#include <math.h>

#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/reduction/common.h"
#include "ops/sparse/entries.h"

enum { FLAT, BY_ROW };

static bool infer_bincount(OpCall *call) {
  const Shape *values = input_shape(call, 0), *weights = input_shape(call, 2);
  int64_t size;
  if (!input_as_count(call, 1, &size)) return false;
  const int rank = op_variant(call) == FLAT ? 1 : values->rank;
  REQUIRE(call, rank <= 2, "the input must have rank 2 or less, but has shape %s",
          shape_text(values).text);
  const bool fits = op_variant(call) == FLAT
                        ? dims_compatible(shape_count(values), shape_count(weights))
                        : shapes_compatible(values, weights);
  REQUIRE(call, fits || shape_count(weights) <= 0,
          "the weights must be empty or have the shape %s, but have %s", shape_text(values).text,
          shape_text(weights).text);
  if (rank != UNKNOWN)
    call->outputs[0].shape = rank == 2 ? SHAPE(values->dims[0], size) : SHAPE(size);
  *NEW_PARAMS(call, bool) = op_flag(call, "binary_output");
  return true;
}

// Adds weight `index`, or 1 without weights.
static inline void add_to_bin(const Tensor *bins, int64_t bin, const void *weights, int64_t index) {
#define ADD(Type) ((Type *)bins->data)[bin] += weights ? ((const Type *)weights)[index] : 1
  switch (bins->type) {
    case DT_FLOAT: ADD(float); break;
    case DT_DOUBLE: ADD(double); break;
    case DT_INT32: ADD(uint32_t); break;
    default: ADD(uint64_t); break;
  }
#undef ADD
}

// Counts values [begin, end) into one row of the output.
static bool count_values(OpCall *call, const Tensor *values, const Tensor *weights, int64_t begin,
                         int64_t end, int64_t row) {
  const Tensor *bins = &call->outputs[0];
  const void *amounts = tensor_count(weights) ? weights->data : NULL;
  const bool is_binary = *(const bool *)call->params;
  const int64_t size = bins->shape.dims[bins->shape.rank - 1];
  for (int64_t i = begin; i < end; i++) {
    const int64_t value = index_at(values, i);
    REQUIRE(call, value >= 0, "the values must not be negative, but one is %" PRId64, value);
    if (value >= size) continue;
    if (is_binary) {
      tensor_set_real(bins, row * size + value, 1);
    } else {
      add_to_bin(bins, row * size + value, amounts, i);
    }
  }
  return true;
}

static bool run_bincount(OpCall *call) {
  const Tensor *values = call->inputs[0], *bins = &call->outputs[0];
  const int64_t count = tensor_count(values);
  const int64_t width = bins->shape.rank == 2 ? values->shape.dims[1] : count;
  memset(bins->data, 0, tensor_size(bins));
  for (int64_t start = 0, row = 0; start < count; start += width, row++) {
    if (!count_values(call, values, call->inputs[2], start, start + width, row)) return false;
  }
  return true;
}

// For a ragged or sparse tensor. The values are input 1, and the size and weights come last.
static bool infer_uneven(OpCall *call, int64_t *size) {
  const int64_t values = shape_count(input_shape(call, 1)),
                weights = shape_count(input_shape(call, call->input_count - 1));
  REQUIRE(call, weights <= 0 || dims_compatible(values, weights),
          "there are %" PRId64 " weights, for %" PRId64 " values", weights, values);
  *NEW_PARAMS(call, bool) = op_flag(call, "binary_output");
  return input_as_count(call, call->input_count - 2, size);
}

static bool infer_ragged_bincount(OpCall *call) {
  int64_t size, splits;
  if (!infer_uneven(call, &size) || !operand_of_rank(call, 0, 1, &splits)) return false;
  REQUIRE(call, splits, "the row splits must not be empty");
  call->outputs[0].shape = SHAPE(splits == UNKNOWN ? UNKNOWN : splits - 1, size);
  return true;
}

static bool run_ragged_bincount(OpCall *call) {
  const Tensor *splits = call->inputs[0], *values = call->inputs[1], *bins = &call->outputs[0];
  memset(bins->data, 0, tensor_size(bins));
  bool ok = check_splits(call, splits, tensor_count(values));
  for (int64_t row = 0; ok && row < bins->shape.dims[0]; row++) {
    ok = count_values(call, values, call->inputs[3], index_at(splits, row),
                      index_at(splits, row + 1), row);
  }
  return ok;
}

static bool infer_sparse_bincount(OpCall *call) {
  int64_t size;
  Shape matrix;
  if (!infer_uneven(call, &size) || !input_sparse(call, 0, 1, 2, &matrix)) return false;
  REQUIRE(call, matrix.dims[1], "the dense shape must not be empty");
  if (matrix.dims[1] != UNKNOWN)
    call->outputs[0].shape = matrix.dims[1] == 1 ? SHAPE(size) : SHAPE(UNKNOWN, size);
  return true;
}

static bool run_sparse_bincount(OpCall *call) {
  const Tensor *indices = call->inputs[0], *bins = &call->outputs[0];
  const bool has_rows = indices->shape.dims[1] > 1;
  bool ok = check_indices(call, indices, call->inputs[2]) &&
            (!has_rows ||
             output_allocate(call, 0,
                             &SHAPE(index_at(call->inputs[2], 0), index_at(call->inputs[3], 0))));
  if (ok) memset(bins->data, 0, tensor_size(bins));
  for (int64_t i = 0; ok && i < indices->shape.dims[0]; i++) {
    ok = count_values(call, call->inputs[1], call->inputs[4], i, i + 1,
                      has_rows ? *index_row(indices, i) : 0);
  }
  return ok;
}

static bool infer_histogram(OpCall *call) {
  int64_t size;
  if (!input_as_count(call, 2, &size)) return false;
  REQUIRE(call, size != 0, "nbins must be positive");
  REQUIRE(call, shapes_compatible(input_shape(call, 1), &SHAPE(2)),
          "the range must have shape [2], but has %s", shape_text(input_shape(call, 1)).text);
  call->outputs[0].shape = SHAPE(size);
  return true;
}

static bool run_histogram(OpCall *call) {
  const Tensor *values = call->inputs[0], *bins = &call->outputs[0];
  const double low = tensor_real(call->inputs[1], 0), high = tensor_real(call->inputs[1], 1);
  REQUIRE(call, low < high, "the range must rise, but is [%g, %g]", low, high);
  const double size = (double)tensor_count(bins), step = high / size - low / size;
  memset(bins->data, 0, tensor_size(bins));
  for (int64_t i = 0, count = tensor_count(values); i < count; i++) {
    const double value = tensor_real(values, i), bin = (value - low) / step;
    REQUIRE(call, !isnan(value), "value %" PRId64 " is NaN, which has no bin", i);
    add_to_bin(bins, bin > 0 ? (int64_t)MIN(bin, size - 1) : 0, NULL, 0);
  }
  return true;
}

#define TYPES "T: {int32, int64, float, double}"

#define ROW_ATTRS "Tidx: {int32, int64}; " TYPES "; binary_output: bool = false"

static const Op ops[] = {
    {"RaggedBincount(splits: int64, values: Tidx, size: Tidx, weights: T) -> (output: T)",
     ROW_ATTRS, "Counts how often each value occurs in each row of a ragged tensor.",
     .infer = infer_ragged_bincount, .run = run_ragged_bincount},
    {"SparseBincount(indices: int64, values: Tidx, dense_shape: int64, size: Tidx, weights: T) -> "
     "(output: T)",
     ROW_ATTRS, "Counts how often each value occurs in each row of a sparse tensor.",
     .infer = infer_sparse_bincount, .run = run_sparse_bincount},
    {"Bincount(arr: int32, size: int32, weights: T) -> (bins: T)", TYPES,
     "Counts how often each integer below `size` occurs, or adds up its weights.",
     .infer = infer_bincount, .run = run_bincount, .flags = OP_ANY_RANK, .variant = FLAT},
    {"DenseBincount(input: Tidx, size: Tidx, weights: T) -> (output: T)", ROW_ATTRS,
     "Does what Bincount does for each row.", .infer = infer_bincount, .run = run_bincount,
     .flags = OP_ANY_RANK, .variant = BY_ROW},
    {"HistogramFixedWidth(values: T, value_range: T, nbins: int32) -> (out: dtype)",
     TYPES "; dtype: {int32, int64} = int32",
     "Counts values into equal bins. Those beyond the range go in the outermost.",
     .infer = infer_histogram, .run = run_histogram, .flags = OP_ANY_RANK},
};

OP_FAMILY(counting, ops);
