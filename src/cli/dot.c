// beck show --dot: draws a graph in Graphviz's language, grouped by name scope.
#include <stdlib.h>

#include "cli/command.h"
#include "models/frozen.h"

// Quotes the text, so that a name can be nothing but a label.
static void append_escaped(Command *command, Text *text, Bytes name) {
  const char *plain = arena_text(&command->arena, name);
  text->failed |= !plain;
  for (const char *c = plain ? printable(command, plain) : ""; *c; c++) {
    text_format(text, *c == '&' ? "&amp;" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
  }
}

static int compare_names(const void *first, const void *second) {
  return strcmp((*(Node *const *)first)->name, (*(Node *const *)second)->name);
}

// The length of the scopes, slashes included, that both names start with.
static size_t shared_scopes(const char *a, const char *b) {
  size_t shared = 0;
  for (size_t i = 0; a[i] && a[i] == b[i]; i++) {
    if (a[i] == '/') shared = i + 1;
  }
  return shared;
}

static void close_scopes(Text *text, const char *rest) {
  for (; (rest = strchr(rest, '/')); rest++) text_format(text, "}\n");
}

// In the order of their names, the nodes of one scope stand together.
static void draw_nodes(Command *command, Text *text, Node **nodes, int count) {
  qsort(nodes, (size_t)count, sizeof *nodes, compare_names);
  const char *previous = "";
  for (int n = 0; n < count; n++) {
    const Node *node = nodes[n];
    const size_t shared = shared_scopes(previous, node->name);
    close_scopes(text, previous + shared);
    const char *rest = node->name + shared;
    for (const char *slash; (slash = strchr(rest, '/')); rest = slash + 1) {
      text_format(text, "subgraph cluster_%d_%td { label=\"", n, rest - node->name);
      append_escaped(command, text, (Bytes){rest, (size_t)(slash - rest)});
      text_format(text, "\";\n");
    }
    text_format(text, "n%d [label=\"", node->id);
    append_escaped(command, text, bytes_of(rest));
    text_format(text, "\\n");
    append_escaped(command, text, bytes_of(node->type));
    text_format(text, "\", fillcolor=%s];\n",
                !node->def               ? "mistyrose"
                : node_is(node, "Const") ? "gray95"
                : node->input_count      ? "lightblue"
                                         : "palegreen");
    previous = node->name;
  }
  close_scopes(text, previous);
}

static void draw_edges(Text *text, const Node *node) {
  for (int i = 0; i < node->input_count; i++) {
    const Shape *shape = value_shape(node->inputs[i]);
    text_format(text, "n%d -> n%d [label=\" %s\"];\n", node->inputs[i].node->id, node->id,
                shape->rank > 0 ? shape_text(shape).text : "");
  }
  for (int i = 0; i < node->control_count; i++) {
    text_format(text, "n%d -> n%d [style=dashed];\n", node->controls[i]->id, node->id);
  }
}

static bool draw(Command *command, const Graph *graph) {
  Node **sorted = ARENA_COPY(&command->arena, graph->nodes.items, graph->nodes.count);
  if (!sorted) return out_of_memory(&command->error);
  Text text = {0};
  text_format(&text,
              "digraph model {\n"
              "graph [fontname=Helvetica, labeljust=l, style=rounded, color=gray60];\n"
              "node [fontname=Helvetica, shape=box, style=\"rounded,filled\"];\n"
              "edge [fontname=Helvetica, fontsize=10];\n");
  draw_nodes(command, &text, sorted, graph->nodes.count);
  for (int n = 0; n < graph->nodes.count; n++) draw_edges(&text, graph->nodes.items[n]);
  text_format(&text, "}\n");
  return print_text(command, &text);
}

// A SavedModel's own graph is little more than calls and savers, so its signature is drawn inlined
// where that can be done.
bool draw_model(Command *command) {
  const Model *model = command->model;
  if (same_text(model_format(model), "GraphDef") || !model_signature_count(model)) {
    return draw(command, model_graph(model));
  }
  const Signature *signature =
      model_find_signature(model, command->arguments.signature, &command->error);
  if (!signature) return false;
  Error ignored;
  Graph *frozen = signature_freeze(model, signature, &ignored);
  const bool is_drawn = draw(command, frozen ? frozen : model_graph(model));
  graph_release(frozen);
  return is_drawn;
}
