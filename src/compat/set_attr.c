// Setting the attributes of operations and of eager ops.
#include "compat/internal.h"
#include "formats/tensor_proto.h"

void draft_refuse_arguments(OpDraft *draft) {
  Error error;
  error_set(&error, CODE_INVALID_ARGUMENT,
            "the op was described with a NULL argument or a negative count");
  draft_fail(draft, &error);
}

// Both kinds of op start with their draft.
#define DRAFT(op) ((OpDraft *)(op))

static void set(OpDraft *draft, Attr attr) {
  if (draft_takes(draft, attr.name && (!attr.is_list || HAS(attr.strings, attr.count)))) {
    draft_set_attr(draft, attr);
  }
}

static void set_string(OpDraft *draft, const char *name, const void *value, size_t length) {
  if (!draft_takes(draft, HAS(value, length))) return;
  set(draft, (Attr){.name = name, .kind = ATTR_STRING, .string = {value, length}});
}

static void set_list(OpDraft *draft, const char *name, AttrKind kind, const void *items,
                     int count) {
  set(draft, (Attr){name, kind, true, count, .strings = items});
}

// Room for a list's items as an Attr holds them, or NULL.
static void *new_items(OpDraft *draft, AttrKind kind, bool has_values, int count) {
  if (!draft_takes(draft, HAS(has_values, count))) return NULL;
  void *items = arena_alloc(&draft->arena, (size_t)count, attr_item_size(kind));
  draft_allocated(draft, items);
  return items;
}

static void set_strings(OpDraft *draft, const char *name, const void *const *values,
                        const size_t *lengths, int count) {
  Bytes *strings = new_items(draft, ATTR_STRING, values && lengths, count);
  if (!strings) return;
  for (int i = 0; i < count; i++) {
    if (!draft_takes(draft, HAS(values[i], lengths[i]))) return;
    strings[i] = (Bytes){values[i], lengths[i]};
  }
  set_list(draft, name, ATTR_STRING, strings, count);
}

static void set_bools(OpDraft *draft, const char *name, const unsigned char *values, int count) {
  bool *bools = new_items(draft, ATTR_BOOL, values, count);
  if (!bools) return;
  for (int i = 0; i < count; i++) bools[i] = values[i];
  set_list(draft, name, ATTR_BOOL, bools, count);
}

static bool set_shape(OpDraft *draft, const char *name, const int64_t *dims, int rank,
                      Error *error) {
  error_clear(error);
  Shape shape;
  if (!shape_from_abi(&shape, dims, rank, error)) return false;
  set(draft, shape_attr(name, &shape));
  return true;
}

static bool set_shapes(OpDraft *draft, const char *name, const int64_t *const *dims,
                       const int *ranks, int count, Error *error) {
  error_clear(error);
  Shape *shapes = new_items(draft, ATTR_SHAPE, dims && ranks, count);
  if (!shapes) return draft_check(draft, error);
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
  set(draft, tensor_attr(name, &tensor));
}

static void set_function_name(OpDraft *draft, const char *name, const char *value, size_t length) {
  if (!draft_takes(draft, value)) return;
  const FunctionRef function = {.name = arena_text(&draft->arena, (Bytes){value, length})};
  if (draft_allocated(draft, function.name)) set(draft, function_attr(name, &function));
}

static bool unpack_shape(OpDraft *draft, Bytes bytes, Shape *shape, Error *error) {
  const Pb__TensorShapeProto *proto =
      message_unpack(&pb__tensor_shape_proto__descriptor, bytes, &draft->arena, error);
  return proto && shape_from_proto(shape, proto, error);
}

void TF_SetAttrString(TF_OperationDescription *op, const char *name, const void *value,
                      size_t length) {
  set_string(DRAFT(op), name, value, length);
}

void TF_SetAttrStringList(TF_OperationDescription *op, const char *name, const void *const *values,
                          const size_t *lengths, int count) {
  set_strings(DRAFT(op), name, values, lengths, count);
}

void TF_SetAttrInt(TF_OperationDescription *op, const char *name, int64_t value) {
  set(DRAFT(op), int_attr(name, value));
}

void TF_SetAttrIntList(TF_OperationDescription *op, const char *name, const int64_t *values,
                       int count) {
  set(DRAFT(op), ints_attr(name, values, count));
}

void TF_SetAttrFloat(TF_OperationDescription *op, const char *name, float value) {
  set(DRAFT(op), float_attr(name, value));
}

void TF_SetAttrFloatList(TF_OperationDescription *op, const char *name, const float *values,
                         int count) {
  set(DRAFT(op), floats_attr(name, values, count));
}

void TF_SetAttrBool(TF_OperationDescription *op, const char *name, unsigned char value) {
  set(DRAFT(op), bool_attr(name, value));
}

void TF_SetAttrBoolList(TF_OperationDescription *op, const char *name, const unsigned char *values,
                        int count) {
  set_bools(DRAFT(op), name, values, count);
}

void TF_SetAttrType(TF_OperationDescription *op, const char *name, DType value) {
  set(DRAFT(op), type_attr(name, value));
}

void TF_SetAttrTypeList(TF_OperationDescription *op, const char *name, const DType *values,
                        int count) {
  set(DRAFT(op), types_attr(name, values, count));
}

void TF_SetAttrPlaceholder(TF_OperationDescription *op, const char *name, const char *placeholder) {
  if (!draft_takes(DRAFT(op), name && placeholder)) return;
  Error error;
  error_set(&error, CODE_UNIMPLEMENTED,
            "Beck cannot build an op whose attribute '%s' is left open: give it a value, or import "
            "the function with TF_FunctionImportFunctionDef",
            name);
  draft_fail(DRAFT(op), &error);
}

void TF_SetAttrFuncName(TF_OperationDescription *op, const char *name, const char *value,
                        size_t length) {
  set_function_name(DRAFT(op), name, value, length);
}

void TF_SetAttrShape(TF_OperationDescription *op, const char *name, const int64_t *dims, int rank) {
  Error error;
  if (op && !set_shape(DRAFT(op), name, dims, rank, &error)) draft_fail(DRAFT(op), &error);
}

void TF_SetAttrShapeList(TF_OperationDescription *op, const char *name, const int64_t *const *dims,
                         const int *ranks, int count) {
  Error error;
  if (op && !set_shapes(DRAFT(op), name, dims, ranks, count, &error)) draft_fail(DRAFT(op), &error);
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription *op, const char *name, const void *proto,
                                size_t length, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(proto, length), );
  Shape shape;
  if (unpack_shape(DRAFT(op), (Bytes){proto, length}, &shape, status)) {
    set(DRAFT(op), shape_attr(name, &shape));
  }
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription *op, const char *name,
                                    const void *const *protos, const size_t *lengths, int count,
                                    TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(protos && lengths, count), );
  Shape *shapes = new_items(DRAFT(op), ATTR_SHAPE, true, count);
  if (!shapes) return;
  for (int i = 0; i < count; i++) {
    REQUIRE_ARGUMENTS(status, HAS(protos[i], lengths[i]), );
    if (!unpack_shape(DRAFT(op), (Bytes){protos[i], lengths[i]}, &shapes[i], status)) return;
  }
  set_list(DRAFT(op), name, ATTR_SHAPE, shapes, count);
}

void TF_SetAttrTensor(TF_OperationDescription *op, const char *name, TF_Tensor *value,
                      TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && value, );
  set_tensor(DRAFT(op), name, value);
}

void TF_SetAttrTensorList(TF_OperationDescription *op, const char *name, TF_Tensor *const *values,
                          int count, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(values, count), );
  Tensor *tensors = new_items(DRAFT(op), ATTR_TENSOR, true, count);
  if (!tensors) return;
  for (int i = 0; i < count; i++) {
    REQUIRE_ARGUMENTS(status, values[i], );
    tensors[i] = borrowed(values[i]);
  }
  set_list(DRAFT(op), name, ATTR_TENSOR, tensors, count);
}

void TF_SetAttrValueProto(TF_OperationDescription *op, const char *name, const void *proto,
                          size_t length, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(proto, length), );
  draft_set_attr_proto(DRAFT(op), name, (Bytes){proto, length}, status);
}

void TFE_OpSetAttrString(TFE_Op *op, const char *name, const void *value, size_t length) {
  set_string(DRAFT(op), name, value, length);
}

void TFE_OpSetAttrStringList(TFE_Op *op, const char *name, const void *const *values,
                             const size_t *lengths, int count) {
  set_strings(DRAFT(op), name, values, lengths, count);
}

void TFE_OpSetAttrInt(TFE_Op *op, const char *name, int64_t value) {
  set(DRAFT(op), int_attr(name, value));
}

void TFE_OpSetAttrIntList(TFE_Op *op, const char *name, const int64_t *values, int count) {
  set(DRAFT(op), ints_attr(name, values, count));
}

void TFE_OpSetAttrFloat(TFE_Op *op, const char *name, float value) {
  set(DRAFT(op), float_attr(name, value));
}

void TFE_OpSetAttrFloatList(TFE_Op *op, const char *name, const float *values, int count) {
  set(DRAFT(op), floats_attr(name, values, count));
}

void TFE_OpSetAttrBool(TFE_Op *op, const char *name, unsigned char value) {
  set(DRAFT(op), bool_attr(name, value));
}

void TFE_OpSetAttrBoolList(TFE_Op *op, const char *name, const unsigned char *values, int count) {
  set_bools(DRAFT(op), name, values, count);
}

static bool is_implied_by_input(const OpDraft *draft, const char *name) {
  for (int i = 0; i < draft->next_argument; i++) {
    const ArgDef *arg = &draft->def->inputs[i];
    if (arg->count_attr >= 0 || arg->types_attr >= 0) return false;
    if (arg->type_attr >= 0 && same_text(draft->def->attrs[arg->type_attr].name, name)) return true;
  }
  return false;
}

// An input sets its type when it is added, and the first setting counts. tfjs-node relies on that.
void TFE_OpSetAttrType(TFE_Op *op, const char *name, DType value) {
  if (op && name && is_implied_by_input(&op->draft, name)) return;
  set(DRAFT(op), type_attr(name, value));
}

void TFE_OpSetAttrTypeList(TFE_Op *op, const char *name, const DType *values, int count) {
  set(DRAFT(op), types_attr(name, values, count));
}

void TFE_OpSetAttrShape(TFE_Op *op, const char *name, const int64_t *dims, int rank,
                        TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name, );
  set_shape(DRAFT(op), name, dims, rank, status);
}

void TFE_OpSetAttrShapeList(TFE_Op *op, const char *name, const int64_t *const *dims,
                            const int *ranks, int count, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(dims && ranks, count), );
  set_shapes(DRAFT(op), name, dims, ranks, count, status);
}

void TFE_OpSetAttrTensor(TFE_Op *op, const char *name, TF_Tensor *value, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && value, );
  set_tensor(DRAFT(op), name, value);
}

void TFE_OpSetAttrFunctionName(TFE_Op *op, const char *name, const char *value, size_t length) {
  set_function_name(DRAFT(op), name, value, length);
}

static FunctionRef function_of(const TFE_Op *op) {
  return (FunctionRef){op->draft.def->name, draft_attrs(&op->draft)};
}

void TFE_OpSetAttrFunction(TFE_Op *op, const char *name, const TFE_Op *value) {
  if (!draft_takes(DRAFT(op), value)) return;
  const FunctionRef function = function_of(value);
  set(DRAFT(op), function_attr(name, &function));
}

void TFE_OpSetAttrFunctionList(TFE_Op *op, const char *name, const TFE_Op *const *values,
                               int count) {
  FunctionRef *functions = new_items(DRAFT(op), ATTR_FUNCTION, values, count);
  if (!functions) return;
  for (int i = 0; i < count; i++) {
    if (!draft_takes(DRAFT(op), values[i])) return;
    functions[i] = function_of(values[i]);
  }
  set_list(DRAFT(op), name, ATTR_FUNCTION, functions, count);
}

void TFE_OpSetAttrValueProto(TFE_Op *op, const char *name, const void *proto, size_t length,
                             TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && HAS(proto, length), );
  draft_set_attr_proto(DRAFT(op), name, (Bytes){proto, length}, status);
}
