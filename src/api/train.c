// What the functions for layers, networks, optimizers and trainers share.
#include "api/train.h"

#include "api/attr.h"
#include "api/graph.h"

beck_network give_trainable(Call *call, Trainable *trainable) {
  const Family *family = trainable && call_ok(call) ? call->slot->scope.family : NULL;
  Predictor *predictor =
      family
          ? predictor_create(
                trainable, &(SessionOptions){.threads = family->threads, .engine = family->engine},
                call->error)
          : NULL;
  object_release((Object *)trainable);
  return (beck_network){predictor ? give_object(call, KIND_NETWORK, (Object *)predictor, NULL) : 0};
}

Attrs read_settings(Call *call, const beck_attr *settings, int count) {
  Attr *read = check_array(call, settings, count, "settings") ? CALL_NEW(call, Attr, count) : NULL;
  Library *library = NULL;
  for (int i = 0; read && i < count && call_ok(call); i++)
    read_attr(call, &settings[i], &read[i], &library);
  return call_ok(call) ? (Attrs){read, count} : NO_ATTRS;
}

// Shares the weight's counterpart, if that is in this graph.
static bool find_in_graph(Weight *weight, const Graph *graph, Operand *handle) {
  mutex_lock(&weight->variable->lock);
  const Node *node = weight->in_graph.value.node;
  const bool is_there = node && node->graph == graph;
  if (is_there) *handle = operand_share(&weight->in_graph);
  mutex_unlock(&weight->variable->lock);
  return is_there;
}

static bool add_to_graph(Weight *weight, const Recording *settings, Operand *handle, Sheet *sheet) {
  Operand initial = {0};
  if (!variable_read(weight->variable, &initial.tensor, NULL, sheet->error)) return false;
  Recording place = recording_on(settings->canvas);
  place.device = settings->device;
  const Value added = add_graph_variable(place, weight->name, &initial, weight_is_trained(weight),
                                         &sheet->arena, sheet->error);
  operand_release(&initial);
  if (!added.node) return false;
  *handle = operand_of_value(added);
  mutex_lock(&weight->variable->lock);
  Operand earlier = weight->in_graph;
  weight->in_graph = operand_share(handle);
  mutex_unlock(&weight->variable->lock);
  operand_release(&earlier);
  return true;
}

static Term declare_in_graph(Sheet *sheet, Weight *weight) {
  const Recording *settings = recorder_settings(sheet->builder);
  Operand handle;
  if (!sheet_check(sheet, find_in_graph(weight->original, settings->canvas->graph, &handle) ||
                              add_to_graph(weight->original, settings, &handle, sheet))) {
    return &sheet->failure;
  }
  const Term term = term_of(sheet, &handle);
  operand_release(&handle);
  return term;
}

Forward call_forward(Call *call, beck_scope scope, bool is_training) {
  const Recording *settings = call_recording(call);
  return (Forward){call_sheet(call, scope), is_training,
                   .declare = settings && !settings->canvas->depth ? declare_in_graph : NULL};
}

beck_variable give_weight(Call *call, beck_scope scope, Weight *weight) {
  Forward forward = call_forward(call, scope, false);
  const Term handle = forward.sheet ? forward_handle(&forward, weight) : NULL;
  if (!handle || !call_ok(call)) return (beck_variable){0};
  Operand share = operand_share(&handle->operand);
  return give_variable(call, &share, weight->type);
}

Term apply_after_effects(const Forward *forward, const char *op, Terms inputs) {
  Sheet *sheet = forward->sheet;
  Builder *own = sheet->builder;
  Recording settings = *recorder_settings(own);
  settings.controls = forward->effects.items;
  settings.control_count = forward->effects.count;
  Builder *waiting = sheet->has_failed ? NULL : recorder_create(&settings, sheet->error);
  if (!sheet_check(sheet, waiting)) return &sheet->failure;
  sheet->builder = waiting;
  const Term result = term_apply(sheet, op, inputs, NO_ATTRS);
  sheet->builder = own;
  object_release((Object *)waiting);
  return result;
}

const Tensor **pin_tensors(Call *call, const beck_tensor *tensors, int count) {
  const Tensor **pinned =
      check_array(call, tensors, count, "tensors") ? CALL_NEW(call, const Tensor *, count) : NULL;
  for (int i = 0; pinned && i < count; i++) pinned[i] = pin_tensor(call, tensors[i], DT_INVALID);
  return call_ok(call) ? pinned : NULL;
}
