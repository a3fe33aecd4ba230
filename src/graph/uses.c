// Who reads a node.
#include "graph/uses.h"

typedef Array(Use) UseList;

struct UseIndex {
  Arena arena;
  uint64_t edit_count;  // The graph's, when the lists were begun.
  Array(UseList) lists;
};

static void clear(void *object) {
  UseIndex *index = object;
  arena_free(&index->arena);
  *index = (UseIndex){0};
}

static bool add_use(UseIndex *index, const Node *used, Use use) {
  return !used || ARRAY_PUSH(&index->arena, &index->lists.items[used->id], use);
}

static bool index_new_nodes(UseIndex *index, const Graph *graph) {
  const int first = index->lists.count;
  for (int id = first; id < graph->nodes.count; id++) {
    if (!ARRAY_PUSH(&index->arena, &index->lists, (UseList){0})) return false;
  }
  for (int id = first; id < graph->nodes.count; id++) {
    Node *user = graph->nodes.items[id];
    for (int i = 0; i < user->input_count; i++) {
      if (!add_use(index, user->inputs[i].node, (Use){user, i, user->inputs[i].index}))
        return false;
    }
    for (int i = 0; i < user->control_count; i++) {
      if (!add_use(index, user->controls[i], (Use){user, CONTROL_INPUT, CONTROL_INPUT}))
        return false;
    }
  }
  return true;
}

bool node_uses(const Node *node, Uses *uses) {
  Graph *graph = node->graph;
  *uses = (Uses){0};
  if (!graph->use_index) {
    UseIndex *fresh = ARENA_NEW(&graph->arena, UseIndex, 1);
    if (!fresh || !arena_defer(&graph->arena, clear, fresh)) return false;
    graph->use_index = fresh;
  }
  UseIndex *index = graph->use_index;
  if (index->edit_count != graph->edit_count) clear(index);
  index->edit_count = graph->edit_count;
  if (!index_new_nodes(index, graph) || !index->lists.items) {
    clear(index);
    return false;
  }
  const UseList *list = &index->lists.items[node->id];
  *uses = (Uses){list->items, list->count};
  return true;
}
