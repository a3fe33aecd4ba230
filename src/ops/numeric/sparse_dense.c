// Ops that turn a sparse tensor into a dense one, or combine it with one.
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/image/combine.h"
#include "kernels/numeric/add_scaled.h"
#include "kernels/numeric/conjugate.h"
#include "kernels/strided.h"
#include "ops/array/coordinates.h"
#include "ops/array/region.h"
#include "ops/family.h"

// SparseToDense also takes a vector of indices, or one index.
static int64_t index_dim(const Shape *indices, int axis) {
  return axis < indices->rank ? indices->dims[axis] : 1;
}

static bool infer_to_dense(OpCall *call) {
  const Shape *indices = input_shape(call, 0), *values = input_shape(call, 2);
  Shape *dense = &call->outputs[0].shape;
  if (!operand_of_rank(call, 1, 1, NULL) || !input_as_shape(call, 1, dense) ||
      !operand_of_rank(call, 3, 0, NULL)) {
    return false;
  }
  *NEW_PARAMS(call, bool) = op_flag(call, "validate_indices");
  if (indices->rank == UNKNOWN || values->rank == UNKNOWN) return true;
  REQUIRE(call, indices->rank <= 2 && dims_compatible(index_dim(indices, 1), dense->rank),
          "indices of shape %s do not fit the output's shape %s", shape_text(indices).text,
          shape_text(dense).text);
  REQUIRE(call, values->rank == 0 || shapes_compatible(values, &SHAPE(index_dim(indices, 0))),
          "there must be one value, or one for each index, but the shapes are %s and %s",
          shape_text(values).text, shape_text(indices).text);
  return true;
}

static bool run_to_dense(OpCall *call) {
  const Tensor *indices = call->inputs[0], *values = call->inputs[2], *dense = &call->outputs[0];
  const Coordinates coordinates = {indices, dense->shape.dims, dense->shape.rank,
                                   index_dim(&indices->shape, 0)};
  const int64_t size = (int64_t)dtype_size(dense->type), step = values->shape.rank * size;
  const bool needs_order = *(const bool *)call->params;
  tensor_fill(dense, call->inputs[3]->data, call->threads);
  int64_t slices[SLICE_BATCH], previous = -1;
  for (int64_t at = 0; at < coordinates.count;) {
    const int64_t count = find_slices(&coordinates, at, coordinates.count, slices);
    for (int64_t i = 0; i < count; previous = slices[i++], at++) {
      if (slices[i] < 0) return coordinates_check(&coordinates, call->error);
      REQUIRE(call, slices[i] > previous || !needs_order, "indices[%" PRId64 "] is %s", at,
              slices[i] == previous ? "repeated" : "out of order; SparseReorder sorts them");
      move_bytes((char *)dense->data + slices[i] * size, (const char *)values->data + at * step,
                 size);
    }
  }
  return true;
}

// Inputs 0 to 2 are the indices, the values and the shape.
static bool read_sparse(OpCall *call, int rank, Shape *shape) {
  Shape indices, values;
  if (!input_of_rank(call, 0, 2, &indices) || !input_of_rank(call, 1, 1, &values) ||
      !operand_of_rank(call, 2, 1, NULL) || !input_as_shape_of_rank(call, 2, rank, shape)) {
    return false;
  }
  REQUIRE(call, shapes_compatible(&indices, &SHAPE(values.dims[0], rank)),
          "indices of shape %s do not fit values of shape %s in a tensor of rank %d",
          shape_text(&indices).text, shape_text(&values).text, rank);
  return true;
}

static bool infer_add(OpCall *call) {
  const Shape *dense = input_shape(call, 3);
  Shape *sum = &call->outputs[0].shape;
  if (!read_sparse(call, dense->rank, sum)) return false;
  REQUIRE(call, shape_merge(sum, dense), "the shapes %s and %s must be equal", shape_text(sum).text,
          shape_text(dense).text);
  return true;
}

static bool run_add(OpCall *call) {
  const Tensor *values = call->inputs[1], *sum = &call->outputs[0];
  const Coordinates coordinates = {call->inputs[0], sum->shape.dims, sum->shape.rank,
                                   tensor_count(values)};
  const int64_t size = (int64_t)dtype_size(sum->type);
  copy_bytes(sum->data, call->inputs[3]->data, tensor_size(sum), call->threads);
  int64_t slices[SLICE_BATCH];
  for (int64_t at = 0; at < coordinates.count;) {
    const int64_t count = find_slices(&coordinates, at, coordinates.count, slices);
    for (int64_t i = 0; i < count; i++, at++) {
      if (slices[i] < 0) return coordinates_check(&coordinates, call->error);
      combine(DO_ADD, sum->type, (char *)sum->data + slices[i] * size,
              (const char *)values->data + at * size, 1);
    }
  }
  return true;
}

typedef struct {
  Shape a;
  bool is_adjoint_a, is_adjoint_b;
  AddScaled *add_scaled;
} Product;

// The scratch holds the adjoint of b, and then the conjugates of a's values.
static bool infer_product(OpCall *call) {
  Product *product = NEW_PARAMS(call, Product);
  const DType type = call->outputs[0].type;
  Shape b;
  if (!read_sparse(call, 2, &product->a) || !input_of_rank(call, 3, 2, &b)) return false;
  product->is_adjoint_a = op_flag(call, "adjoint_a");
  product->is_adjoint_b = op_flag(call, "adjoint_b");
  product->add_scaled = add_scaled_for(type);
  REQUIRE(call, product->add_scaled, "a sparse product cannot have the type %s", dtype_name(type));
  const int64_t *a_dims = product->a.dims;
  REQUIRE(call, dims_compatible(a_dims[!product->is_adjoint_a], b.dims[product->is_adjoint_b]),
          "the inner dimensions of %s and %s differ", shape_text(&product->a).text,
          shape_text(&b).text);
  call->outputs[0].shape = SHAPE(a_dims[product->is_adjoint_a], b.dims[!product->is_adjoint_b]);
  const int64_t count = (product->is_adjoint_b ? shape_count(&b) : 0) +
                        (product->is_adjoint_a ? shape_count(input_shape(call, 1)) : 0);
  call->scratch_size = (size_t)MAX(count, 0) * dtype_size(type);
  return true;
}

typedef struct {
  const OpCall *call;
  const char *values, *b;
} ProductJob;

// Each task owns some rows of the result, and looks through all the entries for them.
static void multiply_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const ProductJob *job = context;
  const Product *product = job->call->params;
  const Tensor *indices = job->call->inputs[0], *result = job->call->outputs;
  const int64_t size = (int64_t)dtype_size(result->type), width = result->shape.dims[1];
  char *rows = result->data;
  memset(rows + begin * width * size, 0, (size_t)((end - begin) * width * size));
  Pace pace = {0};
  for (int64_t i = 0; i < indices->shape.dims[0]; i++) {
    const int64_t row = index_at(indices, 2 * i + product->is_adjoint_a);
    if (row < begin || row >= end) continue;
    if (!keeps_going(&pace, width)) return;
    const int64_t column = index_at(indices, 2 * i + !product->is_adjoint_a);
    product->add_scaled(rows + row * width * size, job->values + i * size,
                        job->b + column * width * size, width);
  }
}

static bool run_product(OpCall *call) {
  const Product *product = call->params;
  const Tensor *values = call->inputs[1], *b = call->inputs[3];
  const int64_t count = tensor_count(values), *dims = call->outputs[0].shape.dims;
  if (tensor_count(call->outputs) == 0) return true;
  if (!coordinates_check(&(Coordinates){call->inputs[0], product->a.dims, 2, count}, call->error)) {
    return false;
  }
  ProductJob job = {call, values->data, b->data};
  const bool is_complex = dtype_in(b->type, DTYPES_COMPLEX);
  char *scratch = call->scratch;
  if (product->is_adjoint_b && count > 0) {
    transpose_matrix(scratch, b->data, dtype_size(b->type), b->shape.dims[0], b->shape.dims[1],
                     call->threads);
    conjugate_elements(b->type, scratch, scratch, tensor_count(b));
    job.b = scratch;
    scratch += tensor_size(b);
  }
  if (product->is_adjoint_a && is_complex && count > 0) {
    conjugate_elements(b->type, scratch, values->data, count);
    job.values = scratch;
  }
  parallel_ranges(dims[1] >= 32 ? call->threads : 1, dims[0], (count / dims[0] + 1) * dims[1] / 4,
                  multiply_rows, &job);
  return true;
}

static const Op ops[] = {
    {"SparseToDense(sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, "
     "default_value: T) -> (dense: T)",
     "validate_indices: bool = true; T: type; Tindices: {int32, int64}",
     "Builds a dense tensor from the values at some indices, and a default for the rest.",
     .infer = infer_to_dense, .run = run_to_dense, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"SparseTensorDenseAdd(a_indices: Tindices, a_values: T, a_shape: Tindices, b: T) -> "
     "(output: T)",
     "T: numbertype; Tindices: {int32, int64}", "Adds a sparse tensor to a dense one.",
     .infer = infer_add, .run = run_add},
    {"SparseTensorDenseMatMul(a_indices: Tindices, a_values: T, a_shape: int64, b: T) -> "
     "(product: T)",
     "T: type; Tindices: {int32, int64} = int64; adjoint_a: bool = false; adjoint_b: bool = false",
     "Multiplies a sparse matrix by a dense one.", .infer = infer_product, .run = run_product,
     .flags = OP_WIDENS_HALVES | OP_ANY_RANK},
};

OP_FAMILY(sparse_dense, ops);
