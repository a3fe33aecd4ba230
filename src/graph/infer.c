// Static shapes and small constants.
#include "graph/infer.h"

#include <math.h>
#include <stdalign.h>

#include "base/memory.h"
#include "graph/execute.h"
#include "kernels/convert.h"

// In elements: enough for shapes, paddings and scalars.
enum { SMALL_OUTPUT = 64, SMALL_INPUT = 1024 };

const Tensor **input_tensors(Values inputs, Arena *arena) {
  static const Tensor unconnected = {.shape.rank = UNKNOWN};
  const Tensor **tensors = ARENA_NEW(arena, const Tensor *, inputs.count);
  for (int i = 0; tensors && i < inputs.count; i++) {
    tensors[i] = inputs.items[i].node ? value_tensor(inputs.items[i]) : &unconnected;
  }
  return tensors;
}

// Objects are never constant: a list is changed in place, and a handle belongs to a session.
static bool is_constant(const Node *node, const OpCall *call) {
  const Op *op = &node->def->op;
  if (!node->input_count || op->flags & (OP_STATEFUL | OP_IS_PLACEHOLDER)) return false;
  for (int i = 0; i < node->input_count; i++) {
    const Value input = node->inputs[i];
    if (!input.node) return false;
    const bool is_settled =
        op->flags & OP_READS_SHAPES ? shape_is_known(value_shape(input)) : value_is_constant(input);
    if (!is_settled) return false;
  }
  for (int i = 0; i < node->output_count; i++) {
    if (dtype_in(node->outputs[i].type, DTYPES_OBJECT) || node->facts[i].is_ref) return false;
  }
  return (op->run || call->is_view) && !op_calls_functions(node->def);
}

// Whether it could not ask for a large result, as a range's limit or an encoded image can.
static bool is_modest(const Tensor *input) {
  if (!dtype_in(input->type, DTYPES_INTEGER | DTYPE_BIT(DT_BOOL))) return false;
  for (int64_t i = 0; i < tensor_count(input); i++) {
    if (fabs(tensor_real(input, i)) > SMALL_INPUT) return false;
  }
  return true;
}

// Strings are left alone, since each of a few dozen nodes could double one.
static bool is_cheap(const OpCall *call) {
  bool has_open_shape = false;
  for (int i = 0; i < call->output_count && !call->is_view; i++) {
    const Tensor *output = &call->outputs[i];
    if (output->type == DT_STRING || tensor_count(output) > SMALL_OUTPUT) return false;
    has_open_shape |= !shape_is_known(&output->shape);
  }
  for (int i = 0; i < call->input_count && !op_has(call->def, OP_READS_SHAPES); i++) {
    const Tensor *input = call->inputs[i];
    if (!input->data || (!call->is_view && tensor_count(input) > SMALL_INPUT)) return false;
    if (has_open_shape && !is_modest(input)) return false;
  }
  return true;
}

// A constant that cannot be computed is left for a run to report.
static bool fold(Node *node, OpCall *call) {
  if (is_cheap(call)) {
    if (!op_execute(call)) {
      return call->error->code != CODE_RESOURCE_EXHAUSTED && op_infer(call);
    }
    bool kept = true;
    for (int i = 0; i < node->output_count; i++) {
      kept &= tensor_give_to(&node->outputs[i], &node->graph->arena);
    }
    if (!kept) return out_of_memory(call->error);
  }
  for (int i = 0; i < node->output_count; i++) node->facts[i].is_constant = true;
  return true;
}

// Entries of a partly known shape may all be known, though the shape that they came from is not.
static bool is_spelled_out(const Node *node) {
  const Held *held = node->output_count == 1 ? node->facts[0].held : NULL;
  const Tensor *output = node->outputs;
  return held && (output->type == DT_INT32 || output->type == DT_INT64) &&
         !node_has(node, OP_STATEFUL) && !op_calls_functions(node->def) &&
         shape_is_known(&held->shape) && tensor_count(output) == held->shape.rank;
}

static bool fold_spelled(Node *node, Error *error) {
  Tensor *output = node->outputs;
  if (!tensor_allocate(output, NULL, error)) return false;
  convert_elements(output->type, output->data, DT_INT64, node->facts[0].held->shape.dims,
                   tensor_count(output));
  node->facts[0].is_constant = true;
  return tensor_give_to(output, &node->graph->arena) || out_of_memory(error);
}

static bool infer_with(Node *node, Arena *temporary, Error *error) {
  const Held **input_held = ARENA_NEW(temporary, const Held *, node->input_count);
  alignas(CACHE_LINE) char params[PARAMS_CAPACITY];
  OpCall call = {
      .inputs = input_tensors(node_inputs(node), temporary),
      .outputs = node->outputs,
      .params = params,
      .error = error,
      .input_count = node->input_count,
      .output_count = node->output_count,
      .threads = 1,
      .def = node->def,
      .attrs = node->attrs.items,
      .name = node->name,
      .input_held = input_held,
      .output_held = ARENA_NEW(temporary, Held, node->output_count),
  };
  if (!input_held || !call.inputs || !call.output_held) return out_of_memory(error);
  for (int i = 0; i < node->input_count; i++) {
    if (node->inputs[i].node) input_held[i] = value_facts(node->inputs[i])->held;
  }
  if (!op_infer(&call)) return false;
  node->is_view = call.is_view && !call.lacks_values;
  for (int i = 0; i < node->output_count; i++) {
    if (call.output_held[i].type == DT_INVALID) continue;
    node->facts[i].held = ARENA_COPY(&node->graph->arena, &call.output_held[i], 1);
    if (!node->facts[i].held) return out_of_memory(error);
  }
  if (is_constant(node, &call)) return fold(node, &call);
  return !is_spelled_out(node) || fold_spelled(node, error);
}

// Shape rules trust the types that the op declares.
static bool has_untyped_value(const Node *node) {
  for (int i = 0; i < node->input_count; i++) {
    if (node->inputs[i].node && value_type(node->inputs[i]) == DT_INVALID) return true;
  }
  for (int i = 0; i < node->output_count; i++) {
    if (node->outputs[i].type == DT_INVALID) return true;
  }
  return false;
}

static void forget_outputs(Node *node) {
  for (int i = 0; i < node->output_count; i++) {
    node->outputs[i] = (Tensor){.type = node->outputs[i].type, .shape.rank = UNKNOWN};
  }
}

static bool infer_constant(Node *node, Error *error) {
  const Tensor *value = node->attrs.items[0].tensor;
  if (value->type != node->outputs[0].type) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the value is %s, but 'dtype' is %s",
                dtype_name(value->type), dtype_name(node->outputs[0].type));
  }
  node->outputs[0] = *value;
  node->facts[0].is_constant = true;
  return true;
}

bool node_infer(Node *node, Error *error) {
  forget_outputs(node);
  if (!node->def) return true;
  if (node_is(node, "Const")) return infer_constant(node, error);
  if (node->graph->skips_inference || has_untyped_value(node)) return true;
  Held buffer[8];
  Arena temporary = arena_over(buffer, sizeof buffer);
  const bool ok = infer_with(node, &temporary, error);
  arena_free(&temporary);
  if (!ok) forget_outputs(node);
  return ok;
}
