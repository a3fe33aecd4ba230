// Non-maximum suppression: picks boxes by falling score, and drops those that overlap a pick.
#pragma once

#include "tensor/dtype.h"

// A box is two opposite corners, y1, x1, y2, x2. Overlap is intersection over union.
typedef struct {
  int64_t count, most_picks;  // `count` fits 32 bits.
  const float *boxes, *scores;
  int64_t box_stride, score_stride;  // In floats.
  float overlap_limit, score_floor;
  float sigma;  // Above 0, overlaps lower a box's score and the limit is not used.
} Suppression;

typedef struct {
  float score;
  int32_t index;
} Pick;

size_t suppression_scratch_size(int64_t count);

// Gives how many it picked, and points to them in the scratch. Of equal scores, the first wins.
int64_t suppress_boxes(const Suppression *problem, const Pick **picks, void *scratch);

// What suppress.simd.c gives. Boxes are five planes: top, left, bottom, right and area.
enum { BOX_PLANES = 5 };
typedef bool MeasureOverlaps(float *overlaps, const float *box, const float *planes,
                             int64_t plane_size, int64_t count, float limit);
