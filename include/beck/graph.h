// Graphs: building them and looking inside. A graph lives as long as any of its nodes, tensors,
// scopes or sessions does. Several threads may add to one, each through a scope of its own.
#pragma once

#include <beck/op.h>

#define BECK_NODES(...) BECK_ARRAY(beck_node, __VA_ARGS__)

BECK_API beck_graph beck_graph_create(beck_scope scope);

// A scope nested in `scope` whose ops become nodes of the graph. A tensor that has elements becomes
// a constant where they use it.
BECK_API beck_scope beck_graph_scope(beck_scope scope, beck_graph graph);

// Each of these four gives a nested scope that differs in one way. In an eager scope it does not
// differ at all, so the same code serves both.
//
// Node names start with "name/", or with "name_1/" and so on if that is taken.
BECK_API beck_scope beck_name_scope(beck_scope scope, const char *name);
// Nodes have this name, likewise made unique, in place of their op's type.
BECK_API beck_scope beck_named(beck_scope scope, const char *name);
// Nodes run after these, as well as after any that `scope` already waits for.
BECK_API beck_scope beck_after(beck_scope scope, const beck_node *nodes, int count);
// Nodes ask for this device, such as "/GPU:0" or "/job:ps/task:0". The native engine ignores that.
BECK_API beck_scope beck_on_device(beck_scope scope, const char *device);

// Adds a named placeholder, for a run to feed.
BECK_API beck_tensor beck_input(beck_scope scope, const char *name, beck_type type,
                                beck_shape shape);

// Makes a tensor that has elements a constant of the scope's graph, for many ops to share.
BECK_API beck_tensor beck_constant(beck_scope scope, beck_tensor tensor);

// From now on, adding a node is an error.
BECK_API void beck_graph_finalize(beck_scope scope, beck_graph graph);
BECK_API bool beck_graph_is_final(beck_scope scope, beck_graph graph);

// From now on, asking a session to feed the tensor, or to fetch or run the node, is an error.
BECK_API void beck_graph_prevent_feeding(beck_scope scope, beck_graph graph, beck_tensor tensor);
BECK_API void beck_graph_prevent_fetching(beck_scope scope, beck_graph graph, beck_node node);

// Nodes are counted in the order in which they were added.
BECK_API int beck_graph_node_count(beck_scope scope, beck_graph graph);
BECK_API beck_node beck_graph_node_at(beck_scope scope, beck_graph graph, int index);

BECK_API bool beck_graph_has_node(beck_scope scope, beck_graph graph, const char *name);
BECK_API beck_node beck_graph_node(beck_scope scope, beck_graph graph, const char *name);

// Finds "node:1", or "node" for its first output.
BECK_API beck_tensor beck_graph_tensor(beck_scope scope, beck_graph graph, const char *name);

// Its texts are valid while the node's handle is open.
typedef struct {
  const char *name, *type, *device;
  int index;  // In its graph. Two handles to one node have the same.
  int input_count, control_count, output_count, attr_count;
} beck_node_info;

BECK_API beck_node_info beck_node_describe(beck_scope scope, beck_node node);
BECK_API beck_tensor beck_node_input(beck_scope scope, beck_node node, int index);
BECK_API beck_node beck_node_control(beck_scope scope, beck_node node, int index);
BECK_API beck_tensor beck_node_output(beck_scope scope, beck_node node, int index);

// What an attribute points to is valid while the node's handle is open. Tensors and functions are
// new handles. Defaults are among the attributes.
BECK_API beck_attr beck_node_attr(beck_scope scope, beck_node node, const char *name);
BECK_API beck_attr beck_node_attr_at(beck_scope scope, beck_node node, int index);

// A serialized AttrValue, and a serialized NodeDef.
BECK_API beck_buffer beck_node_attr_message(beck_scope scope, beck_node node, const char *name);
BECK_API beck_buffer beck_node_message(beck_scope scope, beck_node node);

// The node that gives a graph's tensor, and which of its outputs the tensor is.
BECK_API beck_node beck_tensor_node(beck_scope scope, beck_tensor tensor);
BECK_API int beck_tensor_index(beck_scope scope, beck_tensor tensor);

typedef struct {
  beck_node node;
  int input;  // Which of its inputs.
} beck_consumer;

// Counts the uses of a graph's tensor, and gives up to `capacity` of them.
BECK_API int beck_tensor_consumers(beck_scope scope, beck_tensor tensor, beck_consumer *consumers,
                                   int capacity);

// The same for the nodes that have this one as a control input.
BECK_API int beck_node_followers(beck_scope scope, beck_node node, beck_node *followers,
                                 int capacity);

// Collections are named lists that a MetaGraph saves. beck_variable_create adds to the first two.
#define BECK_VARIABLES "variables"
#define BECK_TRAINABLE_VARIABLES "trainable_variables"
#define BECK_TRAIN_OPS "train_op"

BECK_API void beck_collection_add_tensor(beck_scope scope, beck_graph graph, const char *name,
                                         beck_tensor tensor);
BECK_API void beck_collection_add_node(beck_scope scope, beck_graph graph, const char *name,
                                       beck_node node);
BECK_API void beck_collection_add_variable(beck_scope scope, beck_graph graph, const char *name,
                                           beck_variable variable);

// 0 for a name that nothing was added to.
BECK_API int beck_collection_count(beck_scope scope, beck_graph graph, const char *name);
BECK_API beck_tensor beck_collection_tensor(beck_scope scope, beck_graph graph, const char *name,
                                            int index);
BECK_API beck_node beck_collection_node(beck_scope scope, beck_graph graph, const char *name,
                                        int index);
BECK_API beck_variable beck_collection_variable(beck_scope scope, beck_graph graph,
                                                const char *name, int index);
