// The transforms that remove, rename and merge nodes.
#include <stdlib.h>

#include "models/transform/editor.h"

static const char *required_setting(Editor *editor, const char *key) {
  const char *value = setting(editor->settings, key, 0);
  Rewriter *rewriter = &editor->rewriter;
  rewriter_check(rewriter, value || FAIL(rewriter->error, CODE_INVALID_ARGUMENT,
                                         "the setting '%s' is missing", key));
  return value;
}

// The setting that stands beside `name=` this node, or else the one for all nodes.
static const char *setting_for(const Editor *editor, const Node *node, const char *own,
                               const char *general) {
  const char *name, *value = NULL;
  for (int i = 0; (name = setting(editor->settings, "name", i)); i++) {
    if (same_text(name, node->name)) value = setting(editor->settings, own, i);
  }
  return value ? value : setting(editor->settings, general, 0);
}

// Without settings, the placeholder takes the type and shape of what it stands for, or float.
static void make_placeholder(Editor *editor, Node *node) {
  Rewriter *rewriter = &editor->rewriter;
  const char *type_name = setting_for(editor, node, "type_for_name", "type");
  const char *dims = setting_for(editor, node, "shape_for_name", "shape");
  if (!node->output_count) return;
  Tensor like = node->outputs[0];
  if (type_name || !like.type)
    like.type = dtype_from_name(bytes_of(type_name ? type_name : "float"));
  rewriter_check(rewriter, like.type || FAIL(rewriter->error, CODE_INVALID_ARGUMENT,
                                             "there is no type '%s'", type_name));
  rewriter_check(rewriter,
                 rewriter->failed || !dims || shape_parse(dims, &like.shape, rewriter->error));
  rewriter->current = node;
  editor_swap(editor, node,
              editor_add(editor, "Placeholder", NO_VALUES,
                         ATTRS(type_attr("dtype", like.type), shape_attr("shape", &like.shape))));
}

void strip_unused_nodes(Editor *editor) {
  Rewriter *rewriter = &editor->rewriter;
  if (!editor->outputs.count) {
    rewriter->failed = !FAIL(rewriter->error, CODE_INVALID_ARGUMENT,
                             "no outputs are named, so nothing would be left");
  }
  for (int n = 0; n < editor->count && !rewriter->failed; n++) {
    Node *node = rewriter->graph->nodes.items[n];
    if (!is_endpoint(editor, node) && !editor->notes[n].uses) editor->notes[n].is_removed = true;
    if (editor->notes[n].is_input && !node_is(node, "Placeholder")) make_placeholder(editor, node);
  }
}

static bool is_listed(const Editor *editor, const char *key, const char *wanted) {
  const char *value;
  for (int i = 0; (value = setting(editor->settings, key, i)); i++) {
    if (same_text(value, wanted)) return true;
  }
  return false;
}

// Waiting for a branch's Identity is not the same as waiting for the Switch before it.
static bool is_pivot(const Node *node) {
  return node_is(node->inputs[0].node, "Switch") || node_is(node->inputs[0].node, "RefSwitch");
}

void remove_nodes(Editor *editor) {
  const char *most = setting(editor->settings, "max_inputs", 0);
  const long most_inputs = most ? strtol(most, NULL, 10) : 1;
  for (int n = 0; n < editor->count && required_setting(editor, "op"); n++) {
    Node *node = editor->rewriter.graph->nodes.items[n];
    if (!is_listed(editor, "op", node->type) || is_endpoint(editor, node) || !node->input_count ||
        node->input_count + node->control_count > most_inputs || is_pivot(node) ||
        node->inputs[0].node->id >= node->id) {
      continue;
    }
    for (int i = 0; i < node->output_count; i++) node->facts[i].replacement = node->inputs[0];
    editor->notes[n].heir = node->inputs[0].node;
    editor->notes[n].is_removed = true;
  }
}

void remove_device(Editor *editor) {
  for (int n = 0; n < editor->count; n++) editor->rewriter.graph->nodes.items[n]->device = "";
}

void remove_attribute(Editor *editor) {
  const char *name = required_setting(editor, "attribute_name");
  const char *type = setting(editor->settings, "op_name", 0);
  for (int n = 0; name && n < editor->count; n++) {
    Node *node = editor->rewriter.graph->nodes.items[n];
    Attr *attr = (Attr *)node_attr(node, name);
    if (attr && (!type || same_text(node->type, type)))
      *attr = node->attrs.items[--node->attrs.count];
  }
}

void rename_op(Editor *editor) {
  const char *old_type = required_setting(editor, "old_op_name");
  const char *new_type = required_setting(editor, "new_op_name");
  for (int n = 0; old_type && new_type && n < editor->count; n++) {
    Node *node = editor->rewriter.graph->nodes.items[n];
    if (same_text(node->type, old_type)) node->type = new_type;
  }
}

// Handles are told apart by their nodes' names, and a loop's frame ops by their places in it.
static bool can_merge(const Node *node) {
  if (!node->def || node_has(node, OP_STATEFUL) || node_has(node, OP_IS_PLACEHOLDER)) return false;
  return node_is(node, "Const") || (node->input_count && (node->def->op.run || node->is_view));
}

static Hash hash_with_edges(const Editor *editor, const Node *node) {
  Hash hash = {0};
  if (node_is(node, "Const")) {
    Tensor by_contents = node->outputs[0];
    by_contents.storage = NULL;
    tensor_hash(&by_contents, &hash);
  } else {
    hash = node_op_hash(node);
  }
  hash_add_bytes(&hash, node->device, strlen(node->device));
  for (int i = 0; i < node->input_count; i++) {
    hash_add_word(&hash, (uintptr_t)value_tensor(value_successor(node->inputs[i])));
  }
  for (int i = 0; i < node->control_count; i++) {
    const Node *heir = notes_of(editor, node->controls[i])->heir;
    hash_add_word(&hash, (uintptr_t)(heir ? heir : node->controls[i]));
  }
  return hash;
}

void merge_duplicate_nodes(Editor *editor) {
  Rewriter *rewriter = &editor->rewriter;
  Hash *hashes = REWRITER_NEW(rewriter, Hash, editor->count);
  Map nodes_by_hash = {0};
  for (int n = 0; n < editor->count && !rewriter->failed; n++) {
    Node *node = rewriter->graph->nodes.items[n];
    if (!can_merge(node) || is_endpoint(editor, node)) continue;
    hashes[n] = hash_with_edges(editor, node);
    const Bytes key = {(const char *)&hashes[n], sizeof *hashes};
    Node *first = map_get(&nodes_by_hash, key);
    if (!first) {
      rewriter_check(rewriter, map_put(&nodes_by_hash, &rewriter->graph->arena, key, node) ||
                                   out_of_memory(rewriter->error));
      continue;
    }
    for (int i = 0; i < node->output_count; i++) node->facts[i].replacement = node_output(first, i);
    editor->notes[n].heir = first;
    editor->notes[n].is_removed = true;
  }
}
