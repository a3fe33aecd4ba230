// Closing, moving, sharing and listing handles of any kind.
#include <stdio.h>

#include "api/call.h"

void beck_close_id(uint64_t id) {
  Slot *slot = slot_close(id);
  if (slot) slot_destroy(slot);
}

static Slot *pin_movable(Call *call, uint64_t id) {
  Slot *slot = pin_any(call, id, "handle");
  return slot && CHECK(call, slot->kind != KIND_SCOPE, "a scope cannot change its owner") ? slot
                                                                                          : NULL;
}

void beck_move_id(beck_scope scope, uint64_t id) {
  CALL(scope);
  Slot *slot = pin_movable(call, id);
  if (slot && !scope_adopt(call->slot, slot)) out_of_memory(call->error);
}

void beck_detach_id(beck_scope scope, uint64_t id) {
  CALL(scope);
  Slot *slot = pin_movable(call, id);
  if (slot) slot->owner = 0;
}

static uint64_t share(beck_scope scope, uint64_t id, Kind kind) {
  CALL(scope);
  const Slot *original = pin(call, id, kind);
  Slot *slot = new_slot(call, kind);
  if (!original || !slot) return 0;
  if (holds_operand(kind)) {
    slot->operand = operand_share(&original->operand);
    slot->variable_type = original->variable_type;
  } else {
    slot->object = object_retain(original->object);
    slot->part = original->part;
  }
  return give_slot(call, slot);
}

beck_tensor beck_tensor_share(beck_scope scope, beck_tensor tensor) {
  return (beck_tensor){share(scope, tensor.id, KIND_TENSOR)};
}

beck_buffer beck_buffer_share(beck_scope scope, beck_buffer buffer) {
  return (beck_buffer){share(scope, buffer.id, KIND_BUFFER)};
}

beck_model beck_model_share(beck_scope scope, beck_model model) {
  return (beck_model){share(scope, model.id, KIND_MODEL)};
}

beck_variable beck_variable_share(beck_scope scope, beck_variable variable) {
  return (beck_variable){share(scope, variable.id, KIND_VARIABLE)};
}

beck_function beck_function_share(beck_scope scope, beck_function function) {
  return (beck_function){share(scope, function.id, KIND_FUNCTION)};
}

beck_graph beck_graph_share(beck_scope scope, beck_graph graph) {
  return (beck_graph){share(scope, graph.id, KIND_GRAPH)};
}

beck_node beck_node_share(beck_scope scope, beck_node node) {
  return (beck_node){share(scope, node.id, KIND_NODE)};
}

beck_session beck_session_share(beck_scope scope, beck_session session) {
  return (beck_session){share(scope, session.id, KIND_SESSION)};
}

beck_network beck_network_share(beck_scope scope, beck_network network) {
  return (beck_network){share(scope, network.id, KIND_NETWORK)};
}

static beck_handle_info describe(const Slot *slot) {
  beck_handle_info info = {slot_id(slot), {owner_id(slot)}, kind_name(slot->kind), ""};
  if (!holds_operand(slot->kind)) return info;
  const Node *node = slot->operand.value.node;
  const Tensor *tensor = &slot->operand.tensor;
  if (node) {
    snprintf(info.description, sizeof info.description, "%s '%s'", node->type, node->name);
  } else if (slot->kind == KIND_VARIABLE) {
    snprintf(info.description, sizeof info.description, "%s", dtype_name(slot->variable_type));
  } else {
    snprintf(info.description, sizeof info.description, "%s %.64s", dtype_name(tensor->type),
             shape_text(&tensor->shape).text);
  }
  return info;
}

int beck_live_handles(beck_handle_info *handles, int capacity) {
  int count = 0;
  for (uint32_t index = 1, end = slots_end(); index < end; index++) {
    Slot *slot = slot_pin((slot_at(index)->state & ~(uint64_t)UINT32_MAX) | index);
    if (!slot) continue;
    if (handles && count < capacity) handles[count] = describe(slot);
    count++;
    unpin(slot);
  }
  return count;
}
