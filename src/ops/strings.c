// The ops on strings that savers build their file names with.
#include "base/text.h"
#include "ops/family.h"
#include "tensor/string_element.h"

// A scalar stands for every element.
static Bytes string_at(const Tensor *tensor, int64_t index) {
  return string_bytes((const String *)tensor->data + (tensor->shape.rank ? index : 0));
}

// Frees the text.
static bool set_output(OpCall *call, int64_t index, Text *text) {
  const bool ok = !text->failed && string_set((String *)call->outputs[0].data + index,
                                              (Bytes){text->data ? text->data : "", text->size});
  text_free(text);
  return ok || out_of_memory(call->error);
}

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
  for (int64_t at = 0, count = tensor_count(&call->outputs[0]); at < count; at++) {
    Text text = {0};
    for (int i = 0; i < call->input_count; i++) {
      if (i) text_append(&text, *(const Bytes *)call->params);
      text_append(&text, string_at(call->inputs[i], at));
    }
    if (!set_output(call, at, &text)) return false;
  }
  return true;
}

static bool infer_sharded_name(OpCall *call) {
  for (int i = 0; i < call->input_count; i++) {
    if (!input_of_rank(call, i, 0, &call->outputs[0].shape)) return false;
  }
  return true;
}

static bool run_sharded_name(OpCall *call) {
  Text text = {0};
  text_append(&text, string_at(call->inputs[0], 0));
  text_format(&text, "-%05d-of-%05d", (int)tensor_int(call->inputs[1], 0),
              (int)tensor_int(call->inputs[2], 0));
  return set_output(call, 0, &text);
}

typedef struct {
  Bytes pattern, start;
  bool allows_more;
} MatchParams;

static bool infer_match(OpCall *call) {
  MatchParams *params = NEW_PARAMS(call, MatchParams);
  Bytes rest = params->pattern = op_attr(call, "pattern")->string;
  if (rest.size && *rest.data == '^') rest = (Bytes){rest.data + 1, rest.size - 1};
  params->allows_more = rest.size >= 2 && memcmp(rest.data + rest.size - 2, ".*", 2) == 0;
  params->start = (Bytes){rest.data, rest.size - (params->allows_more ? 2 : 0)};
  return infer_same_shape(call);
}

static bool run_match(OpCall *call) {
  const MatchParams *params = call->params;
  const Bytes start = params->start;
  for (size_t i = 0; i < start.size; i++) {
    if (!strchr("\\.+*?()|[]{}^$", start.data[i])) continue;
    return FAIL(call->error, CODE_UNIMPLEMENTED,
                "the pattern '%.*s' is more than plain text with '.*' at its end",
                (int)params->pattern.size, params->pattern.data);
  }
  for (int64_t i = 0, count = tensor_count(call->inputs[0]); i < count; i++) {
    const Bytes text = string_at(call->inputs[0], i);
    ((bool *)call->outputs[0].data)[i] =
        bytes_equal((Bytes){text.data, MIN(text.size, start.size)}, start) &&
        (params->allows_more ? !memchr(text.data + start.size, '\n', text.size - start.size)
                             : text.size == start.size);
  }
  return true;
}

static const Op ops[] = {
    {"StringJoin(inputs: N * string) -> (output: string)", "N: int >= 0; separator: string = ''",
     "Joins strings, element by element.", .infer = infer_join, .run = run_join,
     .flags = OP_ANY_RANK},
    {"ShardedFilename(basename: string, shard: int32, num_shards: int32) -> (filename: string)", "",
     "Gives the name of one of a file's shards.", .infer = infer_sharded_name,
     .run = run_sharded_name, .flags = OP_ANY_RANK},
    {"StaticRegexFullMatch(input: string) -> (output: bool)", "pattern: string",
     "Matches whole strings, against a pattern that is plain text and may end in `.*`.",
     .infer = infer_match, .run = run_match, .flags = OP_ANY_RANK},
};
OP_FAMILY(strings, ops);
