// What transforms are written with. Unlike the engine's passes they keep names, devices, control
// inputs and TF1 loops. Each works on a graph of its own, which is then written out anew.
#pragma once

#include "optimize/bodies.h"

typedef struct {
  const char *key, *value;
} Setting;

typedef struct {
  const Setting *items;
  int count;
} Settings;

typedef struct {
  bool is_input, is_output;
  bool is_constant;  // Depends on no input and no state, and waits for nothing.
  bool is_removed;
  int uses;    // As an input or a control input, before the edits.
  Node *heir;  // Stands for the node as a control input, if the node is replaced.
} NodeNotes;

typedef struct {
  Rewriter rewriter;  // For its graph, and its sticky failure.
  int count;          // Of the nodes that the graph came with. Only they have notes.
  NodeNotes *notes;
  NodeList outputs;
  Settings settings;
  ValueList to_fold;
} Editor;

static inline NodeNotes *notes_of(const Editor *editor, const Node *node) {
  return &editor->notes[node->id];
}

static inline bool is_endpoint(const Editor *editor, const Node *node) {
  return notes_of(editor, node)->is_input || notes_of(editor, node)->is_output;
}

// The value of the key's nth occurrence, or NULL.
const char *setting(Settings settings, const char *key, int nth);

// Reads the graph, which the editor holds until editor_close, also after a failure.
bool editor_open(Editor *editor, Bytes graph_def, const char *inputs, const char *outputs,
                 Error *error);
void editor_close(Editor *editor);

// Adds a node that is named after the rewriter's current one, and on its device.
Value editor_add(Editor *editor, const char *type, Values inputs, Attrs attrs);

// Gives a new node the name and the users of an old one that has one used output.
void editor_swap(Editor *editor, Node *old, Value replacement);

// Has a constant's users read a Const in its place, once the edits are done.
void editor_fold(Editor *editor, Value constant);

// Computes the constants, drops the nodes that have lost all their users, and writes the graph.
bool editor_write(Editor *editor, Bytes *graph_def);

// The transforms.
void strip_unused_nodes(Editor *editor);
void remove_nodes(Editor *editor);
void remove_device(Editor *editor);
void remove_attribute(Editor *editor);
void rename_op(Editor *editor);
void merge_duplicate_nodes(Editor *editor);
void fold_constant_nodes(Editor *editor);
void fold_batch_norms(Editor *editor);
void fold_old_batch_norms(Editor *editor);
