// Lists and optionals as objects, and the arithmetic on them.
#include "ops/state/variant.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "kernels/pointwise/formula.h"
#include "tensor/boxed_number.h"

static void destroy_variant(Object *object) {
  Variant *variant = (Variant *)object;
  sequence_free(&variant->items);
  storage_release(variant->memory);
}

const ObjectKind list_kind = {"list", .destroy = destroy_variant};
const ObjectKind optional_kind = {"optional", .destroy = destroy_variant};
const ObjectKind ragged_kind = {"ragged tensor", .destroy = destroy_variant};
const ObjectKind dataset_kind = {"data set", .destroy = destroy_variant};

Variant *variant_create(OpCall *call, Object **element, const ObjectKind *kind, DType type,
                        const Shape *item_shape) {
  Storage *memory = storage_create(op_pool(call), DT_UINT8, sizeof(Variant));
  if (!memory) return out_of_memory(call->error), NULL;
  Variant *variant = memory->data;
  *variant =
      (Variant){.memory = memory, .limit = UNKNOWN, .items = {type, .item_shape = *item_shape}};
  object_init(&variant->object, kind);
  object_release(*element);
  *element = &variant->object;
  return variant;
}

Variant *output_variant(OpCall *call, const ObjectKind *kind, DType type, const Shape *item_shape) {
  return output_allocate(call, 0, &(Shape){0})
             ? variant_create(call, call->outputs[0].data, kind, type, item_shape)
             : NULL;
}

Variant *as_variant(OpCall *call, Object *object, const ObjectKind *kind) {
  if (object && object->kind == kind) return (Variant *)object;
  error_set(call->error, CODE_INVALID_ARGUMENT, "the variant must be of kind '%s', but is '%s'",
            kind->name, object ? object->kind->name : "unset");
  return NULL;
}

Variant *input_variant(OpCall *call, int index, const ObjectKind *kind) {
  const Tensor *input = call->inputs[index];
  if (tensor_count(input) == 1) return as_variant(call, *(Object **)input->data, kind);
  error_set(call->error, CODE_INVALID_ARGUMENT, "input %d must be one %s, but has shape %s", index,
            kind->name, shape_text(&input->shape).text);
  return NULL;
}

bool infer_declared(OpCall *call) {
  const Attr *shapes = op_attr(call, "output_shapes");
  REQUIRE(call, shapes->count == call->output_count, "there are %d types, but %d shapes",
          call->output_count, shapes->count);
  for (int i = 0; i < shapes->count; i++) call->outputs[i].shape = shapes->shapes[i];
  *NEW_PARAMS(call, const Shape *) = shapes->shapes;
  return true;
}

bool output_declared(OpCall *call, int index, const Tensor *item) {
  const Shape *shape = *(const Shape *const *)call->params + index;
  Tensor *output = &call->outputs[index];
  REQUIRE(call, item->type == output->type && shapes_compatible(&item->shape, shape),
          "component %d is %s %s, not %s %s", index, dtype_name(item->type),
          shape_text(&item->shape).text, dtype_name(output->type), shape_text(shape).text);
  *output = tensor_share(item);
  return true;
}

// A loop can nest lists without end.
enum { DEEPEST_NESTING = 100 };

// Gives a + b, or zeros like `a` if `b` is NULL: both walk nested variants in the same way. `depth`
// counts the variants around them.
static bool combine(OpCall *call, const Tensor *result, const Tensor *a, const Tensor *b,
                    int depth);

static bool combine_items(OpCall *call, Sequence *result, const Sequence *a, const Sequence *b,
                          int64_t index, int depth) {
  const Tensor *first = sequence_item(a, index), *second = b ? sequence_item(b, index) : NULL;
  if (!first || (b && !second)) {
    return !(first || second) || sequence_put(call, result, index, first ? first : second);
  }
  Tensor item = {.type = first->type, .shape = first->shape};
  const bool ok = tensor_allocate(&item, op_pool(call), call->error) &&
                  combine(call, &item, first, second, depth) &&
                  sequence_put(call, result, index, &item);
  tensor_release(&item);
  return ok;
}

static bool combine_sequences(OpCall *call, Sequence *result, const Sequence *a, const Sequence *b,
                              int depth) {
  for (int64_t i = 0; i < a->stored || (b && i < b->stored); i++) {
    if (!combine_items(call, result, a, b, i, depth)) return false;
  }
  return true;
}

bool sequences_add(OpCall *call, Sequence *result, const Sequence *a, const Sequence *b) {
  return combine_sequences(call, result, a, b, 1);
}

static bool combine_numbers(OpCall *call, Object **result, const Tensor *a, Object *second) {
  Tensor b = *a;
  REQUIRE(call, !second || (unbox_number(second, &b) && b.type == a->type),
          "a variant's %s can only be added to another", boxed_type_name(a->type));
  Object *made = box_number(a->type, a->data);
  Tensor sum;
  if (!unbox_number(made, &sum)) return out_of_memory(call->error);
  bool ok = true;
  if (second && a->type == DT_BOOL) {
    *(bool *)sum.data |= *(const bool *)b.data;
  } else {
    ok = combine(call, &sum, a, second ? &b : NULL, 0);
  }
  object_release(*result);
  *result = made;
  return ok;
}

// `*result` may be `first` itself.
static bool combine_objects(OpCall *call, Object **result, Object *first, Object *second,
                            int depth) {
  Tensor number;
  if (unbox_number(first, &number)) return combine_numbers(call, result, &number, second);
  REQUIRE(call, depth < DEEPEST_NESTING, "variants are nested more than %d deep", DEEPEST_NESTING);
  // Items that share one variant make each level twice the work of the next.
  if (depth > 0 && !may_go_on(call->error)) return false;
  const Variant *a =
      as_variant(call, first, first->kind == &list_kind ? &list_kind : &optional_kind);
  const Variant *b = a && second ? as_variant(call, second, first->kind) : a;
  if (!b || !sequence_check_type(call, &a->items, b->items.type)) return false;
  Shape item_shape = a->items.item_shape;
  REQUIRE(
      call, a->items.length == b->items.length && shape_merge(&item_shape, &b->items.item_shape),
      "%" PRId64 " items of shape %s cannot be added to %" PRId64 " of shape %s", b->items.length,
      shape_text(&b->items.item_shape).text, a->items.length, shape_text(&item_shape).text);
  Object *made = NULL;
  Variant *sum = variant_create(call, &made, first->kind, a->items.type, &item_shape);
  if (sum) sum->items.length = a->items.length;
  const bool ok =
      sum && combine_sequences(call, &sum->items, &a->items, second ? &b->items : NULL, depth + 1);
  object_release(*result);
  *result = made;
  return ok;
}

// An element that is unset counts as zero.
static bool combine_variants(OpCall *call, Object **result, Object *const *a, Object *const *b,
                             int64_t count, int depth) {
  for (int64_t i = 0; i < count; i++) {
    if (a[i] && (!b || b[i])) {
      if (!combine_objects(call, &result[i], a[i], b ? b[i] : NULL, depth)) return false;
    } else {
      elements_assign(DT_VARIANT, (void *)&result[i], (const void *)(b && !a[i] ? &b[i] : &a[i]),
                      1);
    }
  }
  return true;
}

static bool combine(OpCall *call, const Tensor *result, const Tensor *a, const Tensor *b,
                    int depth) {
  REQUIRE(call, !b || (a->type == b->type && shape_equal(&a->shape, &b->shape)),
          "an item of %s %s cannot be added to one of %s %s", dtype_name(b->type),
          shape_text(&b->shape).text, dtype_name(a->type), shape_text(&a->shape).text);
  const int64_t count = tensor_count(a);
  if (a->type == DT_VARIANT) {
    return combine_variants(call, (Object **)result->data, (Object *const *)a->data,
                            b ? (Object *const *)b->data : NULL, count, depth);
  }
  if (!b) {
    memset(result->data, 0, tensor_size(result));
    return true;
  }
  REQUIRE(call, dtype_in(a->type, DTYPES_FLOAT | DTYPES_INTEGER | DTYPES_COMPLEX),
          "items of type %s cannot be added", dtype_name(a->type));
  const Formula addition = {DO_ADD, (uint8_t)a->type, (uint8_t)a->type, 0};
  formula_apply(addition, result->data, a->data, b->data, a->data, count);
  return true;
}

bool run_variant_zeros(OpCall *call) {
  return combine(call, call->outputs, call->inputs[0], NULL, 0);
}

bool run_variant_sum(OpCall *call) {
  for (int i = 1; i < call->input_count; i++) {
    if (!combine(call, call->outputs, i == 1 ? call->inputs[0] : call->outputs, call->inputs[i],
                 0)) {
      return false;
    }
  }
  return true;
}
