// Ops that round floats as quantizing would, and their gradients.
#include <float.h>
#include <math.h>

#include "base/parallel.h"
#include "kernels/numeric/quantize.h"
#include "kernels/strided.h"
#include "ops/array/operands.h"
#include "ops/family.h"

// An op's variant has these.
enum {
  NUDGES = 1 << 0,     // A FakeQuant op: it moves the range until 0 is a level.
  GRADIENT = 1 << 1,   // The gradient comes before the other inputs.
  LAST_AXIS = 1 << 2,  // Has a range for each channel.
};

// The elements are [outer, channels, inner], and each channel has its range.
typedef struct {
  int64_t outer, channels, inner, bits;
  double low, high;  // For ops that have no inputs for them.
  bool is_signed, is_narrow, finds_range, rounds_to_even, divides;
} Quantizing;

static int data_input(const OpCall *call) { return op_variant(call) & GRADIENT ? 1 : 0; }
static bool has_range_inputs(const OpCall *call) {
  return call->input_count > data_input(call) + 1;
}

static bool read_settings(OpCall *call, Quantizing *params) {
  const bool nudges = op_variant(call) & NUDGES;
  const Attr *bits = op_attr(call, "num_bits"), *is_given = op_attr(call, "range_given");
  params->is_signed = op_flag(call, "signed_input");
  params->is_narrow = op_flag(call, "narrow_range");
  params->finds_range = is_given && !is_given->boolean;
  params->rounds_to_even = !op_attr_is(call, "round_mode", "HALF_UP");
  params->divides = op_variant(call) == NUDGES && has_range_inputs(call);  // As TensorFlow does.
  params->bits = bits ? bits->integer : 8;
  if (!bits && !(op_variant(call) & GRADIENT) && !operand_scalar(call, 3, &params->bits))
    return false;
  const int fewest = nudges ? 2 : 1, most = nudges ? 16 : params->is_signed ? 61 : 62;
  REQUIRE(call, params->bits >= fewest && params->bits <= most,
          "num_bits must be in [%d, %d], but is %" PRId64, fewest, most, params->bits);
  if (has_range_inputs(call)) return true;
  params->low = op_attr(call, nudges ? "min" : "input_min")->real;
  params->high = op_attr(call, nudges ? "max" : "input_max")->real;
  REQUIRE(call, !nudges || params->low < params->high,
          "min must be below max, but they are %g and %g", params->low, params->high);
  return true;
}

static bool infer_quantizing(OpCall *call) {
  Quantizing *params = NEW_PARAMS(call, Quantizing);
  Shape *shape = &call->outputs[0].shape, range = {0};
  *shape = *input_shape(call, data_input(call));
  REQUIRE(call, shape_merge(shape, input_shape(call, 0)),
          "the gradient must have the shape %s, but has %s", shape_text(shape).text,
          shape_text(input_shape(call, 0)).text);
  if (!read_settings(call, params)) return false;
  params->outer = params->channels = 1;
  params->inner = shape_count(shape);
  const Attr *given = op_attr(call, "axis");
  if (op_variant(call) & LAST_AXIS || (given && given->integer != -1)) {
    int axis;
    if (!resolve_axis(call, given ? given->integer : -1, shape->rank, &axis)) return false;
    range = SHAPE(params->channels = shape->dims[axis]);
    params->outer = shape_count(shape) == 0 ? 0 : shape_product(shape, 0, axis);
    params->inner = shape_product(shape, axis + 1, shape->rank);
  }
  for (int i = 1; i <= 2 && has_range_inputs(call); i++) {
    const Shape *limit = input_shape(call, data_input(call) + i);
    REQUIRE(call, params->finds_range || shapes_compatible(limit, &range),
            "the range's limits must have the shape %s, but one has %s", shape_text(&range).text,
            shape_text(limit).text);
    if (i < call->output_count) call->outputs[i].shape = range;
  }
  return true;
}

typedef struct {
  double low, high;
} Range;

static Range range_of(const OpCall *call, int64_t channel) {
  const Quantizing *params = call->params;
  const Tensor *const *inputs = call->inputs + data_input(call);
  if (!params->finds_range) {
    return has_range_inputs(call)
               ? (Range){tensor_real(inputs[1], channel), tensor_real(inputs[2], channel)}
               : (Range){params->low, params->high};
  }
  Range range = {INFINITY, -INFINITY};
  for (int64_t run = channel; run < params->outer * params->channels; run += params->channels) {
    for (int64_t i = run * params->inner; i < (run + 1) * params->inner; i++) {
      const double x = tensor_real(inputs[0], i);
      range = (Range){MIN(x, range.low), MAX(x, range.high)};
    }
  }
  return range;
}

// An empty range at 0, as untrained variables hold, makes everything 0 and passes all gradients.
static Levels nudged_levels(const Quantizing *params, float low, float high) {
  if (low == 0 && high == 0) return (Levels){.low = -FLT_MAX, .high = FLT_MAX};
  const float first = params->is_narrow, last = (float)((1 << params->bits) - 1);
  const float step = (high - low) / (last - first), scale = (last - first) / (high - low);
  const float zero = roundf(fminf(fmaxf(first - low / step, first), last));
  const float origin = (first - zero) * step;
  return (Levels){origin, (last - zero) * step, origin, scale, floorf(-origin * scale + 0.5F), step,
                  false,  params->divides};
}

// Level 0 is 0, and the end of the range that needs the wider steps sets them.
static Levels scaled_levels(const Quantizing *params, Range range, double largest) {
  const double last = ldexp(1, (int)params->bits - params->is_signed) - 1;
  const double first = params->is_signed ? params->is_narrow - last - 1 : 0;
  const double from_low = first * range.low > 0 ? first / range.low : largest;
  const double from_high = last * range.high > 0 ? last / range.high : largest;
  const double step = from_low < from_high ? range.low / first : range.high / last;
  range = params->finds_range ? (Range){-INFINITY, INFINITY} : (Range){first * step, last * step};
  return (Levels){
      range.low, range.high, 0, MIN(from_low, from_high), 0, step, params->rounds_to_even, false};
}

typedef struct {
  const OpCall *call;
  Levels levels;
  int64_t channel;
} Job;

// The range counts the elements of one channel.
static void round_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  const Quantizing *params = job->call->params;
  const Tensor *x = job->call->inputs[0];
  int64_t run = begin / params->inner * params->channels + job->channel,
          skipped = begin % params->inner;
  for (int64_t count; begin < end; begin += count, run += params->channels, skipped = 0) {
    const size_t at = (size_t)(run * params->inner + skipped) * dtype_size(x->type);
    count = MIN(end - begin, params->inner - skipped);
    round_to_levels(&job->levels, x->type, (char *)job->call->outputs[0].data + at,
                    (const char *)x->data + at, count);
  }
}

// The same where a channel's elements lie apart.
static void round_column(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  enum { TILE = 256 };
  const Job *job = context;
  const Tensor *x = job->call->inputs[0];
  const int64_t size = (int64_t)dtype_size(x->type),
                stride = ((const Quantizing *)job->call->params)->channels * size;
  double tile[TILE];
  for (; begin < end; begin += TILE) {
    const int64_t count = MIN(end - begin, TILE), at = begin * stride + job->channel * size;
    copy_rows(tile, (const char *)x->data + at, (CopyAxis){count, size, stride}, size, false);
    round_to_levels(&job->levels, x->type, tile, tile, count);
    copy_rows((char *)job->call->outputs[0].data + at, tile, (CopyAxis){count, stride, size}, size,
              false);
  }
}

static bool run_quantizing(OpCall *call) {
  const Quantizing *params = call->params;
  for (int64_t channel = 0; channel < params->channels && tensor_count(call->outputs); channel++) {
    const Range range = range_of(call, channel);
    REQUIRE(call, params->finds_range || op_variant(call) & NUDGES || range.low <= range.high,
            "the range must not fall, but is [%g, %g]", range.low, range.high);
    const double largest = call->inputs[0]->type == DT_FLOAT ? FLT_MAX : DBL_MAX;
    Job job = {call,
               op_variant(call) & NUDGES
                   ? nudged_levels(params, (float)range.low, (float)range.high)
                   : scaled_levels(params, range, largest),
               channel};
    parallel_ranges(call->threads, params->outer * params->inner, 1,
                    params->inner == 1 ? round_column : round_range, &job);
  }
  return true;
}

// The gradient passes inside the range. Outside, the FakeQuant ops give it to the nearer limit.
static bool run_gradient(OpCall *call) {
  const Quantizing *params = call->params;
  const bool nudges = op_variant(call) & NUDGES;
  for (int64_t channel = 0; channel < params->channels; channel++) {
    Range range = range_of(call, channel);
    if (nudges) {
      const Levels levels = nudged_levels(params, (float)range.low, (float)range.high);
      range = (Range){levels.low, levels.high};
    }
    double sums[2] = {0};
    for (int64_t run = channel; run < params->outer * params->channels; run += params->channels) {
      for (int64_t i = run * params->inner; i < (run + 1) * params->inner; i++) {
        const double gradient = tensor_real(call->inputs[0], i),
                     x = tensor_real(call->inputs[1], i);
        const bool is_inside = x >= range.low && x <= range.high;
        tensor_set_real(call->outputs, i, is_inside ? gradient : 0);
        if (!is_inside && nudges) sums[x > range.high] += gradient;
      }
    }
    for (int i = 1; i < call->output_count; i++)
      tensor_set_real(&call->outputs[i], channel, sums[i - 1]);
  }
  return true;
}

#define BITS "num_bits: int = 8; narrow_range: bool = false"
#define FAKE_OPS(name, range_inputs, gradients, attrs, summary, how)                   \
  {"FakeQuantWithMinMax" name "(inputs: float" range_inputs ") -> (outputs: float)",   \
   attrs,                                                                              \
   "Rounds to evenly spaced levels that include 0, in " summary ".",                   \
   infer_quantizing,                                                                   \
   run_quantizing,                                                                     \
   0,                                                                                  \
   how},                                                                               \
  {                                                                                    \
    "FakeQuantWithMinMax" name "Gradient(gradients: float, inputs: float" range_inputs \
    ") -> (" gradients ")",                                                            \
        attrs, "Gives the gradient of FakeQuantWithMinMax" name ".", infer_quantizing, \
        run_gradient, 0, (how) | GRADIENT                                              \
  }
#define RANGE ", min: float, max: float"
#define GRADIENTS "backprops_wrt_input: float, backprop_wrt_min: float, backprop_wrt_max: float"

#define SCALED_OP(signature, attrs)                                                           \
  {                                                                                           \
    "QuantizeAndDequantize" signature " -> (output: T)", "signed_input: bool = true; " attrs, \
        "Rounds to the multiples of one step that cover a given range, or the input's own.",  \
        infer_quantizing, run_quantizing, OP_WIDENS_HALVES, 0                                 \
  }
#define SCALED_INPUTS "input: T, input_min: T, input_max: T"
#define SCALED_BITS "num_bits: int = 8; range_given: bool = false; "
#define SCALED_AXIS "narrow_range: bool = false; axis: int = -1"
#define SCALED_ATTRS \
  SCALED_BITS "T: floats; round_mode: {'HALF_TO_EVEN', 'HALF_UP'} = 'HALF_TO_EVEN'; " SCALED_AXIS

static const Op ops[] = {
    FAKE_OPS("Args", "", "backprops: float", "min: float = -6; max: float = 6; " BITS,
             "a fixed range", NUDGES),
    FAKE_OPS("Vars", RANGE, GRADIENTS, BITS, "a given range", NUDGES),
    FAKE_OPS("VarsPerChannel", RANGE, GRADIENTS, BITS, "a range for each channel",
             NUDGES | LAST_AXIS),
    SCALED_OP("(input: T)", SCALED_BITS "input_min: float = 0; input_max: float = 0; T: floats"),
    SCALED_OP("V2(" SCALED_INPUTS ")", SCALED_ATTRS),
    SCALED_OP("V3(" SCALED_INPUTS ", num_bits: int32)",
              "range_given: bool = true; T: floats; " SCALED_AXIS),
    SCALED_OP("V4(" SCALED_INPUTS ")", SCALED_ATTRS),
    {"QuantizeAndDequantizeV4Grad(gradients: T, " SCALED_INPUTS
     ") -> (input_backprop: T, input_min_backprop: T, input_max_backprop: T)",
     "T: floats; axis: int = -1", "Gives the gradient of QuantizeAndDequantizeV4.",
     .infer = infer_quantizing, .run = run_gradient, .flags = OP_WIDENS_HALVES,
     .variant = GRADIENT},
};

OP_FAMILY(fake_quantize, ops);
