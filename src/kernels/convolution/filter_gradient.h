// The gradient of a float32 convolution for its filter.
#pragma once

#include "kernels/convolution.h"

size_t filter_gradient_scratch_size(const Convolution *conv, int threads);
void find_filter_gradient(const Convolution *conv, const ConvArrays *arrays, char *scratch,
                          int threads);
