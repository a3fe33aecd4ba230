// Weights, and lists of them.
#include "train/weight.h"

#include "base/memory.h"

static void destroy(Object *object) {
  Weight *weight = (Weight *)object;
  tensor_release(&weight->handle);
  operand_release(&weight->in_graph);
  if (weight->original != weight) object_release(&weight->original->object);
  mem_free(weight);
}

static const ObjectKind weight_kind = {"weight", .destroy = destroy};

Weight *weight_of_variable(const char *name, Variable *variable, WeightRole role, Error *error) {
  Tensor value, handle;
  if (!variable_read(variable, &value, NULL, error)) return NULL;
  tensor_release(&value);
  if (!tensor_create(&handle, DT_RESOURCE, &(Shape){0}, error)) return NULL;
  *(Object **)handle.data = object_retain(&variable->object);
  const size_t name_size = strlen(name) + 1;
  Weight *weight = mem_alloc(sizeof *weight + name_size);
  if (!weight) {
    tensor_release(&handle);
    return out_of_memory(error), NULL;
  }
  *weight = (Weight){.handle = handle,
                     .variable = variable,
                     .type = value.type,
                     .shape = value.shape,
                     .role = role,
                     .original = weight};
  object_init(&weight->object, &weight_kind);
  memcpy(weight->name, name, name_size);
  return weight;
}

Weight *weight_create(const char *name, const Tensor *value, WeightRole role, Error *error) {
  Variable *variable = variable_create(name, value->type);
  if (!variable) return out_of_memory(error), NULL;
  Weight *weight = variable_assign(variable, value, error)
                       ? weight_of_variable(name, variable, role, error)
                       : NULL;
  object_release(&variable->object);
  return weight;
}

Weight *weight_create_zeros(const char *name, DType type, const Shape *shape, WeightRole role,
                            Error *error) {
  Tensor zeros;
  if (!tensor_create(&zeros, type, shape, error)) return NULL;
  memset(zeros.data, 0, tensor_size(&zeros));
  Weight *weight = weight_create(name, &zeros, role, error);
  tensor_release(&zeros);
  return weight;
}

bool weight_check_fits(const Weight *weight, const Tensor *value, Error *error) {
  return (value->type == weight->type && shape_equal(&value->shape, &weight->shape)) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "variable '%s' is %s %s, but the value is %s %s",
              weight->name, dtype_name(weight->type), shape_text(&weight->shape).text,
              dtype_name(value->type), shape_text(&value->shape).text);
}

bool weight_assign(Weight *weight, const Tensor *value, Error *error) {
  return weight_check_fits(weight, value, error) && variable_assign(weight->variable, value, error);
}

// With one reference.
static Weight *renamed(Weight *weight, const char *name, Error *error) {
  if (same_text(name, weight->name)) return (Weight *)object_retain(&weight->object);
  Weight *alias = weight_of_variable(name, weight->variable, weight->role, error);
  if (!alias) return NULL;
  alias->original = (Weight *)object_retain(&weight->original->object);
  alias->l1 = weight->l1;
  alias->l2 = weight->l2;
  return alias;
}

bool weights_add_as(WeightList *list, Weight *weight, const char *name, Arena *arena,
                    Error *error) {
  for (int i = 0; i < list->count; i++) {
    if (list->items[i]->variable == weight->variable) return true;
  }
  const char *unique = name;
  for (int suffix = 1; unique && weights_find(list, unique); suffix++) {
    unique = arena_format(arena, "%s_%d", name, suffix);
  }
  if (!unique) return out_of_memory(error);
  Weight *listed = renamed(weight, unique, error);
  return object_give_to((Object *)listed, arena, error) &&
         (ARRAY_PUSH(arena, list, listed) || out_of_memory(error));
}

bool weights_add(WeightList *list, Weight *weight, Arena *arena, Error *error) {
  return weights_add_as(list, weight, weight->name, arena, error);
}

Weight *weights_find(const WeightList *list, const char *name) {
  for (int i = 0; i < list->count; i++) {
    if (same_text(list->items[i]->name, name)) return list->items[i];
  }
  return NULL;
}
