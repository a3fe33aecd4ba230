// What an operation is, and how it is connected.
#include "compat/internal.h"
#include "formats/tensor_proto.h"
#include "graph/uses.h"

const char *TF_OperationName(TF_Operation *node) { return node->name; }

const char *TF_OperationOpType(TF_Operation *node) { return node->type; }

const char *TF_OperationDevice(TF_Operation *node) { return node->device; }

int TF_OperationNumOutputs(TF_Operation *node) { return node->output_count; }

int TF_OperationNumInputs(TF_Operation *node) { return node->input_count; }

static DType type_code(DType type, bool is_ref) {
  return is_ref ? (DType)(type + DTYPE_REF_OFFSET) : type;
}

DType TF_OperationOutputType(TF_Output output) {
  if (output.index < 0 || output.index >= output.node->output_count) return DT_INVALID;
  return type_code(value_type(output), value_facts(output)->is_ref);
}

TF_Output TF_OperationInput(TF_Input input) {
  const bool exists = input.index >= 0 && input.index < input.node->input_count;
  return exists ? input.node->inputs[input.index] : (TF_Output){NULL, -1};
}

DType TF_OperationInputType(TF_Input input) {
  const Node *node = input.node;
  const Value source = TF_OperationInput(input);
  if (!source.node) return DT_INVALID;
  return type_code(value_type(source),
                   node->def && arg_at(node->def->inputs, node->attrs.items, input.index)->is_ref);
}

void TF_OperationAllInputs(TF_Operation *node, TF_Output *inputs, int capacity) {
  for (int i = 0; i < node->input_count && i < capacity; i++) inputs[i] = node->inputs[i];
}

const ArgDef *argument_find(const OpDef *def, const ArgDef *args, int count, const char *name,
                            Error *error) {
  for (int i = 0; i < count; i++) {
    if (same_text(args[i].name, name)) return &args[i];
  }
  error_set(error, CODE_INVALID_ARGUMENT, "%s has no argument '%s'", def->name, name);
  return NULL;
}

static int list_length(const Node *node, bool is_input, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, node && name, -1);
  const OpDef *def = node->def;
  if (!def) {
    error_set(status, CODE_NOT_FOUND, "Beck lacks the op %s, and so its arguments", node->type);
    return -1;
  }
  const ArgDef *arg = is_input ? argument_find(def, def->inputs, def->input_count, name, status)
                               : argument_find(def, def->outputs, def->output_count, name, status);
  return arg ? arg_length(arg, node->attrs.items) : -1;
}

int TF_OperationInputListLength(TF_Operation *node, const char *name, TF_Status *status) {
  return list_length(node, true, name, status);
}

int TF_OperationOutputListLength(TF_Operation *node, const char *name, TF_Status *status) {
  return list_length(node, false, name, status);
}

int TF_OperationNumControlInputs(TF_Operation *node) { return node->control_count; }

int TF_OperationGetControlInputs(TF_Operation *node, TF_Operation **controls, int capacity) {
  for (int i = 0; i < node->control_count && i < capacity; i++) controls[i] = node->controls[i];
  return node->control_count;
}

// Counts the users of one output, or with CONTROL_INPUT the nodes that wait for this one, and lists
// the first `capacity` in whichever array is given.
static int find_consumers(Node *node, int output, TF_Input *inputs, Node **nodes, int capacity) {
  Uses uses;
  mutex_lock(&node->graph->lock);
  node_uses(node, &uses);
  int count = 0;
  for (int i = 0; i < uses.count; i++) {
    const Use use = uses.items[i];
    if (use.output != output) continue;
    if (inputs && count < capacity) inputs[count] = (TF_Input){use.user, use.input};
    if (nodes && count < capacity) nodes[count] = use.user;
    count++;
  }
  mutex_unlock(&node->graph->lock);
  return count;
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return find_consumers(output.node, output.index, NULL, NULL, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int capacity) {
  return find_consumers(output.node, output.index, consumers, NULL, capacity);
}

int TF_OperationNumControlOutputs(TF_Operation *node) {
  return find_consumers(node, CONTROL_INPUT, NULL, NULL, 0);
}

int TF_OperationGetControlOutputs(TF_Operation *node, TF_Operation **followers, int capacity) {
  return find_consumers(node, CONTROL_INPUT, NULL, followers, capacity);
}
