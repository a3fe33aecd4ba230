// Scattering, for the ops that change variables too.
//
// Both functions are for `run`. They check the shapes and indices before they change `target`,
// whose elements are valid before and after. Updates apply in order, so a repeated index gets them
// all.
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

// Each index names a position of the first axis. `updates` has one slice for each, or is a scalar.
bool scatter_rows(OpCall *call, const Tensor *target, const Tensor *indices, const Tensor *updates,
                  ScatterKind kind);

// The last axis of `indices` holds coordinates. See read_bad_indices_policy in coordinates.h.
bool scatter_nd(OpCall *call, const Tensor *target, const Tensor *indices, const Tensor *updates,
                ScatterKind kind, bool ignores_bad_indices);
