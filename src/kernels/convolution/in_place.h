// Packs a filter where it lies, which takes no new pages.
#pragma once

#include "kernels/convolution.h"

// 0 if this layout cannot be packed in place.
size_t in_place_scratch_size(const FilterLayout *layout, int threads);

// Gives what pack_filter does. All scaled weights must be finite, and `filter` must have room for
// packed_filter_size floats.
void pack_filter_in_place(float *filter, const FilterLayout *layout, const float *scale,
                          void *scratch, int threads);
