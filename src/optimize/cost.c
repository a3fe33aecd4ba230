// Estimates what a node costs from its arithmetic and from the bytes that it touches.
#include "optimize/cost.h"

#include <stdalign.h>

#include "base/cpu.h"
#include "base/macros.h"
#include "base/memory.h"
#include "graph/execute.h"
#include "ops/pointwise/pointwise.h"
#include "optimize/cut.h"

// Each is for one cycle of one core. Far bytes are in another core's cache, or in the shared one.
enum { FLOPS = 24, NEAR_BYTES = 48, FAR_BYTES = 12 };

enum { CALL_CYCLES = 100, MOST_INPUTS = 16 };

static double arithmetic_cycles(const Node *node) {
  if (node->input_count > MOST_INPUTS || node->output_count > CHAIN_MAX_OUTPUTS) return 0;
  const Tensor *inputs[MOST_INPUTS];
  for (int i = 0; i < node->input_count; i++) inputs[i] = value_tensor(node->inputs[i]);
  alignas(CACHE_LINE) char params[PARAMS_CAPACITY];
  Tensor outputs[CHAIN_MAX_OUTPUTS];
  memcpy(outputs, node->outputs, (size_t)node->output_count * sizeof *outputs);
  Error ignored;
  OpCall call = {.inputs = inputs,
                 .outputs = outputs,
                 .params = params,
                 .error = &ignored,
                 .input_count = node->input_count,
                 .output_count = node->output_count,
                 .threads = 1,
                 .def = node->def,
                 .attrs = node->attrs.items,
                 .name = node->name};
  if (!op_infer(&call)) return 0;
  if (node->def->op.run != run_chain) return (double)call.flops / FLOPS;
  const Chain *chain = call.params;
  return chain->step_count ? (double)chain->cost * (double)chain->count / FORMULA_BLOCK : 0;
}

static Cost scan_cost(const Node *node, int threads) {
  const NodeList *nodes = &node->bodies[0]->nodes;
  const double turns = (double)node_attr(node, "turns")->integer;
  Cost sum = {0};
  for (int n = 0; n < nodes->count; n++) cost_add(&sum, node_cost(nodes->items[n], threads), turns);
  return sum;
}

Cost node_cost(const Node *node, int threads) {
  if (node_is(node, "_Scan")) return scan_cost(node, threads);
  if (!node->input_count || node->is_view || node->body_count || !has_plain_values(node)) {
    return (Cost){0};
  }
  double weights = 0, values = 0;
  for (int i = 0; i < node->input_count; i++) {
    const Value input = node->inputs[i];
    *(value_is_constant(input) ? &weights : &values) += (double)tensor_size(value_tensor(input));
  }
  for (int i = 0; i < node->output_count; i++) values += (double)tensor_size(&node->outputs[i]);
  const double cache = (double)cpu_cache_size(2);
  Cost cost = {arithmetic_cycles(node) + values / NEAR_BYTES,
               weights / (weights > cache ? FAR_BYTES : NEAR_BYTES) + CALL_CYCLES, 0};
  const double alone = cost.work + cost.fixed + (values > cache ? values / FAR_BYTES : 0);
  const double divided = (cost.work + cost.fixed + values / FAR_BYTES) / threads + MEETING_CYCLES;
  cost.shared = MIN(alone, divided);
  return cost;
}
