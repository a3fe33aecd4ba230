// The values that array ops give, and what they refuse.
#include <math.h>

#include "support/ops.h"

#define INT(value) INTS(SCALAR, value)
#define VECTOR(...) INTS(SHAPE(sizeof((double[]){__VA_ARGS__}) / sizeof(double)), __VA_ARGS__)
#define EMPTY(...) random_tensor(DT_INT32, SHAPE(__VA_ARGS__))
#define LONG_TEXT "a string too long to be stored inside its element"

static void check(const char *type, Tensors inputs, Attrs attrs, const Tensor *expected) {
  assert_tensor_equal(run_op(type, inputs, attrs), expected);
}

static void refuse(const char *type, Tensors inputs, Attrs attrs, const char *part) {
  assert_op_fails(type, inputs, attrs, CODE_INVALID_ARGUMENT, part);
}

// 0, 1, 2 and so on.
static const Tensor *counting(Shape shape) {
  const Tensor *tensor = random_tensor(DT_INT32, shape);
  for (int i = 0; i < tensor_count(tensor); i++) ((int32_t *)tensor->data)[i] = i;
  return tensor;
}

static void shapes(void **state) {
  const Tensor *x = counting(SHAPE(2, 1, 3));
  check("Shape", TENSORS(x), NO_ATTRS, VECTOR(2, 1, 3));
  check("Size", TENSORS(x), ATTRS(type_attr("out_type", DT_INT64)), TENSOR(DT_INT64, SCALAR, 6));
  check("Rank", TENSORS(x), NO_ATTRS, INT(3));
  refuse("Shape", TENSORS(EMPTY(0, 1LL << 31)), NO_ATTRS, "does not fit in int32");
  check("BroadcastArgs", TENSORS(VECTOR(2, 1, 3), VECTOR(5, 1)), NO_ATTRS, VECTOR(2, 5, 3));
  const Tensor *axes =
      run_op("BroadcastGradientArgs", TENSORS(VECTOR(2, 1, 3), VECTOR(5, 1)), NO_ATTRS);
  assert_tensor_equal(&axes[0], VECTOR(1));
  assert_tensor_equal(&axes[1], VECTOR(0, 2));
  const Tensor *offsets =
      run_op("ConcatOffset", TENSORS(INT(-1), VECTOR(2, 2), VECTOR(2, 3), VECTOR(2, 9)), NO_ATTRS);
  assert_tensor_equal(&offsets[2], VECTOR(0, 5));
  check("InvertPermutation", TENSORS(VECTOR(3, 4, 0, 2, 1)), NO_ATTRS, VECTOR(2, 4, 3, 0, 1));
  refuse("InvertPermutation", TENSORS(VECTOR(0, 0)), NO_ATTRS, "must come once");
}

static void reshapes(void **state) {
  const Tensor *x = counting(SHAPE(2, 1, 3));
  check("Reshape", TENSORS(x, VECTOR(3, -1)), NO_ATTRS, counting(SHAPE(3, 2)));
  check("Reshape", TENSORS(EMPTY(0, 6), VECTOR(-1, 0, 2)), NO_ATTRS, EMPTY(3, 0, 2));
  check("Reshape", TENSORS(EMPTY(0, 6), VECTOR(-1, 2)), NO_ATTRS, EMPTY(0, 2));
  refuse("Reshape", TENSORS(x, VECTOR(4, -1)), NO_ATTRS, "has 6 elements");
  refuse("Reshape", TENSORS(x, VECTOR(-1, -1)), NO_ATTRS, "only one size");
  check("Squeeze", TENSORS(x), NO_ATTRS, counting(SHAPE(2, 3)));
  refuse("Squeeze", TENSORS(x), ATTRS(ints_attr("squeeze_dims", (int64_t[]){-1}, 1)), "not 1");
  check("ExpandDims", TENSORS(x, INT(-1)), NO_ATTRS, counting(SHAPE(2, 1, 3, 1)));
  refuse("EnsureShape", TENSORS(x), ATTRS(shape_attr("shape", &SHAPE(2, -1))), "must have [2,?]");
  const Tensor *bytes = TENSOR(DT_UINT8, SHAPE(1, 4), 0, 0, 128, 63);
  check("Bitcast", TENSORS(FLOATS(SHAPE(1), 1)), ATTRS(type_attr("type", DT_UINT8)), bytes);
  check("Bitcast", TENSORS(bytes), ATTRS(type_attr("type", DT_FLOAT)), FLOATS(SHAPE(1), 1));
}

static void contiguous_results_share_memory(void **state) {
  const Tensor *x = counting(SHAPE(4, 1, 3));
  const int32_t *data = x->data;
  assert_ptr_equal(run_op("Transpose", TENSORS(x, VECTOR(1, 0, 2)), NO_ATTRS)->data, data);
  assert_ptr_equal(run_op("Slice", TENSORS(x, VECTOR(1, 0, 0), VECTOR(2, 1, -1)), NO_ATTRS)->data,
                   data + 3);
  assert_ptr_equal(run_op("Unpack", TENSORS(x), ATTRS(int_attr("num", 4)))[3].data, data + 9);
  assert_ptr_equal(run_op("Split", TENSORS(INT(0), x), ATTRS(int_attr("num_split", 2)))[1].data,
                   data + 6);
}

static void joins_and_splits(void **state) {
  const Tensor *a = VECTOR(1, 2), *b = VECTOR(3, 4), *x = counting(SHAPE(2, 3));
  check("Pack", TENSORS(a, b), ATTRS(int_attr("axis", -1)), INTS(SHAPE(2, 2), 1, 3, 2, 4));
  check("Concat", TENSORS(INT(0), a, EMPTY(0), b), NO_ATTRS, VECTOR(1, 2, 3, 4));
  check("ConcatV2", TENSORS(STRINGS(SHAPE(1), LONG_TEXT), STRINGS(SHAPE(1), "b"), INT(0)), NO_ATTRS,
        STRINGS(SHAPE(2), LONG_TEXT, "b"));
  refuse("ConcatV2", TENSORS(x, counting(SHAPE(2, 2)), INT(0)), NO_ATTRS, "must match [?,3]");
  assert_tensor_equal(
      &run_op("Unpack", TENSORS(x), ATTRS(int_attr("num", 3), int_attr("axis", 1)))[2],
      VECTOR(2, 5));
  assert_tensor_equal(&run_op("Split", TENSORS(INT(0), x), ATTRS(int_attr("num_split", 2)))[1],
                      INTS(SHAPE(1, 3), 3, 4, 5));
  refuse("Split", TENSORS(INT(1), x), ATTRS(int_attr("num_split", 2)), "2 equal parts");
  refuse("SplitV", TENSORS(x, VECTOR(1, 1), INT(1)), ATTRS(int_attr("num_split", 2)),
         "add up to 2");
}

static void large_splits_and_joins_keep_every_element(void **state) {
  const Shape wholes[] = {SHAPE(20011, 7), SHAPE(3, 50021), SHAPE(301, 499)};
  for (int i = 0; i < 3; i++) {
    const Tensor *whole = counting(wholes[i]);
    const Tensor *parts =
        run_op("SplitV", TENSORS(whole, VECTOR(2, -1, 1), INT(1)), ATTRS(int_attr("num_split", 3)));
    assert_tensor_equal(
        &parts[1], run_op("StridedSlice", TENSORS(whole, VECTOR(0, 2), VECTOR(0, -1), VECTOR(1, 1)),
                          ATTRS(int_attr("end_mask", 1))));
    check("ConcatV2", TENSORS(&parts[0], &parts[1], &parts[2], INT(1)), NO_ATTRS, whole);
  }
}

static void slices(void **state) {
  const Tensor *x = counting(SHAPE(2, 3, 4));
  check("Slice", TENSORS(x, VECTOR(1, 1, 2), VECTOR(1, -1, 1)), NO_ATTRS,
        INTS(SHAPE(1, 2, 1), 18, 22));
  refuse("Slice", TENSORS(x, VECTOR(0, 2, 0), VECTOR(1, 2, 1)), NO_ATTRS, "not within axis 1");
  // x[-1, ..., None, ::-2]
  const Tensors bounds = TENSORS(x, VECTOR(-1, 0, 0, 0), VECTOR(0, 0, 0, 0), VECTOR(1, 1, 1, -2));
  check("StridedSlice", bounds,
        ATTRS(int_attr("shrink_axis_mask", 1), int_attr("ellipsis_mask", 2),
              int_attr("new_axis_mask", 4), int_attr("begin_mask", 8), int_attr("end_mask", 8)),
        INTS(SHAPE(3, 1, 2), 15, 13, 19, 17, 23, 21));
  refuse("StridedSlice", bounds, NO_ATTRS, "indexes 4 axes");
  const Tensor *highest = TENSOR(DT_INT64, SHAPE(1), 0x1p62);
  const Tensor *lowest = TENSOR(DT_INT64, SHAPE(1), -0x1p63);
  check("StridedSlice", TENSORS(VECTOR(1, 2, 3), highest, lowest, lowest), NO_ATTRS, VECTOR(3));
  refuse("StridedSlice", TENSORS(x, VECTOR(2), VECTOR(3), VECTOR(1)),
         ATTRS(int_attr("shrink_axis_mask", 1)), "index 2 is outside");
  check("StridedSliceGrad", TENSORS(VECTOR(5), VECTOR(3), VECTOR(0), VECTOR(-2), VECTOR(7, 8)),
        NO_ATTRS, VECTOR(0, 8, 0, 7, 0));
  check("TensorStridedSliceUpdate",
        TENSORS(counting(SHAPE(3, 2)), VECTOR(0), VECTOR(3), VECTOR(2), VECTOR(8, 9)), NO_ATTRS,
        INTS(SHAPE(3, 2), 8, 9, 2, 3, 8, 9));
  check("TensorStridedSliceUpdate",
        TENSORS(STRINGS(SHAPE(3), LONG_TEXT, "b", "c"), VECTOR(0), VECTOR(3), VECTOR(2),
                STRINGS(SCALAR, LONG_TEXT "!")),
        NO_ATTRS, STRINGS(SHAPE(3), LONG_TEXT "!", "b", LONG_TEXT "!"));
}

static void reorders_and_repeats(void **state) {
  const Tensor *x = counting(SHAPE(2, 3));
  check("Transpose", TENSORS(x, VECTOR(-1, 0)), NO_ATTRS, INTS(SHAPE(3, 2), 0, 3, 1, 4, 2, 5));
  refuse("Transpose", TENSORS(x, VECTOR(1, 1)), NO_ATTRS, "more than once");
  check("ReverseV2", TENSORS(x, VECTOR(-1)), NO_ATTRS, INTS(SHAPE(2, 3), 2, 1, 0, 5, 4, 3));
  check("Reverse", TENSORS(x, TENSOR(DT_BOOL, SHAPE(2), 1, 0)), NO_ATTRS,
        INTS(SHAPE(2, 3), 3, 4, 5, 0, 1, 2));
  check("ReverseSequence", TENSORS(x, VECTOR(2, 3)), ATTRS(int_attr("seq_dim", 1)),
        INTS(SHAPE(2, 3), 1, 0, 2, 5, 4, 3));
  refuse("ReverseSequence", TENSORS(x, VECTOR(2, 4)), ATTRS(int_attr("seq_dim", 1)), "[0, 3]");
  check("Roll", TENSORS(x, VECTOR(1, -5, 1), VECTOR(0, 1, -1)), NO_ATTRS,
        INTS(SHAPE(2, 3), 4, 5, 3, 1, 2, 0));
  check("Tile", TENSORS(counting(SHAPE(2, 1)), VECTOR(2, 2)), NO_ATTRS,
        INTS(SHAPE(4, 2), 0, 0, 1, 1, 0, 0, 1, 1));
  refuse("Tile", TENSORS(x, VECTOR(INT32_MAX, INT32_MAX)), NO_ATTRS, "too many elements");
  check("BroadcastTo", TENSORS(VECTOR(1, 2), VECTOR(2, 2)), NO_ATTRS,
        INTS(SHAPE(2, 2), 1, 2, 1, 2));
  refuse("BroadcastTo", TENSORS(x, VECTOR(3)), NO_ATTRS, "cannot be broadcast");
}

static void fills(void **state) {
  check("Fill", TENSORS(VECTOR(2), STRINGS(SCALAR, LONG_TEXT)), NO_ATTRS,
        STRINGS(SHAPE(2), LONG_TEXT, LONG_TEXT));
  check("ZerosLike", TENSORS(STRINGS(SHAPE(1), "a")), NO_ATTRS, STRINGS(SHAPE(1), ""));
  check("OnesLike", TENSORS(TENSOR(DT_HALF, SHAPE(2), 5, 6)), NO_ATTRS,
        TENSOR(DT_HALF, SHAPE(2), 1, 1));
  check("Range", TENSORS(INT(5), INT(-2), INT(-3)), NO_ATTRS, VECTOR(5, 2, -1));
  check("Range", TENSORS(FLOATS(SCALAR, 1), FLOATS(SCALAR, 2), FLOATS(SCALAR, 0.5)), NO_ATTRS,
        FLOATS(SHAPE(2), 1, 1.5));
  refuse("Range", TENSORS(INT(0), INT(3), INT(0)), NO_ATTRS, "steps of 0");
  refuse("Range", TENSORS(FLOATS(SCALAR, 0), FLOATS(SCALAR, INFINITY), FLOATS(SCALAR, 1)), NO_ATTRS,
         "do not lead");
  check("LinSpace", TENSORS(FLOATS(SCALAR, 10), FLOATS(SCALAR, 12), INT(3)), NO_ATTRS,
        FLOATS(SHAPE(3), 10, 11, 12));
  check("OneHot", TENSORS(VECTOR(1, -1, 0), INT(2), INT(7), INT(3)), ATTRS(int_attr("axis", 0)),
        INTS(SHAPE(2, 3), 3, 3, 7, 7, 3, 3));
  check("MatrixBandPart", TENSORS(counting(SHAPE(4, 2)), INT(1), INT(0)), NO_ATTRS,
        INTS(SHAPE(4, 2), 0, 0, 2, 3, 0, 5, 0, 0));
}

static void pads(void **state) {
  const Tensor *x = INTS(SHAPE(2, 3), 1, 2, 3, 4, 5, 6), *border = INTS(SHAPE(2, 2), 1, 0, 1, 2);
  check("PadV2", TENSORS(x, border, INT(9)), NO_ATTRS,
        INTS(SHAPE(3, 6), 9, 9, 9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 4, 5, 6, 9, 9));
  check("Pad", TENSORS(EMPTY(0), INTS(SHAPE(1, 2), 1, 1)), NO_ATTRS, VECTOR(0, 0));
  refuse("Pad", TENSORS(VECTOR(1), INTS(SHAPE(1, 2), 0, -1)), NO_ATTRS, "must not be negative");
  const Attrs reflect = ATTRS(string_attr("mode", "REFLECT"));
  check("MirrorPad", TENSORS(x, border), reflect,
        INTS(SHAPE(3, 6), 5, 4, 5, 6, 5, 4, 2, 1, 2, 3, 2, 1, 5, 4, 5, 6, 5, 4));
  check("MirrorPad", TENSORS(x, border), ATTRS(string_attr("mode", "SYMMETRIC")),
        INTS(SHAPE(3, 6), 1, 1, 2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 4, 4, 5, 6, 6, 5));
  refuse("MirrorPad", TENSORS(VECTOR(1, 2), INTS(SHAPE(1, 2), 2, 0)), reflect, "too few");
  const Tensor *ones = run_op("Fill", TENSORS(VECTOR(3, 6), INT(1)), NO_ATTRS);
  check("MirrorPadGrad", TENSORS(ones, border), reflect, INTS(SHAPE(2, 3), 2, 3, 1, 4, 6, 2));
}

static void blocks(void **state) {
  const Tensor *x = INTS(SHAPE(1, 4), 1, 2, 3, 4), *margins = INTS(SHAPE(1, 2), 2, 0);
  const Tensor *batched = INTS(SHAPE(3, 2), 0, 2, 0, 3, 1, 4);
  check("SpaceToBatchND", TENSORS(x, VECTOR(3), margins), NO_ATTRS, batched);
  check("BatchToSpaceND", TENSORS(batched, VECTOR(3), margins), NO_ATTRS, x);
  refuse("SpaceToBatchND", TENSORS(x, VECTOR(4), margins), NO_ATTRS, "multiple of 4");
  const Attrs two = ATTRS(int_attr("block_size", 2));
  const Tensor *image = counting(SHAPE(1, 2, 4, 1)), *none = INTS(SHAPE(2, 2), 0, 0, 0, 0);
  check("SpaceToBatch", TENSORS(image, none), two, INTS(SHAPE(4, 1, 2, 1), 0, 2, 1, 3, 4, 6, 5, 7));
  const Tensor *deep = INTS(SHAPE(1, 1, 2, 4), 0, 1, 4, 5, 2, 3, 6, 7);
  check("SpaceToDepth", TENSORS(image), two, deep);
  check("DepthToSpace", TENSORS(deep), two, image);
  check("DepthToSpace", TENSORS(counting(SHAPE(1, 4, 1, 2))),
        ATTRS(int_attr("block_size", 2), string_attr("data_format", "NCHW")),
        INTS(SHAPE(1, 1, 2, 4), 0, 2, 1, 3, 4, 6, 5, 7));
}

static void gathers(void **state) {
  const Tensor *x = counting(SHAPE(2, 3));
  check("GatherV2", TENSORS(x, VECTOR(2, 0), INT(-1)), NO_ATTRS, INTS(SHAPE(2, 2), 2, 0, 5, 3));
  check("GatherV2", TENSORS(x, VECTOR(2, 0), INT(1)), ATTRS(int_attr("batch_dims", 1)),
        VECTOR(2, 3));
  refuse("Gather", TENSORS(STRINGS(SHAPE(1), LONG_TEXT), VECTOR(0, -1)), NO_ATTRS,
         "indices[1] = -1 is not in [0, 1)");
  const Tensor *points = INTS(SHAPE(2, 2), 1, 2, 0, 3);
  refuse("GatherNd", TENSORS(x, points), NO_ATTRS, "indices[1] = 0, 3 is not in [0, 2), [0, 3)");
  check("GatherNd", TENSORS(x, points), ATTRS(string_attr("bad_indices_policy", "IGNORE")),
        VECTOR(5, 0));
}

static void large_batched_gather(void **state) {
  const Tensor *x = counting(SHAPE(3, 50, 100)), *indices = random_tensor(DT_INT64, SHAPE(3, 777));
  const Tensor *y =
      run_op("GatherV2", TENSORS(x, indices, INT(2)), ATTRS(int_attr("batch_dims", 1)));
  for (int i = 0; i < 3 * 50 * 777; i++) {
    assert_int_equal(tensor_int(y, i),
                     i / 777 * 100LL + tensor_int(indices, i / (50 * 777) * 777 + i % 777));
  }
}

static void scatters(void **state) {
  const Tensor *x = VECTOR(5, 5, 5), *at = INTS(SHAPE(3, 1), 2, 0, 2), *updates = VECTOR(1, 7, 3);
  check("ScatterNd", TENSORS(at, updates, VECTOR(4)), NO_ATTRS, VECTOR(7, 0, 4, 0));
  check("TensorScatterUpdate", TENSORS(x, at, updates), NO_ATTRS, VECTOR(7, 5, 3));
  check("TensorScatterAdd", TENSORS(x, at, updates), NO_ATTRS, VECTOR(12, 5, 9));
  check("TensorScatterSub", TENSORS(x, at, updates), NO_ATTRS, VECTOR(-2, 5, 1));
  check("TensorScatterMin", TENSORS(x, at, updates), NO_ATTRS, VECTOR(5, 5, 1));
  check("TensorScatterMax", TENSORS(x, at, updates), NO_ATTRS, VECTOR(7, 5, 5));
  assert_tensor_equal(x, VECTOR(5, 5, 5));
  refuse("ScatterNd", TENSORS(at, updates, VECTOR(2)), NO_ATTRS, "indices[0] = 2 is not in [0, 2)");
  check("ScatterNd", TENSORS(at, updates, VECTOR(2)),
        ATTRS(string_attr("bad_indices_policy", "IGNORE")), VECTOR(7, 0));
  refuse("TensorScatterAdd", TENSORS(x, at, VECTOR(1, 2)), NO_ATTRS, "must have the shape [3]");
  check("TensorScatterUpdate",
        TENSORS(STRINGS(SHAPE(3), LONG_TEXT, LONG_TEXT, ""), at,
                STRINGS(SHAPE(3), LONG_TEXT, "b", LONG_TEXT "!")),
        NO_ATTRS, STRINGS(SHAPE(3), "b", LONG_TEXT, LONG_TEXT "!"));
}

static void partitions(void **state) {
  check("Where", TENSORS(FLOATS(SHAPE(2, 3), 0, NAN, -0.0, -2, 0, 0)), NO_ATTRS,
        TENSOR(DT_INT64, SHAPE(2, 2), 0, 1, 1, 0));
  const Attrs two = ATTRS(int_attr("num_partitions", 2));
  const Tensor *parts = run_op("DynamicPartition", TENSORS(VECTOR(7, 8, 9), VECTOR(1, 0, 1)), two);
  assert_tensor_equal(&parts[1], VECTOR(7, 9));
  refuse("DynamicPartition", TENSORS(VECTOR(7), VECTOR(2)), two, "not in [0, 2)");
  check("DynamicStitch", TENSORS(VECTOR(3, 0), INT(0), VECTOR(7, 8), INT(9)), NO_ATTRS,
        VECTOR(9, 0, 0, 7));
}

static void bools_subtract_by_differing(void **state) {
  (void)state;
  const Tensors inputs = TENSORS(TENSOR(DT_BOOL, SHAPE(3), 1, 1, 0), INTS(SHAPE(3, 1), 0, 1, 2),
                                 TENSOR(DT_BOOL, SHAPE(3), 1, 0, 1));
  assert_tensor_equal(run_op("TensorScatterSub", inputs, NO_ATTRS),
                      TENSOR(DT_BOOL, SHAPE(3), 0, 1, 1));
}

TEST_MAIN(cmocka_unit_test(bools_subtract_by_differing), cmocka_unit_test(shapes),
          cmocka_unit_test(reshapes), cmocka_unit_test(contiguous_results_share_memory),
          cmocka_unit_test(joins_and_splits),
          cmocka_unit_test(large_splits_and_joins_keep_every_element), cmocka_unit_test(slices),
          cmocka_unit_test(reorders_and_repeats), cmocka_unit_test(fills), cmocka_unit_test(pads),
          cmocka_unit_test(blocks), cmocka_unit_test(gathers),
          cmocka_unit_test(large_batched_gather), cmocka_unit_test(scatters),
          cmocka_unit_test(partitions))
