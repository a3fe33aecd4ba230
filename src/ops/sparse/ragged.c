// The ops on ragged tensors: values, and a partition into rows for each ragged axis.
#include <math.h>

#include "ops/sparse/entries.h"
#include "ops/text/axes.h"
#include "tensor/number.h"

// Inputs 0 to `levels` - 1 are row splits, each of the next, and the last of the values.
static bool check_nested_splits(OpCall *call, int levels) {
  for (int level = levels - 1; level >= 0; level--) {
    const int64_t rows = input_shape(call, level + 1)->dims[0] - (level + 1 < levels);
    if (!check_splits(call, call->inputs[level], rows)) return false;
  }
  return true;
}

static bool require_values(OpCall *call, int index) {
  REQUIRE(call, input_shape(call, index)->rank != 0,
          "a ragged tensor's values must not be a scalar");
  return true;
}

static int64_t row_width(const Tensor *values) {
  return shape_product(&values->shape, 1, values->shape.rank);
}

static bool infer_gather(OpCall *call) {
  const int levels = call->input_count - 2, rank = input_shape(call, levels + 1)->rank,
            last = call->output_count - 1;
  if (!require_values(call, levels)) return false;
  REQUIRE(call, last == levels + rank - 1, "OUTPUT_RAGGED_RANK must be %d, but is %d",
          levels + rank - 1, last);
  for (int i = 0; i < last; i++) call->outputs[i].shape = SHAPE(UNKNOWN);
  call->outputs[last].shape = *input_shape(call, levels);
  call->outputs[last].shape.dims[0] = UNKNOWN;
  return true;
}

// The indices' own axes are uniform.
static bool output_uniform_splits(OpCall *call, const Shape *shape) {
  for (int axis = 0; axis + 1 < shape->rank; axis++) {
    const int64_t rows = shape_product(shape, 0, axis + 1);
    if (!check_split_fits(call, axis, rows * shape->dims[axis + 1]) ||
        !output_allocate(call, axis, &SHAPE(rows + 1)))
      return false;
    for (int64_t i = 0; i <= rows; i++)
      set_index(&call->outputs[axis], i, i * shape->dims[axis + 1]);
  }
  return true;
}

typedef struct {
  int64_t begin, end;
} Span;

// Moves the spans from the rows of `splits` to what those hold, and writes the splits of these
// rows unless `output` is -1. `total` is the spans' length, before and after.
static bool descend(OpCall *call, const Tensor *splits, Span *spans, int64_t count, int output,
                    int64_t *total) {
  if (output >= 0 && !output_allocate(call, output, &SHAPE(*total + 1))) return false;
  if (output >= 0) set_index(&call->outputs[output], 0, 0);
  *total = 0;
  for (int64_t i = 0, written = 0; i < count; i++) {
    const Span inner = {index_at(splits, spans[i].begin), index_at(splits, spans[i].end)};
    REQUIRE(call, inner.end - inner.begin < INT64_MAX - *total, "there are 2^63 values or more");
    for (int64_t row = spans[i].begin; output >= 0 && row < spans[i].end; row++) {
      set_index(&call->outputs[output], ++written,
                *total + (index_at(splits, row + 1) - inner.begin));
    }
    *total += inner.end - inner.begin;
    spans[i] = inner;
  }
  return output < 0 || check_split_fits(call, output, *total);
}

static bool gather(OpCall *call, Arena *arena) {
  const int levels = call->input_count - 2, last = call->output_count - 1;
  const Tensor *values = call->inputs[levels], *indices = call->inputs[levels + 1];
  if (!check_nested_splits(call, levels) || !output_uniform_splits(call, &indices->shape))
    return false;
  const int64_t count = tensor_count(indices), rows = tensor_count(call->inputs[0]) - 1,
                width = row_width(values);
  Span *spans = ARENA_NEW(arena, Span, count);
  if (!spans) return out_of_memory(call->error);
  for (int64_t i = 0; i < count; i++) {
    const int64_t row = index_at(indices, i);
    REQUIRE(call, row >= 0 && row < rows, "the index %" PRId64 " is not in [0, %" PRId64 ")", row,
            rows);
    spans[i] = (Span){row, row + 1};
  }
  Shape shape = values->shape;
  shape.dims[0] = count;
  for (int level = 0; level < levels; level++) {
    if (!descend(call, call->inputs[level], spans, count, last - levels + level, &shape.dims[0]))
      return false;
  }
  if (!output_allocate(call, last, &shape)) return false;
  for (int64_t i = 0, at = 0; i < count; i++) {
    const int64_t length = (spans[i].end - spans[i].begin) * width;
    if (!copy_elements(&call->outputs[last], at, values, spans[i].begin * width, length,
                       call->error))
      return false;
    at += length;
  }
  return true;
}

static bool run_gather(OpCall *call) { return run_with_arena(call, gather); }

static bool infer_range(OpCall *call) {
  Shape rows = SHAPE(UNKNOWN);
  bool all_scalars = true;
  for (int i = 0; i < call->input_count; i++) {
    all_scalars &= input_shape(call, i)->rank == 0;
    REQUIRE(call, !input_shape(call, i)->rank || shape_merge(&rows, input_shape(call, i)),
            "starts, limits and deltas must be scalars, or vectors of one length");
  }
  call->outputs[0].shape = SHAPE(all_scalars               ? 2
                                 : rows.dims[0] == UNKNOWN ? UNKNOWN
                                                           : rows.dims[0] + 1);
  call->outputs[1].shape = SHAPE(UNKNOWN);
  return true;
}

static Number range_bound(const OpCall *call, int input, int64_t row) {
  return tensor_number(call->inputs[input], input_shape(call, input)->rank ? row : 0);
}

// Infinite or NaN when the range has no end.
static double range_length(const OpCall *call, int64_t row) {
  const Number start = range_bound(call, 0, row), limit = range_bound(call, 1, row),
               delta = range_bound(call, 2, row);
  if (start.kind == NUMBER_REAL) {
    const double steps = call->inputs[0]->type == DT_DOUBLE
                             ? (limit.real - start.real) / delta.real
                             : (float)(limit.real - start.real) / (float)delta.real;
    return delta.real == 0 ? INFINITY : steps < 0 ? 0 : ceil(steps);
  }
  if (!delta.integer) return INFINITY;
  const bool rises = delta.integer > 0;
  if (rises ? limit.integer <= start.integer : limit.integer >= start.integer) return 0;
  const uint64_t distance = rises ? limit.natural - start.natural : start.natural - limit.natural;
  const uint64_t length = (distance - 1) / (rises ? delta.natural : -delta.natural) + 1;
  return (double)length;
}

static bool run_range(OpCall *call) {
  const Tensor *splits = &call->outputs[0], *values = &call->outputs[1];
  const int64_t rows = tensor_count(splits) - 1;
  double total = 0;
  set_index(splits, 0, 0);
  for (int64_t row = 0; row < rows; row++) {
    total += range_length(call, row);
    REQUIRE(call, total < (splits->type == DT_INT32 ? 0x1p31 : 0x1p53),
            "range %" PRId64 " has a delta of 0, or is too long", row);
    set_index(splits, row + 1, (int64_t)total);
  }
  if (!output_allocate(call, 1, &SHAPE((int64_t)total))) return false;
  for (int64_t row = 0; row < rows; row++) {
    Number value = range_bound(call, 0, row);
    const Number delta = range_bound(call, 2, row);
    for (int64_t i = index_at(splits, row), end = index_at(splits, row + 1); i < end; i++) {
      if (value.kind == NUMBER_REAL) {  // Each sum is rounded to the type, as in TensorFlow.
        tensor_set_real(values, i, value.real);
        value.real = tensor_real(values, i) + delta.real;
      } else {
        set_index(values, i, value.integer);
        value.natural += delta.natural;
      }
    }
  }
  return true;
}

static bool infer_to_sparse(OpCall *call) {
  const int levels = call->input_count - 1, rank = input_shape(call, levels)->rank;
  output_sparse(call, 0, 1, rank == UNKNOWN ? UNKNOWN : levels + rank);
  return require_values(call, levels);
}

// Writes two axes of every entry's index; the level above then corrects the first. `inner_ends`
// divides the entries among this level's items, and `ends` is set to divide them among its rows.
// Gives the longest row's length.
static int64_t write_axis(const Tensor *indices, const Tensor *splits, int level,
                          const int64_t *inner_ends, int64_t *ends) {
  int64_t longest = 0;
  for (int64_t row = 0; row + 1 < tensor_count(splits); row++) {
    const int64_t begin = index_at(splits, row), end = index_at(splits, row + 1);
    for (int64_t item = begin; item < end; item++) {
      for (int64_t entry = inner_ends[item]; entry < inner_ends[item + 1]; entry++) {
        index_row(indices, entry)[level + 1] = item - begin;
        index_row(indices, entry)[level] = row;
      }
    }
    ends[row + 1] = inner_ends[end];
    longest = MAX(longest, end - begin);
  }
  return longest;
}

static bool to_sparse(OpCall *call, Arena *arena) {
  const int levels = call->input_count - 1;
  const Tensor *values = call->inputs[levels], *indices = &call->outputs[0];
  const int64_t count = tensor_count(values), width = row_width(values);
  int64_t *dims = call->outputs[2].data, items = values->shape.dims[0],
          *ends = ARENA_NEW(arena, int64_t, items + 1);
  if (!ends) return out_of_memory(call->error);
  if (!check_nested_splits(call, levels) ||
      !allocate_entries(call, 0, 1, count, levels + values->shape.rank))
    return false;
  for (int64_t i = 0; i <= items; i++) ends[i] = i * width;
  for (int level = levels - 1; level >= 0; level--) {
    const Tensor *splits = call->inputs[level];
    const int64_t *inner_ends = ends, rows = tensor_count(splits) - 1;
    REQUIRE(call, index_at(splits, rows) == items, "the row splits must end with %" PRId64, items);
    ends = ARENA_NEW(arena, int64_t, rows + 1);
    if (!ends) return out_of_memory(call->error);
    dims[level + 1] = write_axis(indices, splits, level, inner_ends, ends);
    dims[level] = items = rows;
  }
  for (int axis = 1; axis < values->shape.rank; axis++) {
    const int64_t stride = shape_product(&values->shape, axis + 1, values->shape.rank);
    dims[levels + axis] = values->shape.dims[axis];
    for (int64_t i = 0; i < count; i++)
      index_row(indices, i)[levels + axis] = i / stride % dims[levels + axis];
  }
  return copy_elements(&call->outputs[1], 0, values, 0, count, call->error);
}

static bool run_to_sparse(OpCall *call) { return run_with_arena(call, to_sparse); }

enum { FIRST_PARTITION = 3 };

typedef struct {
  bool has_row_count;  // The first partition is only the number of rows.
  int levels;
  bool has_row_ids[MAX_RANK];  // Or else row splits.
  Shape shape;                 // UNKNOWN where the data decides.
} DenseParams;

static bool read_partition_types(OpCall *call, DenseParams *params) {
  const Attr *types = op_attr(call, "row_partition_types");
  REQUIRE(call, types->count == call->input_count - FIRST_PARTITION,
          "each row partition must have a type");
  params->has_row_count = bytes_equal(types->strings[0], bytes_of("FIRST_DIM_SIZE"));
  params->levels = types->count - params->has_row_count;
  REQUIRE(call, params->levels > 0 && params->levels < MAX_RANK,
          "the ragged rank must be from 1 to %d", MAX_RANK - 1);
  for (int i = params->has_row_count; i < types->count; i++) {
    const bool has_ids = i > 0 && bytes_equal(types->strings[i], bytes_of("VALUE_ROWIDS"));
    REQUIRE(call, has_ids || bytes_equal(types->strings[i], bytes_of("ROW_SPLITS")),
            "partition %d cannot be of type '%.*s'", i, QUOTED(types->strings[i]));
    params->has_row_ids[i - params->has_row_count] = has_ids;
    if (!require_rank(call, FIRST_PARTITION + i, 1)) return false;
  }
  return !params->has_row_count || require_rank(call, FIRST_PARTITION, 0);
}

static bool infer_to_dense(OpCall *call) {
  DenseParams *params = NEW_PARAMS(call, DenseParams);
  const Shape *values = input_shape(call, 1);
  if (!read_partition_types(call, params) || !require_values(call, 1)) return false;
  Shape *shape = &params->shape;
  *shape = shape_unknown(params->levels + 1);
  for (int i = 1; i < values->rank; i++) {
    if (!shape_append(shape, values->dims[i], call->error)) return false;
  }
  const Tensor *wanted = input_value(call, 0);
  REQUIRE(call, !wanted || !wanted->shape.rank || tensor_count(wanted) == shape->rank,
          "the shape must be -1, or have %d elements", shape->rank);
  for (int i = 0; wanted && wanted->shape.rank && i < shape->rank; i++) {
    const int64_t dim = index_at(wanted, i);
    REQUIRE(call, dim >= UNKNOWN && dims_compatible(dim, shape->dims[i]),
            "dimension %d cannot be %" PRId64, i, dim);
    shape->dims[i] = MAX(shape->dims[i], dim);
  }
  call->outputs[0].shape = *shape;
  return shape_check_size(shape, call->error);
}

// A level's row splits, which divide `items` among `rows`.
static bool level_splits(OpCall *call, int level, int64_t rows, int64_t items, Tensor *splits,
                         Arena *arena) {
  const DenseParams *params = call->params;
  const Tensor *partition = call->inputs[FIRST_PARTITION + params->has_row_count + level];
  if (!params->has_row_ids[level]) {
    *splits = *partition;
    REQUIRE(call, tensor_count(splits) == rows + 1, "there must be %" PRId64 " row splits",
            rows + 1);
    return check_splits(call, splits, items);
  }
  REQUIRE(call, tensor_count(partition) == items, "there must be %" PRId64 " row ids", items);
  if (!arena_tensor(arena, splits, DT_INT64, &SHAPE(rows + 1), call->error)) return false;
  return splits_from_row_ids(call, partition, splits);
}

// Copies row `row` of a level into place `place` of the output's axis `level`.
static bool place_row(OpCall *call, const Tensor *splits, int level, int64_t row, int64_t place) {
  const Tensor *output = &call->outputs[0], *values = call->inputs[1];
  const int64_t begin = index_at(&splits[level], row), room = output->shape.dims[level + 1];
  const int64_t length = MIN(index_at(&splits[level], row + 1) - begin, room),
                width = row_width(values);
  if (level + 1 == ((const DenseParams *)call->params)->levels) {
    return copy_elements(output, place * room * width, values, begin * width, length * width,
                         call->error);
  }
  for (int64_t i = 0; i < length; i++) {
    if (!place_row(call, splits, level + 1, begin + i, place * room + i)) return false;
  }
  return true;
}

// Fills the output with the default, which is broadcast to one value's shape.
static bool fill_default(OpCall *call, Arena *arena) {
  const Tensor *output = &call->outputs[0], *fallback = call->inputs[2];
  Shape item = *input_shape(call, 1), both;
  item.dims[0] = 1;
  REQUIRE(call,
          fallback->shape.rank < item.rank && shape_broadcast(&item, &fallback->shape, &both) &&
              shape_equal(&both, &item),
          "a default of shape %s does not suit values of shape %s",
          shape_text(&fallback->shape).text, shape_text(input_shape(call, 1)).text);
  if (tensor_count(fallback) == 1)
    return repeat_elements(output, 0, tensor_count(output), fallback, call->error);
  Tensor spread;
  if (!arena_tensor(arena, &spread, output->type, &item, call->error)) return false;
  const Axes axes = broadcast_axes(&fallback->shape, &item);
  for (int64_t i = 0; i < shape_count(&item); i++) {
    if (!copy_elements(&spread, i, fallback, axes_offset(&axes, i), 1, call->error)) return false;
  }
  return repeat_elements(output, 0, tensor_count(output), &spread, call->error);
}

static bool to_dense(OpCall *call, Arena *arena) {
  const DenseParams *params = call->params;
  const Tensor *const *partitions = call->inputs + FIRST_PARTITION;
  const int64_t outer_rows =
      params->has_row_count ? index_at(*partitions, 0) : tensor_count(*partitions) - 1;
  REQUIRE(call, outer_rows >= 0 && outer_rows < INT64_MAX, "there cannot be %" PRId64 " rows",
          outer_rows);
  partitions += params->has_row_count;
  Tensor splits[MAX_RANK] = {0};
  Shape shape = params->shape;
  if (shape.dims[0] == UNKNOWN) shape.dims[0] = outer_rows;
  int64_t rows = outer_rows;
  for (int level = 0; level < params->levels; level++) {
    const int64_t items = level + 1 == params->levels
                              ? input_shape(call, 1)->dims[0]
                              : MAX(0, tensor_count(partitions[level + 1]) - 1);
    const bool next_has_ids = level + 1 < params->levels && params->has_row_ids[level + 1];
    // Row ids do not tell how many rows they are for, so the level above does.
    const Tensor *own = partitions[level];
    const int64_t own_items = params->has_row_ids[level] ? tensor_count(own)
                              : tensor_count(own)        ? index_at(own, tensor_count(own) - 1)
                                                         : 0;
    const int64_t count = next_has_ids ? MAX(own_items, 0) : items;
    if (!level_splits(call, level, rows, count, &splits[level], arena)) return false;
    int64_t longest = 0;
    for (int64_t row = 0; row < rows; row++)
      longest = MAX(longest, index_at(&splits[level], row + 1) - index_at(&splits[level], row));
    if (shape.dims[level + 1] == UNKNOWN) shape.dims[level + 1] = longest;
    rows = count;
  }
  if (!output_allocate(call, 0, &shape) || !fill_default(call, arena)) return false;
  for (int64_t row = 0; row < MIN(outer_rows, shape.dims[0]); row++) {
    if (!place_row(call, splits, 0, row, row)) return false;
  }
  return true;
}

static bool run_to_dense(OpCall *call) { return run_with_arena(call, to_dense); }

#define SPLITS "Tsplits: {int32, int64} = int64"

static const Op ops[] = {
    {"RaggedGather(params_nested_splits: PARAMS_RAGGED_RANK * Tsplits, params_dense_values: "
     "Tvalues, indices: Tindices) -> (output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits, "
     "output_dense_values: Tvalues)",
     "Tvalues: type; Tindices: {int32, int64}; " SPLITS
     "; PARAMS_RAGGED_RANK: int >= 1; OUTPUT_RAGGED_RANK: int >= 0",
     "Picks rows of a ragged tensor by index.", .infer = infer_gather, .run = run_gather},
    {"RaggedRange(starts: T, limits: T, deltas: T) -> (rt_nested_splits: Tsplits, rt_dense_values: "
     "T)",
     "T: {bfloat16, float, double, int32, int64} = int32; " SPLITS,
     "Makes a ragged tensor with a range in each row.", .infer = infer_range, .run = run_range},
    {"RaggedTensorToSparse(rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: T) -> "
     "(sparse_indices: int64, sparse_values: T, sparse_dense_shape: int64)",
     "RAGGED_RANK: int >= 1; T: type; " SPLITS, "Turns a ragged tensor into a sparse one.",
     .infer = infer_to_sparse, .run = run_to_sparse, .flags = OP_ANY_RANK},
    {"RaggedTensorToTensor(shape: Tshape, values: T, default_value: T, row_partition_tensors: "
     "num_row_partition_tensors * Tindex) -> (result: T)",
     "T: type; Tindex: {int64, int32}; Tshape: {int64, int32}; num_row_partition_tensors: int >= "
     "1; row_partition_types: list(string)",
     "Pads or cuts the rows of a ragged tensor into a dense one.", .infer = infer_to_dense,
     .run = run_to_dense},
};
OP_FAMILY(ragged, ops);
