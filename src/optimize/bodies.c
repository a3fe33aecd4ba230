// Making the engine's graphs, and the nodes that hold them as bodies.
#include "optimize/bodies.h"

#include "ops/registry.h"

Graph *engine_graph_create(Graph *owner, Error *error) {
  Graph *graph = graph_create(op_find_any, error);
  if (!graph) return NULL;
  graph->is_engine_graph = true;
  graph->skips_inference = owner && owner->skips_inference;
  return !owner || graph_give_to(graph, &owner->arena) || out_of_memory(error) ? graph : NULL;
}

void set_results(Rewriter *rewriter, Values results) {
  for (int i = 0; i < results.count; i++)
    push_value(rewriter, &rewriter->graph->results, results.items[i]);
}

Attr types_of(Rewriter *rewriter, const char *name, Values values) {
  DType *types = REWRITER_NEW(rewriter, DType, values.count);
  for (int i = 0; types && i < values.count; i++) types[i] = value_type(values.items[i]);
  return types_attr(name, types, types ? values.count : 0);
}

void attach_bodies(Rewriter *rewriter, Node *node, Graph *const *bodies, int count) {
  Graph **copy = REWRITER_NEW(rewriter, Graph *, count);
  if (!copy) return;
  node->bodies = memcpy(copy, bodies, (size_t)count * sizeof *copy);
  node->body_count = count;
  bool has_effects = false;
  for (int i = 0; i < count; i++) has_effects |= bodies[i]->effects.count > 0;
  if (has_effects) push_node(rewriter, &rewriter->graph->effects, node);
}
