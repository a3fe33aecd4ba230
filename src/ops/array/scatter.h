// Scattering, for the ops that change variables too.
#pragma once

#include "graph/op_call.h"

typedef enum {
  SCATTER_UPDATE,
  SCATTER_ADD,
  SCATTER_SUB,
  SCATTER_MUL,
  SCATTER_DIV,
  SCATTER_MIN,
  SCATTER_MAX,
} ScatterKind;

// Changes a run of valid elements by a run of updates.
bool combine_elements(ScatterKind kind, DType type, void *target, const void *updates,
                      int64_t count, Error *error);

// These two are for `run`. They check the shapes and indices before they change `target`, whose
// elements are valid before and after. Updates apply in order, so a repeated index gets them all.

// Each index names a position of the first axis. `updates` has one slice for each, or is a scalar.
bool scatter_rows(OpCall *call, const Tensor *target, const Tensor *indices, const Tensor *updates,
                  ScatterKind kind);

// The last axis of `indices` holds coordinates. See read_bad_indices_policy in coordinates.h.
bool scatter_nd(OpCall *call, const Tensor *target, const Tensor *indices, const Tensor *updates,
                ScatterKind kind, bool ignores_bad_indices);
