// Reading the attributes of operations.
#include "base/macros.h"
#include "compat/internal.h"
#include "graph/attr_proto.h"

static const Attr *find_attr(const Node *node, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, node && name, NULL);
  const Attr *attr = node_attr(node, name);
  if (!attr) {
    error_set(status, CODE_INVALID_ARGUMENT, "the operation '%s' has no attribute '%s'", node->name,
              name);
  }
  return attr;
}

// An empty list from a file is one of any kind.
static const Attr *find_typed(const Node *node, const char *name, AttrKind kind, bool is_list,
                              TF_Status *status) {
  const Attr *attr = find_attr(node, name, status);
  if (!attr ||
      (attr->is_list == is_list && (attr->kind == kind || (is_list && attr->kind == ATTR_NONE)))) {
    return attr;
  }
  error_set(status, CODE_INVALID_ARGUMENT, "the attribute '%s' of '%s' is %s%s, not %s%s", name,
            node->name, attr->is_list ? "a list of " : "", attr_kind_name(attr->kind),
            is_list ? "a list of " : "", attr_kind_name(kind));
  return NULL;
}

// For an attribute that is absent, these functions of TensorFlow's have a code of their own.
static const Attr *find_value(const Node *node, const char *name, AttrKind kind, bool is_list,
                              TF_Status *status) {
  const Attr *attr = find_typed(node, name, kind, is_list, status);
  if (node && name && !node_attr(node, name)) status->code = CODE_NOT_FOUND;
  return attr;
}

static void get_value(const Node *node, const char *name, AttrKind kind, void *value,
                      TF_Status *status) {
  REQUIRE_ARGUMENTS(status, value, );
  const Attr *attr = find_value(node, name, kind, false, status);
  if (attr) memcpy(value, attr_items(attr), attr_item_size(kind));
}

static void get_list(const Node *node, const char *name, AttrKind kind, void *values, int capacity,
                     TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(values, capacity), );
  const Attr *attr = find_typed(node, name, kind, true, status);
  const int count = attr ? MIN(attr->count, capacity) : 0;
  if (count > 0) memcpy(values, attr_items(attr), (size_t)count * attr_item_size(kind));
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *node, const char *name,
                                            TF_Status *status) {
  TF_AttrMetadata metadata = {.list_size = -1, .total_size = -1};
  const Attr *attr = find_attr(node, name, status);
  if (!attr) return metadata;
  metadata.is_list = attr->is_list;
  if (attr->is_list) metadata.list_size = attr->count;
  if (attr->kind != ATTR_NONE) metadata.type = attr_kind_to_abi(attr->kind);
  if (attr->kind != ATTR_STRING && attr->kind != ATTR_SHAPE) return metadata;
  if (!attr->is_list) {
    metadata.total_size =
        attr->kind == ATTR_STRING ? (int64_t)attr->string.size : attr->shape->rank;
    return metadata;
  }
  metadata.total_size = 0;
  for (int i = 0; i < attr->count; i++) {
    metadata.total_size +=
        attr->kind == ATTR_STRING ? (int64_t)attr->strings[i].size : MAX(attr->shapes[i].rank, 0);
  }
  return metadata;
}

void TF_OperationGetAttrString(TF_Operation *node, const char *name, void *value, size_t capacity,
                               TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(value, capacity), );
  const Attr *attr = find_typed(node, name, ATTR_STRING, false, status);
  if (attr && capacity > 0) memcpy(value, attr->string.data, MIN(attr->string.size, capacity));
}

static void fail_storage(const char *name, TF_Status *status) {
  error_set(status, CODE_INVALID_ARGUMENT,
            "the storage is too small for the attribute '%s': its metadata gives the size", name);
}

void TF_OperationGetAttrStringList(TF_Operation *node, const char *name, void **values,
                                   size_t *lengths, int capacity, void *storage,
                                   size_t storage_size, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(values && lengths, capacity) && HAS(storage, storage_size), );
  const Attr *attr = find_typed(node, name, ATTR_STRING, true, status);
  char *next = storage;
  for (int i = 0; attr && i < MIN(attr->count, capacity); i++) {
    const Bytes string = attr->strings[i];
    if (string.size > storage_size) {
      fail_storage(name, status);
      return;
    }
    values[i] = next;
    lengths[i] = string.size;
    if (string.size == 0) continue;
    next = (char *)memcpy(next, string.data, string.size) + string.size;
    storage_size -= string.size;
  }
}

void TF_OperationGetAttrInt(TF_Operation *node, const char *name, int64_t *value,
                            TF_Status *status) {
  get_value(node, name, ATTR_INT, value, status);
}

void TF_OperationGetAttrIntList(TF_Operation *node, const char *name, int64_t *values, int capacity,
                                TF_Status *status) {
  get_list(node, name, ATTR_INT, values, capacity, status);
}

void TF_OperationGetAttrFloat(TF_Operation *node, const char *name, float *value,
                              TF_Status *status) {
  get_value(node, name, ATTR_FLOAT, value, status);
}

void TF_OperationGetAttrFloatList(TF_Operation *node, const char *name, float *values, int capacity,
                                  TF_Status *status) {
  get_list(node, name, ATTR_FLOAT, values, capacity, status);
}

void TF_OperationGetAttrBool(TF_Operation *node, const char *name, unsigned char *value,
                             TF_Status *status) {
  get_value(node, name, ATTR_BOOL, value, status);
}

void TF_OperationGetAttrBoolList(TF_Operation *node, const char *name, unsigned char *values,
                                 int capacity, TF_Status *status) {
  get_list(node, name, ATTR_BOOL, values, capacity, status);
}

void TF_OperationGetAttrType(TF_Operation *node, const char *name, DType *value,
                             TF_Status *status) {
  get_value(node, name, ATTR_TYPE, value, status);
}

void TF_OperationGetAttrTypeList(TF_Operation *node, const char *name, DType *values, int capacity,
                                 TF_Status *status) {
  get_list(node, name, ATTR_TYPE, values, capacity, status);
}

void TF_OperationGetAttrShape(TF_Operation *node, const char *name, int64_t *dims, int capacity,
                              TF_Status *status) {
  REQUIRE_ARGUMENTS(status, capacity < 0 || HAS(dims, capacity), );
  const Attr *attr = find_value(node, name, ATTR_SHAPE, false, status);
  for (int i = 0; attr && i < MIN(attr->shape->rank, capacity); i++) dims[i] = attr->shape->dims[i];
}

void TF_OperationGetAttrShapeList(TF_Operation *node, const char *name, int64_t **dims, int *ranks,
                                  int capacity, int64_t *storage, int storage_size,
                                  TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(dims && ranks, capacity) && HAS(storage, storage_size), );
  const Attr *attr = find_value(node, name, ATTR_SHAPE, true, status);
  for (int i = 0; attr && i < MIN(attr->count, capacity); i++) {
    const Shape *shape = &attr->shapes[i];
    if (shape->rank > storage_size) {
      fail_storage(name, status);
      return;
    }
    ranks[i] = shape->rank;
    dims[i] = storage;
    for (int d = 0; d < shape->rank; d++, storage_size--) *storage++ = shape->dims[d];
  }
}

static bool write_shape(const Shape *shape, TF_Buffer *buffer, Error *error) {
  Arena arena = {0};
  const bool ok = buffer_fill_message(buffer, shape_to_proto(shape, &arena), error);
  arena_free(&arena);
  return ok;
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation *node, const char *name, TF_Buffer *value,
                                         TF_Status *status) {
  const Attr *attr = find_typed(node, name, ATTR_SHAPE, false, status);
  if (attr) write_shape(attr->shape, value, status);
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation *node, const char *name,
                                             TF_Buffer **values, int capacity, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(values, capacity), );
  const Attr *attr = find_typed(node, name, ATTR_SHAPE, true, status);
  const int count = attr ? MIN(attr->count, capacity) : 0;
  for (int i = 0; i < count; i++) {
    values[i] = TF_NewBuffer();
    if (values[i]) {
      write_shape(&attr->shapes[i], values[i], status);
    } else {
      out_of_memory(status);
    }
  }
  for (int i = 0; status->code != CODE_OK && i < count; i++) {
    TF_DeleteBuffer(values[i]);
    values[i] = NULL;
  }
}

void TF_OperationGetAttrTensor(TF_Operation *node, const char *name, TF_Tensor **value,
                               TF_Status *status) {
  REQUIRE_ARGUMENTS(status, value, );
  const Attr *attr = find_value(node, name, ATTR_TENSOR, false, status);
  *value = attr ? tensor_hand_over_copy(attr->tensor, status) : NULL;
}

void TF_OperationGetAttrTensorList(TF_Operation *node, const char *name, TF_Tensor **values,
                                   int capacity, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(values, capacity), );
  const Attr *attr = find_value(node, name, ATTR_TENSOR, true, status);
  const int count = attr ? MIN(attr->count, capacity) : 0;
  for (int i = 0; i < count; i++) values[i] = tensor_hand_over_copy(&attr->tensors[i], status);
  if (status->code != CODE_OK) results_drop(values, count);
}

void TF_OperationGetAttrValueProto(TF_Operation *node, const char *name, TF_Buffer *value,
                                   TF_Status *status) {
  const Attr *attr = find_attr(node, name, status);
  Bytes bytes;
  if (attr && attr_pack(attr, &bytes, status)) buffer_fill(value, bytes, status);
}

int TF_OperationGetNumAttrs(TF_Operation *node) { return node->attrs.count; }

int TF_OperationGetAttrNameLength(TF_Operation *node, int index) {
  return index >= 0 && index < node->attrs.count ? (int)strlen(node->attrs.items[index].name) : -1;
}

// Without a NUL, for which the caller has no room.
void TF_OperationGetAttrName(TF_Operation *node, int index, char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, node && name, );
  const int length = TF_OperationGetAttrNameLength(node, index);
  if (length >= 0) {
    memcpy(name, node->attrs.items[index].name, (size_t)length);
  } else {
    error_set(status, CODE_OUT_OF_RANGE, "'%s' has %d attributes, so no attribute %d", node->name,
              node->attrs.count, index);
  }
}
