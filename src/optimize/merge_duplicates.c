// Computes once what several nodes compute alike.
#include "optimize/passes.h"

// Constants are left to folding. An object is not shared, since its one user may change it.
static bool can_merge(const Node *node) {
  if (!node->def || !node->input_count || node->body_count || node_has(node, OP_STATEFUL)) {
    return false;
  }
  for (int i = 0; i < node->output_count; i++) {
    if (node->facts[i].is_constant || dtype_in(node->outputs[i].type, DTYPES_OBJECT)) return false;
  }
  return true;
}

static Hash hash_node(const Node *node) {
  Hash hash = node_op_hash(node);
  for (int i = 0; i < node->input_count; i++) {
    const Value input = value_successor(node->inputs[i]);
    const Tensor *elements = value_elements(input);
    const bool by_value = elements && !dtype_in(elements->type, DTYPES_OBJECT);
    hash_add_word(&hash, by_value ? 0 : (uintptr_t)value_tensor(input));
    if (by_value) tensor_hash(elements, &hash);
  }
  return hash;
}

bool merge_duplicates(Graph *graph, Error *error) {
  Arena arena = {0};
  Map nodes_by_hash = {0};
  Rewriter rewriter = {.graph = graph, .error = error};
  Hash *hashes = ARENA_NEW(&arena, Hash, graph->nodes.count);
  rewriter_allocated(&rewriter, hashes);
  for (int n = 0; n < graph->nodes.count && rewriter_goes_on(&rewriter); n++) {
    Node *node = graph->nodes.items[n];
    if (!can_merge(node)) continue;
    hashes[n] = hash_node(node);
    const Bytes key = {(const char *)&hashes[n], sizeof *hashes};
    Node *first = map_get(&nodes_by_hash, key);
    if (!first) rewriter_allocated(&rewriter, map_put(&nodes_by_hash, &arena, key, node));
    for (int i = 0; first && i < node->output_count; i++) {
      replace(&rewriter, node_output(node, i), node_output(first, i));
    }
  }
  arena_free(&arena);
  return rewriter_finish(&rewriter);
}
