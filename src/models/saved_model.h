// Loads a SavedModel, of TensorFlow 1 or 2, into a graph and a session.
#pragma once

#include "runtime/session.h"

typedef struct {
  const char *const *items;
  int count;
} Names;

// Imports the MetaGraph that has exactly these tags into `graph`, which must be empty and which
// nothing else may use meanwhile. Then restores its variables and runs its initializers in a new
// session. `folder` is looked up in `options->files`, and may be "" there. `meta_graph_def` may be
// NULL; otherwise it gets the serialized MetaGraphDef, for mem_free. On failure the graph has no
// nodes. `folder` may also be a Keras file, whatever the tags: see keras_serve.
Session *saved_model_load(const char *folder, Names tags, const SessionOptions *options,
                          Graph *graph, Bytes *meta_graph_def, Error *error);
