// The ops that give summaries as strings.
#include "ops/summary/summary.h"

#include <float.h>
#include <math.h>

#include "base/pace.h"
#include "formats/tensor_proto.h"
#include "ops/text/elements.h"
#include "proto/event.pb-c.h"

// TensorFlow's buckets: on each side of zero their limits grow by a tenth, from 1e-12 to 1e20.
enum { SIDE = 775, BUCKET_COUNT = 2 * SIDE + 1 };

static void set_limits(double *limits) {
  double limit = 1e-12;
  limits[SIDE] = 0;
  for (int i = 1; i <= SIDE; i++, limit *= 1.1) {
    limits[SIDE + i] = i < SIDE ? limit : DBL_MAX;
    limits[SIDE - i] = -limits[SIDE + i];
  }
}

// The first whose limit is above the value, or the last.
static int find_bucket(const double *limits, double value) {
  int low = 0, high = BUCKET_COUNT - 1;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (limits[middle] > value) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

static void join_empty_buckets(Pb__HistogramProto *histogram) {
  size_t kept = 0;
  for (int i = 0; i < BUCKET_COUNT; i++) {
    if (kept > 0 && histogram->bucket[i] == 0 && histogram->bucket[kept - 1] == 0) kept--;
    histogram->bucket_limit[kept] = histogram->bucket_limit[i];
    histogram->bucket[kept++] = histogram->bucket[i];
  }
  histogram->n_bucket_limit = histogram->n_bucket = kept;
}

static Pb__HistogramProto *count_values(const Tensor *values, Arena *arena, Error *error) {
  Pb__HistogramProto *histogram = message_create(&pb__histogram_proto__descriptor, arena);
  double *limits = ARENA_NEW(arena, double, 2 * BUCKET_COUNT);
  if (!histogram || !limits) return out_of_memory(error), NULL;
  set_limits(limits);
  histogram->bucket_limit = limits;
  histogram->bucket = limits + BUCKET_COUNT;
  histogram->min = DBL_MAX;
  histogram->max = -DBL_MAX;
  const int64_t count = tensor_count(values);
  Pace pace = {0};
  for (int64_t i = 0; i < count; i++) {
    if (!may_go_on_after(&pace, 100, error)) return NULL;
    const double value = tensor_real(values, i);
    if (!isfinite(value)) {
      error_set(error, CODE_INVALID_ARGUMENT, "a histogram needs finite values, not %g", value);
      return NULL;
    }
    histogram->min = MIN(histogram->min, value);
    histogram->max = MAX(histogram->max, value);
    histogram->sum += value;
    histogram->sum_squares += value * value;
    histogram->bucket[find_bucket(limits, value)]++;
  }
  histogram->num = (double)count;
  join_empty_buckets(histogram);
  return histogram;
}

static ProtobufCBinaryData string_field(const Tensor *strings, int64_t index) {
  return bytes_field(string_at(strings, index));
}

static bool set_tensor(Pb__Summary__Value *item, const Tensor *tensor, Arena *arena, Error *error) {
  if (dtype_in(tensor->type, DTYPES_OBJECT)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "a summary needs numbers or strings, not a %s",
                dtype_name(tensor->type));
  }
  item->value_case = PB__SUMMARY__VALUE__VALUE_TENSOR;
  item->tensor = tensor_to_proto(tensor, arena);
  return item->tensor || out_of_memory(error);
}

static bool pack_items(Pb__Summary__Value **items, int64_t count, Arena *arena, Bytes *summary,
                       Error *error) {
  return message_pack_in(MESSAGE_OF(Pb__Summary, summary, .n_value = (size_t)count, .value = items),
                         arena, summary, error);
}

bool summary_pack(SummaryKind kind, const Tensor *tags, const Tensor *values,
                  const Tensor *metadata, Arena *arena, Bytes *summary, Error *error) {
  const int64_t count = tensor_count(tags);
  Pb__Summary__Value **items =
      message_create_list(&pb__summary__value__descriptor, (size_t)count, arena);
  if (!items) return out_of_memory(error);
  for (int64_t i = 0; i < count; i++) {
    Pb__Summary__Value *item = items[i];
    item->tag = string_field(tags, i);
    if (kind == SUMMARY_SCALARS) {
      item->value_case = PB__SUMMARY__VALUE__VALUE_SIMPLE_VALUE;
      item->simple_value = (float)tensor_real(values, i);
    } else if (kind == SUMMARY_HISTOGRAM) {
      item->value_case = PB__SUMMARY__VALUE__VALUE_HISTO;
      item->histo = count_values(values, arena, error);
      if (!item->histo) return false;
    } else {
      item->metadata = string_field(metadata, 0);
      if (!set_tensor(item, values, arena, error)) return false;
    }
  }
  return pack_items(items, count, arena, summary, error);
}

static bool infer_summary(OpCall *call) {
  Shape scalar;
  if (op_variant(call) == SUMMARY_SCALARS) {
    REQUIRE(call, shapes_compatible(input_shape(call, 0), input_shape(call, 1)),
            "each value needs a tag, but their shapes are %s and %s",
            shape_text(input_shape(call, 1)).text, shape_text(input_shape(call, 0)).text);
  } else if (!input_of_rank(call, 0, 0, &scalar)) {
    return false;
  }
  return (call->input_count < 3 || input_of_rank(call, 2, 0, &scalar)) && infer_scalars(call);
}

// The oldest op has no tag, and names its node instead.
static bool summarize(OpCall *call, Arena *arena) {
  const Tensor *const *inputs = call->inputs;
  Pb__Summary__Value *item =
      MESSAGE_OF(Pb__Summary__Value, summary__value, .node_name = (char *)call->name);
  Bytes summary;
  const bool is_packed =
      call->input_count == 1
          ? set_tensor(item, inputs[0], arena, call->error) &&
                pack_items(&item, 1, arena, &summary, call->error)
          : summary_pack((SummaryKind)op_variant(call), inputs[0], inputs[1],
                         inputs[call->input_count - 1], arena, &summary, call->error);
  return is_packed && set_string(&call->outputs[0], 0, summary, call->error);
}

static bool run_summary(OpCall *call) { return run_with_arena(call, summarize); }

// Messages that follow one another merge.
static bool run_merge(OpCall *call) {
  Text merged = {0};
  text_append(&merged, bytes_of(""));
  bool is_valid = true;
  for (int i = 0; i < call->input_count; i++) {
    for (int64_t j = 0; j < tensor_count(call->inputs[i]); j++) {
      const Bytes summary = field_bytes(string_field(call->inputs[i], j));
      is_valid &= message_peek(summary, 1, &(Bytes){0});
      text_append(&merged, summary);
    }
  }
  const bool is_set =
      !merged.failed && string_set(call->outputs[0].data, (Bytes){merged.data, merged.size});
  text_free(&merged);
  REQUIRE(call, is_valid, "an input is not a serialized Summary");
  return is_set || out_of_memory(call->error);
}

static const Op ops[] = {
    {"ScalarSummary(tags: string, values: T) -> (summary: string)", "T: realnumbertype",
     "Gives a Summary of numbers, each with its tag.", .infer = infer_summary, .run = run_summary,
     .flags = OP_ANY_RANK, .variant = SUMMARY_SCALARS},
    {"HistogramSummary(tag: string, values: T) -> (summary: string)", "T: realnumbertype = float",
     "Gives a Summary with a histogram of the values.", .infer = infer_summary, .run = run_summary,
     .flags = OP_ANY_RANK, .variant = SUMMARY_HISTOGRAM},
    {"TensorSummaryV2(tag: string, tensor: T, serialized_summary_metadata: string) -> "
     "(summary: string)",
     "T: type", "Gives a Summary of a whole tensor.", .infer = infer_summary, .run = run_summary,
     .flags = OP_ANY_RANK, .variant = SUMMARY_TENSOR},
    {"TensorSummary(tensor: T) -> (summary: string)",
     "T: type; description: string = ''; labels: list(string) = []; display_name: string = ''",
     "Gives a Summary of a whole tensor, under the node's name.", .infer = infer_scalars,
     .run = run_summary, .flags = OP_ANY_RANK},
    {"MergeSummary(inputs: N * string) -> (summary: string)", "N: int >= 1",
     "Joins summaries into one.", .infer = infer_scalars, .run = run_merge, .flags = OP_ANY_RANK},
};
OP_FAMILY(summary, ops);
