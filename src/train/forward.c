// A forward pass's use of weights.
#include "train/forward.h"

#include "train/initializer.h"

// NULL after an error.
static WeightUse *use_of(Forward *forward, Weight *weight) {
  Sheet *sheet = forward->sheet;
  if (sheet->has_failed) return NULL;
  for (int i = 0; i < forward->uses.count; i++) {
    if (forward->uses.items[i]->weight->variable == weight->variable) return forward->uses.items[i];
  }
  WeightUse *use = SHEET_NEW(sheet, WeightUse, 1);
  if (use) use->weight = weight;
  const bool is_listed =
      use && (ARRAY_PUSH(&sheet->arena, &forward->uses, use) || out_of_memory(sheet->error));
  return sheet_check(sheet, is_listed) ? use : NULL;
}

Term forward_handle(Forward *forward, Weight *weight) {
  WeightUse *use = use_of(forward, weight);
  if (!use) return &forward->sheet->failure;
  if (!use->handle) {
    use->handle = forward->declare ? forward->declare(forward->sheet, weight)
                                   : term_of_tensor(forward->sheet, &weight->handle);
  }
  return use->handle;
}

void forward_bind(Forward *forward, Weight *weight, Term handle) {
  WeightUse *use = use_of(forward, weight);
  if (use) use->handle = handle;
}

Term forward_read(Forward *forward, Weight *weight) {
  WeightUse *use = use_of(forward, weight);
  if (!use) return &forward->sheet->failure;
  if (use->value) return use->value;
  const Term handle = forward_handle(forward, weight);
  use->value = OP_WITH("ReadVariableOp", ATTRS(type_attr("dtype", weight->type)), handle);
  // A function's body does not know the shape of a variable that it captures.
  if (!shape_is_known(term_static_shape(use->value))) {
    use->value = OP("Reshape", use->value,
                    term_ints(forward->sheet, weight->shape.dims, weight->shape.rank));
  }
  return use->value;
}

void forward_assign(Forward *forward, Weight *weight, Term value) {
  WeightUse *use = use_of(forward, weight);
  if (!use) return;
  use->value = value;
  use->is_assigned = true;
}

void forward_commit(Forward *forward) {
  for (int i = 0; i < forward->uses.count; i++) {
    WeightUse *use = forward->uses.items[i];
    if (!use->is_assigned) continue;
    use->is_assigned = false;
    forward_add_effect(forward,
                       OP("AssignVariableOp", forward_handle(forward, use->weight), use->value));
  }
}

void forward_add_effect(Forward *forward, Term op) {
  Sheet *sheet = forward->sheet;
  if (sheet->has_failed || !op->node) return;
  sheet_check(
      sheet, ARRAY_PUSH(&sheet->arena, &forward->effects, op->node) || out_of_memory(sheet->error));
}

void forward_add_penalty(Forward *forward, Term scalar) {
  forward->penalty = forward->penalty ? OP("AddV2", forward->penalty, scalar) : scalar;
}

void forward_penalize_weights(Forward *forward, const WeightList *weights) {
  for (int i = 0; i < weights->count; i++) {
    Weight *weight = weights->items[i];
    if (!weight_is_trained(weight) || (weight->l1 == 0 && weight->l2 == 0)) continue;
    const Term value = forward_read(forward, weight);
    forward_add_penalty(forward, term_penalty(value, weight->l1, weight->l2));
  }
}

Term forward_draw_seed(Forward *forward, Weight *state) {
  const Term seed = forward_read(forward, state);
  const Term step = term_ints(forward->sheet, (const int64_t[]){0, 1}, 2);
  forward_assign(forward, state, MATH("seed + step", seed, step));
  return seed;
}
