// The one interface through which ops are applied, whether that runs them at once
// (runtime/eager_builder.h) or records them in a graph (recorder.h). One thread at a time uses it.
#pragma once

#include "builder/operand.h"
#include "tensor/object.h"

typedef struct {
  const OpDef *def;
  Attrs attrs;  // Those that the inputs do not imply and that differ from their defaults.
  const Operand *const *inputs;
  int input_count;
  Library *library;  // Where the functions that the op is or calls are found. May be NULL.
} OpRequest;

typedef struct {
  Operand *items;  // The caller's to release, unless the op failed.
  int count;       // The op's number of outputs. A recorder also takes 0.
  Node *node;      // Set by a recorder.
} OpResults;

typedef struct Builder Builder;

struct Builder {
  Object object;
  bool (*apply)(Builder *builder, const OpRequest *request, OpResults *results, Error *error);
};

// Gives literals the types that the op calls for, and applies it.
bool builder_apply(Builder *builder, const OpRequest *request, OpResults *results, Error *error);

// For a builder's `apply`.
bool check_output_count(const OpDef *def, int actual, int wanted, Error *error);
