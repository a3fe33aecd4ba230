// Eager ops through the drop-in.
#include "compat/client.h"

static TFE_Context *open_context(void) {
  TFE_ContextOptions *options = TFE_NewContextOptions();
  TFE_Context *context = TFE_NewContext(options, status);
  assert_code(CODE_OK);
  TFE_DeleteContextOptions(options);
  return context;
}

static TFE_TensorHandle *new_handle(float value) {
  TF_Tensor *tensor = new_scalar(value);
  TFE_TensorHandle *handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  return handle;
}

// The op keeps the input alive.
static void add_float(TFE_Op *op, float value) {
  TFE_TensorHandle *handle = new_handle(value);
  TFE_OpAddInput(op, handle, status);
  TFE_DeleteTensorHandle(handle);
}

// Deletes the op.
static TFE_TensorHandle *execute(TFE_Op *op) {
  TFE_TensorHandle *result = NULL;
  TFE_Execute(op, &result, &(int){1}, status);
  assert_code(CODE_OK);
  TFE_DeleteOp(op);
  return result;
}

static float take_handle(TFE_TensorHandle *handle) {
  TF_Tensor *tensor = TFE_TensorHandleResolve(handle, status);
  TFE_DeleteTensorHandle(handle);
  return take_float(tensor);
}

static void a_failed_op_is_reset_and_used_again(void **state) {
  TFE_Context *context = open_context();
  assert_null(TFE_NewOp(context, "NoSuchOp", status));
  assert_code(CODE_NOT_FOUND);
  TFE_Op *op = TFE_NewOp(context, "Sub", status);
  add_float(op, 1);
  TFE_TensorHandle *result;
  TFE_Execute(op, &result, &(int){1}, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TFE_OpReset(op, "LeakyRelu", NULL, status);
  add_float(op, -8);
  TFE_OpSetAttrFloat(op, "alpha", 0.25F);
  unsigned char is_list;
  assert_int_equal(TFE_OpGetAttrType(op, "alpha", &is_list, status), TF_ATTR_FLOAT);
  assert_float(take_handle(execute(op)), -2);
  TFE_DeleteContext(context);
}

static void lists_go_in_and_come_out(void **state) {
  enum { COUNT = 40 };
  TFE_Context *context = open_context();
  TFE_TensorHandle *handles[COUNT];
  for (int i = 0; i < COUNT; i++) handles[i] = new_handle((float)i);
  TFE_Op *op = TFE_NewOp(context, "Pack", status);
  TFE_OpAddInputList(op, handles, COUNT, status);
  assert_int_equal(TFE_OpGetInputLength(op, "values", status), COUNT);
  for (int i = 0; i < COUNT; i++) TFE_DeleteTensorHandle(handles[i]);
  TFE_TensorHandle *packed = execute(op);
  assert_int_equal(TFE_TensorHandleDim(packed, 0, status), COUNT);
  op = TFE_NewOp(context, "Unpack", status);
  TFE_OpAddInput(op, packed, status);
  TFE_DeleteTensorHandle(packed);
  TFE_OpSetAttrInt(op, "num", COUNT);
  assert_int_equal(TFE_OpGetOutputLength(op, "output", status), COUNT);
  TFE_Execute(op, handles, &(int){2}, status);
  assert_code(CODE_INVALID_ARGUMENT);
  TFE_OpReset(op, "Neg", NULL, status);
  add_float(op, 1);
  int count = COUNT;
  TFE_Execute(op, handles, &count, status);
  assert_int_equal(count, 1);
  assert_float(take_handle(handles[0]), -1);
  TFE_DeleteOp(op);
  TFE_DeleteContext(context);
}

static void a_variable_keeps_its_value(void **state) {
  TFE_Context *context = open_context();
  TFE_Op *op = TFE_NewOp(context, "VarHandleOp", status);
  TFE_OpSetAttrType(op, "dtype", DT_FLOAT);
  TFE_OpSetAttrShape(op, "shape", NULL, 0, status);
  TFE_OpSetAttrString(op, "shared_name", "total", 5);
  TFE_TensorHandle *variable = execute(op);
  for (int i = 0; i < 3; i++) {
    op = TFE_NewOp(context, i ? "AssignAddVariableOp" : "AssignVariableOp", status);
    TFE_OpAddInput(op, variable, status);
    add_float(op, 5);
    assert_null(execute(op));
  }
  op = TFE_NewOp(context, "ReadVariableOp", status);
  TFE_OpAddInput(op, variable, status);
  TFE_OpSetAttrType(op, "dtype", DT_FLOAT);
  assert_float(take_handle(execute(op)), 15);
  TFE_DeleteTensorHandle(variable);
  TFE_DeleteContext(context);
}

static void functions_are_called_and_removed(void **state) {
  TFE_Context *context = open_context();
  TF_Function *function = new_function("Lift");
  TFE_ContextAddFunction(context, function, status);
  TF_DeleteFunction(function);
  TFE_Op *op = TFE_NewOp(context, "Lift", status);
  add_float(op, 3);
  assert_float(take_handle(execute(op)), 10);
  op = TFE_NewOp(context, "PartitionedCall", status);
  TFE_TensorHandle *argument = new_handle(5);
  TFE_OpAddInputList(op, &argument, 1, status);
  TFE_DeleteTensorHandle(argument);
  TFE_OpSetAttrTypeList(op, "Tout", (DType[]){DT_FLOAT}, 1);
  TFE_OpSetAttrFunctionName(op, "f", "Lift", 4);
  assert_float(take_handle(execute(op)), 26);
  op = TFE_NewOp(context, "BatchFunction", status);
  argument = new_handle(2);
  TFE_OpAddInputList(op, &argument, 1, status);
  TFE_OpAddInputList(op, NULL, 0, status);
  TFE_DeleteTensorHandle(argument);
  TFE_OpSetAttrTypeList(op, "Tout", (DType[]){DT_FLOAT}, 1);
  TFE_OpSetAttrFunctionName(op, "f", "Lift", 4);
  TFE_OpSetAttrInt(op, "num_batch_threads", 1);
  TFE_OpSetAttrInt(op, "max_batch_size", 8);
  TFE_OpSetAttrInt(op, "batch_timeout_micros", 100);
  assert_float(take_handle(execute(op)), 5);
  TFE_ContextRemoveFunction(context, "Lift", status);
  assert_false(TFE_ContextHasFunction(context, "Lift"));
  TFE_DeleteContext(context);
}

static void there_is_one_device(void **state) {
  TFE_Context *context = open_context();
  TFE_TensorHandle *handle = new_handle(7);
  const char *device = TFE_TensorHandleDeviceName(handle, status);
  assert_string_equal(device, "/job:localhost/replica:0/task:0/device:CPU:0");
  assert_float(take_handle(TFE_TensorHandleCopyToDevice(handle, context, device, status)), 7);
  assert_float(take_handle(TFE_TensorHandleCopyToDevice(handle, context, "CPU:0", status)), 7);
  assert_null(TFE_TensorHandleCopyToDevice(handle, context, "GPU:0", status));
  assert_code(CODE_INVALID_ARGUMENT);
  TFE_DeleteTensorHandle(handle);
  TFE_DeleteContext(context);
}

TEST_MAIN(cmocka_unit_test(a_failed_op_is_reset_and_used_again),
          cmocka_unit_test(lists_go_in_and_come_out), cmocka_unit_test(a_variable_keeps_its_value),
          cmocka_unit_test(functions_are_called_and_removed), cmocka_unit_test(there_is_one_device))
