// Ops that factor, invert and solve with batches of matrices.
#include "base/pace.h"
#include "kernels/numeric/factor.h"
#include "ops/array/operands.h"
#include "ops/family.h"

typedef enum {
  CHOLESKY,
  LU,
  INVERSE,
  SOLVE,
  TRIANGULAR_SOLVE,
  DETERMINANT,
  LOG_DETERMINANT,
  EIGENVALUES,
  QR,  // This and the next take matrices that are not square.
  SVD,
} Decomposition;

static MatrixStep *const steps[] = {matrix_cholesky,
                                    matrix_lu,
                                    matrix_inverse,
                                    matrix_solve,
                                    matrix_triangular_solve,
                                    matrix_determinant,
                                    matrix_log_determinant,
                                    matrix_eigenvalues,
                                    matrix_qr,
                                    matrix_svd};

typedef struct {
  Factoring problem;
  Shape batch;
} Batch;

static bool split_matrices(OpCall *call, int index, Shape *batch, int64_t *rows, int64_t *columns) {
  *batch = *input_shape(call, index);
  REQUIRE(call, batch->rank >= 2, "input %d must hold matrices, but has shape %s", index,
          shape_text(batch).text);
  *columns = batch->dims[--batch->rank];
  *rows = batch->dims[--batch->rank];
  return true;
}

static bool read_right_sides(OpCall *call, Shape *batch, int64_t *rows, int64_t *columns) {
  Shape other;
  int64_t other_rows;
  if (!split_matrices(call, 1, &other, &other_rows, columns)) return false;
  REQUIRE(call,
          dims_compatible(*rows, other_rows) &&
              (op_variant(call) == SOLVE ? shape_merge(batch, &other)
                                         : shape_broadcast(batch, &other, batch)),
          "matrices of shape %s do not fit right-hand sides of shape %s",
          shape_text(input_shape(call, 0)).text, shape_text(input_shape(call, 1)).text);
  *rows = MAX(*rows, other_rows);
  return true;
}

// What each output has after the batch.
static void result_shapes(const OpCall *call, int64_t rows, int64_t columns, int64_t right_columns,
                          Shape *shapes) {
  const int64_t thin = MIN(rows, columns);
  const bool is_full = op_flag(call, "full_matrices");
  const int64_t inner = is_full ? rows : thin;
  switch (op_variant(call)) {
    case DETERMINANT:
    case LOG_DETERMINANT: break;
    case LU:
      shapes[0] = SHAPE(rows, rows);
      shapes[1] = SHAPE(rows);
      break;
    case QR:
      shapes[0] = SHAPE(rows, inner);
      shapes[1] = SHAPE(inner, columns);
      break;
    case EIGENVALUES:
    case SVD:
      shapes[0] = SHAPE(thin);
      shapes[1] = SHAPE(rows, inner);
      shapes[2] = SHAPE(columns, is_full ? columns : thin);
      break;
    default: shapes[0] = SHAPE(rows, call->input_count > 1 ? right_columns : columns); break;
  }
}

static bool infer_matrices(OpCall *call) {
  Batch *batch = NEW_PARAMS(call, Batch);
  int64_t rows, columns, right_columns = 0;
  if (!split_matrices(call, 0, &batch->batch, &rows, &columns)) return false;
  if (op_variant(call) < QR) {
    REQUIRE(call, dims_compatible(rows, columns), "the matrices must be square, but have shape %s",
            shape_text(input_shape(call, 0)).text);
    rows = MAX(rows, columns);
    if (call->input_count > 1 && !read_right_sides(call, &batch->batch, &rows, &right_columns)) {
      return false;
    }
    columns = rows;
  }
  const bool wants_vectors = op_flag(call, "compute_uv") || op_flag(call, "compute_v");
  const bool skips_vectors =
      !wants_vectors && (op_variant(call) == SVD || op_variant(call) == EIGENVALUES);
  Shape results[3] = {{0}};
  result_shapes(call, rows, columns, right_columns, results);
  for (int i = 0; i < call->output_count; i++) {
    Shape *shape = &call->outputs[i].shape;
    *shape = i > 0 && skips_vectors ? SHAPE(0) : batch->batch;
    if ((i == 0 || !skips_vectors) &&
        !shape_extend(shape, &results[i], 0, results[i].rank, call->error))
      return false;
  }
  if (rows <= 0 || columns <= 0 || right_columns < 0) return true;
  const bool is_full = op_flag(call, "full_matrices") && !skips_vectors;
  const int64_t longest = MAX(rows, MAX(columns, right_columns));
  REQUIRE(
      call,
      dims_multiply(is_full ? longest : MIN(rows, columns), longest) <= LAPACK_MOST_ELEMENTS / 2,
      "a matrix may have at most %d elements", LAPACK_MOST_ELEMENTS / 2);
  batch->problem = (Factoring){.type = call->inputs[0]->type,
                               .index_type = call->outputs[call->output_count - 1].type,
                               .rows = (int)rows,
                               .columns = (int)columns,
                               .right_columns = (int)right_columns,
                               .is_adjoint = op_flag(call, "adjoint"),
                               .is_lower = op_flag(call, "lower"),
                               .is_full = is_full,
                               .wants_vectors = wants_vectors};
  call->scratch_size = factoring_scratch_size(&batch->problem, steps[op_variant(call)]);
  return true;
}

// The matrix of an input that broadcasts to position `index` of the batch.
static const void *matrix_at(const Tensor *input, const Shape *batch, int64_t index) {
  const int rank = input->shape.rank - 2;
  int64_t offset = 0, stride = slice_size(input, rank);
  for (int axis = rank - 1; axis >= 0; axis--) {
    const int64_t count = batch->dims[axis + batch->rank - rank];
    if (input->shape.dims[axis] > 1) offset += index % count * stride;
    stride *= input->shape.dims[axis];
    index /= count;
  }
  return (const char *)input->data + offset;
}

// Empty matrices have the determinant 1, and identities for their full factors.
static void answer_empty(const OpCall *call, const Shape *batch) {
  for (int i = 0; i < call->output_count; i++) {
    const Tensor *output = &call->outputs[i];
    const int64_t count = tensor_count(output);
    if (count == 0) continue;
    const int64_t side = output->shape.rank > batch->rank ? output->shape.dims[batch->rank] : 1;
    memset(output->data, 0, tensor_size(output));
    if (op_variant(call) == LOG_DETERMINANT && i == 1) continue;
    for (int64_t start = 0; start < count; start += side * side) {
      for (int64_t row = 0; row < side; row++) tensor_set_real(output, start + row * side + row, 1);
    }
  }
}

static bool run_matrices(OpCall *call) {
  const Batch *batch = call->params;
  const int64_t count = shape_count(&batch->batch);
  if (tensor_count(call->inputs[0]) == 0 || tensor_count(&call->outputs[0]) == 0) {
    answer_empty(call, &batch->batch);
    return true;
  }
  Factoring problem = batch->problem;
  problem.scratch = call->scratch;
  problem.lapack = lapack_acquire(problem.type, call->error);
  if (!problem.lapack) return false;
  const int64_t cost = 1000 + (int64_t)problem.rows * problem.columns *
                                  (problem.rows + problem.columns + problem.right_columns);
  int64_t done = 0;
  for (Pace pace = {0}; done < count && keeps_going(&pace, cost); done++) {
    const void *inputs[2] = {0};
    void *outputs[3] = {0};
    for (int i = 0; i < call->input_count; i++) {
      inputs[i] = matrix_at(call->inputs[i], &batch->batch, done);
    }
    for (int i = 0; i < call->output_count; i++) {
      const Tensor *output = &call->outputs[i];
      outputs[i] = (char *)output->data + (int64_t)tensor_size(output) / count * done;
    }
    if (!steps[op_variant(call)](&problem, inputs, outputs)) break;
  }
  lapack_release();
  if (done < count && !may_go_on(call->error)) return false;
  REQUIRE(call, done == count, "matrix %" PRId64 " %s", done,
          op_variant(call) < EIGENVALUES ? "is not invertible"
                                         : "cannot be decomposed: are all its elements finite?");
  return true;
}

#define TYPES "T: {half, float, double, complex64, complex128}"
#define MATRIX_OP(signature, attrs, summary, task) \
  { signature, attrs, summary, infer_matrices, run_matrices, OP_WIDENS_HALVES, task }

static const Op ops[] = {
    MATRIX_OP(
        "Cholesky(input: T) -> (output: T)", TYPES,
        "Gives the lower Cholesky factors, or NaN for a matrix that is not positive definite.",
        CHOLESKY),
    MATRIX_OP("Lu(input: T) -> (lu: T, p: output_idx_type)",
              TYPES "; output_idx_type: {int32, int64} = int32",
              "Factors square matrices, with their rows in the order p, into two triangular ones.",
              LU),
    MATRIX_OP("MatrixInverse(input: T) -> (output: T)", "adjoint: bool = false; " TYPES,
              "Inverts square matrices.", INVERSE),
    MATRIX_OP("MatrixSolve(matrix: T, rhs: T) -> (output: T)", "adjoint: bool = false; " TYPES,
              "Solves systems of linear equations.", SOLVE),
    MATRIX_OP("MatrixTriangularSolve(matrix: T, rhs: T) -> (output: T)",
              "lower: bool = true; adjoint: bool = false; T: {floats, complex64, complex128}",
              "Solves triangular systems of linear equations. The batches broadcast.",
              TRIANGULAR_SOLVE),
    MATRIX_OP("MatrixDeterminant(input: T) -> (output: T)", TYPES,
              "Gives the determinants of square matrices.", DETERMINANT),
    MATRIX_OP("LogMatrixDeterminant(input: T) -> (sign: T, log_abs_determinant: T)", TYPES,
              "Gives the signs of determinants, and the logarithms of their magnitudes.",
              LOG_DETERMINANT),
    MATRIX_OP("SelfAdjointEigV2(input: T) -> (e: T, v: T)", "compute_v: bool = true; " TYPES,
              "Gives the rising eigenvalues of self-adjoint matrices, and their eigenvectors.",
              EIGENVALUES),
    MATRIX_OP("Qr(input: T) -> (q: T, r: T)", "full_matrices: bool = false; " TYPES,
              "Factors matrices into an orthonormal and an upper triangular one.", QR),
    MATRIX_OP("Svd(input: T) -> (s: T, u: T, v: T)",
              "compute_uv: bool = true; full_matrices: bool = false; " TYPES,
              "Gives the singular values of matrices, and their singular vectors.", SVD),
};

OP_FAMILY(linear_algebra, ops);
