// Attributes.
#include "graph/attr.h"

#include "tensor/boxed_number.h"
#include "tensor/string_element.h"

enum { LARGEST_HASHED_TENSOR = 256 };  // In bytes.

const Attr *attrs_find(Attrs attrs, const char *name) {
  for (int i = 0; i < attrs.count; i++) {
    if (same_text(attrs.items[i].name, name)) return &attrs.items[i];
  }
  return NULL;
}

const char *attr_kind_name(AttrKind kind) {
  static const char *const names[] = {"none", "string", "int",    "float", "bool",
                                      "type", "shape",  "tensor", "func"};
  return names[kind];
}

size_t attr_item_size(AttrKind kind) {
  static const size_t sizes[] = {0,
                                 sizeof(Bytes),
                                 sizeof(int64_t),
                                 sizeof(float),
                                 sizeof(bool),
                                 sizeof(DType),
                                 sizeof(Shape),
                                 sizeof(Tensor),
                                 sizeof(FunctionRef)};
  return sizes[kind];
}

static bool points_to_items(const Attr *attr) { return attr->is_list || attr->kind >= ATTR_SHAPE; }

static int item_count(const Attr *attr) { return attr->is_list ? attr->count : 1; }

const void *attr_items(const Attr *attr) {
  return points_to_items(attr) ? (const void *)attr->shape : (const void *)&attr->string;
}

static void release_storage(void *storage) { storage_release(storage); }

bool tensor_give_to(const Tensor *tensor, Arena *arena) {
  return arena_defer(arena, release_storage, tensor->storage);
}

static bool own_item(AttrKind kind, void *item, Arena *arena) {
  if (kind == ATTR_STRING) {
    Bytes *string = item;
    return (string->data = arena_text(arena, *string)) != NULL;
  }
  if (kind == ATTR_TENSOR) {
    Error error;
    return tensor_keep(item, item, NULL, &error) && tensor_give_to(item, arena);
  }
  if (kind != ATTR_FUNCTION) return true;
  FunctionRef *function = item;
  function->name = arena_text(arena, bytes_of(function->name));
  return function->name && attrs_own(&function->attrs, arena);
}

bool attr_own_value(Attr *attr, Arena *arena) {
  if (!points_to_items(attr)) return own_item(attr->kind, &attr->string, arena);
  const size_t size = attr_item_size(attr->kind);
  char *items = arena_copy(arena, attr_items(attr), (size_t)item_count(attr) * size);
  if (!items) return false;
  attr->shape = (const void *)items;
  for (int i = 0; i < item_count(attr); i++) {
    if (!own_item(attr->kind, items + (size_t)i * size, arena)) return false;
  }
  return true;
}

bool attrs_own(Attrs *attrs, Arena *arena) {
  Attr *items = ARENA_COPY(arena, attrs->items, attrs->count);
  if (!items) return false;
  attrs->items = items;
  for (int i = 0; i < attrs->count; i++) {
    items[i].name = arena_text(arena, bytes_of(items[i].name));
    if (!items[i].name || !attr_own_value(&items[i], arena)) return false;
  }
  return true;
}

static void shape_hash(const Shape *shape, Hash *hash) {
  hash_add_word(hash, (uint64_t)shape->rank);
  for (int i = 0; i < shape->rank; i++) hash_add_word(hash, (uint64_t)shape->dims[i]);
}

void tensor_hash(const Tensor *tensor, Hash *hash) {
  hash_add_word(hash, tensor->type);
  shape_hash(&tensor->shape, hash);
  if (tensor->storage && tensor_size(tensor) > LARGEST_HASHED_TENSOR) {
    hash_add_word(hash, storage_identity(tensor->storage));
    hash_add_word(hash, (uintptr_t)tensor->data);
  } else if (tensor->type == DT_STRING) {
    for (int64_t i = 0; i < tensor_count(tensor); i++) {
      const Bytes bytes = string_bytes((const String *)tensor->data + i);
      hash_add_bytes(hash, bytes.data, bytes.size);
    }
  } else if (tensor->type == DT_VARIANT) {
    for (int64_t i = 0; i < tensor_count(tensor); i++) {
      Object *object = ((Object *const *)tensor->data)[i];
      Tensor number;
      if (unbox_number(object, &number)) {
        tensor_hash(&number, hash);
      } else {
        hash_add_word(hash, (uintptr_t)object);
      }
    }
  } else {
    hash_add_bytes(hash, tensor->data, tensor_size(tensor));
  }
}

static void item_hash(AttrKind kind, const void *item, Hash *hash) {
  const Bytes *string = item;
  const FunctionRef *function = item;
  switch (kind) {
    case ATTR_STRING: hash_add_bytes(hash, string->data, string->size); break;
    case ATTR_SHAPE: shape_hash(item, hash); break;
    case ATTR_TENSOR: tensor_hash(item, hash); break;
    case ATTR_FUNCTION:
      hash_add_bytes(hash, function->name, strlen(function->name));
      for (int i = 0; i < function->attrs.count; i++) {
        const Attr *attr = &function->attrs.items[i];
        hash_add_bytes(hash, attr->name, strlen(attr->name));
        attr_hash(attr, hash);
      }
      break;
    default: hash_add_bytes(hash, item, attr_item_size(kind));
  }
}

void attr_hash(const Attr *attr, Hash *hash) {
  if (attr->is_list) hash_add_word(hash, (uint64_t)attr->count);
  const char *items = attr_items(attr);
  for (int i = 0; i < item_count(attr); i++) {
    item_hash(attr->kind, items + (size_t)i * attr_item_size(attr->kind), hash);
  }
}
