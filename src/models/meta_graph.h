// The steps of loading a SavedModel, for the files of this folder.
#pragma once

#include "formats/file_set.h"
#include "models/saved_model.h"
#include "proto/saved_model.pb-c.h"

// The contents of the folder's saved_model.pb.
bool saved_model_read(const FileSet *files, const char *folder, Arena *arena, Bytes *contents,
                      Error *error);

typedef struct {
  Bytes bytes;
  const Pb__MetaGraphDef *def;
  Names tags;
} MetaGraph;

// Both point into the bytes that they are given, and into the arena.
bool meta_graph_parse(Bytes bytes, Arena *arena, MetaGraph *meta_graph, Error *error);

// NULL tags pick the only MetaGraph, or else the one tagged "serve".
bool meta_graph_pick(Bytes saved_model, const Names *tags, Arena *arena, MetaGraph *meta_graph,
                     Error *error);

// Imports it, restores its variables and runs its initializers: see saved_model_load.
Session *meta_graph_load(const MetaGraph *meta_graph, const char *folder,
                         const SessionOptions *options, Graph *graph, Error *error);

// Runs a node that sets up tables and the like. If it groups several, those that need ops that Beck
// lacks are skipped: whatever uses their tables needs such ops too, and reports them.
bool run_initializer(Session *session, Node *node, Values feeds, const Tensor *const *values,
                     Error *error);

// In TensorFlow 2's SavedModels of Keras 3 models, each variable has a copy, and some readers use
// the one and some the other. If the node is a copy's initializer, this gives the original.
const Node *original_copied_by(const Node *node);

// NULL unless there is one of this name and kind.
const Pb__CollectionDef *find_collection(const Pb__MetaGraphDef *def, const char *name,
                                         Pb__CollectionDef__KindCase kind);

typedef struct {
  const char *tensor_name;  // Of what is fed its path.
  const char *path;         // Within the model's folder.
} Asset;

typedef Array(Asset) Assets;

bool list_assets(const Pb__MetaGraphDef *def, Arena *arena, Assets *assets, Error *error);
