// Attributes to and from their protocol buffers.
#include "graph/attr_proto.h"

typedef Pb__AttrValue__ListValue ListValue;

// One list of a ListValue, or a single value as the one item.
typedef struct {
  AttrKind kind;
  size_t count;
  const void *items;
} ProtoItems;

static ProtoItems list_items(const ListValue *list) {
  if (list->n_s) return (ProtoItems){ATTR_STRING, list->n_s, list->s};
  if (list->n_i) return (ProtoItems){ATTR_INT, list->n_i, list->i};
  if (list->n_f) return (ProtoItems){ATTR_FLOAT, list->n_f, list->f};
  if (list->n_b) return (ProtoItems){ATTR_BOOL, list->n_b, list->b};
  if (list->n_type) return (ProtoItems){ATTR_TYPE, list->n_type, list->type};
  if (list->n_shape) return (ProtoItems){ATTR_SHAPE, list->n_shape, list->shape};
  if (list->n_tensor) return (ProtoItems){ATTR_TENSOR, list->n_tensor, list->tensor};
  if (list->n_func) return (ProtoItems){ATTR_FUNCTION, list->n_func, list->func};
  return (ProtoItems){ATTR_NONE, 0, NULL};
}

static const Pb__AttrValue__ValueCase value_cases[] = {
    [ATTR_NONE] = PB__ATTR_VALUE__VALUE__NOT_SET, [ATTR_STRING] = PB__ATTR_VALUE__VALUE_S,
    [ATTR_INT] = PB__ATTR_VALUE__VALUE_I,         [ATTR_FLOAT] = PB__ATTR_VALUE__VALUE_F,
    [ATTR_BOOL] = PB__ATTR_VALUE__VALUE_B,        [ATTR_TYPE] = PB__ATTR_VALUE__VALUE_TYPE,
    [ATTR_SHAPE] = PB__ATTR_VALUE__VALUE_SHAPE,   [ATTR_TENSOR] = PB__ATTR_VALUE__VALUE_TENSOR,
    [ATTR_FUNCTION] = PB__ATTR_VALUE__VALUE_FUNC,
};

static ProtoItems value_items(const Pb__AttrValue *proto) {
  if (proto->value_case == PB__ATTR_VALUE__VALUE_LIST) return list_items(proto->list);
  for (AttrKind kind = ATTR_STRING; kind <= ATTR_FUNCTION; kind++) {
    if (value_cases[kind] == proto->value_case) return (ProtoItems){kind, 1, &proto->s};
  }
  return (ProtoItems){ATTR_NONE, 0, NULL};
}

static bool function_from_proto(FunctionRef *function, const Pb__NameAttrList *proto,
                                Attrs bindings, Arena *arena, Error *error) {
  Attr *attrs = ARENA_NEW(arena, Attr, proto->n_attr);
  if (!attrs) return out_of_memory(error);
  *function = (FunctionRef){proto->name, {attrs, (int)proto->n_attr}};
  for (size_t i = 0; i < proto->n_attr; i++) {
    attrs[i].name = proto->attr[i]->key;
    if (!attr_from_proto(&attrs[i], proto->attr[i]->value, bindings, arena, error)) return false;
  }
  return true;
}

static bool item_from_proto(void *item, ProtoItems from, size_t i, Attrs bindings, Arena *arena,
                            Error *error) {
  switch (from.kind) {
    case ATTR_STRING:
      *(Bytes *)item = field_bytes(((const ProtobufCBinaryData *)from.items)[i]);
      return true;
    case ATTR_INT: *(int64_t *)item = ((const int64_t *)from.items)[i]; return true;
    case ATTR_FLOAT: *(float *)item = ((const float *)from.items)[i]; return true;
    case ATTR_BOOL: *(bool *)item = ((const protobuf_c_boolean *)from.items)[i]; return true;
    case ATTR_TYPE: {
      const Pb__DataType code = ((const Pb__DataType *)from.items)[i];
      *(DType *)item = dtype_from_proto(code);
      return code == PB__DATA_TYPE__DT_INVALID || *(DType *)item != DT_INVALID ||
             FAIL(error, CODE_UNIMPLEMENTED, "Beck lacks the data type with code %d", (int)code);
    }
    case ATTR_SHAPE:
      return shape_from_proto(item, ((Pb__TensorShapeProto *const *)from.items)[i], error);
    case ATTR_TENSOR:
      return tensor_from_proto(item, ((Pb__TensorProto *const *)from.items)[i], error) &&
             (tensor_give_to(item, arena) || out_of_memory(error));
    default:
      return function_from_proto(item, ((Pb__NameAttrList *const *)from.items)[i], bindings, arena,
                                 error);
  }
}

bool attr_from_proto(Attr *attr, const Pb__AttrValue *proto, Attrs bindings, Arena *arena,
                     Error *error) {
  const char *name = attr->name;
  if (proto && proto->value_case == PB__ATTR_VALUE__VALUE_PLACEHOLDER) {
    const Attr *bound = attrs_find(bindings, proto->placeholder);
    if (!bound) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "nothing gives a value to the placeholder $%s",
                  proto->placeholder);
    }
    *attr = *bound;
    attr->name = name;
    return true;
  }
  // Old writers leave an empty list without any value.
  const ProtoItems from = proto ? value_items(proto) : (ProtoItems){ATTR_NONE, 0, NULL};
  const bool is_list = from.kind == ATTR_NONE || proto->value_case == PB__ATTR_VALUE__VALUE_LIST;
  *attr = (Attr){name, from.kind, is_list, .count = is_list ? (int)from.count : 0};
  if (from.kind == ATTR_NONE) return true;
  const size_t size = attr_item_size(from.kind);
  char *items = (char *)&attr->string;
  if (is_list || from.kind >= ATTR_SHAPE) {
    items = arena_alloc(arena, from.count, size);
    if (!items) return out_of_memory(error);
    memcpy(&attr->strings, &items, sizeof items);
  }
  for (size_t i = 0; i < from.count; i++) {
    if (!item_from_proto(items + i * size, from, i, bindings, arena, error)) return false;
  }
  return true;
}

bool attr_unpack(Attr *attr, Bytes attr_value, Arena *arena, Error *error) {
  const Pb__AttrValue *proto =
      message_unpack(&pb__attr_value__descriptor, attr_value, arena, error);
  return proto && attr_from_proto(attr, proto, NO_ATTRS, arena, error);
}

static Pb__NameAttrList *function_to_proto(const FunctionRef *function, Arena *arena) {
  Pb__NameAttrList *proto = message_create(&pb__name_attr_list__descriptor, arena);
  if (!proto) return NULL;
  proto->name = (char *)function->name;
  proto->n_attr = (size_t)function->attrs.count;
  proto->attr = attrs_to_proto(function->attrs, arena);
  return proto->attr ? proto : NULL;
}

// Sets item `i` of an array of the message's own type for this kind.
static bool item_to_proto(void *items, int i, AttrKind kind, const void *item, Arena *arena) {
  void *message;
  switch (kind) {
    case ATTR_STRING:
      ((ProtobufCBinaryData *)items)[i] = bytes_field(*(const Bytes *)item);
      return true;
    case ATTR_INT: ((int64_t *)items)[i] = *(const int64_t *)item; return true;
    case ATTR_FLOAT: ((float *)items)[i] = *(const float *)item; return true;
    case ATTR_BOOL: ((protobuf_c_boolean *)items)[i] = *(const bool *)item; return true;
    case ATTR_TYPE: ((Pb__DataType *)items)[i] = (Pb__DataType)(*(const DType *)item); return true;
    case ATTR_SHAPE: message = shape_to_proto(item, arena); break;
    case ATTR_TENSOR: message = tensor_to_proto(item, arena); break;
    default: message = function_to_proto(item, arena);
  }
  ((void **)items)[i] = message;
  return message;
}

static void set_list(ListValue *list, AttrKind kind, void *items, size_t count) {
  switch (kind) {
    case ATTR_NONE: break;
    case ATTR_STRING: list->s = items, list->n_s = count; break;
    case ATTR_INT: list->i = items, list->n_i = count; break;
    case ATTR_FLOAT: list->f = items, list->n_f = count; break;
    case ATTR_BOOL: list->b = items, list->n_b = count; break;
    case ATTR_TYPE: list->type = items, list->n_type = count; break;
    case ATTR_SHAPE: list->shape = items, list->n_shape = count; break;
    case ATTR_TENSOR: list->tensor = items, list->n_tensor = count; break;
    case ATTR_FUNCTION: list->func = items, list->n_func = count; break;
  }
}

Pb__AttrValue *attr_to_proto(const Attr *attr, Arena *arena) {
  Pb__AttrValue *proto = message_create(&pb__attr_value__descriptor, arena);
  if (!proto) return NULL;
  const char *from = attr_items(attr);
  if (!attr->is_list && attr->kind != ATTR_NONE) {
    proto->value_case = value_cases[attr->kind];
    return item_to_proto(&proto->s, 0, attr->kind, from, arena) ? proto : NULL;
  }
  proto->value_case = PB__ATTR_VALUE__VALUE_LIST;
  proto->list = message_create(&pb__attr_value__list_value__descriptor, arena);
  void *items = ARENA_NEW(arena, ProtobufCBinaryData, attr->count);  // The largest kind of item.
  if (!proto->list || !items) return NULL;
  set_list(proto->list, attr->kind, items, (size_t)attr->count);
  for (int i = 0; i < attr->count; i++, from += attr_item_size(attr->kind)) {
    if (!item_to_proto(items, i, attr->kind, from, arena)) return NULL;
  }
  return proto;
}

Pb__AttrEntry **attrs_to_proto(Attrs attrs, Arena *arena) {
  Pb__AttrEntry **entries =
      message_create_list(&pb__attr_entry__descriptor, (size_t)attrs.count, arena);
  for (int i = 0; entries && i < attrs.count; i++) {
    entries[i]->key = (char *)attrs.items[i].name;
    entries[i]->value = attr_to_proto(&attrs.items[i], arena);
    if (!entries[i]->value) return NULL;
  }
  return entries;
}

bool attr_pack(const Attr *attr, Bytes *attr_value, Error *error) {
  Arena arena = {0};
  const bool ok = message_pack(attr_to_proto(attr, &arena), attr_value, error);
  arena_free(&arena);
  return ok;
}
