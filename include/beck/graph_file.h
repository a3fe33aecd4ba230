// Graphs to and from TensorFlow's files: GraphDefs, MetaGraphs and checkpoints.
#pragma once

#include <beck/types.h>

typedef struct {
  const char *name;
  beck_node node;
} beck_named_node;

// A zeroed one imports everything as it is. All its names are the file's, without the prefix.
typedef struct {
  const char *prefix;  // Goes before every name, with a slash.
  bool renames;        // Whether a name that is taken gets a suffix, or is an error.
  // Whatever reads the named tensor reads the graph's instead.
  const beck_named_tensor *inputs;
  int input_count;
  // The import sets the handle beside each of these names.
  beck_named_tensor *outputs;
  int output_count;
  beck_named_node *nodes;
  int node_count;
} beck_import_options;

// Adds a serialized GraphDef's nodes and functions. On failure the graph is as it was. An op that
// Beck lacks is an error only in a run that needs it. `options` may be NULL.
BECK_API void beck_graph_import(beck_scope scope, beck_graph graph, const void *data, size_t size,
                                const beck_import_options *options);
BECK_API void beck_graph_import_file(beck_scope scope, beck_graph graph, const char *path,
                                     const beck_import_options *options);

// A serialized GraphDef, with each node's static shapes if they are wanted.
BECK_API beck_buffer beck_graph_export(beck_scope scope, beck_graph graph, bool with_shapes);

// The same for a MetaGraph, a .meta file: a GraphDef with its collections of nodes, tensors and
// variables. Its checkpoint is for beck_session_restore.
BECK_API void beck_graph_import_meta(beck_scope scope, beck_graph graph, const void *data,
                                     size_t size, const beck_import_options *options);
BECK_API void beck_graph_import_meta_file(beck_scope scope, beck_graph graph, const char *path,
                                          const beck_import_options *options);
BECK_API beck_buffer beck_graph_export_meta(beck_scope scope, beck_graph graph);

// These two take the variables of a collection, usually BECK_VARIABLES, and the checkpoint
// PREFIX.index with its data files. A variable is stored under the name that its MetaGraph's saver
// gave it, or else under its node's. A restore that fails changes nothing.
BECK_API void beck_session_save(beck_scope scope, beck_session session, const char *collection,
                                const char *prefix);
BECK_API void beck_session_restore(beck_scope scope, beck_session session, const char *collection,
                                   const char *prefix);

// Rewrites a serialized GraphDef as `beck transform` does. `inputs` and `outputs` are node names
// with commas between them, and `transforms` is such as "remove_nodes(op=Identity) fold_constants".
BECK_API beck_buffer beck_graph_def_transform(beck_scope scope, const void *data, size_t size,
                                              const char *inputs, const char *outputs,
                                              const char *transforms);
