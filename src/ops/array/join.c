// Ops that join tensors along an axis, or split one. The whole is seen as rows, each made of one
// run of bytes from every piece.
#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/stream.h"
#include "kernels/strided.h"
#include "ops/array/operands.h"
#include "ops/family.h"

enum { AXIS_LAST, AXIS_FIRST };  // Where the axis is among the inputs.
enum { BLOCK_SIZE = 1 << 14, BLOCK_MIN_ROWS = 16, CYCLES_PER_LINE = 8 };

typedef struct {
  int64_t rows, row_size;
  int64_t unit;  // The bytes that one position of the axis takes in a row.
  int axis;      // Of the pieces, or -1 if they lack it.
  int first_input, piece_count;
  bool splits;
} JoinParams;

// Copies bytes [begin, end) of `rows` rows.
static void copy_block(const OpCall *call, int64_t row, int64_t rows, int64_t begin, int64_t end) {
  const JoinParams *params = call->params;
  const Tensor *const *inputs = call->inputs + params->first_input;
  char *whole = (char *)(params->splits ? inputs[0] : call->outputs)->data + row * params->row_size;
  const bool streams = worth_streaming(params->rows * params->row_size);
  int64_t start = 0;
  for (int i = 0; i < params->piece_count && start < end; i++) {
    const Tensor *piece = params->splits ? &call->outputs[i] : inputs[i];
    const int64_t width = params->unit * (params->axis < 0 ? 1 : piece->shape.dims[params->axis]);
    const int64_t from = MAX(begin, start), size = MIN(end, start + width) - from;
    if (size > 0) {
      char *part = (char *)piece->data + row * width + (from - start);
      if (params->splits) {
        copy_rows(part, whole + from, (CopyAxis){rows, width, params->row_size}, size, streams);
      } else {
        copy_rows(whole + from, part, (CopyAxis){rows, params->row_size, width}, size, streams);
      }
    }
    start += width;
  }
}

// Copies a range of the whole's cache lines, a few rows at a time so that it passes over them once.
static void copy_lines(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const JoinParams *params = call->params;
  const int64_t width = params->row_size, stop = MIN(end * CACHE_LINE, params->rows * width);
  const int64_t block_rows = MAX(BLOCK_SIZE / width, BLOCK_MIN_ROWS);
  for (int64_t at = begin * CACHE_LINE; at < stop;) {
    const int64_t column = at % width, size = MIN(width - column, stop - at);
    const int64_t rows = size == width ? MIN(block_rows, (stop - at) / width) : 1;
    copy_block(call, at / width, rows, column, column + size);
    at += rows * size;
  }
  stream_finish();
}

static bool run_join(OpCall *call) {
  const JoinParams *params = call->params;
  const int64_t size = params->rows * params->row_size;
  if (size <= BLOCK_SIZE) {
    if (size > 0) copy_block(call, 0, params->rows, 0, params->row_size);
  } else {
    parallel_ranges(call->threads, divide_up(size, CACHE_LINE), CYCLES_PER_LINE, copy_lines, call);
  }
  return true;
}

// `layout` comes with all but the sizes.
static bool plan_join(OpCall *call, const Tensor *whole, int axis, JoinParams layout) {
  if (!shape_check_size(&whole->shape, call->error)) return false;
  if (!shape_is_known(&whole->shape)) return true;
  layout.rows = shape_product(&whole->shape, 0, axis);
  layout.unit = slice_size(whole, axis + 1);
  layout.row_size = layout.unit * whole->shape.dims[axis];
  *NEW_PARAMS(call, JoinParams) = layout;
  if (layout.piece_count == 1 || (layout.splits && layout.rows <= 1)) {
    outputs_view_input(call, 0);
  }
  return true;
}

static void spell_joined(OpCall *call, int first_input, int count) {
  Shape joined = {0}, entries;
  if (!call->output_held || call->outputs[0].shape.rank != 1) return;
  for (int i = 0; i < count; i++) {
    if (!spelled_by_input(call, first_input + i, &entries)) return;
    if (joined.rank + entries.rank > MAX_RANK) return;
    for (int j = 0; j < entries.rank; j++) joined.dims[joined.rank++] = entries.dims[j];
  }
  output_spells(call, 0, &joined);
}

static bool infer_pack(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  for (int i = 0; i < call->input_count; i++) {
    REQUIRE(call, shape_merge(shape, input_shape(call, i)),
            "value %d has the shape %s, but those before it have %s", i,
            shape_text(input_shape(call, i)).text, shape_text(shape).text);
  }
  if (shape->rank < 0) return true;
  int axis;
  if (!resolve_axis(call, op_attr(call, "axis")->integer, shape->rank + 1, &axis) ||
      !shape_insert(shape, axis, call->input_count, call->error)) {
    return false;
  }
  spell_joined(call, 0, call->input_count);
  return plan_join(call, call->outputs, axis,
                   (JoinParams){.axis = -1, .piece_count = call->input_count});
}

static bool infer_concat(OpCall *call) {
  const int first = op_variant(call) == AXIS_FIRST, count = call->input_count - 1;
  int64_t given_axis = 0;
  if (!operand_scalar(call, first ? 0 : count, &given_axis)) return false;
  int rank = UNKNOWN, axis;
  for (int i = 0; i < count && rank < 0; i++) rank = input_shape(call, first + i)->rank;
  REQUIRE(call, rank != 0, "scalars cannot be concatenated: use Pack");
  Shape *shape = &call->outputs[0].shape;
  *shape = shape_unknown(rank);
  if (rank < 0 || call->lacks_values) return true;
  if (!resolve_axis(call, given_axis, rank, &axis)) return false;
  int64_t length = 0;
  for (int i = 0; i < count; i++) {
    const Shape *piece = input_shape(call, first + i);
    shape->dims[axis] = UNKNOWN;
    REQUIRE(call, shape_merge(shape, piece),
            "value %d has the shape %s, but must match %s on all axes other than %d", i,
            shape_text(piece).text, shape_text(shape).text, axis);
    length = dims_add(length, shape->dims[axis]);
  }
  shape->dims[axis] = length;
  spell_joined(call, first, count);
  return plan_join(call, call->outputs, axis,
                   (JoinParams){.axis = axis, .first_input = first, .piece_count = count});
}

static bool plan_split(OpCall *call, int input, int axis, bool keeps_axis) {
  const JoinParams layout = {.axis = keeps_axis ? axis : -1,
                             .first_input = input,
                             .piece_count = call->output_count,
                             .splits = true};
  return plan_join(call, call->inputs[input], axis, layout);
}

static void set_output_shapes(OpCall *call, const Shape *shape) {
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape = *shape;
}

static bool infer_unpack(OpCall *call) {
  Shape shape = *input_shape(call, 0), entries;
  int axis;
  if (!resolve_axis(call, op_attr(call, "axis")->integer, shape.rank, &axis)) return false;
  REQUIRE(call, dims_compatible(shape.dims[axis], call->output_count),
          "'num' is %d, but must be the size of axis %d of the shape %s", call->output_count, axis,
          shape_text(&shape).text);
  shape_remove(&shape, axis);
  set_output_shapes(call, &shape);
  if (spelled_by_input(call, 0, &entries)) {
    for (int i = 0; i < entries.rank; i++) output_spells(call, i, &SHAPE(entries.dims[i]));
  }
  return plan_split(call, 0, axis, false);
}

// Gives all outputs the whole's shape, unknown on the axis. The axis is -1 while it is unknown.
static bool begin_split(OpCall *call, int input, int axis_input, int *axis) {
  Shape shape = *input_shape(call, input);
  int64_t given_axis = 0;
  *axis = -1;
  if (!operand_scalar(call, axis_input, &given_axis)) return false;
  if (call->lacks_values || shape.rank < 0) {
    shape = shape_unknown(shape.rank);
  } else {
    if (!resolve_axis(call, given_axis, shape.rank, axis)) return false;
    shape.dims[*axis] = UNKNOWN;
  }
  set_output_shapes(call, &shape);
  return true;
}

static bool infer_split(OpCall *call) {
  int axis;
  if (!begin_split(call, 1, 0, &axis)) return false;
  const int64_t length = axis < 0 ? UNKNOWN : input_shape(call, 1)->dims[axis];
  if (length < 0) return true;
  REQUIRE(call, length % call->output_count == 0,
          "axis %d has the size %" PRId64 ", which does not split into %d equal parts", axis,
          length, call->output_count);
  for (int i = 0; i < call->output_count; i++) {
    call->outputs[i].shape.dims[axis] = length / call->output_count;
  }
  return plan_split(call, 1, axis, true);
}

static bool infer_split_sizes(OpCall *call) {
  int axis, free_piece = -1;
  int64_t count, total = 0;
  if (!begin_split(call, 0, 2, &axis) || !operand_of_rank(call, 1, 1, &count)) return false;
  REQUIRE(call, dims_compatible(count, call->output_count),
          "'size_splits' has %" PRId64 " entries, but 'num_split' is %d", count,
          call->output_count);
  const Tensor *sizes = input_value(call, 1);
  if (!sizes || axis < 0) return true;
  for (int i = 0; i < call->output_count; i++) {
    const int64_t size = index_at(sizes, i);
    REQUIRE(call, size >= 0 || (size == -1 && free_piece < 0),
            "size %d is %" PRId64 ", but sizes must not be negative, apart from one -1", i, size);
    if (size < 0) free_piece = i;
    total = dims_add(total, MAX(size, 0));
    call->outputs[i].shape.dims[axis] = size;
  }
  const int64_t length = input_shape(call, 0)->dims[axis];
  if (length < 0) return true;
  REQUIRE(call, free_piece < 0 ? total == length : total <= length,
          "the sizes add up to %" PRId64 ", but axis %d has the size %" PRId64, total, axis,
          length);
  if (free_piece >= 0) call->outputs[free_piece].shape.dims[axis] = length - total;
  return plan_split(call, 0, axis, true);
}

static const Op ops[] = {
    {"Pack(values: N * T) -> (output: T)", "N: int >= 1; T: type; axis: int = 0",
     "Stacks tensors of one shape along a new axis.", .infer = infer_pack, .run = run_join,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"ConcatV2(values: N * T, axis: Tidx) -> (output: T)",
     "N: int >= 2; T: type; Tidx: {int32, int64} = int32", "Joins tensors along an axis.",
     .infer = infer_concat, .run = run_join, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK,
     .variant = AXIS_LAST},
    {"Concat(concat_dim: int32, values: N * T) -> (output: T)", "N: int >= 2; T: type",
     "ConcatV2 with the axis as its first input.", .infer = infer_concat, .run = run_join,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK, .variant = AXIS_FIRST},
    {"Unpack(value: T) -> (output: num * T)", "num: int >= 0; T: type; axis: int = 0",
     "Gives each position of an axis as a tensor without that axis.", .infer = infer_unpack,
     .run = run_join, .flags = OP_MOVES_ELEMENTS},
    {"Split(split_dim: int32, value: T) -> (output: num_split * T)", "num_split: int >= 1; T: type",
     "Splits a tensor into equal parts along one axis.", .infer = infer_split, .run = run_join,
     .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK | OP_VIEWS_SECOND_INPUT},
    {"SplitV(value: T, size_splits: Tlen, split_dim: int32) -> (output: num_split * T)",
     "num_split: int >= 1; T: type; Tlen: {int8, int32, int64} = int64",
     "Splits a tensor into parts of given sizes, of which one may be -1.",
     .infer = infer_split_sizes, .run = run_join, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
};

OP_FAMILY(join, ops);
