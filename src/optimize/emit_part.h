// Copies nodes so that they compute one part of their results.
#pragma once

#include "optimize/cut.h"

typedef struct {
  int64_t units, part_units;
} Share;

static inline Shape shape_of_part(const Tensor *whole, Cut cut, Share share) {
  return part_shape(&whole->shape, cut, share.units, share.part_units);
}

// `inputs` are the parts of the node's inputs, and may be changed.
Node *emit_part(Rewriter *into, const Node *node, const NodeCuts *cuts, Value *inputs, Share share);

// Copies nodes of one graph into a body.
typedef struct {
  Rewriter into;
  Share share;
  const NodeCuts *cuts;  // By node id.
  Node **copies;         // By node id, less `first_id`.
  int first_id;
} Copier;

// Both note a failure in `outer`, whose graph owns the body.
bool copier_open(Copier *copier, Rewriter *outer, int id_count);
Graph *copier_close(Copier *copier, Rewriter *outer);

Node *copier_add_parameter(Copier *copier, Value whole, Cut cut);
void copier_add_result(Copier *copier, Value whole);

// `arguments`, if given, has the body's parameter for each input that comes in as one.
void copier_add_node(Copier *copier, const Node *node, const Value *arguments);
