// Follows the result of a product or a convolution through the nodes that its kernel can absorb.
#pragma once

#include "kernels/activation.h"
#include "optimize/rewrite.h"

// They come to activation(result * scale + bias + residual). An absent scale or residual has no
// node.
typedef struct {
  int64_t channels;
  Value scale, bias;  // Constant vectors, with an element for each channel.
  Value residual;     // Has the shape of `end`, or of a value that was reshaped to it.
  Activation activation;
  Value end;  // The last value that is absorbed.
} LayerTail;

// By node id: the node that alone uses its first output, or NULL. A node that a tail has absorbed
// becomes its own user, so that no other tail takes it. NULL when out of memory.
Node **find_sole_users(const Graph *graph, Arena *arena);

// The node's last dimension, its channels, must be known.
LayerTail follow_tail(Rewriter *rewriter, Node **sole_users, Node *node, bool takes_residual);
