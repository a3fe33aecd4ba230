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

bool is_variable_node(const Node *node);
