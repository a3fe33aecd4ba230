// Looking inside a graph's nodes.
#include "api/attr.h"
#include "api/graph.h"
#include "graph/attr_proto.h"
#include "graph/export.h"
#include "graph/uses.h"

beck_node_info beck_node_describe(beck_scope scope, beck_node node) {
  CALL(scope);
  const Node *self = pin_node(call, node);
  if (!self) return (beck_node_info){.name = "", .type = "", .device = ""};
  return (beck_node_info){self->name,         self->type,        self->device,
                          self->id,           self->input_count, self->control_count,
                          self->output_count, self->attrs.count};
}

beck_tensor beck_node_input(beck_scope scope, beck_node node, int index) {
  CALL(scope);
  const Node *self = pin_node(call, node);
  if (!self || !check_index(call, index, self->input_count, "input")) return (beck_tensor){0};
  return give_value(call, self->inputs[index]);
}

beck_node beck_node_control(beck_scope scope, beck_node node, int index) {
  CALL(scope);
  const Node *self = pin_node(call, node);
  if (!self || !check_index(call, index, self->control_count, "control input"))
    return (beck_node){0};
  return give_node(call, self->controls[index]);
}

beck_tensor beck_node_output(beck_scope scope, beck_node node, int index) {
  CALL(scope);
  Node *self = pin_node(call, node);
  if (!self || !check_index(call, index, self->output_count, "output")) return (beck_tensor){0};
  return give_value(call, node_output(self, index));
}

static const Attr *find_attr(Call *call, const Node *node, const char *name) {
  if (!check_given(call, name, "the name")) return NULL;
  const Attr *attr = node_attr(node, name);
  if (attr) return attr;
  error_set(call->error, CODE_NOT_FOUND, "'%s' has no attribute '%s'", node->name, name);
  for (int i = 0; i < node->attrs.count; i++) {
    error_append(call->error, "%s%s", i ? ", " : ": it has ", node->attrs.items[i].name);
  }
  return NULL;
}

static beck_attr give_attr(Call *call, const Node *node, const Attr *attr) {
  const beck_attr none = {.name = ""}, result = attr ? public_attr(call, attr, node->graph) : none;
  return call_ok(call) ? result : none;
}

beck_attr beck_node_attr(beck_scope scope, beck_node node, const char *name) {
  CALL(scope);
  const Node *self = pin_node(call, node);
  return give_attr(call, self, self ? find_attr(call, self, name) : NULL);
}

beck_attr beck_node_attr_at(beck_scope scope, beck_node node, int index) {
  CALL(scope);
  const Node *self = pin_node(call, node);
  const bool exists = self && check_index(call, index, self->attrs.count, "attribute");
  return give_attr(call, self, exists ? &self->attrs.items[index] : NULL);
}

beck_buffer beck_node_attr_message(beck_scope scope, beck_node node, const char *name) {
  CALL(scope);
  const Node *self = pin_node(call, node);
  const Attr *attr = self ? find_attr(call, self, name) : NULL;
  Bytes message;
  return attr && attr_pack(attr, &message, call->error) ? give_buffer(call, message)
                                                        : (beck_buffer){0};
}

beck_buffer beck_node_message(beck_scope scope, beck_node node) {
  CALL(scope);
  const Node *self = pin_node(call, node);
  Bytes message;
  return self && node_export(self, &message, call->error) ? give_buffer(call, message)
                                                          : (beck_buffer){0};
}

beck_node beck_tensor_node(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  return give_node(call, pin_value(call, tensor).node);
}

int beck_tensor_index(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  return pin_value(call, tensor).index;
}

// Those of one output, or of CONTROL_INPUT, in the call's arena.
static Uses find_consumers(Call *call, Value value) {
  Array(Use) found = {0};
  if (!value.node || !call_ok(call)) return (Uses){0};
  mutex_lock(&value.node->graph->lock);
  Uses all;
  if (!node_uses(value.node, &all)) out_of_memory(call->error);
  for (int i = 0; i < all.count; i++) {
    if (all.items[i].output == value.index && !ARRAY_PUSH(&call->arena, &found, all.items[i])) {
      out_of_memory(call->error);
    }
  }
  mutex_unlock(&value.node->graph->lock);
  return (Uses){found.items, found.count};
}

int beck_tensor_consumers(beck_scope scope, beck_tensor tensor, beck_consumer *consumers,
                          int capacity) {
  CALL(scope);
  check_array(call, consumers, capacity, "consumers");
  const Uses found = find_consumers(call, pin_value(call, tensor));
  for (int i = 0; i < found.count && i < capacity; i++) {
    consumers[i] = (beck_consumer){give_node(call, found.items[i].user), found.items[i].input};
  }
  return call_ok(call) ? found.count : 0;
}

int beck_node_followers(beck_scope scope, beck_node node, beck_node *followers, int capacity) {
  CALL(scope);
  check_array(call, followers, capacity, "followers");
  const Uses found = find_consumers(call, node_output(pin_node(call, node), CONTROL_INPUT));
  for (int i = 0; i < found.count && i < capacity; i++)
    followers[i] = give_node(call, found.items[i].user);
  return call_ok(call) ? found.count : 0;
}
