// Matrix products and convolutions as ops: their attributes, types, empty shapes and errors.
#include <math.h>

#include "support/graphs.h"

#include "base/macros.h"

#define STRIDES(...) \
  ints_attr("strides", (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))
#define SAME string_attr("padding", "SAME")
#define VALID string_attr("padding", "VALID")

static void multiplies_in_every_type(void **state) {
  const DType types[] = {DT_FLOAT, DT_DOUBLE, DT_HALF,  DT_BFLOAT16,
                         DT_INT32, DT_INT64,  DT_UINT8, DT_UINT16};
  for (int i = 0; i < COUNT_OF(types); i++) {
    const Tensor *a = TENSOR(types[i], SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    const Tensor *b = TENSOR(types[i], SHAPE(3, 2), 7, 8, 9, 10, 11, 12);
    assert_tensor_equal(run_op("MatMul", TENSORS(a, b), NO_ATTRS),
                        TENSOR(types[i], SHAPE(2, 2), 58, 64, 139, 154));
    const Attrs both = ATTRS(bool_attr("transpose_a", true), bool_attr("transpose_b", true));
    assert_tensor_equal(run_op("MatMul", TENSORS(b, a), both),
                        TENSOR(types[i], SHAPE(2, 2), 58, 139, 64, 154));
  }
}

static void wraps_and_widens_integers(void **state) {
  const Tensor *large = TENSOR(DT_UINT16, SHAPE(1, 1), 65535);
  assert_tensor_equal(run_op("MatMul", TENSORS(large, large), NO_ATTRS),
                      TENSOR(DT_UINT16, SHAPE(1, 1), 1));
  const Tensors bytes =
      TENSORS(TENSOR(DT_INT8, SHAPE(1, 2), -100, 100), TENSOR(DT_UINT8, SHAPE(2, 1), 200, 1));
  assert_tensor_equal(run_op("BatchMatMulV3", bytes, ATTRS(type_attr("Tout", DT_INT32))),
                      INTS(SHAPE(1, 1), -19900));
}

static void conjugates_only_an_adjoint(void **state) {
  const Tensor *z = &(Tensor){DT_COMPLEX64, (float[]){1, 2}, NULL, SHAPE(1, 1)};
  const float *square =
      run_op("MatMul", TENSORS(z, z), ATTRS(bool_attr("transpose_a", true)))->data;
  const float *norm = run_op("BatchMatMulV2", TENSORS(z, z), ATTRS(bool_attr("adj_y", true)))->data;
  assert_true(square[0] == -3 && square[1] == 4);
  assert_true(norm[0] == 5 && norm[1] == 0);
}

// Small integers make every sum exact.
static void multiplies_complex_matrices(void **state) {
  const Shape left = SHAPE(13, 150), right = SHAPE(150, 37);
  const Tensor *parts[4];
  for (int i = 0; i < 4; i++) {
    parts[i] = run_op("Cast", TENSORS(random_tensor(DT_INT32, i < 2 ? left : right)),
                      ATTRS(type_attr("DstT", DT_FLOAT)));
  }
  const Tensor *products[4];
  for (int i = 0; i < 4; i++) {
    products[i] = run_op("MatMul", TENSORS(parts[i / 2], parts[2 + i % 2]), NO_ATTRS);
  }
  const Tensor *whole[] = {
      run_op("Complex", TENSORS(parts[0], parts[1]), NO_ATTRS),
      run_op("Complex", TENSORS(parts[2], parts[3]), NO_ATTRS),
      run_op("Complex",
             TENSORS(run_op("Sub", TENSORS(products[0], products[3]), NO_ATTRS),
                     run_op("AddV2", TENSORS(products[1], products[2]), NO_ATTRS)),
             NO_ATTRS)};
  for (int round = 0; round < 2; round++) {
    assert_tensor_equal(run_op("MatMul", TENSORS(whole[0], whole[1]), NO_ATTRS), whole[2]);
    for (int i = 0; i < 3; i++) {
      whole[i] = run_op("Cast", TENSORS(whole[i]), ATTRS(type_attr("DstT", DT_COMPLEX128)));
    }
  }
}

static void computes_with_complex_elements(void **state) {
  const Tensor *z =
      &(Tensor){DT_COMPLEX64, (float[]){3, -4, 3e30F, 4e30F, INFINITY, NAN}, NULL, SHAPE(3)};
  const float *sizes = run_op("ComplexAbs", TENSORS(z), NO_ATTRS)->data;
  assert_true(sizes[0] == 5 && fabsf(sizes[1] / 5e30F - 1) < 1e-6F && isinf(sizes[2]));
  const Tensor *w = &(Tensor){DT_COMPLEX64, (float[]){1, 2}, NULL, SHAPE(1)};
  const Tensor *product = run_op("Mul", TENSORS(z, run_op("Conj", TENSORS(w), NO_ATTRS)), NO_ATTRS);
  const float *difference = run_op("Sub", TENSORS(product, w), NO_ATTRS)->data;
  assert_true(difference[0] == -6 && difference[1] == -12);
}

// Element (i, j) of one matrix of a batch, which repeats if it has just one.
static double element(const Tensor *tensor, int64_t matrix, int64_t i, int64_t j, bool is_adjoint) {
  const int64_t *dims = tensor->shape.dims;
  return tensor_real(
      tensor, (matrix % dims[0] * dims[1] + (is_adjoint ? j : i)) * dims[2] + (is_adjoint ? i : j));
}

static void check_batch(DType type, const int64_t *sizes, bool adj_x, bool adj_y) {
  const int64_t rows = sizes[2], depth = sizes[3], columns = sizes[4];
  const Tensor *x =
      random_tensor(type, SHAPE(sizes[0], adj_x ? depth : rows, adj_x ? rows : depth));
  const Tensor *y =
      random_tensor(type, SHAPE(sizes[1], adj_y ? columns : depth, adj_y ? depth : columns));
  const Tensor *expected = random_tensor(type, SHAPE(MAX(sizes[0], sizes[1]), rows, columns));
  for (int64_t at = 0; at < tensor_count(expected); at++) {
    const int64_t matrix = at / columns / rows;
    double sum = 0;
    for (int64_t k = 0; k < depth; k++) {
      sum += element(x, matrix, at / columns % rows, k, adj_x) *
             element(y, matrix, k, at % columns, adj_y);
    }
    tensor_set_real(expected, at, sum);
  }
  const Attrs attrs = ATTRS(bool_attr("adj_x", adj_x), bool_attr("adj_y", adj_y));
  assert_tensor_near(run_op("BatchMatMulV2", TENSORS(x, y), attrs), expected, 1e-5);
}

static void multiplies_batches(void **state) {
  const int64_t sizes[][5] = {{3, 3, 5, 7, 19}, {4, 1, 9, 70, 70},  {1, 3, 1, 33, 40},
                              {2, 2, 40, 9, 1}, {1, 1, 2, 90, 530}, {9, 9, 20, 20, 32},
                              {2, 2, 3, 0, 4},  {2, 1, 0, 3, 4},    {2, 1, 7, 150, 1},
                              {3, 3, 1, 99, 1}, {1, 1, 5, 2016, 9}, {1, 1, 7, 2600, 3}};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    for (int form = 0; form < 8; form++)
      check_batch(form & 4 ? DT_DOUBLE : DT_FLOAT, sizes[i], form & 1, form & 2);
  }
  const Tensors crossed =
      TENSORS(FLOATS(SHAPE(2, 1, 1, 1), 2, 3), FLOATS(SHAPE(3, 1, 1), 5, 7, 11));
  assert_tensor_equal(run_op("BatchMatMulV2", crossed, NO_ATTRS),
                      FLOATS(SHAPE(2, 3, 1, 1), 10, 14, 22, 15, 21, 33));
  assert_op_fails("BatchMatMul", crossed, NO_ATTRS, CODE_INVALID_ARGUMENT, "must be equal");
}

static void convolves_in_both_formats(void **state) {
  const Tensor *filter = INTS(SHAPE(1, 2, 2, 2), 1, 0, 0, 1, 10, 0, 0, 100);
  assert_tensor_equal(run_op("Conv2D", TENSORS(INTS(SHAPE(1, 1, 3, 2), 1, 4, 2, 5, 3, 6), filter),
                             ATTRS(STRIDES(1, 1, 1, 1), SAME)),
                      INTS(SHAPE(1, 1, 3, 2), 21, 504, 32, 605, 3, 6));
  const Tensor *planes = INTS(SHAPE(1, 2, 1, 3), 1, 2, 3, 4, 5, 6),
               *ones = INTS(SHAPE(1, 2, 1, 2), 1, 1, 1, 1);
  const Attrs first = ATTRS(STRIDES(1, 1, 1, 1), VALID, string_attr("data_format", "NCHW"));
  assert_tensor_equal(run_op("Conv2D", TENSORS(planes, filter), first),
                      INTS(SHAPE(1, 2, 1, 2), 21, 32, 504, 605));
  assert_tensor_equal(
      run_op("Conv2DBackpropInput", TENSORS(INTS(SHAPE(2), 1, 3), filter, ones), first),
      INTS(SHAPE(1, 2, 1, 3), 1, 11, 10, 1, 101, 100));
  const Tensors images = TENSORS(FLOATS(SHAPE(1, 2, 1, 3), 1, 2, 3, 4, 5, 6),
                                 INTS(SHAPE(4), 1, 2, 2, 1), FLOATS(SHAPE(1, 1, 1, 2), 1, 10));
  assert_tensor_equal(run_op("Conv2DBackpropFilter", images, first),
                      FLOATS(SHAPE(1, 2, 2, 1), 21, 54, 32, 65));
}

static void convolves_over_several_batch_dimensions(void **state) {
  const Tensors inputs =
      TENSORS(FLOATS(SHAPE(2, 1, 1, 2, 1), 1, 2, 3, 4), FLOATS(SHAPE(1, 2, 1, 1), 1, 10));
  assert_tensor_equal(
      run_op("Conv", inputs, ATTRS(STRIDES(1, 1, 1, 1), VALID, int_attr("batch_dims", 2))),
      FLOATS(SHAPE(2, 1, 1, 1, 1), 21, 43));
}

static void gives_zeros_for_an_empty_image(void **state) {
  const Attrs padded =
      ATTRS(STRIDES(1, 1, 1, 1), string_attr("padding", "EXPLICIT"),
            ints_attr("explicit_paddings", (int64_t[]){0, 0, 1, 1, 0, 0, 0, 0}, 8));
  const Tensors inputs =
      TENSORS(random_tensor(DT_FLOAT, SHAPE(1, 0, 1, 1)), FLOATS(SHAPE(1, 1, 1, 1), 3));
  assert_tensor_equal(run_op("Conv2D", inputs, padded), FLOATS(SHAPE(1, 2, 1, 1), 0, 0));
}

static void knows_partial_shapes(void **state) {
  Graph *graph = test_graph();
  const Value image = add_placeholder(graph, DT_FLOAT, SHAPE(UNKNOWN, 9, UNKNOWN, 3));
  const Value any = add_placeholder(graph, DT_FLOAT, shape_unknown(UNKNOWN));
  const Value filter = add_placeholder(graph, DT_FLOAT, SHAPE(3, 3, 3, 8));
  const Value conv =
      add_op(graph, "Conv2D", VALUES(image, filter), ATTRS(STRIDES(1, 2, 2, 1), VALID));
  assert_string_equal(shape_text(value_shape(conv)).text, "[?,4,?,8]");
  const Value product = add_op(
      graph, "MatMul", VALUES(any, add_placeholder(graph, DT_FLOAT, SHAPE(UNKNOWN, 5))), NO_ATTRS);
  assert_string_equal(shape_text(value_shape(product)).text, "[?,5]");
}

static void refuses_what_does_not_fit(void **state) {
  const Tensor *matrix = random_tensor(DT_FLOAT, SHAPE(2, 3)),
               *image = random_tensor(DT_FLOAT, SHAPE(1, 4, 4, 4));
  const Tensor *filter = random_tensor(DT_FLOAT, SHAPE(2, 2, 4, 4));
  const Attrs plain = ATTRS(STRIDES(1, 1, 1, 1), VALID);
  const Code invalid = CODE_INVALID_ARGUMENT;
  assert_op_fails("MatMul", TENSORS(matrix, matrix), NO_ATTRS, invalid, "3 and 2 must be equal");
  assert_op_fails("MatMul", TENSORS(image, image), NO_ATTRS, invalid, "must have rank 2");
  assert_op_fails("Conv2D", TENSORS(image, random_tensor(DT_FLOAT, SHAPE(1, 1, 3, 2))), plain,
                  invalid, "multiple of the filter's 3");
  assert_op_fails("Conv2D", TENSORS(image, random_tensor(DT_FLOAT, SHAPE(1, 1, 2, 3))), plain,
                  invalid, "multiple of the 2 groups");
  assert_op_fails("Conv2D", TENSORS(image, random_tensor(DT_FLOAT, SHAPE(9, 1, 4, 1))), plain,
                  invalid, "does not fit");
  assert_op_fails("Conv2D", TENSORS(image, filter), ATTRS(STRIDES(1, 0, 1, 1), SAME), invalid,
                  "strides must be positive");
  assert_op_fails("Conv2DBackpropInput", TENSORS(INTS(SHAPE(4), 1, 4, 4, 4), filter, image), plain,
                  invalid, "give [1,3,3,4]");
}

TEST_MAIN(cmocka_unit_test(multiplies_in_every_type), cmocka_unit_test(wraps_and_widens_integers),
          cmocka_unit_test(conjugates_only_an_adjoint),
          cmocka_unit_test(multiplies_complex_matrices),
          cmocka_unit_test(computes_with_complex_elements), cmocka_unit_test(multiplies_batches),
          cmocka_unit_test(convolves_in_both_formats),
          cmocka_unit_test(convolves_over_several_batch_dimensions),
          cmocka_unit_test(gives_zeros_for_an_empty_image), cmocka_unit_test(knows_partial_shapes),
          cmocka_unit_test(refuses_what_does_not_fit))
