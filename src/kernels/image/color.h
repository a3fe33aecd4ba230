// Changes the colors of pixels that have three channels of any float type.
#pragma once

#include "tensor/dtype.h"

typedef enum {
  COLOR_RGB_TO_HSV,
  COLOR_HSV_TO_RGB,
  COLOR_TURN_HUE,          // By a fraction of the circle.
  COLOR_SCALE_SATURATION,  // Which stays in [0, 1].
} ColorChange;

typedef void ChangeColors(ColorChange change, double amount, DType type, void *target,
                          const void *source, int64_t pixels);

ChangeColors change_colors;
