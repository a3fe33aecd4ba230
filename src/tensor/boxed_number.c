// Numbers as objects.
#include "tensor/boxed_number.h"

#include "base/macros.h"
#include "base/memory.h"

typedef struct {
  Object object;
  DType type;
  union {
    int32_t integer;
    float single;
    double real;
    bool flag;
  } element;
} BoxedNumber;

static void destroy_number(Object *object) { mem_free(object); }

static const ObjectKind number_kind = {"number", .destroy = destroy_number};

static const char *const type_names[] = {
    [DT_INT32] = "int", [DT_FLOAT] = "float", [DT_DOUBLE] = "double", [DT_BOOL] = "bool"};

Object *box_number(DType type, const void *element) {
  BoxedNumber *box = MEM_NEW(BoxedNumber, 1);
  if (!box) return NULL;
  object_init(&box->object, &number_kind);
  box->type = type;
  if (type == DT_BOOL) {
    box->element.flag = *(const char *)element != 0;
  } else {
    memcpy(&box->element, element, dtype_size(type));
  }
  return &box->object;
}

bool unbox_number(Object *object, Tensor *number) {
  if (!object || object->kind != &number_kind) return false;
  BoxedNumber *box = (BoxedNumber *)object;
  *number = (Tensor){.type = box->type, .data = &box->element};
  return true;
}

const char *boxed_type_name(DType type) {
  return (int)type < COUNT_OF(type_names) ? type_names[type] : NULL;
}

DType boxed_type(Bytes name) {
  for (int type = 0; type < COUNT_OF(type_names); type++) {
    if (type_names[type] && bytes_equal(name, bytes_of(type_names[type]))) return (DType)type;
  }
  return DT_INVALID;
}
