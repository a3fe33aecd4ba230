// Saves a loaded SavedModel again, as it was but for the values of its variables.
#pragma once

#include "models/meta_graph.h"
#include "models/model.h"

// What a SavedModel holds beside its graph and its variables. It is zeroed for any other model.
typedef struct {
  Bytes meta_graph;  // Without its GraphDef.
  Bytes gradients;   // The function library's fields that name Python's custom gradients.
  Array(NamedFile) files;
  const char *lost_file;  // One that could not be kept, or NULL.
} ModelSource;

// Copies it all into the arena, since a model's files may change while it is loaded.
bool model_source_keep(ModelSource *source, const MetaGraph *meta_graph, const FileSet *files,
                       const char *folder, Arena *arena, Error *error);

const ModelSource *model_source(const Model *model);

// The MetaGraph that was loaded, with all its signatures and assets. The folder is replaced as
// model_folder_write says.
bool saved_model_resave(const Model *model, const char *folder, Error *error);
