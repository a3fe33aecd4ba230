// Ops that move blocks of an image's positions to and from its batch or its channels.
#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/family.h"

enum { FROM_SPACE, TO_SPACE };

typedef struct {
  int count;  // Of the axes that have blocks. They follow the batch.
  int64_t blocks[MAX_RANK];
  int64_t before[MAX_RANK];  // The padding, or the crop.
  bool has_margins;
} BatchParams;

// From the input `block_shape`, or from the attribute of the older ops. Sizes may stay UNKNOWN.
static bool read_blocks(OpCall *call, BatchParams *params) {
  const Shape *input = input_shape(call, 0);
  const Attr *square = op_attr(call, "block_size");
  const Tensor *blocks = square ? NULL : input_value(call, 1);
  int64_t count = 2;
  if (square ? !operand_of_rank(call, 0, 4, NULL) : !operand_of_rank(call, 1, 1, &count)) {
    return false;
  }
  if (!operand_pairs(call, call->input_count - 1, &count)) return false;
  REQUIRE(call, count < input->rank,
          "blocks on %" PRId64 " axes after the batch do not fit the shape %s", count,
          shape_text(input).text);
  params->count = (int)count;
  for (int i = 0; i < count; i++) {
    params->blocks[i] = square ? square->integer : blocks ? index_at(blocks, i) : UNKNOWN;
    REQUIRE(call, params->blocks[i] > 0 || !blocks, "block size %d is %" PRId64 ", not positive", i,
            params->blocks[i]);
  }
  return true;
}

static bool divide_dim(OpCall *call, const char *what, int64_t *dim, int64_t divisor) {
  REQUIRE(call, *dim < 0 || divisor < 1 || (*dim < INT64_MAX && *dim % divisor == 0),
          "the %s, %" PRId64 ", must be a multiple of %" PRId64, what, *dim, divisor);
  *dim = *dim < 0 || divisor < 1 ? UNKNOWN : *dim / divisor;
  return true;
}

static bool infer_batch_blocks(OpCall *call) {
  if (input_shape(call, 0)->rank < 0) return true;
  BatchParams *params = NEW_PARAMS(call, BatchParams);
  if (!read_blocks(call, params)) return false;
  Shape *shape = &call->outputs[0].shape;
  *shape = params->count < 0 ? shape_unknown(input_shape(call, 0)->rank) : *input_shape(call, 0);
  const Tensor *margins = input_value(call, call->input_count - 1);
  int64_t block_size = 1;
  for (int64_t i = 0; i < params->count; i++) {
    int64_t *dim = &shape->dims[i + 1];
    params->before[i] = margins ? index_at(margins, 2 * i) : UNKNOWN;
    const int64_t margin = margins ? dims_add(params->before[i], index_at(margins, 2 * i + 1)) : -1;
    params->has_margins |= margin != 0;
    block_size = dims_multiply(block_size, params->blocks[i]);
    if (op_variant(call) == FROM_SPACE) {
      *dim = dims_add(*dim, margin);
      if (!divide_dim(call, "padded size", dim, params->blocks[i])) return false;
    } else {
      *dim = dims_multiply(*dim, params->blocks[i]);
      REQUIRE(call, *dim < INT64_MAX && (*dim < 0 || margin <= *dim),
              "%" PRId64 " cannot be cropped from an axis of size %" PRId64, margin, *dim);
      *dim = *dim < 0 || margin < 0 ? UNKNOWN : *dim - margin;
    }
  }
  if (op_variant(call) == TO_SPACE) return divide_dim(call, "batch", shape->dims, block_size);
  shape->dims[0] = dims_multiply(shape->dims[0], block_size);
  return true;
}

// Each position within a block is one part of the batch, and a strided region of the space.
static bool run_batch_blocks(OpCall *call) {
  const BatchParams *params = call->params;
  const bool to_space = op_variant(call) == TO_SPACE;
  const Tensor *input = call->inputs[0], *output = &call->outputs[0];
  const Shape *space_shape = &(to_space ? output : input)->shape;
  const Shape *batch_shape = &(to_space ? input : output)->shape;
  if (!to_space && params->has_margins) tensor_fill(output, NULL, call->threads);
  if (shape_count(space_shape) == 0) return true;
  const int64_t samples = space_shape->dims[0];
  for (int64_t part = 0; part * samples < batch_shape->dims[0]; part++) {
    Region space, batch;
    region_init(&space, space_shape);
    region_init(&batch, batch_shape);
    region_narrow(&batch, 0, part * samples, samples, 1);
    int64_t rest = part;
    for (int axis = params->count; axis > 0; axis--) {
      const int64_t block = params->blocks[axis - 1], before = params->before[axis - 1];
      const int64_t phase = rest % block;
      const int64_t skipped = before / block + (before % block > phase);
      const int64_t start = phase - before % block + (before % block > phase ? block : 0);
      const int64_t left = space_shape->dims[axis] - start;
      const int64_t count = left > 0 ? (left - 1) / block + 1 : 0;
      region_narrow(&space, axis, start, count, block);
      region_narrow(&batch, axis, skipped, count, 1);
      rest /= block;
    }
    region_copy(output, to_space ? &space : &batch, input->data, to_space ? &batch : &space,
                call->threads);
  }
  return true;
}

// Both layouts are six axes in some order.
enum { SAMPLE, ROW, COLUMN, BLOCK_ROW, BLOCK_COLUMN, CHANNEL, DEPTH_AXES };

// By whether channels come first, and by whether blocks are in the channels.
static const int depth_layouts[2][2][DEPTH_AXES] = {
    {{SAMPLE, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN, CHANNEL},
     {SAMPLE, ROW, COLUMN, BLOCK_ROW, BLOCK_COLUMN, CHANNEL}},
    {{SAMPLE, CHANNEL, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN},
     {SAMPLE, BLOCK_ROW, BLOCK_COLUMN, CHANNEL, ROW, COLUMN}},
};

static bool plan_depth_copy(OpCall *call, const int64_t *sizes, const int *from, const int *to) {
  int64_t strides_by_name[DEPTH_AXES], counts[DEPTH_AXES], strides[DEPTH_AXES], stride = 1;
  for (int i = DEPTH_AXES - 1; i >= 0; i--) {
    strides_by_name[from[i]] = stride;
    stride = dims_multiply(stride, sizes[from[i]]);
  }
  for (int i = 0; i < DEPTH_AXES; i++) {
    counts[i] = sizes[to[i]];
    strides[i] = strides_by_name[to[i]];
  }
  return plan_loops(call, DEPTH_AXES, counts, strides, 0);
}

static bool infer_depth_blocks(OpCall *call) {
  REQUIRE(call, !op_attr_is(call, "data_format", "NCHW_VECT_C"),
          "the format NCHW_VECT_C is for GPUs: use NHWC or NCHW");
  const bool channels_first = op_attr_is(call, "data_format", "NCHW");
  const bool to_space = op_variant(call) == TO_SPACE;
  const int64_t block = op_attr(call, "block_size")->integer, area = dims_multiply(block, block);
  Shape *shape = &call->outputs[0].shape;
  if (!input_of_rank(call, 0, 4, shape)) return false;
  int64_t *height = &shape->dims[channels_first ? 2 : 1], *width = height + 1;
  int64_t *depth = &shape->dims[channels_first ? 1 : 3];
  if (to_space ? !divide_dim(call, "depth", depth, area)
               : !divide_dim(call, "height", height, block) ||
                     !divide_dim(call, "width", width, block)) {
    return false;
  }
  const int64_t sizes[DEPTH_AXES] = {shape->dims[0], *height, *width, block, block, *depth};
  if (to_space) {
    *height = dims_multiply(*height, block);
    *width = dims_multiply(*width, block);
  } else {
    *depth = dims_multiply(*depth, area);
  }
  return plan_depth_copy(call, sizes, depth_layouts[channels_first][to_space],
                         depth_layouts[channels_first][!to_space]);
}

#define DEPTH_ATTRS \
  "T: type; block_size: int >= 2; data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'"

static const Op ops[] = {
    {"SpaceToBatchND(input: T, block_shape: Tblock_shape, paddings: Tpaddings) -> (output: T)",
     "T: type; Tblock_shape: {int32, int64} = int32; Tpaddings: {int32, int64} = int32",
     "Pads with zeros, and moves each position within a block to its own part of the batch.",
     .infer = infer_batch_blocks, .run = run_batch_blocks, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK,
     .variant = FROM_SPACE},
    {"BatchToSpaceND(input: T, block_shape: Tblock_shape, crops: Tcrops) -> (output: T)",
     "T: type; Tblock_shape: {int32, int64} = int32; Tcrops: {int32, int64} = int32",
     "Interleaves parts of the batch into blocks, and crops: the inverse of SpaceToBatchND.",
     .infer = infer_batch_blocks, .run = run_batch_blocks, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK,
     .variant = TO_SPACE},
    {"SpaceToBatch(input: T, paddings: Tpaddings) -> (output: T)",
     "T: type; Tpaddings: {int32, int64} = int32; block_size: int >= 2",
     "SpaceToBatchND for square blocks of images.", .infer = infer_batch_blocks,
     .run = run_batch_blocks, .flags = OP_MOVES_ELEMENTS, .variant = FROM_SPACE},
    {"BatchToSpace(input: T, crops: Tidx) -> (output: T)",
     "T: type; block_size: int >= 2; Tidx: {int32, int64} = int32",
     "BatchToSpaceND for square blocks of images.", .infer = infer_batch_blocks,
     .run = run_batch_blocks, .flags = OP_MOVES_ELEMENTS, .variant = TO_SPACE},
    {"SpaceToDepth(input: T) -> (output: T)", DEPTH_ATTRS,
     "Moves square blocks of pixels into the channels.", .infer = infer_depth_blocks,
     .run = run_copy, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK, .variant = FROM_SPACE},
    {"DepthToSpace(input: T) -> (output: T)", DEPTH_ATTRS,
     "Spreads channels over square blocks of pixels.", .infer = infer_depth_blocks, .run = run_copy,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK, .variant = TO_SPACE},
};

OP_FAMILY(blocks, ops);
