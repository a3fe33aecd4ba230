// The shape rules of the ops that resize images, and of their gradients.
#pragma once

#include "graph/op_call.h"

#define IMAGE_TYPES "T: {int8, uint8, int16, uint16, int32, int64, floats}; "
#define POSITION_ATTRS "align_corners: bool = false; half_pixel_centers: bool = false"

// For inputs (images, size). Sets the output's shape, and gives that of the images.
bool infer_resized_shape(OpCall *call, Shape *image);

// For inputs (gradient, original images). Sets the output's shape, and gives the gradient's.
bool infer_original_shape(OpCall *call, Shape *resized);
