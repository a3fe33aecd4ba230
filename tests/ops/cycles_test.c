// No state may come to hold itself, since it would never be freed.
#include "support/ops.h"

static const Tensor *variable_of_type(DType type) {
  return run_op("VarHandleOp", NO_TENSORS,
                ATTRS(type_attr("dtype", type), shape_attr("shape", &SCALAR),
                      string_attr("shared_name", dtype_name(type))));
}

static const Tensor *array_of_type(DType type) {
  return run_op("TensorArrayV3", TENSORS(INTS(SCALAR, 1)), ATTRS(type_attr("dtype", type)));
}

static void assert_cannot_be_stored(const Tensor *handle) {
  assert_op_fails("OptionalFromValue", TENSORS(handle), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "hold itself");
}

static void an_array_or_a_queue_refuses_its_own_handle(void **state) {
  const Tensor *array = array_of_type(DT_RESOURCE);
  assert_op_fails("TensorArrayWriteV3", TENSORS(&array[0], INTS(SCALAR, 0), &array[0], &array[1]),
                  NO_ATTRS, CODE_INVALID_ARGUMENT, "hold itself");
  const Tensor *queue = run_op("FIFOQueueV2", NO_TENSORS,
                               ATTRS(types_attr("component_types", (DType[]){DT_RESOURCE}, 1)));
  assert_op_fails("QueueEnqueueV2", TENSORS(queue, queue), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "hold itself");
}

static void variables_and_tables_hold_no_handles(void **state) {
  const Tensor *variable = variable_of_type(DT_RESOURCE);
  assert_op_fails("AssignVariableOp", TENSORS(variable, variable), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "cannot hold handles");
  assert_op_fails("MutableHashTableV2", NO_TENSORS,
                  ATTRS(type_attr("key_dtype", DT_INT64), type_attr("value_dtype", DT_RESOURCE)),
                  CODE_INVALID_ARGUMENT, "cannot hold handles");
}

static void no_variant_leads_back_to_what_may_keep_it(void **state) {
  assert_cannot_be_stored(variable_of_type(DT_VARIANT));
  assert_cannot_be_stored(array_of_type(DT_VARIANT));
  assert_cannot_be_stored(
      run_op("MutableHashTableV2", NO_TENSORS,
             ATTRS(type_attr("key_dtype", DT_INT64), type_attr("value_dtype", DT_VARIANT))));
}

// Gradients of branches and of nested loops store these.
static void the_handles_of_plain_state_are_stored(void **state) {
  const Tensor *both = run_op(
      "OptionalFromValue", TENSORS(variable_of_type(DT_FLOAT), array_of_type(DT_FLOAT)), NO_ATTRS);
  assert_tensor_equal(run_op("OptionalHasValue", TENSORS(both), NO_ATTRS),
                      TENSOR(DT_BOOL, SCALAR, 1));
}

TEST_MAIN(cmocka_unit_test(an_array_or_a_queue_refuses_its_own_handle),
          cmocka_unit_test(variables_and_tables_hold_no_handles),
          cmocka_unit_test(no_variant_leads_back_to_what_may_keep_it),
          cmocka_unit_test(the_handles_of_plain_state_are_stored))
