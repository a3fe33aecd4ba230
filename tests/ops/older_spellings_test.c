// Ops that only older graphs hold, and variants that hold numbers.
#include "base/memory.h"
#include "formats/tensor_proto.h"
#include "support/graphs.h"

#define LIST(name, ...) ints_attr(name, (const int64_t[]){__VA_ARGS__}, 4)
#define AS_INTS ATTRS(type_attr("dtype", DT_INT32))

static void arrays_have_handles_of_strings(void **state) {
  const Tensor *flow = FLOATS(SCALAR, 0), *one = INTS(SCALAR, 1), *two = INTS(SCALAR, 2);
  const Tensor *first = run_op("TensorArrayV2", TENSORS(two), AS_INTS);
  const Tensor *second = run_op("TensorArrayV2", TENSORS(two), AS_INTS);
  run_op("TensorArrayWriteV2", TENSORS(first, one, INTS(SCALAR, 7), flow), NO_ATTRS);
  run_op("TensorArrayWriteV2", TENSORS(second, one, INTS(SCALAR, 8), flow), NO_ATTRS);
  assert_tensor_equal(run_op("TensorArrayReadV2", TENSORS(first, one, flow), AS_INTS),
                      INTS(SCALAR, 7));
  const Tensor *sums =
      run_op("TensorArrayGradV2", TENSORS(first, flow), ATTRS(string_attr("source", "a")));
  for (int i = 0; i < 2; i++) run_op("TensorArrayWriteV2", TENSORS(sums, one, two, flow), NO_ATTRS);
  assert_tensor_equal(run_op("TensorArrayReadV2", TENSORS(sums, one, flow), AS_INTS),
                      INTS(SCALAR, 4));
  assert_op_fails("TensorArraySizeV2", TENSORS(STRINGS(SHAPE(2), "a", "b"), flow), NO_ATTRS,
                  CODE_NOT_FOUND, "'b'");
  assert_op_fails("TensorArraySizeV2", TENSORS(STRINGS(SHAPE(1), "a"), flow), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "2 strings");
}

static void the_oldest_arrays_unpack_and_pack(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_INT32, SHAPE(2, 2));
  const Value array =
      add_op(graph, "TensorArray", VALUES(add_constant(graph, INTS(SCALAR, 2))), AS_INTS);
  const Value flow = add_op(graph, "TensorArrayUnpack",
                            VALUES(array, x, add_constant(graph, FLOATS(SCALAR, 0))), NO_ATTRS);
  const Value all = add_op(graph, "TensorArrayPack", VALUES(array, flow), AS_INTS);
  const Value row = add_op(graph, "TensorArrayReadV2",
                           VALUES(array, add_constant(graph, INTS(SCALAR, 1)), flow), AS_INTS);
  const Tensor *output;
  run_graph(graph, add_op(graph, "Mul", VALUES(all, row), NO_ATTRS),
            TENSORS(INTS(SHAPE(2, 2), 1, 2, 3, 4)), &output);
  assert_tensor_equal(output, INTS(SHAPE(2, 2), 3, 8, 9, 16));
}

static void a_temporary_variable_gathers_a_sum(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(2));
  Value sum = add_op(graph, "TemporaryVariable", NO_VALUES,
                     ATTRS(type_attr("dtype", DT_FLOAT), shape_attr("shape", &SHAPE(2))));
  sum = add_op(graph, "Assign", VALUES(sum, x), NO_ATTRS);
  sum = add_op(graph, "AssignAdd", VALUES(sum, x), NO_ATTRS);
  sum = add_op(graph, "DestroyTemporaryVariable", VALUES(sum), ATTRS(string_attr("var_name", "")));
  const Tensor *output;
  run_graph(graph, sum, TENSORS(FLOATS(SHAPE(2), 1, 2)), &output);
  assert_tensor_equal(output, FLOATS(SHAPE(2), 2, 4));
}

static void convolves_after_resizing_and_mirroring(void **state) {
  const Attrs attrs =
      ATTRS(string_attr("mode", "REFLECT"), LIST("strides", 1, 1, 1, 1),
            string_attr("padding", "VALID"), bool_attr("resize_align_corners", true));
  const Tensor *paddings = INTS(SHAPE(4, 2), 0, 0, 0, 0, 1, 0, 0, 0);
  const Tensor *filter = FLOATS(SHAPE(1, 2, 1, 1), 10, 1),
               *expected = FLOATS(SHAPE(1, 1, 3, 1), 21, 12, 23);
  assert_tensor_equal(run_op("FusedPadConv2D",
                             TENSORS(FLOATS(SHAPE(1, 1, 3, 1), 1, 2, 3), paddings, filter), attrs),
                      expected);
  Graph *graph = test_graph();
  const Value result = add_op(graph, "FusedResizeAndPadConv2D",
                              VALUES(add_placeholder(graph, DT_FLOAT, SHAPE(UNKNOWN, 1, 2, 1)),
                                     add_constant(graph, INTS(SHAPE(2), 1, 3)),
                                     add_constant(graph, paddings), add_constant(graph, filter)),
                              attrs);
  assert_true(shape_equal(value_shape(result), &SHAPE(UNKNOWN, 1, 3, 1)));
  const Tensor *output;
  run_graph(graph, result, TENSORS(FLOATS(SHAPE(1, 1, 2, 1), 1, 3)), &output);
  assert_tensor_equal(output, expected);
}

static void pooling_locates_the_first_maxima(void **state) {
  const Tensor *images = FLOATS(SHAPE(2, 1, 3, 1), 5, 5, 6, 1, 3, 2);
  for (int with_batch = 0; with_batch < 2; with_batch++) {
    const Attrs attrs =
        ATTRS(LIST("ksize", 1, 1, 2, 1), LIST("strides", 1, 1, 2, 1),
              string_attr("padding", "SAME"), bool_attr("include_batch_in_index", with_batch));
    const Tensor *outputs = run_op("MaxPoolWithArgmax", TENSORS(images), attrs);
    assert_tensor_equal(
        run_op("MaxPoolGradWithArgmax", TENSORS(images, &outputs[0], &outputs[1]), attrs),
        FLOATS(SHAPE(2, 1, 3, 1), 5, 0, 6, 0, 3, 2));
    assert_op_fails("MaxPoolGradWithArgmax",
                    TENSORS(images, &outputs[0], LONGS(SHAPE(2, 1, 2, 1), 0, 1, 6, 2)), attrs,
                    CODE_INVALID_ARGUMENT, "position 6");
    assert_tensor_equal(&outputs[0], FLOATS(SHAPE(2, 1, 2, 1), 5, 6, 3, 2));
    assert_tensor_equal(&outputs[1],
                        LONGS(SHAPE(2, 1, 2, 1), 0, 2, 1 + 3 * with_batch, 2 + 3 * with_batch));
  }
}

static void the_device_is_the_cpu(void **state) {
  const Bytes names[] = {bytes_of("GPU"), bytes_of("TPU"), bytes_of("CPU"), bytes_of("TPU")};
  for (int count = 1; count <= 4; count += 3) {
    const Attr attr = {.name = "device_names",
                       .kind = ATTR_STRING,
                       .is_list = true,
                       .count = count,
                       .strings = names};
    assert_tensor_equal(run_op("DeviceIndex", NO_TENSORS, ATTRS(attr)),
                        INTS(SCALAR, count == 1 ? 1 : 2));
  }
}

static Tensor parse_tensor(Bytes bytes) {
  Error error;
  Tensor tensor;
  const Pb__TensorProto *proto =
      message_unpack(&pb__tensor_proto__descriptor, bytes, test_arena(), &error);
  assert_non_null(proto);
  assert_true(tensor_from_proto(&tensor, proto, &error));
  return tensor;
}

static void variants_hold_numbers(void **state) {
  // A TensorProto with a variant of shape [3]: the int 7, the float 0.75 and true.
  static const char proto[] =
      "\x08\x15\x12\x04\x12\x02\x08\x03"
      "\x7a\x0b\x0a\x03int\x12\x04\x07\x00\x00\x00"
      "\x7a\x0d\x0a\x05"
      "float\x12\x04\x00\x00\x40\x3f"
      "\x7a\x09\x0a\x04"
      "bool\x12\x01\x01";
  const Tensor *x = test_adopt(parse_tensor((Bytes){proto, sizeof proto - 1}));
  Error error;
  Bytes written;
  assert_true(message_pack(tensor_to_proto(x, test_arena()), &written, &error));
  assert_true(bytes_equal(written, (Bytes){proto, sizeof proto - 1}));
  mem_free((void *)written.data);
  assert_tensor_equal(
      run_op("AsString", TENSORS(run_op("AddN", TENSORS(x, x, x), NO_ATTRS)), NO_ATTRS),
      STRINGS(SHAPE(3), "Variant<type: int value: 21>", "Variant<type: float value: 2.25>",
              "Variant<type: bool value: 1>"));
  assert_tensor_equal(
      run_op("AsString", TENSORS(run_op("ZerosLike", TENSORS(x), NO_ATTRS)), NO_ATTRS),
      STRINGS(SHAPE(3), "Variant<type: int value: 0>", "Variant<type: float value: 0>",
              "Variant<type: bool value: 0>"));
  const Tensor *optional = run_op("OptionalNone", NO_TENSORS, NO_ATTRS);
  Tensor refused;
  assert_false(tensor_from_proto(&refused, tensor_to_proto(optional, test_arena()), &error));
  assert_int_equal(error.code, CODE_UNIMPLEMENTED);
}

TEST_MAIN(cmocka_unit_test(arrays_have_handles_of_strings),
          cmocka_unit_test(the_oldest_arrays_unpack_and_pack),
          cmocka_unit_test(a_temporary_variable_gathers_a_sum),
          cmocka_unit_test(convolves_after_resizing_and_mirroring),
          cmocka_unit_test(pooling_locates_the_first_maxima),
          cmocka_unit_test(the_device_is_the_cpu), cmocka_unit_test(variants_hold_numbers))
