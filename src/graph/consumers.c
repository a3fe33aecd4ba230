// Which nodes use a node.
#include "graph/consumers.h"

typedef struct ConsumerIndex {
  Array(Consumers) by_node;
} ConsumerIndex;

static bool add(ConsumerIndex *index, const Node *source, Consumer consumer) {
  Arena *arena = &consumer.node->graph->arena;
  return !source || ARRAY_PUSH(arena, &index->by_node.items[source->id], consumer);
}

static bool catch_up(ConsumerIndex *index, Graph *graph) {
  const int first = index->by_node.count;
  while (index->by_node.count < graph->nodes.count) {
    if (!ARRAY_PUSH(&graph->arena, &index->by_node, (Consumers){0})) return false;
  }
  for (int id = first; id < graph->nodes.count; id++) {
    Node *node = graph->nodes.items[id];
    for (int i = 0; i < node->input_count; i++) {
      if (!add(index, node->inputs[i].node, (Consumer){node, i, node->inputs[i].index}))
        return false;
    }
    for (int i = 0; i < node->control_count; i++) {
      if (!add(index, node->controls[i], (Consumer){node, CONTROL_EDGE, CONTROL_EDGE}))
        return false;
    }
  }
  return true;
}

const Consumers *node_consumers(const Node *node, Error *error) {
  Graph *graph = node->graph;
  if (!graph->consumers) graph->consumers = ARENA_NEW(&graph->arena, ConsumerIndex, 1);
  if (graph->consumers && catch_up(graph->consumers, graph)) {
    return &graph->consumers->by_node.items[node->id];
  }
  graph->consumers = NULL;
  out_of_memory(error);
  return NULL;
}

void consumers_forget_past(Graph *graph, int node_count) {
  if (graph->consumers && graph->consumers->by_node.count > node_count) graph->consumers = NULL;
}
