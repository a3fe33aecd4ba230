// The ops that join strings, measure them and take parts of them.
#include "base/pace.h"
#include "formats/utf8.h"
#include "ops/text/axes.h"
#include "ops/text/elements.h"

static bool infer_join(OpCall *call) {
  *NEW_PARAMS(call, Bytes) = op_attr(call, "separator")->string;
  Shape *shape = &call->outputs[0].shape;
  bool all_scalars = true;
  for (int i = 0; i < call->input_count; i++) {
    if (input_shape(call, i)->rank == 0) continue;
    all_scalars = false;
    REQUIRE(call, shape_merge(shape, input_shape(call, i)),
            "the inputs must be scalars or have one shape, but have %s and %s",
            shape_text(shape).text, shape_text(input_shape(call, i)).text);
  }
  if (all_scalars) shape->rank = 0;
  return true;
}

static bool run_join(OpCall *call) {
  Text text = {0};
  Pace pace = {0};
  bool ok = true;
  for (int64_t at = 0, count = tensor_count(&call->outputs[0]); ok && at < count; at++) {
    for (int i = 0; i < call->input_count; i++) {
      if (i) text_append(&text, *(const Bytes *)call->params);
      text_append(&text, string_at(call->inputs[i], input_shape(call, i)->rank ? at : 0));
    }
    ok =
        may_go_on_after(&pace, 30 * (int64_t)call->input_count + (int64_t)text.size, call->error) &&
        flush_text(&call->outputs[0], at, &text, call->error);
  }
  text_free(&text);
  return ok;
}

static bool infer_sharded_name(OpCall *call) {
  return scalar_operands(call, 0, call->input_count) && infer_scalars(call);
}

static bool run_sharded_name(OpCall *call) {
  Text text = {0};
  text_append(&text, string_at(call->inputs[0], 0));
  text_format(&text, "-%05d-of-%05d", (int)tensor_int(call->inputs[1], 0),
              (int)tensor_int(call->inputs[2], 0));
  const bool ok = flush_text(&call->outputs[0], 0, &text, call->error);
  text_free(&text);
  return ok;
}

static void add_axis(Axes *axes, const Shape *shape, int axis) {
  axes->strides[axes->shape.rank] = shape_product(shape, axis + 1, shape->rank);
  axes->shape.dims[axes->shape.rank++] = shape->dims[axis];
}

typedef struct {
  Bytes separator;
  Axes kept, joined;
} ReduceParams;

static bool infer_reduce_join(OpCall *call) {
  ReduceParams *params = NEW_PARAMS(call, ReduceParams);
  params->separator = op_attr(call, "separator")->string;
  const Shape *shape = input_shape(call, 0);
  const Tensor *axes = input_value(call, 1);
  if (!axes) return true;
  bool is_joined[MAX_RANK] = {0};
  // The axis that is listed first changes fastest.
  for (int64_t i = tensor_count(axes) - 1; i >= 0; i--) {
    int axis;
    if (!resolve_axis(call, index_at(axes, i), shape->rank, &axis)) return false;
    REQUIRE(call, !is_joined[axis], "axis %d is listed twice", axis);
    is_joined[axis] = true;
    add_axis(&params->joined, shape, axis);
  }
  Shape *output = &call->outputs[0].shape;
  output->rank = 0;
  for (int axis = 0; axis < shape->rank; axis++) {
    if (!is_joined[axis]) add_axis(&params->kept, shape, axis);
    if (is_joined[axis] && !op_flag(call, "keep_dims")) continue;
    output->dims[output->rank++] = is_joined[axis] ? 1 : shape->dims[axis];
  }
  return true;
}

static bool run_reduce_join(OpCall *call) {
  const ReduceParams *params = call->params;
  const int64_t length = shape_count(&params->joined.shape);
  Text text = {0};
  bool ok = true;
  for (int64_t at = 0, count = tensor_count(&call->outputs[0]); ok && at < count; at++) {
    const int64_t start = axes_offset(&params->kept, at);
    for (int64_t i = 0; i < length; i++) {
      if (i) text_append(&text, params->separator);
      text_append(&text, string_at(call->inputs[0], start + axes_offset(&params->joined, i)));
    }
    ok = flush_text(&call->outputs[0], at, &text, call->error);
  }
  text_free(&text);
  return ok;
}

static bool infer_segment_join(OpCall *call) {
  *NEW_PARAMS(call, Bytes) = op_attr(call, "separator")->string;
  const Shape *shape = input_shape(call, 0), *ids = input_shape(call, 1);
  Shape start = *shape;
  start.rank = MIN(ids->rank, shape->rank);
  REQUIRE(call, shapes_compatible(&start, ids), "the ids' shape %s must be the start of %s",
          shape_text(ids).text, shape_text(shape).text);
  if (!require_rank(call, 2, 0)) return false;
  const Tensor *count = input_value(call, 2);
  REQUIRE(call, !count || index_at(count, 0) >= 0, "num_segments must not be negative");
  call->outputs[0].shape = SHAPE(count ? index_at(count, 0) : UNKNOWN);
  for (int i = ids->rank; i < shape->rank; i++) {
    if (!shape_append(&call->outputs[0].shape, shape->dims[i], call->error)) return false;
  }
  return true;
}

// Appends each string to its segment's text. Empty ones at the start get no separator.
static bool gather_segments(OpCall *call, Text *texts) {
  const Shape *shape = &call->outputs[0].shape;
  const int64_t width = shape_product(shape, 1, shape->rank);
  for (int64_t row = 0, rows = tensor_count(call->inputs[1]); row < rows; row++) {
    const int64_t id = index_at(call->inputs[1], row);
    REQUIRE(call, id >= 0 && id < shape->dims[0], "segment %" PRId64 " is not in [0, %" PRId64 ")",
            id, shape->dims[0]);
    for (int64_t i = 0; i < width; i++) {
      Text *text = &texts[id * width + i];
      if (text->size) text_append(text, *(const Bytes *)call->params);
      text_append(text, string_at(call->inputs[0], row * width + i));
    }
  }
  return true;
}

static bool join_segments(OpCall *call, Arena *arena) {
  const int64_t count = tensor_count(&call->outputs[0]);
  Text *texts = ARENA_NEW(arena, Text, count);
  if (!texts) return out_of_memory(call->error);
  bool ok = gather_segments(call, texts);
  for (int64_t i = 0; i < count; i++) {
    ok = ok && flush_text(&call->outputs[0], i, &texts[i], call->error);
    text_free(&texts[i]);
  }
  return ok;
}

static bool run_segment_join(OpCall *call) { return run_with_arena(call, join_segments); }

// The params tell whether the unit is a character.
static bool infer_length(OpCall *call) {
  *NEW_PARAMS(call, bool) = op_attr_is(call, "unit", "UTF8_CHAR");
  return infer_same_shape(call);
}

static int64_t length_in_units(Bytes text, bool in_characters) {
  int64_t length = (int64_t)text.size;
  for (size_t i = 0; in_characters && i < text.size; i++)
    length -= utf8_is_continuation(text.data[i]);
  return length;
}

static Bytes skip_units(Bytes text, int64_t count, bool in_characters) {
  size_t at = in_characters ? 0 : MIN((size_t)count, text.size);
  for (; in_characters && count > 0 && at < text.size; count--) {
    do at++;
    while (at < text.size && utf8_is_continuation(text.data[at]));
  }
  return (Bytes){text.data + at, text.size - at};
}

static bool run_length(OpCall *call) {
  for (int64_t i = 0, count = tensor_count(call->inputs[0]); i < count; i++) {
    set_index(&call->outputs[0], i,
              length_in_units(string_at(call->inputs[0], i), *(const bool *)call->params));
  }
  return true;
}

static bool infer_substring(OpCall *call) {
  *NEW_PARAMS(call, bool) = op_attr_is(call, "unit", "UTF8_CHAR");
  const Shape *starts = input_shape(call, 1);
  REQUIRE(call, shapes_compatible(starts, input_shape(call, 2)),
          "pos and len must have one shape, but have %s and %s", shape_text(starts).text,
          shape_text(input_shape(call, 2)).text);
  REQUIRE(call, shape_broadcast(input_shape(call, 0), starts, &call->outputs[0].shape),
          "the shapes %s and %s do not broadcast", shape_text(input_shape(call, 0)).text,
          shape_text(starts).text);
  return true;
}

static bool run_substring(OpCall *call) {
  const bool in_characters = *(const bool *)call->params;
  const Tensor *output = &call->outputs[0];
  const Axes texts = broadcast_axes(input_shape(call, 0), &output->shape);
  const Axes ranges = broadcast_axes(input_shape(call, 1), &output->shape);
  Pace pace = {0};
  for (int64_t i = 0, count = tensor_count(output); i < count; i++) {
    Bytes text = string_at(call->inputs[0], axes_offset(&texts, i));
    if (!may_go_on_after(&pace, 50 + (int64_t)text.size, call->error)) return false;
    const int64_t range = axes_offset(&ranges, i), whole = length_in_units(text, in_characters);
    const int64_t start = index_at(call->inputs[1], range),
                  length = index_at(call->inputs[2], range);
    REQUIRE(call, start >= -whole && start <= whole, "pos %" PRId64 " is out of range for '%.*s'",
            start, QUOTED(text));
    text = skip_units(text, start < 0 ? start + whole : start, in_characters);
    // A negative length stands for all of the bytes, but for none of the characters.
    if (length >= 0 || in_characters) text.size -= skip_units(text, length, in_characters).size;
    if (!set_string(output, i, text, call->error)) return false;
  }
  return true;
}

static bool run_strip(OpCall *call) {
  for (int64_t i = 0, count = tensor_count(call->inputs[0]); i < count; i++) {
    if (!set_string(&call->outputs[0], i, strip_spaces(string_at(call->inputs[0], i)), call->error))
      return false;
  }
  return true;
}

#define UNIT "unit: {'BYTE', 'UTF8_CHAR'} = 'BYTE'"

static const Op ops[] = {
    {"StringJoin(inputs: N * string) -> (output: string)", "N: int >= 0; separator: string = ''",
     "Joins strings, element by element.", .infer = infer_join, .run = run_join,
     .flags = OP_ANY_RANK},
    {"ShardedFilename(basename: string, shard: int32, num_shards: int32) -> (filename: string)", "",
     "Gives the name of one of a file's shards.", .infer = infer_sharded_name,
     .run = run_sharded_name, .flags = OP_ANY_RANK},
    {"ReduceJoin(inputs: string, reduction_indices: int32) -> (output: string)",
     "keep_dims: bool = false; separator: string = ''", "Joins strings along axes.",
     .infer = infer_reduce_join, .run = run_reduce_join},
    {"UnsortedSegmentJoin(inputs: string, segment_ids: Tindices, num_segments: Tnumsegments) -> "
     "(output: string)",
     "separator: string = ''; Tindices: {int32, int64}; Tnumsegments: {int32, int64} = int32",
     "Joins the strings of each segment.", .infer = infer_segment_join, .run = run_segment_join},
    {"StringLength(input: string) -> (output: int32)", UNIT,
     "Counts each string's bytes or characters.", .infer = infer_length, .run = run_length},
    {"Substr(input: string, pos: T, len: T) -> (output: string)", "T: {int32, int64}; " UNIT,
     "Takes a part of each string.", .infer = infer_substring, .run = run_substring},
    {"StringStrip(input: string) -> (output: string)", "",
     "Drops white space from both ends of each string.", .infer = infer_same_shape,
     .run = run_strip},
};
OP_FAMILY(strings, ops);
