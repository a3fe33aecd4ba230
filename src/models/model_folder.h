// Writes a SavedModel's folder, which at every moment holds the whole earlier model, if there was
// one, or the whole new one. Other files in the folder stay.
#pragma once

#include "formats/file_set.h"

typedef struct {
  Bytes meta_graph;  // Serialized.
  FileSet others;    // Assets and the like.
  // Replaces the checkpoint at `prefix` as checkpoint_write does. May be NULL.
  bool (*write_variables)(const void *context, const char *prefix, Error *error);
  const void *context;
  bool needs_staging;  // That function replaces a checkpoint in more than one step after all.
} ModelContents;

bool model_folder_write(const char *folder, const ModelContents *contents, Error *error);
