// Makes signatures, for the files of this folder. All that they hold is in the set's arena.
#pragma once

#include "models/signature.h"
#include "proto/saved_model.pb-c.h"

typedef struct {
  Arena *arena;
  Graph *graph;
  Session *session;
  Array(BoundSignature *) list;  // Sorted by name.
} SignatureSet;

// Adds one whose name and ports last as the set does, and which sorts after the others.
bool signatures_add(SignatureSet *set, const Signature *signature, Error *error);

// Adds those that a MetaGraph declares.
bool signatures_add_declared(SignatureSet *set, const Pb__MetaGraphDef *def, Error *error);

// Adds "serving_default", made from tensor names: see ModelOptions.
bool signatures_add_default(SignatureSet *set, Names inputs, Names outputs, Error *error);
