// Keras files, read into the layers of src/train. No code from a file ever runs.
#pragma once

#include "runtime/session.h"
#include "train/trainable.h"

// Whether the bytes are a zip archive or an HDF5 file, as a .keras and an .h5 file are.
bool looks_like_keras(Bytes contents);

// Whether the folder has what a .keras archive holds.
bool is_keras_folder(const char *folder);

// Each gives a network with one reference.
Trainable *keras_read(Bytes contents, Error *error);
Trainable *keras_read_path(const char *path, const char *allowed_paths, Error *error);

// Records the network's predictions in an empty graph, between nodes named "input_0", "output_0"
// and so on, and gives a session that shares its weights. On failure the graph has no nodes.
// `meta_graph_def` may be NULL; otherwise it gets a MetaGraphDef, for mem_free, whose signature has
// those names as its keys.
Session *keras_serve(Trainable *network, const SessionOptions *options, Graph *graph,
                     Bytes *meta_graph_def, Error *error);
