// Reading a graph for a transform, and writing it back.
#include "models/transform/editor.h"

#include "graph/export.h"
#include "graph/import.h"
#include "graph/names.h"
#include "ops/registry.h"
#include "runtime/session.h"

const char *setting(Settings settings, const char *key, int nth) {
  for (int i = 0; i < settings.count; i++) {
    if (same_text(settings.items[i].key, key) && nth-- == 0) return settings.items[i].value;
  }
  return NULL;
}

static bool mark_endpoints(Editor *editor, const char *names, bool are_outputs) {
  Rewriter *rewriter = &editor->rewriter;
  for (names += strspn(names, ", "); *names; names += strspn(names, ", ")) {
    const Bytes name = {names, strcspn(names, ":, ")};
    Node *node = graph_find(rewriter->graph, name);
    if (!node) {
      return FAIL(rewriter->error, CODE_INVALID_ARGUMENT,
                  "the %s '%.*s' is not a node of the graph", are_outputs ? "output" : "input",
                  (int)name.size, name.data);
    }
    *(are_outputs ? &notes_of(editor, node)->is_output : &notes_of(editor, node)->is_input) = true;
    if (are_outputs) push_node(rewriter, &editor->outputs, node);
    names += strcspn(names, ", ");
  }
  return !rewriter->failed;
}

static Node **edge(const Node *node, int index) {
  return index < node->input_count ? &node->inputs[index].node
                                   : &node->controls[index - node->input_count];
}

static int edge_count(const Node *node) { return node->input_count + node->control_count; }

static void take_notes(Editor *editor) {
  for (int n = 0; n < editor->count; n++) {
    const Node *node = editor->rewriter.graph->nodes.items[n];
    NodeNotes *notes = &editor->notes[n];
    notes->is_constant = !notes->is_input && node->output_count && node->facts[0].is_constant;
    for (int i = 0; i < edge_count(node); i++) {
      NodeNotes *source = notes_of(editor, *edge(node, i));
      source->uses++;
      notes->is_constant &= source->is_constant;
    }
  }
}

bool editor_open(Editor *editor, Bytes graph_def, const char *inputs, const char *outputs,
                 Error *error) {
  Graph *graph = graph_create(op_find, error);
  *editor = (Editor){.rewriter = {.graph = graph, .error = error}};
  if (!graph || !graph_import(graph, graph_def, NULL, NULL, error)) return false;
  editor->count = graph->nodes.count;
  editor->notes = REWRITER_NEW(&editor->rewriter, NodeNotes, editor->count);
  if (!editor->notes || !mark_endpoints(editor, inputs, false) ||
      !mark_endpoints(editor, outputs, true)) {
    return false;
  }
  take_notes(editor);
  return true;
}

void editor_close(Editor *editor) { graph_release(editor->rewriter.graph); }

Value editor_add(Editor *editor, const char *type, Values inputs, Attrs attrs) {
  Rewriter *rewriter = &editor->rewriter;
  if (rewriter->failed) return (Value){0};
  Graph *graph = rewriter->graph;
  const NodeSpec spec = {
      .type = type,
      .name = graph_unique_name(graph, rewriter->current->name, NULL, &graph->arena),
      .device = rewriter->current->device,
      .inputs = inputs,
      .attrs = attrs};
  Node *node =
      spec.name || out_of_memory(rewriter->error) ? graph_add(graph, &spec, rewriter->error) : NULL;
  rewriter_check(rewriter, node);
  return node_output(node, 0);
}

void editor_swap(Editor *editor, Node *old, Value replacement) {
  if (editor->rewriter.failed) return;
  replacement.node->name = old->name;
  old->facts[0].replacement = replacement;
  if (old->id >= editor->count) return;
  notes_of(editor, old)->heir = replacement.node;
  notes_of(editor, old)->is_removed = true;
}

void editor_fold(Editor *editor, Value constant) {
  if (!editor->rewriter.failed && !node_is(constant.node, "Const")) {
    push_value(&editor->rewriter, &editor->to_fold, constant);
  }
}

// The engine computes them all in one run.
static void compute_constants(Editor *editor) {
  Rewriter *rewriter = &editor->rewriter;
  const Endpoints endpoints = {.fetches = values_of(&editor->to_fold)};
  Tensor *values = REWRITER_NEW(rewriter, Tensor, endpoints.fetches.count);
  if (!values || !endpoints.fetches.count) return;
  Session *session = session_create(rewriter->graph, NULL, rewriter->error);
  rewriter_check(rewriter,
                 session && session_run_once(session, &endpoints, NULL, values, rewriter->error));
  session_destroy(session);
  for (int i = 0; i < endpoints.fetches.count; i++) {
    const Value old = endpoints.fetches.items[i];
    rewriter->current = old.node;
    const Value constant =
        editor_add(editor, "Const", NO_VALUES,
                   ATTRS(tensor_attr("value", &values[i]), type_attr("dtype", values[i].type)));
    value_facts(old)->replacement = constant;
    if (old.node->output_count == 1) editor_swap(editor, old.node, constant);
    tensor_release(&values[i]);
  }
}

static bool is_removed(const Editor *editor, const Node *node) {
  return node->id < editor->count && notes_of(editor, node)->is_removed;
}

static void reconnect(const Editor *editor, Node *node) {
  for (int i = 0; i < node->input_count; i++) node->inputs[i] = value_successor(node->inputs[i]);
  for (int i = 0; i < node->control_count; i++) {
    Node **control = &node->controls[i];
    while ((*control)->id < editor->count && notes_of(editor, *control)->heir) {
      *control = notes_of(editor, *control)->heir;
    }
  }
}

// What stays whether or not anything uses it: the endpoints, and what had no user to lose.
static Node *root_for(const Editor *editor, Node *node) {
  const NodeNotes *notes = notes_of(editor, node);
  if (notes->uses && !is_endpoint(editor, node)) return NULL;
  if (!notes->is_removed) return node;
  return notes->heir && notes->heir->name == node->name ? notes->heir : NULL;
}

// Colocation names other nodes, and TensorFlow refuses a graph that lacks them.
static void drop_lost_colocation(Node *node, const bool *is_kept) {
  Attr *groups = (Attr *)node_attr(node, "_class");
  if (!groups || groups->kind != ATTR_STRING || !groups->is_list) return;
  const size_t prefix = strlen("loc:@");
  int kept = 0;
  for (int i = 0; i < groups->count; i++) {
    const Bytes group = groups->strings[i];
    const Node *other =
        group.size > prefix
            ? graph_find(node->graph, (Bytes){group.data + prefix, group.size - prefix})
            : NULL;
    if (other && is_kept[other->id]) ((Bytes *)groups->strings)[kept++] = group;
  }
  groups->count = kept;
}

bool editor_write(Editor *editor, Bytes *graph_def) {
  Rewriter *rewriter = &editor->rewriter;
  compute_constants(editor);
  NodeList *nodes = &rewriter->graph->nodes, kept = {0};
  bool *is_kept = REWRITER_NEW(rewriter, bool, nodes->count);
  for (int n = 0; is_kept && n < editor->count; n++) {
    Node *root = root_for(editor, nodes->items[n]);
    if (root && !is_kept[root->id]) push_node(rewriter, &kept, root);
    if (root) is_kept[root->id] = true;
  }
  for (int k = 0; k < kept.count && !rewriter->failed; k++) {
    Node *node = kept.items[k];
    reconnect(editor, node);
    for (int i = 0; i < edge_count(node); i++) {
      Node *source = *edge(node, i);
      if (is_removed(editor, source)) {
        return FAIL(rewriter->error, CODE_INVALID_ARGUMENT,
                    "'%s' is removed, but '%s' still needs it", source->name, node->name);
      }
      if (!is_kept[source->id]) push_node(rewriter, &kept, source);
      is_kept[source->id] = true;
    }
  }
  if (rewriter->failed) return false;
  int count = 0;
  for (int n = 0; n < nodes->count; n++) {
    if (!is_kept[n]) continue;
    drop_lost_colocation(nodes->items[n], is_kept);
    nodes->items[count++] = nodes->items[n];
  }
  nodes->count = count;
  return graph_export(rewriter->graph, false, graph_def, rewriter->error);
}
