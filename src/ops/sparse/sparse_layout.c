// The ops that move the entries of sparse tensors.
#include "base/pace.h"
#include "kernels/pointwise/formula.h"
#include "ops/sparse/entries.h"

static bool infer_reshape(OpCall *call) {
  Shape matrix, *rank = &call->outputs[1].shape;
  if (!input_sparse(call, 0, -1, 1, &matrix) || !input_of_rank(call, 2, 1, rank)) return false;
  call->outputs[0].shape = SHAPE(matrix.dims[0], rank->dims[0]);
  return true;
}

// The product of the dimensions, but for the first -1, whose axis is noted if `open` is given.
static bool multiply_dims(OpCall *call, const Tensor *shape, int64_t *product, int64_t *open) {
  *product = 1;
  for (int64_t axis = 0; axis < shape->shape.dims[0]; axis++) {
    const int64_t dim = index_at(shape, axis);
    if (dim == -1 && open && *open < 0) {
      *open = axis;
      continue;
    }
    REQUIRE(call, dim >= 0,
            "only one new dimension may be -1, and no other negative, but one is %" PRId64, dim);
    REQUIRE(call, !__builtin_mul_overflow(*product, dim, product),
            "the dense shape has 2^63 elements or more");
  }
  return true;
}

static bool run_reshape(OpCall *call) {
  const Tensor *indices = call->inputs[0], *moved = &call->outputs[0];
  const int64_t *old_dims = call->inputs[1]->data, old_rank = indices->shape.dims[1],
                rank = moved->shape.dims[1];
  int64_t *dims = call->outputs[1].data, count, new_count, open = -1;
  if (!multiply_dims(call, call->inputs[1], &count, NULL) ||
      !multiply_dims(call, call->inputs[2], &new_count, &open))
    return false;
  REQUIRE(call, open < 0 ? new_count == count : new_count && count % new_count == 0,
          "%" PRId64 " elements do not fit a shape of %s%" PRId64, count,
          open < 0 ? "" : "a multiple of ", new_count);
  memcpy(dims, call->inputs[2]->data, tensor_size(call->inputs[2]));
  if (open >= 0) dims[open] = count / new_count;
  if (rank == old_rank && !memcmp(dims, old_dims, tensor_size(call->inputs[1]))) {
    memcpy(moved->data, indices->data, tensor_size(indices));
    return true;
  }
  REQUIRE(call, count || !indices->shape.dims[0], "an empty shape can have no entries");
  for (int64_t entry = 0; rank && entry < indices->shape.dims[0]; entry++) {
    uint64_t offset = 0;
    for (int64_t i = 0; i < old_rank; i++)
      offset = offset * (uint64_t)old_dims[i] + (uint64_t)index_row(indices, entry)[i];
    int64_t *index = index_row(moved, entry);
    for (int64_t i = rank - 1; i > 0; offset /= (uint64_t)dims[i--])
      index[i] = (int64_t)(offset % (uint64_t)dims[i]);
    index[0] = (int64_t)offset;
  }
  return true;
}

static bool infer_reorder(OpCall *call) {
  if (!input_sparse(call, 0, 1, 2, &call->outputs[0].shape)) return false;
  call->outputs[1].shape = SHAPE(call->outputs[0].shape.dims[0]);
  return true;
}

// Sets outputs 0 and 1 to the entries in row-major order.
static bool output_sorted(OpCall *call, const Tensor *indices, const Tensor *values, Arena *arena) {
  const Entry *entries = sorted_entries(indices, arena, call->error);
  for (int64_t i = 0; entries && i < indices->shape.dims[0]; i++) {
    memcpy(index_row(&call->outputs[0], i), entries[i].index,
           (size_t)entries[i].rank * sizeof(int64_t));
    if (!copy_elements(&call->outputs[1], i, values, entries[i].position, 1, call->error))
      return false;
  }
  return entries;
}

static bool reorder(OpCall *call, Arena *arena) {
  return output_sorted(call, call->inputs[0], call->inputs[1], arena);
}

static bool run_reorder(OpCall *call) { return run_with_arena(call, reorder); }

static bool infer_concat(OpCall *call) {
  *NEW_PARAMS(call, int64_t) = op_attr(call, "concat_dim")->integer;
  const int count = call->input_count / 3;
  Shape rank = SHAPE(UNKNOWN), matrix;
  for (int i = 0; i < count; i++) {
    if (!input_sparse(call, i, count + i, 2 * count + i, &matrix)) return false;
    REQUIRE(call, shape_merge(&rank, &SHAPE(matrix.dims[1])),
            "the sparse tensors must have one rank");
  }
  output_sparse(call, 0, 1, rank.dims[0]);
  return true;
}

static bool resolve_sparse_axis(OpCall *call, int64_t *axis, int64_t rank) {
  REQUIRE(call, *axis >= -rank && *axis < rank,
          "axis %" PRId64 " is out of range for rank %" PRId64, *axis, rank);
  if (*axis < 0) *axis += rank;
  return true;
}

// Fills `indices` and `values` with the inputs' entries, one input after another.
static bool join_entries(OpCall *call, const Tensor *indices, const Tensor *values) {
  const int count = call->input_count / 3;
  const int64_t rank = indices->shape.dims[1];
  int64_t axis = *(const int64_t *)call->params, *dims = call->outputs[2].data, at = 0;
  if (!resolve_sparse_axis(call, &axis, rank)) return false;
  memcpy(dims, call->inputs[call->input_count - 1]->data, tensor_size(&call->outputs[2]));
  dims[axis] = 0;
  for (int i = 0; i < count; i++) {
    const Tensor *shape = call->inputs[2 * count + i];
    const int64_t entries = input_shape(call, i)->dims[0], start = dims[axis];
    for (int64_t j = 0; j < rank; j++)
      REQUIRE(call, j == axis || index_at(shape, j) == dims[j],
              "the dense shapes differ on axis %" PRId64, j);
    REQUIRE(call, !__builtin_add_overflow(start, index_at(shape, axis), &dims[axis]),
            "the joined axis is too long");
    if (!check_indices(call, call->inputs[i], shape) ||
        !copy_elements(values, at, call->inputs[count + i], 0, entries, call->error))
      return false;
    memcpy(index_row(indices, at), call->inputs[i]->data, tensor_size(call->inputs[i]));
    for (const int64_t end = at + entries; at < end; at++) index_row(indices, at)[axis] += start;
  }
  return true;
}

static bool concat(OpCall *call, Arena *arena) {
  int64_t count = 0;
  for (int i = 0; i < call->input_count / 3; i++) count += input_shape(call, i)->dims[0];
  Tensor indices, values;
  return allocate_entries(call, 0, 1, count, input_shape(call, 0)->dims[1]) &&
         arena_tensor(arena, &indices, DT_INT64, &call->outputs[0].shape, call->error) &&
         arena_tensor(arena, &values, call->outputs[1].type, &SHAPE(count), call->error) &&
         join_entries(call, &indices, &values) && output_sorted(call, &indices, &values, arena);
}

static bool run_concat(OpCall *call) { return run_with_arena(call, concat); }

static bool is_inside(const int64_t *index, const int64_t *start, const int64_t *dims,
                      int64_t rank) {
  for (int64_t i = 0; i < rank; i++) {
    if (index[i] < start[i] || index[i] - start[i] >= dims[i]) return false;
  }
  return true;
}

// Sets an output to the entries of the input from `first` on that are in a box. The output's dense
// shape, which is the box's, is set already.
static bool output_box(OpCall *call, int first, const int64_t *start, int output) {
  const Tensor *indices = call->inputs[first];
  const int step = call->output_count / 3;
  const int64_t rank = indices->shape.dims[1], *dims = call->outputs[output + 2 * step].data;
  int64_t count = 0;
  for (int64_t i = 0; i < indices->shape.dims[0]; i++)
    count += is_inside(index_row(indices, i), start, dims, rank);
  if (!allocate_entries(call, output, output + step, count, rank)) return false;
  for (int64_t i = 0, at = 0; at < count; i++) {
    const int64_t *index = index_row(indices, i);
    if (!is_inside(index, start, dims, rank)) continue;
    for (int64_t j = 0; j < rank; j++)
      index_row(&call->outputs[output], at)[j] = index[j] - start[j];
    if (!copy_value(call, output + step, at++, first + 1, i)) return false;
  }
  return true;
}

static bool infer_slice(OpCall *call) {
  Shape matrix;
  if (!input_sparse(call, 0, 1, 2, &matrix) || !input_sparse(call, 0, 1, 3, &matrix) ||
      !input_sparse(call, 0, 1, 4, &matrix))
    return false;
  output_sparse(call, 0, 1, matrix.dims[1]);
  return true;
}

static bool run_slice(OpCall *call) {
  const int64_t *dims = call->inputs[2]->data, *start = call->inputs[3]->data,
                *size = call->inputs[4]->data;
  for (int64_t i = 0; i < tensor_count(call->inputs[2]); i++) {
    REQUIRE(call, dims[i] >= 0 && start[i] >= 0 && size[i] >= 0,
            "shape, start and size must not be negative");
    set_index(&call->outputs[2], i, MAX(0, MIN(size[i], dims[i] - start[i])));
  }
  return output_box(call, 0, start, 0);
}

static bool infer_split(OpCall *call) {
  Shape matrix;
  if (!require_rank(call, 0, 0) || !input_sparse(call, 1, 2, 3, &matrix)) return false;
  for (int i = 0; i < call->output_count / 3; i++)
    output_sparse(call, i, call->output_count / 3, matrix.dims[1]);
  return true;
}

static bool split(OpCall *call, Arena *arena) {
  const Tensor *shape = call->inputs[3];
  const int count = call->output_count / 3;
  int64_t axis = index_at(call->inputs[0], 0),
          *start = ARENA_NEW(arena, int64_t, tensor_count(shape));
  if (!start) return out_of_memory(call->error);
  if (!resolve_sparse_axis(call, &axis, tensor_count(shape)) ||
      !check_indices(call, call->inputs[1], shape))
    return false;
  const int64_t length = index_at(shape, axis);
  REQUIRE(call, count <= length, "an axis of %" PRId64 " cannot make %d parts", length, count);
  Pace pace = {0};
  for (int i = 0; i < count; i++) {
    if (!may_go_on_after(&pace, 4 * tensor_count(call->inputs[1]), call->error)) return false;
    int64_t *dims = memcpy(call->outputs[2 * count + i].data, shape->data, tensor_size(shape));
    dims[axis] = length / count + (i < length % count);
    if (!output_box(call, 1, start, i)) return false;
    start[axis] += dims[axis];
  }
  return true;
}

static bool run_split(OpCall *call) { return run_with_arena(call, split); }

enum { BY_INDICES, BY_ROW_IDS };

static bool infer_fill(OpCall *call) {
  Shape indices;
  if (op_variant(call) == BY_INDICES) {
    if (!input_sparse(call, 0, 1, 2, &indices)) return false;
    REQUIRE(call, indices.dims[1], "the dense shape must not be empty");
  } else {
    if (!input_of_rank(call, 0, 1, &indices) || !require_rank(call, 2, 0)) return false;
    REQUIRE(call, shape_merge(&indices, input_shape(call, 1)), "each value must have one row id");
  }
  call->outputs[1].shape = call->outputs[2].shape = SHAPE(UNKNOWN);
  call->outputs[3].shape = SHAPE(indices.dims[0]);
  indices.dims[0] = UNKNOWN;
  call->outputs[0].shape = indices;
  return require_rank(call, 3, 0);
}

static bool fill_rows(OpCall *call, Arena *arena) {
  Shape shape = *input_shape(call, 0);
  const int64_t count = shape.dims[0], rank = shape.rank > 1 ? shape.dims[1] : 1,
                rows = index_at(call->inputs[2], 0);
  const int64_t *indices = call->inputs[0]->data;
  REQUIRE(call, rows >= 0, "the number of rows must not be negative, but is %" PRId64, rows);
  if (!output_allocate(call, 2, &SHAPE(rows))) return false;
  int64_t *next = ARENA_NEW(arena, int64_t, rows), *places = call->outputs[3].data;
  if (!next) return out_of_memory(call->error);
  bool *is_empty = call->outputs[2].data;
  for (int64_t i = 0; i < count; i++) {
    const int64_t row = indices[i * rank];
    REQUIRE(call, row >= 0 && row < rows,
            "entry %" PRId64 " is in row %" PRId64 ", which is not in [0, %" PRId64 ")", i, row,
            rows);
    next[row]++;
  }
  shape.dims[0] = 0;
  for (int64_t row = 0; row < rows; row++) {
    const int64_t length = MAX(next[row], 1);
    is_empty[row] = !next[row];
    next[row] = shape.dims[0];
    shape.dims[0] += length;
  }
  if (!output_allocate(call, 0, &shape) || !output_allocate(call, 1, &SHAPE(shape.dims[0])))
    return false;
  int64_t *filled = call->outputs[0].data;
  for (int64_t row = 0; row < rows; row++) {
    if (!is_empty[row]) continue;
    for (int64_t j = 0; j < rank; j++) filled[next[row] * rank + j] = j ? 0 : row;
    if (!copy_value(call, 1, next[row], 3, 0)) return false;
  }
  for (int64_t i = 0; i < count; i++) {
    places[i] = next[indices[i * rank]]++;
    for (int64_t j = 0; j < rank; j++) filled[places[i] * rank + j] = indices[i * rank + j];
  }
  // Entries that stay neighbors are copied together.
  for (int64_t start = 0, end = 0; start < count; start = end) {
    while (end < count && places[end] - end == places[start] - start) end++;
    if (!copy_elements(&call->outputs[1], places[start], call->inputs[1], start, end - start,
                       call->error))
      return false;
  }
  return true;
}

static bool run_fill(OpCall *call) { return run_with_arena(call, fill_rows); }

static bool infer_fill_gradient(OpCall *call) {
  const DType type = call->inputs[1]->type;
  REQUIRE(call, dtype_in(type, DTYPES_FLOAT | DTYPES_INTEGER | DTYPES_COMPLEX),
          "%s has no gradient", dtype_name(type));
  call->outputs[1].shape.rank = 0;
  return input_of_rank(call, 0, 1, &call->outputs[0].shape) && require_rank(call, 1, 1);
}

static bool fill_gradient(OpCall *call, Arena *arena) {
  const Tensor *gradient = call->inputs[1];
  const int64_t count = tensor_count(gradient);
  bool *is_given = ARENA_NEW(arena, bool, count);
  if (!is_given) return out_of_memory(call->error);
  for (int64_t i = 0; i < tensor_count(call->inputs[0]); i++) {
    const int64_t place = index_at(call->inputs[0], i);
    REQUIRE(call, place >= 0 && place < count, "the index %" PRId64 " is not in [0, %" PRId64 ")",
            place, count);
    is_given[place] = true;
    if (!copy_value(call, 0, i, 1, place)) return false;
  }
  void *sum = memset(call->outputs[1].data, 0, dtype_size(gradient->type));
  for (int64_t i = 0; i < count; i++) {
    if (!is_given[i])
      formula_apply(formula_of(DO_ADD, gradient->type), sum, sum, element_at(gradient, i), sum, 1);
  }
  return true;
}

static bool run_fill_gradient(OpCall *call) { return run_with_arena(call, fill_gradient); }

#define SPARSE_OUTPUT " -> (output_indices: int64, output_values: T, output_shape: int64)"
#define FILLED "output_values: T, empty_row_indicator: bool, reverse_index_map: int64)"
#define FILL_GRADIENT(name)                                                                     \
  {                                                                                             \
    name "Grad(reverse_index_map: int64, grad_values: T) -> (d_values: T, d_default_value: T)", \
        "T: type", "The gradient of " name ".", .infer = infer_fill_gradient,                   \
                                                .run = run_fill_gradient, .flags = OP_ANY_RANK  \
  }

static const Op ops[] = {
    {"SparseReshape(input_indices: int64, input_shape: int64, new_shape: int64) -> "
     "(output_indices: int64, output_shape: int64)",
     "", "Gives a sparse tensor another dense shape.", .infer = infer_reshape, .run = run_reshape,
     .flags = OP_ANY_RANK},
    {"SparseReorder(input_indices: int64, input_values: T, input_shape: int64) -> (output_indices: "
     "int64, output_values: T)",
     "T: type", "Puts a sparse tensor's entries in row-major order.", .infer = infer_reorder,
     .run = run_reorder, .flags = OP_ANY_RANK},
    {"SparseConcat(indices: N * int64, values: N * T, shapes: N * int64)" SPARSE_OUTPUT,
     "concat_dim: int; N: int >= 2; T: type", "Joins sparse tensors along an axis.",
     .infer = infer_concat, .run = run_concat, .flags = OP_ANY_RANK},
    {"SparseSlice(indices: int64, values: T, shape: int64, start: int64, size: "
     "int64)" SPARSE_OUTPUT,
     "T: type", "Takes a box out of a sparse tensor.", .infer = infer_slice, .run = run_slice,
     .flags = OP_ANY_RANK},
    {"SparseSplit(split_dim: int64, indices: int64, values: T, shape: int64) -> (output_indices: "
     "num_split * int64, output_values: num_split * T, output_shape: num_split * int64)",
     "num_split: int >= 1; T: type", "Splits a sparse tensor along an axis.", .infer = infer_split,
     .run = run_split, .flags = OP_ANY_RANK},
    {"SparseFillEmptyRows(indices: int64, values: T, dense_shape: int64, default_value: T) -> "
     "(output_indices: int64, " FILLED,
     "T: type", "Puts one entry in each empty row of a sparse tensor.", .infer = infer_fill,
     .run = run_fill, .flags = OP_ANY_RANK, .variant = BY_INDICES},
    {"RaggedFillEmptyRows(value_rowids: int64, values: T, nrows: int64, default_value: T) -> "
     "(output_value_rowids: int64, " FILLED,
     "T: type", "Puts one value in each empty row of a ragged tensor.", .infer = infer_fill,
     .run = run_fill, .flags = OP_ANY_RANK, .variant = BY_ROW_IDS},
    FILL_GRADIENT("SparseFillEmptyRows"),
    FILL_GRADIENT("RaggedFillEmptyRows"),
};
OP_FAMILY(sparse_layout, ops);
