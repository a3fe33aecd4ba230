// Gathering, for the ops that read from variables too.
#pragma once

#include "graph/op_call.h"

typedef struct {
  int axis, batch_dims;
} GatherAxes;

// Checks and resolves the axes, which may be negative, and gives the result's shape. Both ranks
// must be known, but not the dimensions.
bool gather_shape(OpCall *call, const Shape *params, const Shape *indices, int64_t axis,
                  int64_t batch_dims, GatherAxes *axes, Shape *result);

// Fills `result`, which has that shape. Elements move as bytes: see OP_MOVES_ELEMENTS.
bool gather(OpCall *call, const Tensor *params, const Tensor *indices, GatherAxes axes,
            const Tensor *result);

// The same for indices whose last axis holds coordinates. Ranks may be unknown.
bool gather_nd_shape(OpCall *call, const Shape *params, const Shape *indices, Shape *result);
bool gather_nd(OpCall *call, const Tensor *params, const Tensor *indices, bool ignores_bad_indices,
               const Tensor *result);
