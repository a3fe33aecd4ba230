// Graphs: what users build and import, what functions hold, and what passes rewrite.
//
// A graph owns its nodes, which never move. It does no locking itself: whoever shares one between
// threads holds `lock` while adding to it, or while reading its lists and tables.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "graph/op_call.h"

typedef struct Graph Graph;
typedef struct Node Node;
typedef struct Library Library;
typedef struct UseIndex UseIndex;

// The version of GraphDef that Beck reads and writes: that of TensorFlow 2.19.
enum { GRAPH_DEF_VERSION = 2129 };

// One output of a node.
typedef struct {
  Node *node;
  int index;
} Value;

typedef struct {
  const Value *items;
  int count;
} Values;

#define VALUES(...) \
  ((Values){(const Value[]){__VA_ARGS__}, (int)(sizeof((Value[]){__VA_ARGS__}) / sizeof(Value))})
#define NO_VALUES ((Values){NULL, 0})

// What is known of a value before a run.
typedef struct {
  const Held *held;  // May be NULL.
  bool is_ref;       // A TF1 reference to a variable.
  bool is_constant;  // The same in every run. Large ones are computed only by the last pass.
  int uses;          // These two belong to the passes: see optimize/rewrite.h.
  Value replacement;
} ValueFacts;

struct Node {
  const OpDef *def;  // NULL for an op that Beck lacks.
  const char *type, *name, *device;
  Graph *graph;
  int id;  // Its place in the graph's nodes.
  int input_count, control_count, output_count;
  Value *inputs;
  Node **controls;
  Attrs attrs;  // As op_bind leaves them, followed by those that the op does not declare.
  // Types, static shapes, and the elements of constants that are at hand.
  Tensor *outputs;
  ValueFacts *facts;
  bool is_view;  // Its outputs are sure to be pieces of an input: see outputs_view_input.
  // Only in the engine's graphs: the functions of an If, Case or While.
  Graph **bodies;
  int body_count;
};

typedef Array(Node *) NodeList;
typedef Array(Value) ValueList;

struct Graph {
  RefCount references;
  Mutex lock;
  Arena arena;
  OpFinder find_op;
  NodeList nodes;                  // Each after its inputs, but for the back edges of TF1 loops.
  Map nodes_by_name;               // Empty in the engine's graphs.
  Map name_suffixes;               // See names.h.
  UseIndex *use_index;             // See uses.h.
  uint64_t edit_count;             // Of all changes to edges, other than adding a node.
  Library *library;                // The functions that nodes may call, or NULL. See function.h.
  int producer;                    // The GraphDef version.
  struct Collection *collections;  // See collections.h.
  // The engine's graphs are private, and short-lived beside the graphs that they are made from.
  // So they borrow the names and attributes of copied nodes, and names need not be unique.
  bool is_engine_graph;
  bool skips_inference;  // Leaves every shape unknown, and only Const nodes constant.

  // Only for a graph that is called: a function's body, or what a session runs.
  NodeList parameters;  // `_Arg` nodes.
  ValueList results;
  NodeList effects;  // Nodes that run, in this order, even if no result needs them.
};

Graph *graph_create(OpFinder find_op, Error *error);
Graph *graph_retain(Graph *graph);
void graph_release(Graph *graph);  // Takes NULL.

// Has `arena` hold the caller's reference to the graph. On failure the reference is dropped.
bool graph_give_to(Graph *graph, Arena *arena);

typedef struct {
  const char *type;
  const OpDef *def;  // Optional: looked up by type when NULL.
  const char *name;
  const char *device;  // Optional.
  // The value of a TF1 loop's back edge has no node at first: see graph_set_input.
  Values inputs;
  Node *const *controls;
  int control_count;
  Attrs attrs;
  // Above 0, lets the op be one that Beck lacks, with this many outputs of type DT_INVALID.
  int unknown_op_outputs;
  bool is_unsupported;  // Counts as an op that Beck lacks, whatever its type.
  // Whether a failed shape rule leaves the shapes unknown, for a run to report, or fails the call.
  bool defers_shape_errors;
} NodeSpec;

// Copies the spec, binds its attributes, infers shapes, and computes the outputs if they are small
// constants. On failure the graph is as it was.
Node *graph_add(Graph *graph, const NodeSpec *spec, Error *error);

// Adds a node like one of another graph, on new inputs and without control inputs or bodies. Shape
// errors are deferred. Only for the engine's graphs.
Node *graph_add_like(Graph *graph, const Node *original, Values inputs, Error *error);

// Adds the next parameter. `held` may be NULL.
Node *graph_add_parameter(Graph *graph, const char *name, DType type, const Shape *shape,
                          const Held *held, Error *error);

// Adds a Const. The tensor is kept (tensor_keep).
Node *graph_add_constant(Graph *graph, const char *name, const Tensor *tensor, Error *error);

// Connects an input anew, after checking its type. Nothing is inferred again.
bool graph_set_input(Node *node, int index, Value value, Error *error);

// Turns a node into the one that the spec describes, which has at least its outputs. Those keep
// what is known of them, and the node keeps its name, its place and its control inputs.
bool graph_extend(Node *node, const NodeSpec *spec, Error *error);

// Forgets all but the first `count` nodes, to undo a failed import.
void graph_truncate(Graph *graph, int count);

// NULL when absent.
Node *graph_find(const Graph *graph, Bytes name);

// Finds "node" or "node:1".
bool graph_find_value(const Graph *graph, const char *name, Value *value, Error *error);

static inline Value node_output(Node *node, int index) { return (Value){node, index}; }
static inline Values node_inputs(const Node *node) {
  return (Values){node->inputs, node->input_count};
}
// Never so for a node without a def, whose inputs and attributes nothing has checked.
static inline bool node_is(const Node *node, const char *type) {
  return node->def && same_text(node->type, type);
}
static inline bool node_has(const Node *node, OpFlags flags) {
  return node->def && op_has(node->def, flags);
}
static inline const Attr *node_attr(const Node *node, const char *name) {
  return attrs_find(node->attrs, name);
}

static inline bool value_equal(Value a, Value b) { return a.node == b.node && a.index == b.index; }
static inline Tensor *value_tensor(Value value) { return &value.node->outputs[value.index]; }
static inline ValueFacts *value_facts(Value value) { return &value.node->facts[value.index]; }
static inline DType value_type(Value value) { return value_tensor(value)->type; }
static inline const Shape *value_shape(Value value) { return &value_tensor(value)->shape; }
static inline bool value_is_constant(Value value) { return value_facts(value)->is_constant; }

// Of the op and the attributes that it declares. The node has a def.
Hash node_op_hash(const Node *node);
