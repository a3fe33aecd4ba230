// Setting the attributes of operations and of eager ops.
#include "compat/internal.h"
#include "formats/tensor_proto.h"

static void set_string(OpDraft *draft, const char *name, const void *value, size_t length) {
  draft_set_attr(draft, (Attr){.name = name, .kind = ATTR_STRING, .string = {value, length}});
}

static void set_list(OpDraft *draft, const char *name, AttrKind kind, const void *items,
                     int count) {
  draft_set_attr(draft, (Attr){name, kind, true, count, .strings = items});
}

// Room for a list's items as an Attr holds them, or NULL.
static void *new_items(OpDraft *draft, AttrKind kind, int count) {
  void *items = arena_alloc(&draft->arena, (size_t)count, attr_item_size(kind));
  draft_allocated(draft, items);
  return items;
}

static void set_strings(OpDraft *draft, const char *name, const void *const *values,
                        const size_t *lengths, int count) {
  Bytes *strings = new_items(draft, ATTR_STRING, count);
  if (!strings) return;
  for (int i = 0; i < count; i++) strings[i] = (Bytes){values[i], lengths[i]};
  set_list(draft, name, ATTR_STRING, strings, count);
}

static void set_bools(OpDraft *draft, const char *name, const unsigned char *values, int count) {
  bool *bools = new_items(draft, ATTR_BOOL, count);
  if (!bools) return;
  for (int i = 0; i < count; i++) bools[i] = values[i];
  set_list(draft, name, ATTR_BOOL, bools, count);
}

static bool set_shape(OpDraft *draft, const char *name, const int64_t *dims, int rank,
                      Error *error) {
  error_clear(error);
  Shape shape;
  if (!shape_from_abi(&shape, dims, rank, error)) return false;
  draft_set_attr(draft, shape_attr(name, &shape));
  return true;
}

static bool set_shapes(OpDraft *draft, const char *name, const int64_t *const *dims,
                       const int *ranks, int count, Error *error) {
  error_clear(error);
  Shape *shapes = new_items(draft, ATTR_SHAPE, count);
  if (!shapes) return out_of_memory(error);
  for (int i = 0; i < count; i++) {
    if (!shape_from_abi(&shapes[i], dims[i], ranks[i], error)) return false;
  }
  set_list(draft, name, ATTR_SHAPE, shapes, count);
  return true;
}

// So that it is copied: the caller may go on to change it.
static Tensor borrowed(const TF_Tensor *tensor) {
  return (Tensor){.type = tensor->type, .data = tensor->data, .shape = tensor->shape};
}

static void set_tensor(OpDraft *draft, const char *name, const TF_Tensor *value) {
  const Tensor tensor = borrowed(value);
  draft_set_attr(draft, tensor_attr(name, &tensor));
}

static void set_function_name(OpDraft *draft, const char *name, const char *value, size_t length) {
  const FunctionRef function = {.name = arena_text(&draft->arena, (Bytes){value, length})};
  if (draft_allocated(draft, function.name)) draft_set_attr(draft, function_attr(name, &function));
}

static bool unpack_shape(OpDraft *draft, Bytes bytes, Shape *shape, Error *error) {
  const Pb__TensorShapeProto *proto =
      message_unpack(&pb__tensor_shape_proto__descriptor, bytes, &draft->arena, error);
  return proto && shape_from_proto(shape, proto, error);
}

void TF_SetAttrString(TF_OperationDescription *op, const char *name, const void *value,
                      size_t length) {
  set_string(&op->draft, name, value, length);
}

void TF_SetAttrStringList(TF_OperationDescription *op, const char *name, const void *const *values,
                          const size_t *lengths, int count) {
  set_strings(&op->draft, name, values, lengths, count);
}

void TF_SetAttrInt(TF_OperationDescription *op, const char *name, int64_t value) {
  draft_set_attr(&op->draft, int_attr(name, value));
}

void TF_SetAttrIntList(TF_OperationDescription *op, const char *name, const int64_t *values,
                       int count) {
  draft_set_attr(&op->draft, ints_attr(name, values, count));
}

void TF_SetAttrFloat(TF_OperationDescription *op, const char *name, float value) {
  draft_set_attr(&op->draft, float_attr(name, value));
}

void TF_SetAttrFloatList(TF_OperationDescription *op, const char *name, const float *values,
                         int count) {
  draft_set_attr(&op->draft, floats_attr(name, values, count));
}

void TF_SetAttrBool(TF_OperationDescription *op, const char *name, unsigned char value) {
  draft_set_attr(&op->draft, bool_attr(name, value));
}

void TF_SetAttrBoolList(TF_OperationDescription *op, const char *name, const unsigned char *values,
                        int count) {
  set_bools(&op->draft, name, values, count);
}

void TF_SetAttrType(TF_OperationDescription *op, const char *name, DType value) {
  draft_set_attr(&op->draft, type_attr(name, value));
}

void TF_SetAttrTypeList(TF_OperationDescription *op, const char *name, const DType *values,
                        int count) {
  draft_set_attr(&op->draft, types_attr(name, values, count));
}

void TF_SetAttrFuncName(TF_OperationDescription *op, const char *name, const char *value,
                        size_t length) {
  set_function_name(&op->draft, name, value, length);
}

void TF_SetAttrShape(TF_OperationDescription *op, const char *name, const int64_t *dims, int rank) {
  Error error;
  if (!set_shape(&op->draft, name, dims, rank, &error)) draft_fail(&op->draft, &error);
}

void TF_SetAttrShapeList(TF_OperationDescription *op, const char *name, const int64_t *const *dims,
                         const int *ranks, int count) {
  Error error;
  if (!set_shapes(&op->draft, name, dims, ranks, count, &error)) draft_fail(&op->draft, &error);
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription *op, const char *name, const void *proto,
                                size_t length, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(proto, length), );
  Shape shape;
  if (unpack_shape(&op->draft, (Bytes){proto, length}, &shape, status)) {
    draft_set_attr(&op->draft, shape_attr(name, &shape));
  }
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription *op, const char *name,
                                    const void *const *protos, const size_t *lengths, int count,
                                    TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(protos && lengths, count), );
  Shape *shapes = new_items(&op->draft, ATTR_SHAPE, count);
  if (!shapes) return;
  for (int i = 0; i < count; i++) {
    if (!unpack_shape(&op->draft, (Bytes){protos[i], lengths[i]}, &shapes[i], status)) return;
  }
  set_list(&op->draft, name, ATTR_SHAPE, shapes, count);
}

void TF_SetAttrTensor(TF_OperationDescription *op, const char *name, TF_Tensor *value,
                      TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && value, );
  set_tensor(&op->draft, name, value);
}

void TF_SetAttrTensorList(TF_OperationDescription *op, const char *name, TF_Tensor *const *values,
                          int count, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(values, count), );
  Tensor *tensors = new_items(&op->draft, ATTR_TENSOR, count);
  if (!tensors) return;
  for (int i = 0; i < count; i++) {
    REQUIRE_ARGUMENTS(status, values[i], );
    tensors[i] = borrowed(values[i]);
  }
  set_list(&op->draft, name, ATTR_TENSOR, tensors, count);
}

void TF_SetAttrValueProto(TF_OperationDescription *op, const char *name, const void *proto,
                          size_t length, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(proto, length), );
  draft_set_attr_proto(&op->draft, name, (Bytes){proto, length}, status);
}

void TFE_OpSetAttrString(TFE_Op *op, const char *name, const void *value, size_t length) {
  set_string(&op->draft, name, value, length);
}

void TFE_OpSetAttrStringList(TFE_Op *op, const char *name, const void *const *values,
                             const size_t *lengths, int count) {
  set_strings(&op->draft, name, values, lengths, count);
}

void TFE_OpSetAttrInt(TFE_Op *op, const char *name, int64_t value) {
  draft_set_attr(&op->draft, int_attr(name, value));
}

void TFE_OpSetAttrIntList(TFE_Op *op, const char *name, const int64_t *values, int count) {
  draft_set_attr(&op->draft, ints_attr(name, values, count));
}

void TFE_OpSetAttrFloat(TFE_Op *op, const char *name, float value) {
  draft_set_attr(&op->draft, float_attr(name, value));
}

void TFE_OpSetAttrFloatList(TFE_Op *op, const char *name, const float *values, int count) {
  draft_set_attr(&op->draft, floats_attr(name, values, count));
}

void TFE_OpSetAttrBool(TFE_Op *op, const char *name, unsigned char value) {
  draft_set_attr(&op->draft, bool_attr(name, value));
}

void TFE_OpSetAttrBoolList(TFE_Op *op, const char *name, const unsigned char *values, int count) {
  set_bools(&op->draft, name, values, count);
}

void TFE_OpSetAttrType(TFE_Op *op, const char *name, DType value) {
  draft_set_attr(&op->draft, type_attr(name, value));
}

void TFE_OpSetAttrTypeList(TFE_Op *op, const char *name, const DType *values, int count) {
  draft_set_attr(&op->draft, types_attr(name, values, count));
}

void TFE_OpSetAttrShape(TFE_Op *op, const char *name, const int64_t *dims, int rank,
                        TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name, );
  set_shape(&op->draft, name, dims, rank, status);
}

void TFE_OpSetAttrShapeList(TFE_Op *op, const char *name, const int64_t *const *dims,
                            const int *ranks, int count, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(dims && ranks, count), );
  set_shapes(&op->draft, name, dims, ranks, count, status);
}

void TFE_OpSetAttrTensor(TFE_Op *op, const char *name, TF_Tensor *value, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && value, );
  set_tensor(&op->draft, name, value);
}

void TFE_OpSetAttrFunctionName(TFE_Op *op, const char *name, const char *value, size_t length) {
  set_function_name(&op->draft, name, value, length);
}

static FunctionRef function_of(const TFE_Op *op) {
  return (FunctionRef){op->draft.def->name, draft_attrs(&op->draft)};
}

void TFE_OpSetAttrFunction(TFE_Op *op, const char *name, const TFE_Op *value) {
  const FunctionRef function = function_of(value);
  draft_set_attr(&op->draft, function_attr(name, &function));
}

void TFE_OpSetAttrFunctionList(TFE_Op *op, const char *name, const TFE_Op *const *values,
                               int count) {
  FunctionRef *functions = new_items(&op->draft, ATTR_FUNCTION, count);
  if (!functions) return;
  for (int i = 0; i < count; i++) functions[i] = function_of(values[i]);
  set_list(&op->draft, name, ATTR_FUNCTION, functions, count);
}

void TFE_OpSetAttrValueProto(TFE_Op *op, const char *name, const void *proto, size_t length,
                             TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(proto, length), );
  draft_set_attr_proto(&op->draft, name, (Bytes){proto, length}, status);
}
