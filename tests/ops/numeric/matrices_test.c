// Diagonals, linear algebra, and products with sparse tensors.
#include "support/ops.h"

#include <math.h>

#include "base/macros.h"
#include "tensor/number.h"

#define RUN(op, ...) run_op(op, TENSORS(__VA_ARGS__), NO_ATTRS)

static const DType types[] = {DT_FLOAT, DT_DOUBLE, DT_COMPLEX64, DT_COMPLEX128};

static const Tensor *cast(const Tensor *x, DType type) {
  return run_op("Cast", TENSORS(x), ATTRS(type_attr("DstT", type)));
}

static const Tensor *random_matrices(DType type, Shape shape) {
  const Tensor *real = random_tensor(DT_DOUBLE, shape);
  if (!dtype_in(type, DTYPES_COMPLEX)) return cast(real, type);
  return cast(run_op("Complex", TENSORS(real, RUN("Cos", RUN("Exp", RUN("Square", real)))),
                     ATTRS(type_attr("Tout", DT_COMPLEX128))),
              type);
}

static const Tensor *product(const Tensor *a, const Tensor *b) {
  return RUN("BatchMatMulV2", a, b);
}
static const Tensor *adjoint(const Tensor *a) {
  return RUN("ConjugateTranspose", a, INTS(SHAPE(3), 0, 2, 1));
}

static void assert_same(const Tensor *actual, const Tensor *expected) {
  const bool is_complex = dtype_in(actual->type, DTYPES_COMPLEX);
  const Tensor parts[] = {is_complex ? tensor_parts(actual) : *actual,
                          is_complex ? tensor_parts(expected) : *expected};
  assert_tensor_near(&parts[0], &parts[1], parts[0].type == DT_FLOAT ? 2e-4 : 1e-11);
}

static void moves_bands_of_diagonals(void **state) {
  (void)state;
  const Tensor *matrix = INTS(SHAPE(2, 3), 1, 2, 3, 4, 5, 6), *k = INTS(SHAPE(2), -1, 2);
  const Tensor *band = RUN("MatrixDiagPartV3", matrix, k, INTS(SCALAR, 9));
  assert_tensor_equal(band, INTS(SHAPE(4, 2), 9, 3, 2, 6, 1, 5, 4, 9));
  assert_tensor_equal(RUN("MatrixDiagPartV2", matrix, k, INTS(SCALAR, 9)),
                      INTS(SHAPE(4, 2), 3, 9, 2, 6, 1, 5, 4, 9));
  assert_tensor_equal(
      RUN("MatrixDiagV3", band, k, INTS(SCALAR, -1), INTS(SCALAR, 3), INTS(SCALAR, 0)), matrix);
  assert_tensor_equal(RUN("MatrixSetDiag", matrix, INTS(SHAPE(2), 7, 8)),
                      INTS(SHAPE(2, 3), 7, 2, 3, 4, 8, 6));
  assert_tensor_equal(
      RUN("MatrixDiag", STRINGS(SHAPE(2), "a", "one that is too long to be inline")),
      STRINGS(SHAPE(2, 2), "a", "", "", "one that is too long to be inline"));
  assert_tensor_equal(RUN("DiagPart", RUN("Diag", matrix)), matrix);
  assert_op_fails("MatrixDiagPartV3", TENSORS(matrix, INTS(SCALAR, 3), INTS(SCALAR, 0)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "lie outside");
}

static void solves_and_inverts(void **state) {
  (void)state;
  for (int i = 0; i < COUNT_OF(types); i++) {
    const Tensor *noise = random_matrices(types[i], SHAPE(2, 12, 40)),
                 *b = random_matrices(types[i], SHAPE(2, 12, 3));
    const Tensor *positive = product(noise, adjoint(noise)), *lower = RUN("Cholesky", positive);
    const Tensor *a = RUN("AddV2", positive, lower);
    const Attrs flipped = ATTRS(bool_attr("adjoint", true));
    assert_same(product(lower, adjoint(lower)), positive);
    assert_same(product(a, RUN("MatrixSolve", a, b)), b);
    assert_same(product(adjoint(a), run_op("MatrixSolve", TENSORS(a, b), flipped)), b);
    assert_same(product(a, product(RUN("MatrixInverse", a), b)), b);
    assert_same(
        product(adjoint(lower), run_op("MatrixTriangularSolve", TENSORS(lower, b), flipped)), b);
  }
  const Tensor *singular = FLOATS(SHAPE(2, 2), 1, 2, 2, 4);
  assert_op_fails("MatrixInverse", TENSORS(singular), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "not invertible");
  assert_true(isnan(tensor_real(RUN("Cholesky", FLOATS(SHAPE(1, 1), -1)), 0)));
  assert_tensor_near(RUN("MatrixDeterminant", FLOATS(SHAPE(2, 2, 2), 1, 2, 3, 4, 1, 2, 2, 4)),
                     FLOATS(SHAPE(2), -2, 0), 1e-6);
  assert_tensor_equal(RUN("MatrixDeterminant", random_tensor(DT_FLOAT, SHAPE(0, 0))),
                      FLOATS(SCALAR, 1));
}

static void factors_multiply_back(void **state) {
  (void)state;
  const Shape shapes[] = {SHAPE(2, 50, 3), SHAPE(1, 3, 50), SHAPE(1, 40, 40), SHAPE(1, 1, 1)};
  const Attrs full = ATTRS(bool_attr("full_matrices", true));
  for (int i = 0; i < COUNT_OF(types) * COUNT_OF(shapes); i++) {
    const Tensor *a = random_matrices(types[i % COUNT_OF(types)], shapes[i / COUNT_OF(types)]);
    const Tensor *qr = RUN("Qr", a), *full_qr = run_op("Qr", TENSORS(a), full);
    assert_same(product(&qr[0], &qr[1]), a);
    assert_same(product(&full_qr[0], &full_qr[1]), a);
    const Tensor *svd = RUN("Svd", a), *full_svd = run_op("Svd", TENSORS(a), full);
    assert_same(product(product(&svd[1], RUN("MatrixDiag", &svd[0])), adjoint(&svd[2])), a);
    assert_same(RUN("MatrixDiagPart", product(product(adjoint(&full_svd[1]), a), &full_svd[2])),
                &svd[0]);
    const Tensor *gram = product(a, adjoint(a)), *eigen = RUN("SelfAdjointEigV2", gram);
    assert_same(product(gram, &eigen[1]), product(&eigen[1], RUN("MatrixDiag", &eigen[0])));
  }
  assert_tensor_equal(run_op("Qr", TENSORS(random_tensor(DT_FLOAT, SHAPE(2, 2, 0))), full),
                      FLOATS(SHAPE(2, 2, 2), 1, 0, 0, 1, 1, 0, 0, 1));
  const Tensor *broken = FLOATS(SHAPE(2, 2), 1, 0, NAN, 1);
  assert_true(isnan(tensor_real(RUN("Svd", broken), 0)));
  assert_op_fails("SelfAdjointEigV2", TENSORS(broken), NO_ATTRS, CODE_INVALID_ARGUMENT, "finite");
}

static const Tensor *times_vector(const Tensor *a, const Tensor *b, const Tensor *vector) {
  return product(a, product(b, vector));
}

// These are cut into panels, the last of them narrower. Products with a vector keep the checks
// quick.
static void large_matrices_go_in_pieces(void **state) {
  (void)state;
  const struct {
    DType type;
    int64_t n;
  } cases[] = {{DT_DOUBLE, 820}, {DT_COMPLEX128, 520}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const int64_t n = cases[i].n;
    const DType type = cases[i].type;
    const Tensor *x = random_matrices(type, SHAPE(1, n, 1));
    const Tensor *a = RUN("Mul", random_matrices(type, SHAPE(1, n, n)), x);
    const Tensor *lu = RUN("Lu", a), *ones = RUN("OnesLike", RUN("MatrixDiagPart", a));
    const Tensor *all = INTS(SCALAR, -1), *none = INTS(SCALAR, 0);
    const Tensor *lower = RUN("MatrixSetDiag", RUN("MatrixBandPart", lu, all, none), ones);
    assert_same(times_vector(lower, RUN("MatrixBandPart", lu, none, all), x),
                run_op("GatherV2", TENSORS(product(a, x), &lu[1], INTS(SCALAR, 1)),
                       ATTRS(int_attr("batch_dims", 1))));
    const Tensor *heavy = RUN("MatrixSetDiag", RUN("AddV2", a, adjoint(a)),
                              RUN("Mul", ones, cast(INTS(SCALAR, 4000), type)));
    const Tensor *root = RUN("Cholesky", heavy);
    assert_same(times_vector(root, adjoint(root), x), product(heavy, x));
    const Tensor *wide = RUN("ConcatV2", a, x, x, INTS(SCALAR, 2));
    if (type == DT_COMPLEX128) {  // Solves take longest, and are cut alike for all types.
      assert_same(times_vector(heavy, RUN("MatrixInverse", heavy), x), x);
      assert_same(times_vector(root, RUN("MatrixTriangularSolve", root, a), x), product(a, x));
    }
    const Tensor *qr = RUN("Qr", wide), *y = random_matrices(type, SHAPE(1, n + 2, 1));
    assert_same(times_vector(&qr[0], &qr[1], y), product(wide, y));
    const Tensor *tall = random_matrices(type, SHAPE(1, n, 200));
    const Tensor *full = run_op("Qr", TENSORS(tall), ATTRS(bool_attr("full_matrices", true)));
    assert_same(times_vector(adjoint(full), full, x), x);
    assert_same(product(adjoint(x), tall), product(product(adjoint(x), &full[0]), &full[1]));
  }
}

static void crosses_vectors(void **state) {
  (void)state;
  assert_tensor_equal(
      RUN("Cross", INTS(SHAPE(2, 3), 1, 0, 0, 1, 2, 3), INTS(SHAPE(2, 3), 0, 1, 0, 4, 5, 6)),
      INTS(SHAPE(2, 3), 0, 0, 1, -3, 6, -3));
}

static void combines_sparse_and_dense(void **state) {
  (void)state;
  const Tensor *indices = TENSOR(DT_INT64, SHAPE(3, 2), 0, 1, 1, 0, 1, 2),
               *values = FLOATS(SHAPE(3), 2, 3, 4);
  const Tensor *shape = TENSOR(DT_INT64, SHAPE(2), 2, 3),
               *dense = FLOATS(SHAPE(2, 3), 0, 2, 0, 3, 0, 4);
  assert_tensor_equal(RUN("SparseToDense", indices, shape, values, FLOATS(SCALAR, 0)), dense);
  assert_tensor_equal(RUN("SparseTensorDenseAdd", indices, values, shape, dense),
                      RUN("AddV2", dense, dense));
  const Tensor *b = random_tensor(DT_FLOAT, SHAPE(37, 2));
  assert_tensor_near(run_op("SparseTensorDenseMatMul", TENSORS(indices, values, shape, b),
                            ATTRS(bool_attr("adjoint_a", true), bool_attr("adjoint_b", true))),
                     run_op("MatMul", TENSORS(dense, b),
                            ATTRS(bool_attr("transpose_a", true), bool_attr("transpose_b", true))),
                     1e-6);
  assert_op_fails(
      "SparseToDense",
      TENSORS(INTS(SHAPE(2), 1, 1), INTS(SHAPE(1), 3), FLOATS(SCALAR, 1), FLOATS(SCALAR, 0)),
      NO_ATTRS, CODE_INVALID_ARGUMENT, "indices[1] is repeated");
  const Tensor *rows = RUN("SparseSegmentMeanGradV2", FLOATS(SHAPE(2, 1), 6, 1),
                           INTS(SHAPE(3), 7, 2, 7), INTS(SHAPE(3), 0, 0, 1), INTS(SCALAR, 9));
  assert_tensor_equal(&rows[0], FLOATS(SHAPE(2, 1), 3, 4));
  assert_tensor_equal(&rows[1], INTS(SHAPE(2), 2, 7));
}

TEST_MAIN(cmocka_unit_test(moves_bands_of_diagonals), cmocka_unit_test(solves_and_inverts),
          cmocka_unit_test(factors_multiply_back), cmocka_unit_test(large_matrices_go_in_pieces),
          cmocka_unit_test(crosses_vectors), cmocka_unit_test(combines_sparse_and_dense))
