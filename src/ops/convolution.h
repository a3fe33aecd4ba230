// The shape rule that all convolutions share.
#pragma once

#include "graph/op_call.h"
#include "kernels/convolution.h"

// Describes the forward convolution of an image with a filter of the same rank, by the attributes
// of ops/window.h, and gives the shape of its output. Leaves the direction alone.
bool infer_convolution(OpCall *call, const Shape *image, const Shape *filter, Convolution *conv,
                       Shape *output);

enum { MOST_CONV_SOURCES = 8 };  // Of a _JoinedConv.
