// Ops that put a border around a tensor.
#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/array/scatter.h"
#include "ops/family.h"

enum { PADS, REMOVES_PADDING };

typedef struct {
  int64_t before[MAX_RANK], after[MAX_RANK];
  int64_t skipped;  // 1 if a mirror image leaves out the edge itself.
} PadParams;

static bool infer_pad(OpCall *call) {
  PadParams *params = NEW_PARAMS(call, PadParams);
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  int64_t rank = shape->rank;
  if (!operand_pairs(call, 1, &rank)) return false;
  if (call->input_count == 3 && !operand_of_rank(call, 2, 0, NULL)) return false;
  if (shape->rank < 0 || call->lacks_values) *shape = shape_unknown((int)rank);
  if (call->lacks_values) return true;
  const bool mirrors = op_attr(call, "mode") != NULL;
  params->skipped = op_attr_is(call, "mode", "REFLECT");
  bool changes = false;
  for (int64_t i = 0; i < rank; i++) {
    const int64_t before = params->before[i] = index_at(call->inputs[1], 2 * i);
    const int64_t after = params->after[i] = index_at(call->inputs[1], 2 * i + 1);
    const int64_t dim = shape->dims[i], border = dims_add(before, after);
    changes |= border > 0;
    if (dim < 0) continue;
    const int64_t inner = op_variant(call) == PADS ? dim : dim - border;
    REQUIRE(call, inner > 0 || op_variant(call) == PADS,
            "the border leaves nothing of axis %" PRId64, i);
    REQUIRE(call, !mirrors || MAX(before, after) <= inner - params->skipped,
            "%" PRId64 " elements of axis %" PRId64 " are too few to mirror %" PRId64
            " and %" PRId64,
            inner, i, before, after);
    shape->dims[i] = op_variant(call) == PADS ? dims_add(dim, border) : inner;
  }
  if (!changes) outputs_view_input(call, 0);
  return true;
}

// The part of a padded tensor that is inside the border on the axes before `end`.
static void find_inside(const PadParams *params, const Shape *padded, int end, Region *region) {
  region_init(region, padded);
  for (int i = 0; i < end; i++) {
    region_narrow(region, i, params->before[i],
                  padded->dims[i] - params->before[i] - params->after[i], 1);
  }
}

// One side of the border on one axis, and the elements that it would mirror. False if it is empty.
static bool find_strip(const PadParams *params, const Shape *padded, int axis, bool is_after,
                       Region *strip, Region *image) {
  const int64_t width = is_after ? params->after[axis] : params->before[axis];
  if (width == 0) return false;
  const int64_t begin = is_after ? padded->dims[axis] - width : 0;
  find_inside(params, padded, axis, strip);
  if (image) {
    *image = *strip;
    const int64_t first = is_after ? begin - 1 - params->skipped : 2 * width - 1 + params->skipped;
    region_narrow(image, axis, first, width, -1);
  }
  region_narrow(strip, axis, begin, width, 1);
  return true;
}

static void copy_inside(const OpCall *call) {
  const Tensor *output = &call->outputs[0];
  Region inside, dense;
  find_inside(call->params, &output->shape, output->shape.rank, &inside);
  region_init(&dense, input_shape(call, 0));
  region_copy(output, &inside, call->inputs[0]->data, &dense, call->threads);
}

static bool run_pad(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  const void *value = call->input_count == 3 ? call->inputs[2]->data : NULL;
  copy_inside(call);
  for (int side = 0; side < 2 * output->shape.rank; side++) {
    Region strip;
    if (!find_strip(call->params, &output->shape, side / 2, side % 2, &strip, NULL)) continue;
    region_fill(output, &strip, value, call->threads);
  }
  return true;
}

// Inner axes go first, so that the outer ones mirror whole rows, corners included.
static bool run_mirror_pad(OpCall *call) {
  const Tensor *output = &call->outputs[0];
  copy_inside(call);
  for (int side = 2 * output->shape.rank - 1; side >= 0; side--) {
    Region strip, image;
    if (!find_strip(call->params, &output->shape, side / 2, side % 2, &strip, &image)) continue;
    region_copy(output, &strip, output->data, &image, call->threads);
  }
  return true;
}

static bool infer_mirror_pad_grad(OpCall *call) {
  const Tensor *input = call->inputs[0];
  REQUIRE(call, dtype_is_plain(input->type), "the type %s has no gradient",
          dtype_name(input->type));
  if (shape_is_known(&input->shape)) call->scratch_size = tensor_size(input);
  return infer_pad(call);
}

// Adds each position of a strip to the one that it mirrors. The axes after `axis` are whole.
static bool fold_strip(OpCall *call, const Tensor *sums, int axis, Region strip, Region image) {
  const int64_t size = (int64_t)dtype_size(sums->type);
  const int64_t run = shape_product(&sums->shape, axis + 1, sums->shape.rank);
  char *data = sums->data;
  strip.shape.rank = image.shape.rank = axis + 1;
  for (int64_t i = 0, count = shape_count(&strip.shape); i < count && run > 0; i++) {
    if (!combine_elements(SCATTER_ADD, sums->type, data + region_position(&image, i) * size,
                          data + region_position(&strip, i) * size, run, call->error)) {
      return false;
    }
  }
  return true;
}

static bool run_mirror_pad_grad(OpCall *call) {
  const Tensor *input = call->inputs[0], *output = &call->outputs[0];
  const Tensor sums = {.type = input->type, .data = call->scratch, .shape = input->shape};
  copy_bytes(sums.data, input->data, tensor_size(input), call->threads);
  for (int side = 0; side < 2 * sums.shape.rank; side++) {
    Region strip, image;
    if (!find_strip(call->params, &sums.shape, side / 2, side % 2, &strip, &image)) continue;
    if (!fold_strip(call, &sums, side / 2, strip, image)) return false;
  }
  Region inside, dense;
  find_inside(call->params, &sums.shape, sums.shape.rank, &inside);
  region_init(&dense, &output->shape);
  region_copy(output, &dense, sums.data, &inside, call->threads);
  return true;
}

#define PAD_ATTRS "T: type; Tpaddings: {int32, int64} = int32"
#define MIRROR_ATTRS PAD_ATTRS "; mode: {'REFLECT', 'SYMMETRIC'}"

static const Op ops[] = {
    {"Pad(input: T, paddings: Tpaddings) -> (output: T)", PAD_ATTRS,
     "Adds zeros before and after each axis.", .infer = infer_pad, .run = run_pad,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"PadV2(input: T, paddings: Tpaddings, constant_values: T) -> (output: T)", PAD_ATTRS,
     "Adds copies of a value before and after each axis.", .infer = infer_pad, .run = run_pad,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"MirrorPad(input: T, paddings: Tpaddings) -> (output: T)", MIRROR_ATTRS,
     "Pads with mirror images, which repeat the edge in the mode SYMMETRIC.", .infer = infer_pad,
     .run = run_mirror_pad, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"MirrorPadGrad(input: T, paddings: Tpaddings) -> (output: T)", MIRROR_ATTRS,
     "Removes a mirrored border, and adds it to the elements that it mirrors.",
     .infer = infer_mirror_pad_grad, .run = run_mirror_pad_grad, .flags = OP_ANY_RANK,
     .variant = REMOVES_PADDING},
};

OP_FAMILY(pad, ops);
