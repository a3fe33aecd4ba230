// Optimizers and losses.
#include "train/optimizer.h"

#include <beck/gradient.h>
#include <beck/optimizer.h>
#include <beck/variable.h>

#include "api/train.h"
#include "train/loss.h"

beck_optimizer beck_optimizer_create_with(beck_scope scope, const char *description,
                                          const beck_attr *settings, int count) {
  CALL(scope);
  const Attrs given = read_settings(call, settings, count);
  Optimizer *optimizer = check_given(call, description, "the description")
                             ? optimizer_create(description, given, call->error)
                             : NULL;
  return (beck_optimizer){optimizer ? give_object(call, KIND_OPTIMIZER, (Object *)optimizer, NULL)
                                    : 0};
}

beck_optimizer beck_optimizer_create(beck_scope scope, const char *description) {
  return beck_optimizer_create_with(scope, description, NULL, 0);
}

// With one reference. A graph's variable has no value here, so a weight of zeros stands in for it.
static Weight *weight_for(Call *call, Optimizer *optimizer, const Slot *variable) {
  const Value value = variable->operand.value;
  if (!value.node) {
    Variable *own = variable_of(&variable->operand.tensor, call->error);
    return own ? weight_of_variable(own->name, own, WEIGHT_LEARNED, call->error) : NULL;
  }
  Weight *weight = optimizer_find_in_graph(optimizer, value);
  if (weight) return (Weight *)object_retain(&weight->object);
  const Held *held = value_facts(value)->held;
  if (!CHECK(call, value_type(value) == DT_RESOURCE && held && shape_is_known(&held->shape),
             "'%s' must be a resource variable of known shape to be optimized", value.node->name)) {
    return NULL;
  }
  weight =
      weight_create_zeros(value.node->name, held->type, &held->shape, WEIGHT_LEARNED, call->error);
  if (weight) weight->in_graph = operand_share(&variable->operand);
  return weight;
}

beck_node beck_optimizer_apply(beck_scope scope, beck_optimizer optimizer,
                               const beck_variable *variables, const beck_tensor *gradients,
                               const beck_tensor *rows, int count) {
  CALL(scope);
  Optimizer *pinned = pin_object(call, optimizer.id, KIND_OPTIMIZER);
  Forward forward = call_forward(call, scope, true);
  const Terms values = pin_terms(call, forward.sheet, gradients, count);
  Weight **weights =
      check_array(call, variables, count, "variables") ? CALL_NEW(call, Weight *, count) : NULL;
  Gradient *given = CALL_NEW(call, Gradient, count);
  for (int i = 0; given && i < count && call_ok(call); i++) {
    const Slot *slot = pin(call, variables[i].id, KIND_VARIABLE);
    weights[i] = slot ? weight_for(call, pinned, slot) : NULL;
    if (!weights[i] || !object_give_to((Object *)weights[i], &call->arena, call->error)) break;
    forward_bind(&forward, weights[i], term_of(forward.sheet, &slot->operand));
    const Operand *indices = rows && rows[i].id ? pin_operand(call, rows[i]) : NULL;
    given[i].indices = indices ? term_of(forward.sheet, indices) : NULL;
    given[i].values = values.items[i]->operand.is_literal
                          ? term_cast(values.items[i], weights[i]->type)
                          : values.items[i];
  }
  if (call_ok(call)) optimizer_apply(pinned, &forward, weights, given, count);
  if (!call_ok(call) || !forward.effects.count) return (beck_node){0};
  return give_node(call, apply_after_effects(&forward, "NoOp", NO_TERMS)->node);
}

beck_node beck_minimize(beck_scope scope, beck_optimizer optimizer, beck_tensor loss,
                        const beck_variable *variables, int count) {
  CALL(scope);
  if (!check_array(call, variables, count, "variables")) return (beck_node){0};
  beck_tensor *handles = CALL_NEW(call, beck_tensor, 3 * (size_t)count);
  if (!handles) return (beck_node){0};
  beck_tensor *gradients = handles + count, *rows = gradients + count;
  for (int i = 0; i < count; i++) handles[i] = beck_variable_resource(scope, variables[i]);
  beck_differentiate(scope, &(beck_gradient_request){&loss, 1, handles, .x_count = count},
                     gradients, rows);
  const beck_node step = beck_optimizer_apply(scope, optimizer, variables, gradients, rows, count);
  for (size_t i = 0; i < 3 * (size_t)count; i++) beck_close(handles[i]);
  return step;
}

beck_variable beck_optimizer_learning_rate(beck_scope scope, beck_optimizer optimizer) {
  CALL(scope);
  const Optimizer *pinned = pin_object(call, optimizer.id, KIND_OPTIMIZER);
  return pinned ? give_weight(call, scope, optimizer_rate(pinned)) : (beck_variable){0};
}

beck_tensor beck_loss(beck_scope scope, const char *description, beck_tensor truth,
                      beck_tensor prediction) {
  CALL(scope);
  const Terms given = pin_terms(call, call_sheet(call, scope), BECK_LIST(truth, prediction));
  if (!check_given(call, description, "the description")) return (beck_tensor){0};
  return give_term(
      call, loss_mean(loss_of_samples(description, given.items[0], given.items[1]), NULL, NULL));
}
