// Lists, optionals and tensor arrays.
#include "support/graphs.h"

#define ANY_SHAPE INTS(SCALAR, -1)
#define OF_INTS ATTRS(type_attr("element_dtype", DT_INT32))
#define AS_INTS ATTRS(type_attr("dtype", DT_INT32))

static const Tensor *number(int value) { return INTS(SCALAR, value); }

static const Tensor *reserved(int length) {
  return run_op("TensorListReserve", TENSORS(ANY_SHAPE, number(length)), OF_INTS);
}

static const Tensor *list_of(const Tensor *rows) {
  return run_op("TensorListFromTensor", TENSORS(rows, ANY_SHAPE), NO_ATTRS);
}

static const Tensor *with_item(const Tensor *list, int index, const Tensor *item) {
  return run_op("TensorListSetItem", TENSORS(list, number(index), item), NO_ATTRS);
}

static void assert_stacks_to(const Tensor *list, const Tensor *expected) {
  assert_tensor_equal(run_op("TensorListStack", TENSORS(list, ANY_SHAPE),
                             ATTRS(type_attr("element_dtype", expected->type))),
                      expected);
}

static void a_list_is_a_value(void **state) {
  const Tensor *list = list_of(INTS(SHAPE(3), 1, 2, 3));
  assert_stacks_to(with_item(list, 1, number(9)), INTS(SHAPE(3), 1, 9, 3));
  assert_stacks_to(run_op("TensorListPushBack", TENSORS(list, number(4)), NO_ATTRS),
                   INTS(SHAPE(4), 1, 2, 3, 4));
  const Tensor *popped = run_op("TensorListPopBack", TENSORS(list, ANY_SHAPE), OF_INTS);
  assert_stacks_to(&popped[0], INTS(SHAPE(2), 1, 2));
  assert_tensor_equal(&popped[1], number(3));
  assert_stacks_to(run_op("TensorListResize", TENSORS(&popped[0], number(3)), NO_ATTRS),
                   INTS(SHAPE(3), 1, 2, 0));
  assert_stacks_to(run_op("TensorListConcatLists", TENSORS(&popped[0], list), OF_INTS),
                   INTS(SHAPE(5), 1, 2, 1, 2, 3));
  assert_stacks_to(list, INTS(SHAPE(3), 1, 2, 3));
}

static void pushes_to_a_vector_of_lists(void **state) {
  const Tensor *lists = run_op("Pack", TENSORS(list_of(INTS(SHAPE(1), 1)), reserved(0)), NO_ATTRS);
  lists = run_op("TensorListPushBackBatch", TENSORS(lists, INTS(SHAPE(2), 5, 6)), NO_ATTRS);
  lists = run_op("Unpack", TENSORS(lists), ATTRS(int_attr("num", 2)));
  assert_stacks_to(&lists[0], INTS(SHAPE(2), 1, 5));
  assert_stacks_to(&lists[1], INTS(SHAPE(1), 6));
}

static void unset_items_take_after_the_others(void **state) {
  assert_op_fails("TensorListStack", TENSORS(reserved(2), ANY_SHAPE), OF_INTS,
                  CODE_INVALID_ARGUMENT, "never set");
  const Tensor *list = with_item(reserved(2), 1, INTS(SHAPE(2), 5, 6));
  assert_stacks_to(list, INTS(SHAPE(2, 2), 0, 0, 5, 6));
  assert_tensor_equal(run_op("TensorListGetItem", TENSORS(list, number(0), ANY_SHAPE), OF_INTS),
                      INTS(SHAPE(2), 0, 0));
  assert_tensor_equal(run_op("TensorListConcat", TENSORS(list), OF_INTS),
                      INTS(SHAPE(4), 0, 0, 5, 6));
  assert_tensor_equal(run_op("TensorListLength", TENSORS(reserved(INT32_MAX)), NO_ATTRS),
                      number(INT32_MAX));
}

static void scatters_gathers_splits_and_joins(void **state) {
  const Tensor *text = STRINGS(SHAPE(2), "a string too long to lie within its element", "b");
  const Tensor *list = run_op("TensorListScatterV2",
                              TENSORS(text, INTS(SHAPE(2), 2, 0), ANY_SHAPE, number(4)), NO_ATTRS);
  assert_tensor_equal(run_op("TensorListGather", TENSORS(list, INTS(SHAPE(2), 2, 0), ANY_SHAPE),
                             ATTRS(type_attr("element_dtype", DT_STRING))),
                      text);
  list = run_op("TensorListScatterIntoExistingList",
                TENSORS(list, STRINGS(SHAPE(1), "c"), INTS(SHAPE(1), 2)), NO_ATTRS);
  assert_stacks_to(list, STRINGS(SHAPE(4), "b", "", "c", ""));
  const Tensor *whole = INTS(SHAPE(3, 1), 1, 2, 3), *lengths = TENSOR(DT_INT64, SHAPE(3), 2, 0, 1);
  list = run_op("TensorListSplit", TENSORS(whole, INTS(SHAPE(2), -1, 1), lengths), NO_ATTRS);
  assert_tensor_equal(
      run_op("TensorListElementShape", TENSORS(list), ATTRS(type_attr("shape_type", DT_INT32))),
      INTS(SHAPE(2), -1, 1));
  const Tensor *joined = run_op("TensorListConcatV2", TENSORS(list, ANY_SHAPE, lengths), OF_INTS);
  assert_tensor_equal(&joined[0], whole);
  assert_tensor_equal(&joined[1], lengths);
}

static void lists_refuse_what_does_not_fit(void **state) {
  const Tensor *list = run_op("EmptyTensorList", TENSORS(INTS(SHAPE(1), 1), number(1)), OF_INTS),
               *item = INTS(SHAPE(1), 7);
  assert_op_fails("TensorListPopBack", TENSORS(list, ANY_SHAPE), OF_INTS, CODE_INVALID_ARGUMENT,
                  "empty");
  assert_op_fails("TensorListPushBack", TENSORS(list, number(7)), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "shape [1], not []");
  assert_op_fails("TensorListPushBack", TENSORS(list, FLOATS(SHAPE(1), 7)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "int32, not float32");
  list = run_op("TensorListPushBack", TENSORS(list, item), NO_ATTRS);
  assert_op_fails("TensorListPushBack", TENSORS(list, item), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "full");
  assert_op_fails("TensorListSetItem", TENSORS(list, number(1), item), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "index 1");
  assert_op_fails("TensorListGetItem", TENSORS(list, number(-1), ANY_SHAPE), OF_INTS,
                  CODE_INVALID_ARGUMENT, "index -1");
  assert_op_fails("TensorListSplit", TENSORS(item, ANY_SHAPE, TENSOR(DT_INT64, SHAPE(2), 2, -1)),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "add up to 1");
  assert_op_fails("TensorListLength", TENSORS(run_op("OptionalNone", NO_TENSORS, NO_ATTRS)),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "'optional'");
}

static void graphs_know_the_shapes_in_a_list(void **state) {
  Graph *graph = test_graph();
  const Value any = add_constant(graph, ANY_SHAPE),
              item = add_placeholder(graph, DT_INT32, SHAPE(UNKNOWN, 2));
  Value list =
      add_op(graph, "TensorListReserve", VALUES(any, add_constant(graph, number(3))), OF_INTS);
  list = add_op(graph, "TensorListPushBack", VALUES(list, item), NO_ATTRS);
  const Value stacked = add_op(graph, "TensorListStack", VALUES(list, any), OF_INTS);
  assert_string_equal(shape_text(value_shape(stacked)).text, "[4,?,2]");
  check_against_eager(graph, stacked, TENSORS(INTS(SHAPE(1, 2), 1, 2)));
}

static void lists_and_optionals_add_up(void **state) {
  const Tensor *list = list_of(INTS(SHAPE(2), 1, 2)),
               *sparse = with_item(reserved(2), 1, number(10));
  assert_stacks_to(run_op("AddN", TENSORS(sparse, list, list), NO_ATTRS), INTS(SHAPE(2), 2, 14));
  assert_op_fails("AddN", TENSORS(list, reserved(3)), NO_ATTRS, CODE_INVALID_ARGUMENT, "3 items");
  const Tensor *optional = run_op("OptionalFromValue", TENSORS(FLOATS(SCALAR, 3), list), NO_ATTRS);
  const Attrs layout =
      ATTRS(types_attr("output_types", (const DType[]){DT_FLOAT, DT_VARIANT}, 2),
            {"output_shapes", ATTR_SHAPE, true, 2, .shapes = (const Shape[]){SCALAR, SCALAR}});
  const Tensor *doubled = run_op(
      "OptionalGetValue", TENSORS(run_op("AddN", TENSORS(optional, optional), NO_ATTRS)), layout);
  assert_tensor_equal(&doubled[0], FLOATS(SCALAR, 6));
  assert_stacks_to(&doubled[1], INTS(SHAPE(2), 2, 4));
  const Tensor *zeros =
      run_op("OptionalGetValue", TENSORS(run_op("ZerosLike", TENSORS(optional), NO_ATTRS)), layout);
  assert_stacks_to(&zeros[1], INTS(SHAPE(2), 0, 0));
  const Tensor *none = run_op("OptionalNone", NO_TENSORS, NO_ATTRS);
  assert_tensor_equal(run_op("OptionalHasValue", TENSORS(none), NO_ATTRS),
                      TENSOR(DT_BOOL, SCALAR, 0));
  assert_op_fails("OptionalGetValue", TENSORS(none), layout, CODE_INVALID_ARGUMENT, "no value");
}

static void an_array_is_written_once_and_may_grow(void **state) {
  const Tensor *array =
      run_op("TensorArrayV3", TENSORS(number(1)),
             ATTRS(type_attr("dtype", DT_INT32), bool_attr("dynamic_size", true)));
  const Tensor *flow = &array[1], *item = INTS(SHAPE(1), 3);
  run_op("TensorArrayScatterV3",
         TENSORS(array, INTS(SHAPE(2), 1, 0), INTS(SHAPE(2, 2), 1, 2, 8, 9), flow), NO_ATTRS);
  run_op("TensorArrayWriteV3", TENSORS(array, number(2), item, flow), NO_ATTRS);
  assert_op_fails("TensorArrayWriteV3", TENSORS(array, number(2), item, flow), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "already written");
  assert_tensor_equal(run_op("TensorArraySizeV3", TENSORS(array, flow), NO_ATTRS), number(3));
  assert_tensor_equal(run_op("TensorArrayConcatV3", TENSORS(array, flow), AS_INTS),
                      INTS(SHAPE(5), 8, 9, 1, 2, 3));
  assert_tensor_equal(
      run_op("TensorArrayGatherV3", TENSORS(array, INTS(SHAPE(1), 1), flow), AS_INTS),
      INTS(SHAPE(1, 2), 1, 2));
  array = run_op("TensorArrayV3", TENSORS(number(2)), AS_INTS);
  assert_op_fails("TensorArrayWriteV3", TENSORS(array, number(2), item, flow), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "index 2");
  run_op("TensorArraySplitV3",
         TENSORS(array, INTS(SHAPE(3), 1, 2, 3), TENSOR(DT_INT64, SHAPE(2), 2, 1), flow), NO_ATTRS);
  assert_tensor_equal(run_op("TensorArrayReadV3", TENSORS(array, number(1), flow), AS_INTS), item);
}

static void an_array_of_gradients_sums_its_writes(void **state) {
  const Tensor *array = run_op("TensorArrayV3", TENSORS(number(2)), AS_INTS), *flow = &array[1];
  run_op("TensorArrayScatterV3", TENSORS(array, INTS(SHAPE(2), 0, 1), INTS(SHAPE(2), 7, 8), flow),
         NO_ATTRS);
  const char *sources[] = {"first", "second", "first"};
  const Tensor *gradient = NULL;
  for (int i = 0; i < 3; i++) {
    gradient =
        run_op("TensorArrayGradV3", TENSORS(array, flow), ATTRS(string_attr("source", sources[i])));
    run_op("TensorArrayWriteV3", TENSORS(gradient, number(1), number(1 << i), flow), NO_ATTRS);
  }
  assert_tensor_equal(
      run_op("TensorArrayGatherV3", TENSORS(gradient, INTS(SHAPE(2), 0, 1), flow), AS_INTS),
      INTS(SHAPE(2), 0, 5));
}

static void a_stack_gives_back_the_last_first(void **state) {
  const Attrs type = ATTRS(type_attr("elem_type", DT_INT32));
  const Tensor *stack = run_op("StackV2", TENSORS(number(-1)), type);
  for (int i = 0; i < 300; i++) run_op("StackPushV2", TENSORS(stack, number(i)), NO_ATTRS);
  for (int i = 299; i >= 0; i--)
    assert_tensor_equal(run_op("StackPopV2", TENSORS(stack), type), number(i));
  assert_op_fails("StackPopV2", TENSORS(stack), type, CODE_INVALID_ARGUMENT, "empty");
}

static void variants_are_summed_to_a_limited_depth(void **state) {
  const Tensor *nested = number(1);
  for (int i = 0; i < 100; i++) nested = run_op("OptionalFromValue", TENSORS(nested), NO_ATTRS);
  run_op("AddN", TENSORS(nested, nested), NO_ATTRS);
  nested = run_op("OptionalFromValue", TENSORS(nested), NO_ATTRS);
  assert_op_fails("ZerosLike", TENSORS(nested), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "nested more than 100");
}

static void too_many_empty_rows_are_refused_at_once(void **state) {
  const Tensor *array =
      run_op("TensorArray", TENSORS(number(0)),
             ATTRS(type_attr("dtype", DT_INT32), bool_attr("dynamic_size", true)));
  assert_op_fails("TensorArrayUnpack",
                  TENSORS(array, random_tensor(DT_INT32, SHAPE(1LL << 50, 0)), FLOATS(SCALAR, 0)),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "over 2^31");
}

TEST_MAIN(cmocka_unit_test(variants_are_summed_to_a_limited_depth),
          cmocka_unit_test(too_many_empty_rows_are_refused_at_once),
          cmocka_unit_test(an_array_of_gradients_sums_its_writes),
          cmocka_unit_test(a_stack_gives_back_the_last_first), cmocka_unit_test(a_list_is_a_value),
          cmocka_unit_test(pushes_to_a_vector_of_lists),
          cmocka_unit_test(unset_items_take_after_the_others),
          cmocka_unit_test(scatters_gathers_splits_and_joins),
          cmocka_unit_test(lists_refuse_what_does_not_fit),
          cmocka_unit_test(graphs_know_the_shapes_in_a_list),
          cmocka_unit_test(lists_and_optionals_add_up),
          cmocka_unit_test(an_array_is_written_once_and_may_grow))
