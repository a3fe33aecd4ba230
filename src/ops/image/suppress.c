// Non-maximum suppression, for one list of boxes and for a batch with many classes.
#include "kernels/image/suppress.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/reduction/common.h"

typedef struct {
  float overlap_limit;  // For the first version, which has no input for it.
  bool pads;
} Single;

static bool check_overlap_limit(OpCall *call, float limit) {
  REQUIRE(call, limit >= 0 && limit <= 1, "iou_threshold must be in [0, 1], but is %g", limit);
  return true;
}

static bool infer_single(OpCall *call) {
  Shape boxes, scores;
  if (!input_of_rank(call, 0, 2, &boxes) || !input_of_rank(call, 1, 1, &scores) ||
      !scalar_operands(call, 2, call->input_count)) {
    return false;
  }
  REQUIRE(call, shapes_compatible(&boxes, &SHAPE(scores.dims[0], 4)),
          "the boxes and scores must have the shapes [n,4] and [n], but have %s and %s",
          shape_text(&boxes).text, shape_text(&scores).text);
  const Attr *limit = op_attr(call, "iou_threshold");
  Single *single = NEW_PARAMS(call, Single);
  *single = (Single){limit ? limit->real : 0, op_flag(call, "pad_to_max_output_size")};
  int64_t count = UNKNOWN;
  if (single->pads && !input_as_count(call, 2, &count)) return false;
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape = SHAPE(count);
  if (call->output_count > 1) call->outputs[call->output_count - 1].shape.rank = 0;
  call->scratch_size = suppression_scratch_size(MAX(boxes.dims[0], 0));
  return check_indices_fit(call, DT_INT32, boxes.dims[0] + 1);
}

static float scalar_or(const OpCall *call, int index, float otherwise) {
  return index < call->input_count ? (float)tensor_real(call->inputs[index], 0) : otherwise;
}

static bool run_single(OpCall *call) {
  const Single *single = call->params;
  const Suppression problem = {.count = tensor_count(call->inputs[1]),
                               .most_picks = tensor_int(call->inputs[2], 0),
                               .boxes = call->inputs[0]->data,
                               .scores = call->inputs[1]->data,
                               .box_stride = 4,
                               .score_stride = 1,
                               .overlap_limit = scalar_or(call, 3, single->overlap_limit),
                               .score_floor = scalar_or(call, 4, -INFINITY),
                               .sigma = scalar_or(call, 5, 0)};
  REQUIRE(call, problem.most_picks >= 0 && problem.sigma >= 0,
          "max_output_size and soft_nms_sigma must not be negative");
  if (!check_overlap_limit(call, problem.overlap_limit)) return false;
  const Pick *picks;
  const int64_t count = suppress_boxes(&problem, &picks, call->scratch);
  for (int list = 0; list < MAX(call->output_count - 1, 1); list++) {
    if (!output_allocate(call, list, &SHAPE(single->pads ? problem.most_picks : count)))
      return false;
    void *output = memset(call->outputs[list].data, 0, tensor_size(&call->outputs[list]));
    for (int64_t i = 0; list == 0 && i < count; i++) ((int32_t *)output)[i] = picks[i].index;
    for (int64_t i = 0; list == 1 && i < count; i++) ((float *)output)[i] = picks[i].score;
  }
  if (call->output_count > 1) tensor_set_int(&call->outputs[call->output_count - 1], 0, count);
  return true;
}

typedef struct {
  Pick pick;
  int32_t category;
} Detection;

// The scratch holds each worker's own, and then `per_class` detections for each class of one image.
typedef struct {
  int64_t count, classes, box_sets, per_class;
  size_t worker_size;
  bool clips;
} Combined;

static bool infer_combined(OpCall *call) {
  Shape boxes, scores;
  int64_t per_class, total;
  if (!input_of_rank(call, 0, 4, &boxes) || !input_of_rank(call, 1, 3, &scores) ||
      !scalar_operands(call, 2, call->input_count) || !input_as_count(call, 2, &per_class) ||
      !input_as_count(call, 3, &total)) {
    return false;
  }
  const int64_t batch = scores.dims[0], count = scores.dims[1], classes = scores.dims[2];
  REQUIRE(
      call, shapes_compatible(&boxes, &SHAPE(batch, count, boxes.dims[2] == 1 ? 1 : classes, 4)),
      "the boxes must have the shape [batch,n,1 or classes,4] for scores of shape %s, but have %s",
      shape_text(&scores).text, shape_text(&boxes).text);
  REQUIRE(call, per_class != 0 && total != 0,
          "max_output_size_per_class and max_total_size must be positive");
  if (op_flag(call, "pad_per_class")) total = MIN(total, dims_multiply(per_class, classes));
  call->outputs[0].shape = SHAPE(batch, total, 4);
  call->outputs[1].shape = call->outputs[2].shape = SHAPE(batch, total);
  call->outputs[3].shape = SHAPE(batch);
  if (!check_indices_fit(call, DT_INT32, MAX(count, classes) + 1)) return false;
  if (!shape_is_known(&scores) || call->lacks_values) return true;
  Combined *combined = NEW_PARAMS(call, Combined);
  *combined = (Combined){count,
                         classes,
                         boxes.dims[2],
                         MIN(per_class, count),
                         align_to_cache_line(suppression_scratch_size(count)),
                         op_flag(call, "clip_boxes")};
  call->scratch_size = (size_t)call->threads * combined->worker_size +
                       (size_t)(classes * combined->per_class) * sizeof(Detection);
  return true;
}

typedef struct {
  const OpCall *call;
  int64_t image;
  Detection *detections;
} ImageJob;

static const float *box_of(const ImageJob *job, int64_t index, int64_t category) {
  const Combined *combined = job->call->params;
  return (const float *)job->call->inputs[0]->data +
         4 * ((job->image * combined->count + index) * combined->box_sets +
              category % combined->box_sets);
}

static void suppress_classes(void *context, int64_t begin, int64_t end, int worker) {
  const ImageJob *job = context;
  const OpCall *call = job->call;
  const Combined *combined = call->params;
  const float *scores =
      (const float *)call->inputs[1]->data + job->image * combined->count * combined->classes;
  Pace pace = {0};
  for (int64_t category = begin; category < end; category++) {
    if (!keeps_going(&pace, combined->count * (10 + combined->per_class / 8))) return;
    const Suppression problem = {
        combined->count,       combined->per_class,    box_of(job, 0, category),
        scores + category,     4 * combined->box_sets, combined->classes,
        scalar_or(call, 4, 0), scalar_or(call, 5, 0),  0};
    const Pick *picks;
    const int64_t count = suppress_boxes(
        &problem, &picks, (char *)call->scratch + (size_t)worker * combined->worker_size);
    for (int64_t i = 0; i < combined->per_class; i++) {
      job->detections[category * combined->per_class + i] =
          (Detection){i < count ? picks[i] : (Pick){0, -1}, (int32_t)category};
    }
  }
}

static int compare_detections(const void *first, const void *second) {
  const Detection *a = first, *b = second;
  if (a->pick.score != b->pick.score) return a->pick.score > b->pick.score ? -1 : 1;
  return a->category != b->category ? a->category - b->category : a->pick.index - b->pick.index;
}

static void output_detections(const ImageJob *job) {
  const Combined *combined = job->call->params;
  const Tensor *outputs = job->call->outputs;
  int64_t count = 0;
  for (int64_t i = 0; i < combined->classes * combined->per_class; i++) {
    if (job->detections[i].pick.index >= 0) job->detections[count++] = job->detections[i];
  }
  qsort(job->detections, (size_t)count, sizeof(Detection), compare_detections);
  count = MIN(count, outputs[1].shape.dims[1]);
  for (int64_t i = 0, at = job->image * outputs[1].shape.dims[1]; i < count; i++, at++) {
    const Detection *detection = &job->detections[i];
    const float *box = box_of(job, detection->pick.index, detection->category);
    for (int k = 0; k < 4; k++) {
      ((float *)outputs[0].data)[4 * at + k] = combined->clips ? MIN(MAX(box[k], 0), 1) : box[k];
    }
    ((float *)outputs[1].data)[at] = detection->pick.score;
    ((float *)outputs[2].data)[at] = (float)detection->category;
  }
  tensor_set_int(&outputs[3], job->image, count);
}

static bool run_combined(OpCall *call) {
  const Combined *combined = call->params;
  if (!check_overlap_limit(call, scalar_or(call, 4, 0))) return false;
  for (int i = 0; i < 4; i++) memset(call->outputs[i].data, 0, tensor_size(&call->outputs[i]));
  if (combined->count == 0) return true;
  ImageJob job = {
      call, 0,
      (Detection *)((char *)call->scratch + (size_t)call->threads * combined->worker_size)};
  for (; job.image < tensor_count(&call->outputs[3]); job.image++) {
    parallel_ranges(call->threads, combined->classes, 10 * combined->count, suppress_classes, &job);
    if (!may_go_on(call->error)) return false;
    output_detections(&job);
  }
  return true;
}

#define SINGLE_OP(signature, attrs, summary)                                                \
  {                                                                                         \
    "NonMaxSuppression" signature, attrs, "Picks boxes by falling score, and " summary ".", \
        infer_single, run_single, OP_ANY_RANK | OP_WIDENS_HALVES, 0                         \
  }
#define INPUTS "(boxes: T, scores: T, max_output_size: int32, "
#define TYPE "T: {half, float} = float"
#define TYPES TYPE "; T_threshold: {half, float} = float"
#define PADDING "; pad_to_max_output_size: bool = false"
#define DROPS "drops those that overlap a pick"

static const Op ops[] = {
    SINGLE_OP("(boxes: float, scores: float, max_output_size: int32) -> (selected_indices: int32)",
              "iou_threshold: float = 0.5", DROPS),
    SINGLE_OP("V2" INPUTS "iou_threshold: T_threshold) -> (selected_indices: int32)", TYPES, DROPS),
    SINGLE_OP(
        "V3" INPUTS
        "iou_threshold: T_threshold, score_threshold: T_threshold) -> (selected_indices: int32)",
        TYPES, DROPS " or score too low"),
    SINGLE_OP("V4" INPUTS "iou_threshold: T_threshold, score_threshold: T_threshold) -> "
              "(selected_indices: int32, valid_outputs: int32)",
              TYPES PADDING, DROPS " or score too low"),
    SINGLE_OP("V5" INPUTS "iou_threshold: T, score_threshold: T, soft_nms_sigma: T) -> "
              "(selected_indices: int32, selected_scores: T, valid_outputs: int32)",
              TYPE PADDING, DROPS ", or lowers their scores"),
    {"CombinedNonMaxSuppression(boxes: float, scores: float, max_output_size_per_class: int32, "
     "max_total_size: int32, iou_threshold: float, score_threshold: float) -> (nmsed_boxes: float, "
     "nmsed_scores: float, nmsed_classes: float, valid_detections: int32)",
     "pad_per_class: bool = false; clip_boxes: bool = true",
     "Suppresses boxes within each class, and gives the best of each image.",
     .infer = infer_combined, .run = run_combined, .flags = OP_ANY_RANK},
};

OP_FAMILY(suppress, ops);
