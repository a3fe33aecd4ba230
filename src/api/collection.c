// A graph's collections.
#include "api/graph.h"
#include "graph/collections.h"

static void add_member(Call *call, beck_graph graph, const char *name, Member member) {
  Canvas *canvas = pin_graph(call, graph);
  if (!canvas || !check_given(call, name, "the name") ||
      !canvas_check_owns(canvas, member.value.node, call->error) ||
      !canvas_lock_to_add(canvas, call->error)) {
    return;
  }
  const Collection *variables =
      member.kind == MEMBER_VARIABLE ? collection_find(canvas->graph, BECK_VARIABLES) : NULL;
  for (int i = variables ? variables->members.count - 1 : -1; i >= 0 && !member.initializer; i--) {
    const Member *known = &variables->members.items[i];
    if (value_equal(known->value, member.value)) member.initializer = known->initializer;
  }
  collection_add(canvas->graph, name, member, call->error);
  canvas_unlock(canvas);
}

void beck_collection_add_tensor(beck_scope scope, beck_graph graph, const char *name,
                                beck_tensor tensor) {
  CALL(scope);
  add_member(call, graph, name, (Member){MEMBER_TENSOR, .value = pin_value(call, tensor)});
}

void beck_collection_add_node(beck_scope scope, beck_graph graph, const char *name,
                              beck_node node) {
  CALL(scope);
  add_member(call, graph, name, (Member){MEMBER_NODE, .value.node = pin_node(call, node)});
}

void beck_collection_add_variable(beck_scope scope, beck_graph graph, const char *name,
                                  beck_variable variable) {
  CALL(scope);
  const Slot *slot = pin(call, variable.id, KIND_VARIABLE);
  if (!slot || !CHECK(call, slot->operand.value.node, "the variable is no graph's")) return;
  add_member(call, graph, name, (Member){MEMBER_VARIABLE, .value = slot->operand.value});
}

// Gives the collection's length, and the member at `index` if there is one.
static int look_up(Call *call, beck_graph graph, const char *name, int index, Member *member) {
  const Canvas *canvas = pin_graph(call, graph);
  if (!canvas || !check_given(call, name, "the name")) return 0;
  canvas_lock(canvas);
  const Collection *collection = collection_find(canvas->graph, name);
  const int count = collection ? collection->members.count : 0;
  if (index >= 0 && index < count) *member = collection->members.items[index];
  canvas_unlock(canvas);
  return count;
}

int beck_collection_count(beck_scope scope, beck_graph graph, const char *name) {
  CALL(scope);
  return look_up(call, graph, name, -1, NULL);
}

static Member find_member(Call *call, beck_graph graph, const char *name, int index) {
  Member member = {0};
  check_index(call, index, look_up(call, graph, name, index, &member), "member");
  return member;
}

beck_tensor beck_collection_tensor(beck_scope scope, beck_graph graph, const char *name,
                                   int index) {
  CALL(scope);
  const Member member = find_member(call, graph, name, index);
  CHECK(call, member.kind != MEMBER_NODE, "member %d of '%s' is a node, not a tensor", index, name);
  return give_value(call, member.value);
}

beck_node beck_collection_node(beck_scope scope, beck_graph graph, const char *name, int index) {
  CALL(scope);
  return give_node(call, find_member(call, graph, name, index).value.node);
}

beck_variable beck_collection_variable(beck_scope scope, beck_graph graph, const char *name,
                                       int index) {
  CALL(scope);
  const Member member = find_member(call, graph, name, index);
  if (!member.value.node || !CHECK(call, member.kind == MEMBER_VARIABLE,
                                   "member %d of '%s' is no variable", index, name)) {
    return (beck_variable){0};
  }
  const Attr *type = node_attr(member.value.node, "dtype");
  Operand handle = operand_of_value(member.value);
  return give_variable(call, &handle,
                       type && type->kind == ATTR_TYPE ? type->type : value_type(member.value));
}
