// Arithmetic on sparse tensors. An op's variant is its Operation.
#include <math.h>

#include "kernels/pointwise/formula.h"
#include "ops/sparse/entries.h"
#include "tensor/number.h"

static bool require_arithmetic(OpCall *call) {
  const DType type = call->inputs[1]->type;
  REQUIRE(call, !dtype_in(type, DTYPES_QUANTIZED), "%s has no arithmetic", dtype_name(type));
  REQUIRE(call, op_variant(call) != DO_MINIMUM || !dtype_in(type, DTYPES_COMPLEX),
          "%s has no order", dtype_name(type));
  return true;
}

// On single elements of the type of the op's values.
static void combine(const OpCall *call, void *result, const void *a, const void *b) {
  const DType type = call->inputs[1]->type;
  formula_apply(formula_of((Operation)op_variant(call), type), result, a, b, a, 1);
}

static bool infer_union(OpCall *call) {
  Shape first, second;
  if (!input_sparse(call, 0, 1, 2, &first) || !input_sparse(call, 3, 4, 5, &second)) return false;
  REQUIRE(call, dims_compatible(first.dims[1], second.dims[1]),
          "the sparse tensors must have one rank");
  const int64_t rank = MAX(first.dims[1], second.dims[1]);
  call->outputs[0].shape = SHAPE(UNKNOWN, rank);
  call->outputs[1].shape = SHAPE(UNKNOWN);
  if (op_variant(call) == DO_ADD) call->outputs[2].shape = SHAPE(rank);
  return require_arithmetic(call) && (op_variant(call) != DO_ADD || require_rank(call, 6, 0));
}

static double magnitude(const Tensor *scalar) {
  if (!dtype_in(scalar->type, DTYPES_COMPLEX)) return fabs(tensor_real(scalar, 0));
  const Tensor parts = tensor_parts(scalar);
  return hypot(tensor_real(&parts, 0), tensor_real(&parts, 1));
}

// Walks two sorted sparse tensors side by side, and gives the number of the result's entries.
static int64_t merge(OpCall *call, bool stores) {
  static const double zero[2];
  const Tensor *const *inputs = call->inputs;
  const int64_t rank = inputs[0]->shape.dims[1],
                ends[] = {inputs[0]->shape.dims[0], inputs[3]->shape.dims[0]};
  double element[2];
  const Tensor result = {.type = inputs[1]->type, .data = element};
  int64_t count = 0;
  for (int64_t i = 0, j = 0; i < ends[0] || j < ends[1];) {
    const Entry a = {index_row(inputs[0], i), rank, i}, b = {index_row(inputs[3], j), rank, j};
    const int order = i == ends[0] ? 1 : j == ends[1] ? -1 : compare_indices(&a, &b);
    combine(call, element, order <= 0 ? element_at(inputs[1], i++) : zero,
            order >= 0 ? element_at(inputs[4], j++) : zero);
    if (op_variant(call) == DO_ADD && !order && !(magnitude(&result) >= tensor_real(inputs[6], 0)))
      continue;
    if (stores) {
      memcpy(index_row(&call->outputs[0], count), order <= 0 ? a.index : b.index,
             (size_t)rank * sizeof(int64_t));
      memcpy(element_at(&call->outputs[1], count), element, dtype_size(result.type));
    }
    count++;
  }
  return count;
}

static bool run_union(OpCall *call) {
  const Tensor *shape = call->inputs[2];
  REQUIRE(call, memcmp(shape->data, call->inputs[5]->data, tensor_size(shape)) == 0,
          "the sparse tensors must have one dense shape");
  if (op_variant(call) == DO_ADD) memcpy(call->outputs[2].data, shape->data, tensor_size(shape));
  if (!allocate_entries(call, 0, 1, merge(call, false), tensor_count(shape))) return false;
  merge(call, true);
  return true;
}

static bool infer_with_dense(OpCall *call) {
  Shape matrix;
  if (!input_sparse(call, 0, 1, 2, &matrix)) return false;
  call->outputs[0].shape = SHAPE(matrix.dims[0]);
  return require_arithmetic(call);
}

static bool run_with_dense(OpCall *call) {
  const Tensor *indices = call->inputs[0], *dense = call->inputs[3];
  const int64_t skipped = indices->shape.dims[1] - dense->shape.rank, *dims = dense->shape.dims;
  bool fits = skipped >= 0;
  for (int i = 0; fits && i < dense->shape.rank; i++)
    fits = dims[i] == 1 || dims[i] == index_at(call->inputs[2], skipped + i);
  REQUIRE(call, fits, "the shape %s does not broadcast to the sparse tensor's",
          shape_text(&dense->shape).text);
  if (!check_indices(call, indices, call->inputs[2])) return false;
  for (int64_t entry = 0; entry < indices->shape.dims[0]; entry++) {
    int64_t at = 0;
    for (int i = 0; i < dense->shape.rank; i++)
      at = at * dims[i] + (dims[i] == 1 ? 0 : index_row(indices, entry)[skipped + i]);
    REQUIRE(call,
            op_variant(call) != DO_DIV || !dtype_in(dense->type, DTYPES_INTEGER) ||
                tensor_int(dense, at),
            "integer division by zero");
    combine(call, element_at(&call->outputs[0], entry), element_at(call->inputs[1], entry),
            element_at(dense, at));
  }
  return true;
}

// The params tell whether reduced axes are kept.
static bool infer_reduce(OpCall *call) {
  *NEW_PARAMS(call, bool) = op_flag(call, "keep_dims");
  if (call->output_count > 1) output_sparse(call, 0, 1, UNKNOWN);
  Shape matrix;
  return input_sparse(call, 0, 1, 2, &matrix) && require_arithmetic(call);
}

// The result's dense shape, and where in it each entry belongs.
static bool project(OpCall *call, Shape *shape, Tensor *places, Arena *arena) {
  const Tensor *indices = call->inputs[0], *axes = call->inputs[3];
  Shape whole = {0};
  if (!check_indices(call, indices, call->inputs[2])) return false;
  REQUIRE(call, indices->shape.dims[1] <= MAX_RANK, "the rank must be at most %d", MAX_RANK);
  whole.rank = (int)indices->shape.dims[1];
  memcpy(whole.dims, call->inputs[2]->data, tensor_size(call->inputs[2]));
  bool is_reduced[MAX_RANK] = {0};
  for (int64_t i = 0; i < tensor_count(axes); i++) {
    int axis;
    if (!resolve_axis(call, index_at(axes, i), whole.rank, &axis)) return false;
    is_reduced[axis] = true;
  }
  int sources[MAX_RANK] = {0};
  *shape = (Shape){0};
  for (int axis = 0; axis < whole.rank; axis++) {
    if (is_reduced[axis] && !*(const bool *)call->params) continue;
    sources[shape->rank] = axis;
    shape->dims[shape->rank++] = is_reduced[axis] ? 1 : whole.dims[axis];
  }
  if (!arena_tensor(arena, places, DT_INT64, &SHAPE(indices->shape.dims[0], shape->rank),
                    call->error))
    return false;
  for (int64_t entry = 0; entry < indices->shape.dims[0]; entry++) {
    for (int i = 0; i < shape->rank; i++)
      index_row(places, entry)[i] =
          is_reduced[sources[i]] ? 0 : index_row(indices, entry)[sources[i]];
  }
  return true;
}

static bool allocate_reduced(OpCall *call, const Shape *shape, const Entry *entries) {
  if (call->output_count == 1) {
    if (!output_allocate(call, 0, shape)) return false;
    memset(call->outputs[0].data, 0, tensor_size(&call->outputs[0]));
    return true;
  }
  int64_t count = 0;
  for (int64_t i = 0; i < tensor_count(call->inputs[1]); i++)
    count += !i || compare_indices(&entries[i - 1], &entries[i]);
  if (!allocate_entries(call, 0, 1, count, shape->rank) ||
      !output_allocate(call, 2, &SHAPE(shape->rank)))
    return false;
  memcpy(call->outputs[2].data, shape->dims, tensor_size(&call->outputs[2]));
  return true;
}

static bool reduce(OpCall *call, Arena *arena) {
  Shape shape;
  Tensor places;
  const Entry *entries =
      project(call, &shape, &places, arena) ? sorted_entries(&places, arena, call->error) : NULL;
  if (!entries || !allocate_reduced(call, &shape, entries)) return false;
  const Tensor *values = call->inputs[1];
  const bool is_sparse = call->output_count > 1;
  for (int64_t i = 0, group = 0, count = tensor_count(values); i < count; group++) {
    const Entry *first = &entries[i];
    int64_t at = is_sparse ? group : 0;
    for (int axis = 0; axis < shape.rank; axis++) {
      if (is_sparse) index_row(&call->outputs[0], group)[axis] = first->index[axis];
      if (!is_sparse) at = at * shape.dims[axis] + first->index[axis];
    }
    void *result = memcpy(element_at(&call->outputs[is_sparse], at),
                          element_at(values, first->position), dtype_size(values->type));
    while (++i < count && !compare_indices(first, &entries[i]))
      combine(call, result, result, element_at(values, entries[i].position));
  }
  return true;
}

static bool run_reduce(OpCall *call) { return run_with_arena(call, reduce); }

#define PAIR \
  "(a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, b_values: T, b_shape: int64"
#define EXTREME(name, types, which, operation)                                               \
  {                                                                                          \
    name PAIR ") -> (output_indices: int64, output_values: T)", "T: " types,                 \
        "Gives the " which " of two sparse tensors, element by element.",                    \
        .infer = infer_union, .run = run_union, .flags = OP_ANY_RANK, .variant = (operation) \
  }
#define WITH_DENSE(name, summary, operation)                                            \
  {                                                                                     \
    name "(sp_indices: int64, sp_values: T, sp_shape: int64, dense: T) -> (output: T)", \
        "T: numbertype", summary, .infer = infer_with_dense, .run = run_with_dense,     \
                                  .flags = OP_ANY_RANK, .variant = (operation)          \
  }
#define REDUCTION(name, outputs, types, summary, operation)                                    \
  {                                                                                            \
    name "(input_indices: int64, input_values: T, input_shape: int64, reduction_axes: int32) " \
         "-> " outputs,                                                                        \
        "keep_dims: bool = false; T: " types, summary,                                         \
        .infer = infer_reduce, .run = run_reduce, .flags = OP_ANY_RANK, .variant = (operation) \
  }
#define DENSE "(output: T)"
#define SPARSE "(output_indices: int64, output_values: T, output_shape: int64)"

static const Op ops[] = {
    {"SparseAdd" PAIR ", thresh: Treal) -> (sum_indices: int64, sum_values: T, sum_shape: int64)",
     "T: numbertype; Treal: realnumbertype",
     "Adds two sparse tensors, and drops the sums below a threshold.", .infer = infer_union,
     .run = run_union, .flags = OP_ANY_RANK, .variant = DO_ADD},
    EXTREME("SparseSparseMaximum", "realnumbertype", "larger", DO_MAXIMUM),
    EXTREME("SparseSparseMinimum", "numbertype", "smaller", DO_MINIMUM),
    WITH_DENSE("SparseDenseCwiseAdd", "Adds a dense tensor to a sparse one's entries.", DO_ADD),
    WITH_DENSE("SparseDenseCwiseMul", "Multiplies a sparse tensor by a dense one.", DO_MUL),
    WITH_DENSE("SparseDenseCwiseDiv", "Divides a sparse tensor by a dense one.", DO_DIV),
    REDUCTION("SparseReduceSum", DENSE, "numbertype", "Sums a sparse tensor along axes.", DO_ADD),
    REDUCTION("SparseReduceSumSparse", SPARSE, "numbertype",
              "SparseReduceSum with a sparse result.", DO_ADD),
    REDUCTION("SparseReduceMax", DENSE, "realnumbertype",
              "Gives a sparse tensor's largest entries along axes.", DO_MAXIMUM),
    REDUCTION("SparseReduceMaxSparse", SPARSE, "realnumbertype",
              "SparseReduceMax with a sparse result.", DO_MAXIMUM),
};
OP_FAMILY(sparse_math, ops);
