// Reading protocol buffers, and the tensors in them.
#include "base/macros.h"
#include "base/memory.h"
#include "formats/tensor_proto.h"
#include "proto/graph.pb-c.h"
#include "support/wire.h"

static Error error;

static void *unpack(const ProtobufCMessageDescriptor *descriptor, Bytes bytes) {
  return message_unpack(descriptor, bytes, test_arena(), &error);
}

static const Tensor *read_tensor(DType type, Shape shape, Bytes values) {
  const Bytes bytes = JOIN(wire_int(1, type), wire_bytes(2, wire_shape(shape)), values);
  const Pb__TensorProto *proto = unpack(&pb__tensor_proto__descriptor, bytes);
  Tensor tensor;
  return proto && tensor_from_proto(&tensor, proto, &error) ? test_adopt(tensor) : NULL;
}

static void bytes_stay_in_place_and_unknown_fields_are_skipped(void **state) {
  const Bytes bytes =
      JOIN(wire_int(900, -1), wire_float(901, 1), wire_text(902, "\xff\xff"), wire_text(4, "abcd"));
  const Pb__TensorProto *proto = unpack(&pb__tensor_proto__descriptor, bytes);
  assert_ok(proto, &error);
  assert_ptr_equal(proto->tensor_content.data, bytes.data + bytes.size - 4);
  assert_int_equal(proto->tensor_content.len, 4);
}

static void packed_and_single_items_join(void **state) {
  const Bytes packed = wire_bytes(7, (Bytes){"\x02\xac\x02\x04", 4});
  assert_tensor_equal(
      read_tensor(DT_INT32, SHAPE(8), JOIN(wire_int(7, -1), packed, wire_int(7, 5), packed)),
      INTS(SHAPE(8), -1, 2, 300, 4, 5, 2, 300, 4));
}

static void repeated_messages_merge_and_the_last_choice_counts(void **state) {
  const Bytes dim = MESSAGE(7, wire_shape(SHAPE(3)));
  const Pb__AttrValue *value = unpack(&pb__attr_value__descriptor, JOIN(wire_int(3, 77), dim, dim));
  assert_ok(value, &error);
  assert_int_equal(value->value_case, PB__ATTR_VALUE__VALUE_SHAPE);
  assert_int_equal(value->shape->n_dim, 2);
}

static void malformed_bytes_are_refused(void **state) {
  const Bytes cases[] = {{"\x08", 1},
                         {"\x00\x00", 2},
                         {"\x22\x05\x01", 3},
                         {"\x2d\x01\x02", 3},
                         {"\x0f\x01", 2},
                         {"\x2a\x03\x01\x02\x03", 5},
                         {"\x3a\x01\x80", 3},
                         {"\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 12},
                         {"\x22\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 11}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    assert_fails(unpack(&pb__tensor_proto__descriptor, cases[i]), &error, CODE_INVALID_ARGUMENT,
                 "corrupt");
  }
}

// A function in an attribute nests three messages.
static Bytes nested_functions(int count) {
  Bytes value = NOTHING;
  for (int i = 0; i < count; i++) value = MESSAGE(10, MESSAGE(2, wire_bytes(2, value)));
  return value;
}

static void nesting_is_limited(void **state) {
  assert_ok(unpack(&pb__attr_value__descriptor, nested_functions(33)), &error);
  assert_fails(unpack(&pb__attr_value__descriptor, nested_functions(34)), &error,
               CODE_INVALID_ARGUMENT, "100 deep");
}

static void short_lists_repeat_their_last_value(void **state) {
  assert_tensor_equal(read_tensor(DT_FLOAT, SHAPE(7), JOIN(wire_float(5, 1), wire_float(5, 2))),
                      FLOATS(SHAPE(7), 1, 2, 2, 2, 2, 2, 2));
  assert_tensor_equal(read_tensor(DT_INT64, SHAPE(2), NOTHING), TENSOR(DT_INT64, SHAPE(2), 0, 0));
  assert_tensor_equal(read_tensor(DT_STRING, SHAPE(2), wire_text(8, "a")),
                      STRINGS(SHAPE(2), "a", "a"));
  assert_tensor_equal(read_tensor(DT_FLOAT, SHAPE(0, 3), wire_float(5, 1)), FLOATS(SHAPE(0, 3), 0));
}

static void large_constants_of_one_value_are_filled(void **state) {
  const float values[] = {0.0F, -0.0F, 3.0F};
  for (int i = 0; i < COUNT_OF(values); i++) {
    const Tensor *tensor = read_tensor(DT_FLOAT, SHAPE(1000, 1000), wire_float(5, values[i]));
    assert_memory_equal((float *)tensor->data + 999999, &values[i], sizeof(float));
  }
  assert_fails(read_tensor(DT_FLOAT, SHAPE(1 << 29), wire_float(5, 1)), &error,
               CODE_INVALID_ARGUMENT, "2 GiB");
}

static void narrow_types_come_from_wide_lists(void **state) {
  assert_tensor_equal(read_tensor(DT_INT8, SHAPE(2), JOIN(wire_int(7, -3), wire_int(7, 9))),
                      TENSOR(DT_INT8, SHAPE(2), -3, 9));
  assert_tensor_equal(read_tensor(DT_HALF, SCALAR, wire_int(13, 0x3e00)),
                      TENSOR(DT_HALF, SCALAR, 1.5));
  assert_tensor_equal(read_tensor(DT_BOOL, SHAPE(2), JOIN(wire_int(11, 256), wire_int(11, 0))),
                      TENSOR(DT_BOOL, SHAPE(2), 1, 0));
  const Tensor *complex =
      read_tensor(DT_COMPLEX64, SHAPE(2), JOIN(wire_float(9, 1), wire_float(9, 2)));
  assert_memory_equal(complex->data, ((float[]){1, 2, 1, 2}), 16);
}

static void string_content_is_lengths_and_then_bytes(void **state) {
  assert_tensor_equal(read_tensor(DT_STRING, SHAPE(2), wire_text(4, "\2\1xyz")),
                      STRINGS(SHAPE(2), "xy", "z"));
  assert_fails(read_tensor(DT_STRING, SHAPE(2), wire_text(4, "\2\7xyz")), &error,
               CODE_INVALID_ARGUMENT, "do not fill");
}

static void bad_tensors_are_refused(void **state) {
  assert_fails(read_tensor(DT_FLOAT, SHAPE(2), wire_text(4, "1234")), &error, CODE_INVALID_ARGUMENT,
               "needs 8 bytes, not 4");
  assert_fails(read_tensor(DT_FLOAT, SHAPE(-1), NOTHING), &error, CODE_INVALID_ARGUMENT,
               "whole shape");
  assert_null(read_tensor(DT_FLOAT, SHAPE(1LL << 40, 1LL << 40), NOTHING));
  assert_fails(read_tensor(DT_RESOURCE, SCALAR, NOTHING), &error, CODE_UNIMPLEMENTED, "code 20");
  assert_fails(read_tensor(DT_VARIANT, SCALAR, MESSAGE(15, wire_text(1, "tensorflow::TensorList"))),
               &error, CODE_UNIMPLEMENTED, "TensorList");
  assert_fails(
      read_tensor(DT_VARIANT, SCALAR, MESSAGE(15, wire_text(1, "int"), wire_text(2, "12"))), &error,
      CODE_INVALID_ARGUMENT, "needs 4 bytes, not 2");
}

static void tensors_survive_writing(void **state) {
  const Tensor *tensors[] = {random_tensor(DT_DOUBLE, SHAPE(3, 5)),
                             random_tensor(DT_BOOL, SHAPE(9)), FLOATS(SHAPE(2, 0), 0),
                             STRINGS(SHAPE(2), "", "longer than a small string is")};
  for (int i = 0; i < COUNT_OF(tensors); i++) {
    Bytes bytes;
    assert_ok(message_pack(tensor_to_proto(tensors[i], test_arena()), &bytes, &error), &error);
    Tensor copy;
    assert_ok(tensor_from_proto(&copy, unpack(&pb__tensor_proto__descriptor, bytes), &error),
              &error);
    mem_free((void *)bytes.data);
    assert_tensor_equal(test_adopt(copy), tensors[i]);
  }
}

TEST_MAIN(cmocka_unit_test(bytes_stay_in_place_and_unknown_fields_are_skipped),
          cmocka_unit_test(packed_and_single_items_join),
          cmocka_unit_test(repeated_messages_merge_and_the_last_choice_counts),
          cmocka_unit_test(malformed_bytes_are_refused), cmocka_unit_test(nesting_is_limited),
          cmocka_unit_test(short_lists_repeat_their_last_value),
          cmocka_unit_test(large_constants_of_one_value_are_filled),
          cmocka_unit_test(narrow_types_come_from_wide_lists),
          cmocka_unit_test(string_content_is_lengths_and_then_bytes),
          cmocka_unit_test(bad_tensors_are_refused), cmocka_unit_test(tensors_survive_writing))
