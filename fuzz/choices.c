// Chooses numbers, shapes, tensors and attributes.
#include "choices.h"

#include <math.h>

#include "base/macros.h"
#include "formats/varint.h"
#include "tensor/string_element.h"

enum { MOST_ELEMENTS = 4096, LONGEST_LIST = 18 };

int choose(Choices *choices, int count) {
  Bytes byte;
  return take_bytes(&choices->rest, 1, &byte) ? (uint8_t)*byte.data % count : 0;
}

#define CHOOSE_FROM(choices, items) (items)[choose(choices, COUNT_OF(items))]

static int64_t choose_integer(Choices *choices) {
  static const int64_t usual[] = {1, 0, 2, 3, 1, 2, -1, 4, 1, 0, 5, -2, 8, 1, 2, 3};
  static const int64_t edges[] = {17,        33,        -17,       255,       65536,
                                  1 << 30,   INT32_MAX, INT32_MIN, 1LL << 31, (1LL << 32) + 1,
                                  1LL << 32, 1LL << 55, 1LL << 62, INT64_MAX, INT64_MAX - 1,
                                  INT64_MIN};
  const int byte = choose(choices, 256), first_edge = 256 - COUNT_OF(edges);
  return byte < first_edge ? usual[byte % COUNT_OF(usual)] : edges[byte - first_edge];
}

static float choose_real(Choices *choices) {
  static const float edges[] = {NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 1e-40F, 3e9F, -1e19F};
  static const float usual[] = {1, 0, 0.5F, 2, -1, 0.1F, 6, 0.9F};
  return choose(choices, 6) == 5 ? CHOOSE_FROM(choices, edges) : CHOOSE_FROM(choices, usual);
}

static Bytes choose_text(Choices *choices) {
  static const char *const usual[] = {"",          "a",          "1",         "a b,c",    ",",
                                      "UTF-8",     "UTF-16-BE",  "é\xff",     "NHWC",     "NCHW",
                                      "ij,jk->ik", "...i->i...", "ii->i",     "{} {}",    "(a*)\\1",
                                      "-1.5e3",    "1,\"b\"",    "NEAREST",   "BILINEAR", "REFLECT",
                                      "lanczos3",  "triangle",   "2 2 0,1:-", "stdout"};
  Bytes text;
  if (choose(choices, 4) < 3 || !take_bytes(&choices->rest, (size_t)choose(choices, 40), &text))
    return bytes_of(CHOOSE_FROM(choices, usual));
  const char *ended = arena_text(choices->arena, text);
  return ended ? (Bytes){ended, text.size} : bytes_of("");
}

DType choose_type(Choices *choices, DTypeSet allowed) {
  static const DType usual[] = {DT_FLOAT, DT_FLOAT, DT_FLOAT, DT_INT64, DT_STRING};
  DType type =
      choose(choices, 3) < 2 ? CHOOSE_FROM(choices, usual) : (DType)choose(choices, DT_COUNT);
  while (!dtype_is_valid(type) || !dtype_in(type, allowed ? allowed : ~0U))
    type = (type + 1) % DT_COUNT;
  return type;
}

static Shape choose_shape(Choices *choices) {
  static const int ranks[] = {2, 4, 3, 1, 2, 4, 3, 5, 2, 4, 1, 6, 9, MAX_RANK};
  Shape shape = choices->last;
  switch (choose(choices, 10)) {
    case 0:
    case 1:
    case 2: return (Shape){0};
    case 3:
    case 4: return shape;
    case 5: return SHAPE(shape.rank);
    case 6: return SHAPE(shape.rank ? shape.dims[choose(choices, shape.rank)] : 2);
    default: break;
  }
  shape.rank = CHOOSE_FROM(choices, ranks);
  for (int i = 0; i < shape.rank; i++) {
    const int64_t dim = choose_integer(choices);
    const int earlier = choices->last.rank;
    shape.dims[i] = dim >= 0 ? dim : earlier ? choices->last.dims[choose(choices, earlier)] : 2;
  }
  if (!shape_check_size(&shape, &(Error){0})) return (Shape){0};
  return choices->last = shape;
}

Shape choose_vaguer(Choices *choices, Shape shape) {
  const int choice = choose(choices, 8);
  if (choice == 7) return shape_unknown(UNKNOWN);
  for (int i = 0; choice > 4 && i < shape.rank; i++) {
    if (choose(choices, 2)) shape.dims[i] = UNKNOWN;
  }
  return shape;
}

// An integer keeps its low bytes.
static bool choose_element(Choices *choices, const Tensor *tensor, int64_t index, int manner,
                           const Shape *earlier) {
  const size_t size = dtype_size(tensor->type);
  char *element = (char *)tensor->data + (size_t)index * size;
  if (tensor->type == DT_STRING) return string_set((String *)element, choose_text(choices));
  if (dtype_in(tensor->type, DTYPES_FLOAT | DTYPES_COMPLEX)) {
    tensor_set_real(tensor, index, choose_real(choices));
    return true;
  }
  int64_t value = manner == 0                            ? index
                  : manner == 1 && index < earlier->rank ? earlier->dims[index]
                  : manner == 2                          ? 0
                                                         : choose_integer(choices);
  if (tensor->type == DT_BOOL) value &= 1;
  memcpy(element, &value, size);
  return true;
}

const Tensor *choose_tensor(Choices *choices, DType type) {
  enum { MOST_CHOSEN = 12 };
  const Shape earlier = choices->last, shape = choose_shape(choices);
  Tensor *tensor = ARENA_NEW(choices->arena, Tensor, 1);
  if (!tensor || dtype_in(type, DTYPES_OBJECT) || shape_count(&shape) > MOST_ELEMENTS ||
      !tensor_create(tensor, type, &shape, &(Error){0}) || !tensor_give_to(tensor, choices->arena))
    return NULL;
  const int manner = choose(choices, 6);
  Choices plain = {.arena = choices->arena};
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    if (!choose_element(i < MOST_CHOSEN ? choices : &plain, tensor, i, manner, &earlier))
      return NULL;
  }
  return tensor;
}

static bool choose_item(Choices *choices, const AttrDef *def, void *item) {
  const Tensor *tensor;
  switch (def->kind) {
    case ATTR_INT: *(int64_t *)item = choose_integer(choices); return true;
    case ATTR_FLOAT: *(float *)item = choose_real(choices); return true;
    case ATTR_BOOL: *(bool *)item = choose(choices, 2); return true;
    case ATTR_TYPE: *(DType *)item = choose_type(choices, def->allowed_types); return true;
    case ATTR_SHAPE: *(Shape *)item = choose_vaguer(choices, choose_shape(choices)); return true;
    case ATTR_STRING:
      *(Bytes *)item = def->allowed_string_count
                           ? def->allowed_strings[choose(choices, def->allowed_string_count)]
                           : choose_text(choices);
      return true;
    default:
      tensor = choose_tensor(choices, choose_type(choices, 0));
      if (tensor) *(Tensor *)item = *tensor;
      return tensor;
  }
}

static int choose_length(Choices *choices, const AttrDef *def) {
  if (choose(choices, 8) == 7) return choose(choices, LONGEST_LIST + 1);
  const int usual = def->kind == ATTR_INT && choose(choices, 4) < 3 ? 4 : choices->length;
  return def->has_minimum ? MAX(usual, (int)def->minimum) : usual;
}

bool choose_attr(Choices *choices, const AttrDef *def, Attr *attr) {
  const int count = def->is_list ? choose_length(choices, def) : 1;
  const size_t size = attr_item_size(def->kind);
  char *items = arena_alloc(choices->arena, (size_t)count + 1, size);
  for (int i = 0; i < count; i++) {
    if (!items || !choose_item(choices, def, items + (size_t)i * size)) return false;
  }
  *attr = (Attr){def->name, def->kind, def->is_list, count, .integers = (int64_t *)items};
  if (def->kind == ATTR_INT && count > 3 && choose(choices, 4) < 3) {
    ((int64_t *)items)[0] = ((int64_t *)items)[count - 1] = 1;  // As strides and windows have it.
  }
  if (!def->is_list && def->kind != ATTR_SHAPE && def->kind != ATTR_TENSOR)
    memcpy(&attr->string, items, size);
  return items;
}
