// Ops that count values into bins, and the one that turns flat indices into coordinates.
#include <math.h>

#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/reduction/common.h"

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

static bool run_bincount(OpCall *call) {
  const Tensor *values = call->inputs[0], *bins = &call->outputs[0];
  const void *weights = tensor_count(call->inputs[2]) ? call->inputs[2]->data : NULL;
  const bool is_binary = *(const bool *)call->params;
  const int64_t size = bins->shape.dims[bins->shape.rank - 1], count = tensor_count(values);
  const int64_t width = bins->shape.rank == 2 ? values->shape.dims[1] : count;
  memset(bins->data, 0, tensor_size(bins));
  for (int64_t start = 0, first_bin = 0; start < count; start += width, first_bin += size) {
    for (int64_t i = start; i < start + width; i++) {
      const int64_t value = index_at(values, i);
      REQUIRE(call, value >= 0, "the values must not be negative, but one is %" PRId64, value);
      if (value >= size) continue;
      if (is_binary) {
        tensor_set_real(bins, first_bin + value, 1);
      } else {
        add_to_bin(bins, first_bin + value, weights, i);
      }
    }
  }
  return true;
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

static bool infer_unravel(OpCall *call) {
  const Shape *indices = input_shape(call, 0);
  int64_t rank;
  REQUIRE(call, indices->rank <= 1, "the indices must be a scalar or a vector, but have shape %s",
          shape_text(indices).text);
  if (!operand_of_rank(call, 1, 1, &rank)) return false;
  call->outputs[0].shape = indices->rank == 0 ? SHAPE(rank) : SHAPE(rank, indices->dims[0]);
  return true;
}

static bool run_unravel(OpCall *call) {
  const Tensor *indices = call->inputs[0], *dims = call->inputs[1];
  const int64_t rank = tensor_count(dims), count = tensor_count(indices);
  int64_t total = 1;
  for (int64_t axis = 0; axis < rank; axis++) {
    const int64_t dim = index_at(dims, axis);
    REQUIRE(call, dim > 0, "the dimensions must be positive, but one is %" PRId64, dim);
    REQUIRE(call,
            !__builtin_mul_overflow(total, dim, &total) &&
                (dims->type == DT_INT64 || total <= INT32_MAX),
            "the product of the dimensions does not fit in %s", dtype_name(dims->type));
  }
  for (int64_t i = 0; i < count; i++) {
    int64_t index = index_at(indices, i);
    REQUIRE(call, index >= 0 && index < total,
            "indices[%" PRId64 "] is %" PRId64 ", but must be in [0, %" PRId64 ")", i, index,
            total);
    for (int64_t axis = rank - 1; axis >= 0; axis--) {
      tensor_set_int(call->outputs, axis * count + i, index % index_at(dims, axis));
      index /= index_at(dims, axis);
    }
  }
  return true;
}

#define TYPES "T: {int32, int64, float, double}"

static const Op ops[] = {
    {"Bincount(arr: int32, size: int32, weights: T) -> (bins: T)", TYPES,
     "Counts how often each integer below `size` occurs, or adds up its weights.",
     .infer = infer_bincount, .run = run_bincount, .flags = OP_ANY_RANK, .variant = FLAT},
    {"DenseBincount(input: Tidx, size: Tidx, weights: T) -> (output: T)",
     "Tidx: {int32, int64}; " TYPES "; binary_output: bool = false",
     "Does what Bincount does for each row.", .infer = infer_bincount, .run = run_bincount,
     .flags = OP_ANY_RANK, .variant = BY_ROW},
    {"HistogramFixedWidth(values: T, value_range: T, nbins: int32) -> (out: dtype)",
     TYPES "; dtype: {int32, int64} = int32",
     "Counts values into equal bins. Those beyond the range go in the outermost.",
     .infer = infer_histogram, .run = run_histogram, .flags = OP_ANY_RANK},
    {"UnravelIndex(indices: Tidx, dims: Tidx) -> (output: Tidx)", "Tidx: {int32, int64} = int32",
     "Turns flat indices into coordinates, one row for each axis.", .infer = infer_unravel,
     .run = run_unravel},
};

OP_FAMILY(counting, ops);
