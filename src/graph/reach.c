// The part of a graph that a run needs.
#include "graph/reach.h"

bool graph_endpoints(const Graph *graph, Arena *arena, Endpoints *endpoints, Error *error) {
  Value *feeds = ARENA_NEW(arena, Value, graph->parameters.count);
  if (!feeds) return out_of_memory(error);
  for (int i = 0; i < graph->parameters.count; i++) {
    feeds[i] = node_output(graph->parameters.items[i], 0);
  }
  *endpoints = (Endpoints){{feeds, graph->parameters.count},
                           {graph->results.items, graph->results.count},
                           graph->effects.items,
                           graph->effects.count};
  return true;
}

typedef enum { UNSEEN, NEEDED, ON_PATH, LISTED } Progress;

typedef struct {
  Progress progress;
  int next_edge;
  bool *is_fed;  // For each output, or NULL.
} Mark;

typedef struct {
  Mark *marks;  // By node id.
  Node **stack;
  int depth;
} Search;

static bool is_fed(const Search *search, Value value) {
  const bool *fed = search->marks[value.node->id].is_fed;
  return fed && fed[value.index];
}

static Node *unless_fed_placeholder(const Search *search, Node *node) {
  return node_has(node, OP_IS_PLACEHOLDER) && is_fed(search, node_output(node, 0)) ? NULL : node;
}

// Inputs come first, then control inputs. NULL for an edge that a feed cuts.
static Node *edge_source(const Search *search, const Node *node, int edge) {
  if (edge >= node->input_count) {
    return unless_fed_placeholder(search, node->controls[edge - node->input_count]);
  }
  const Value input = node->inputs[edge];
  return input.node && !is_fed(search, input) ? input.node : NULL;
}

static void push_if(Search *search, Node *node, Progress from, Progress to) {
  if (!node || search->marks[node->id].progress != from) return;
  search->marks[node->id].progress = to;
  search->stack[search->depth++] = node;
}

static void mark_needed(Search *search, const Endpoints *endpoints) {
  for (int i = 0; i < endpoints->fetches.count; i++) {
    const Value fetch = endpoints->fetches.items[i];
    if (!is_fed(search, fetch)) push_if(search, fetch.node, UNSEEN, NEEDED);
  }
  for (int i = 0; i < endpoints->target_count; i++) {
    push_if(search, unless_fed_placeholder(search, endpoints->targets[i]), UNSEEN, NEEDED);
  }
  while (search->depth) {
    const Node *node = search->stack[--search->depth];
    for (int edge = 0; edge < node->input_count + node->control_count; edge++) {
      push_if(search, edge_source(search, node, edge), UNSEEN, NEEDED);
    }
  }
}

static bool is_back_edge(const Node *source) {
  return node_is(source, "NextIteration") || node_is(source, "RefNextIteration");
}

static bool list_from(Search *search, Node *root, NodeList *needed, Error *error) {
  push_if(search, root, NEEDED, ON_PATH);
  while (search->depth) {
    Node *node = search->stack[search->depth - 1];
    Mark *mark = &search->marks[node->id];
    if (mark->next_edge == node->input_count + node->control_count) {
      mark->progress = LISTED;
      needed->items[needed->count++] = node;
      search->depth--;
      continue;
    }
    Node *source = edge_source(search, node, mark->next_edge++);
    if (!source || is_back_edge(source)) continue;
    if (search->marks[source->id].progress == ON_PATH) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' depends on itself", node->name);
    }
    push_if(search, source, NEEDED, ON_PATH);
  }
  return true;
}

static bool check_value(const Graph *graph, Value value, const char *role, Error *error) {
  if (!value.node || value.node->graph != graph) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "a %s is not a node of this graph", role);
  }
  return (value.index >= 0 && value.index < value.node->output_count) ||
         FAIL(error, CODE_OUT_OF_RANGE, "the %s '%s:%d' does not exist: the node has %d outputs",
              role, value.node->name, value.index, value.node->output_count);
}

static bool check_endpoints(const Graph *graph, const Endpoints *endpoints, Error *error) {
  for (int i = 0; i < endpoints->feeds.count; i++) {
    if (!check_value(graph, endpoints->feeds.items[i], "feed", error)) return false;
  }
  for (int i = 0; i < endpoints->fetches.count; i++) {
    if (!check_value(graph, endpoints->fetches.items[i], "fetch", error)) return false;
  }
  for (int i = 0; i < endpoints->target_count; i++) {
    if (!endpoints->targets[i] || endpoints->targets[i]->graph != graph) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "a target is not a node of this graph");
    }
  }
  return true;
}

bool graph_reach(const Graph *graph, const Endpoints *endpoints, Arena *arena, NodeList *needed,
                 Error *error) {
  if (!check_endpoints(graph, endpoints, error)) return false;
  const int count = graph->nodes.count;
  Search search = {ARENA_NEW(arena, Mark, count), ARENA_NEW(arena, Node *, count), 0};
  *needed = (NodeList){ARENA_NEW(arena, Node *, count), 0, count};
  if (!search.marks || !search.stack || !needed->items) return out_of_memory(error);
  for (int i = 0; i < endpoints->feeds.count; i++) {
    const Value feed = endpoints->feeds.items[i];
    Mark *mark = &search.marks[feed.node->id];
    if (!mark->is_fed) mark->is_fed = ARENA_NEW(arena, bool, feed.node->output_count);
    if (!mark->is_fed) return out_of_memory(error);
    if (mark->is_fed[feed.index]) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "'%s:%d' is fed twice", feed.node->name,
                  feed.index);
    }
    mark->is_fed[feed.index] = true;
  }
  mark_needed(&search, endpoints);
  for (int i = 0; i < count; i++) {
    if (!list_from(&search, graph->nodes.items[i], needed, error)) return false;
  }
  return true;
}
