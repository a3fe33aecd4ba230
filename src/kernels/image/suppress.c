// Takes candidates from a heap, so that only as many are sorted as it takes to fill the picks.
#include "kernels/image/suppress.h"

#include <math.h>

#include "base/macros.h"
#include "base/pace.h"
#include "kernels/dispatch.h"

SIMD_DECLARE(MeasureOverlaps, measure_overlaps);

typedef struct {
  Pick pick;
  int32_t seen;  // How many picks its score already allows for.
} Candidate;

size_t suppression_scratch_size(int64_t count) {
  return (size_t)(count + 1) *
         (sizeof(Candidate) + sizeof(Pick) + (BOX_PLANES + 1) * sizeof(float));
}

static bool precedes(const Candidate *a, const Candidate *b) {
  return (a->pick.score > b->pick.score) |
         ((a->pick.score == b->pick.score) & (a->pick.index < b->pick.index));
}

static void sink(Candidate *heap, int64_t size, int64_t at, Candidate candidate) {
  for (int64_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
    child += child + 1 < size && precedes(&heap[child + 1], &heap[child]);
    if (!precedes(&heap[child], &candidate)) break;
    heap[at] = heap[child];
  }
  heap[at] = candidate;
}

static int64_t build_heap(const Suppression *problem, Candidate *heap) {
  int64_t size = 0;
  for (int32_t i = 0; i < problem->count; i++) {
    const float score = problem->scores[i * problem->score_stride];
    if (score > problem->score_floor) heap[size++] = (Candidate){{score, i}, 0};
  }
  for (int64_t at = size / 2 - 1; at >= 0; at--) sink(heap, size, at, heap[at]);
  return size;
}

static void read_box(const float *corners, float *box) {
  for (int axis = 0; axis < 2; axis++) {
    box[axis] = MIN(corners[axis], corners[axis + 2]);
    box[axis + 2] = MAX(corners[axis], corners[axis + 2]);
  }
  box[4] = (box[2] - box[0]) * (box[3] - box[1]);
}

static float soften(float score, const float *overlaps, int64_t count, float sigma) {
  for (int64_t i = count - 1; i >= 0; i--) {
    if (overlaps[i] > 0) score *= expf(-0.5F / sigma * overlaps[i] * overlaps[i]);
  }
  return score;
}

int64_t suppress_boxes(const Suppression *problem, const Pick **picks, void *scratch) {
  MeasureOverlaps *const measure = SIMD_SELECT(measure_overlaps);
  const int64_t room = MIN(problem->count, problem->most_picks);
  const bool is_soft = problem->sigma > 0;
  Candidate *heap = scratch;
  Pick *picked = (Pick *)(heap + problem->count);
  float *planes = (float *)(picked + room), *overlaps = planes + BOX_PLANES * room;
  int32_t count = 0;
  Pace pace = {0};
  for (int64_t size = build_heap(problem, heap);
       size > 0 && count < room && keeps_going(&pace, count);) {
    const Candidate best = heap[0];
    float box[BOX_PLANES];
    read_box(problem->boxes + best.pick.index * problem->box_stride, box);
    const bool is_dropped = measure(overlaps, box, planes + best.seen, room, count - best.seen,
                                    is_soft ? INFINITY : problem->overlap_limit);
    const float score = is_soft
                            ? soften(best.pick.score, overlaps, count - best.seen, problem->sigma)
                            : best.pick.score;
    if (score != best.pick.score && score > problem->score_floor) {
      sink(heap, size, 0, (Candidate){{score, best.pick.index}, count});
      continue;
    }
    size--;
    sink(heap, size, 0, heap[size]);
    if (is_dropped || score != best.pick.score) continue;
    for (int64_t plane = 0; plane < BOX_PLANES; plane++) planes[plane * room + count] = box[plane];
    picked[count++] = best.pick;
  }
  *picks = picked;
  return count;
}
