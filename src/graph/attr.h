// Attributes: the named constants that configure an op. They borrow all that they point to.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "tensor/tensor.h"

typedef enum {
  ATTR_NONE,  // Also the kind of an empty list read from a file, until it is bound to an op.
  ATTR_STRING,
  ATTR_INT,
  ATTR_FLOAT,
  ATTR_BOOL,
  ATTR_TYPE,
  ATTR_SHAPE,
  ATTR_TENSOR,
  ATTR_FUNCTION,
} AttrKind;

typedef struct Attr Attr;

typedef struct {
  const Attr *items;
  int count;
} Attrs;

typedef struct {
  const char *name;
  Attrs attrs;
} FunctionRef;

struct Attr {
  const char *name;
  AttrKind kind;
  bool is_list;
  int count;  // Of a list.
  union {
    Bytes string;  // In a node, a NUL follows it.
    int64_t integer;
    float real;
    bool boolean;
    DType type;
    const Shape *shape;
    const Tensor *tensor;
    const FunctionRef *function;
    const Bytes *strings;
    const int64_t *integers;
    const float *reals;
    const bool *booleans;
    const DType *types;
    const Shape *shapes;
    const Tensor *tensors;
    const FunctionRef *functions;
  };
};

// ATTRS(int_attr("axis", 1), bool_attr("keep_dims", true))
#define ATTRS(...) \
  ((Attrs){(const Attr[]){__VA_ARGS__}, (int)(sizeof((Attr[]){__VA_ARGS__}) / sizeof(Attr))})
#define NO_ATTRS ((Attrs){NULL, 0})

static inline Attr string_attr(const char *name, const char *value) {
  return (Attr){.name = name, .kind = ATTR_STRING, .string = bytes_of(value)};
}
static inline Attr int_attr(const char *name, int64_t value) {
  return (Attr){.name = name, .kind = ATTR_INT, .integer = value};
}
static inline Attr float_attr(const char *name, float value) {
  return (Attr){.name = name, .kind = ATTR_FLOAT, .real = value};
}
static inline Attr bool_attr(const char *name, bool value) {
  return (Attr){.name = name, .kind = ATTR_BOOL, .boolean = value};
}
static inline Attr type_attr(const char *name, DType value) {
  return (Attr){.name = name, .kind = ATTR_TYPE, .type = value};
}
static inline Attr shape_attr(const char *name, const Shape *value) {
  return (Attr){.name = name, .kind = ATTR_SHAPE, .shape = value};
}
static inline Attr tensor_attr(const char *name, const Tensor *value) {
  return (Attr){.name = name, .kind = ATTR_TENSOR, .tensor = value};
}
static inline Attr function_attr(const char *name, const FunctionRef *value) {
  return (Attr){.name = name, .kind = ATTR_FUNCTION, .function = value};
}
static inline Attr ints_attr(const char *name, const int64_t *values, int count) {
  return (Attr){name, ATTR_INT, true, count, .integers = values};
}
static inline Attr floats_attr(const char *name, const float *values, int count) {
  return (Attr){name, ATTR_FLOAT, true, count, .reals = values};
}
static inline Attr types_attr(const char *name, const DType *values, int count) {
  return (Attr){name, ATTR_TYPE, true, count, .types = values};
}

// NULL when absent.
const Attr *attrs_find(Attrs attrs, const char *name);

// "int", "shape" and so on, as op definitions spell them.
const char *attr_kind_name(AttrKind kind);

// The bytes of one item of a list of this kind.
size_t attr_item_size(AttrKind kind);

// The items of a list, or a single value as the one item.
const void *attr_items(const Attr *attr);

// Moves all that `attr` points to, but for its name, into the arena. Tensors are kept
// (tensor_keep) until the arena is freed. False when out of memory.
bool attr_own_value(Attr *attr, Arena *arena);

// The same for a whole set, names included.
bool attrs_own(Attrs *attrs, Arena *arena);

// Equal values hash alike, but a large tensor is hashed by its storage's identity.
void attr_hash(const Attr *attr, Hash *hash);
void tensor_hash(const Tensor *tensor, Hash *hash);

// Has the arena hold the tensor's reference. On failure the reference is dropped.
bool tensor_give_to(const Tensor *tensor, Arena *arena);
