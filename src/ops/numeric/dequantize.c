// The op that restores weights which were stored as small integers.
#include <math.h>

#include "kernels/convert.h"
#include "ops/array/operands.h"
#include "ops/family.h"

typedef enum { MIN_COMBINED, MIN_FIRST, SCALED } Mode;

typedef struct {
  int64_t channels, inner;
  Mode mode;
  bool is_narrow;
} Dequantizing;

static bool infer_dequantize(OpCall *call) {
  const Shape *shape = input_shape(call, 0);
  Dequantizing *params = NEW_PARAMS(call, Dequantizing);
  *params = (Dequantizing){1, shape_count(shape),
                           op_attr_is(call, "mode", "SCALED")      ? SCALED
                           : op_attr_is(call, "mode", "MIN_FIRST") ? MIN_FIRST
                                                                   : MIN_COMBINED,
                           op_flag(call, "narrow_range")};
  if (op_attr(call, "axis")->integer != -1) {
    int axis;
    if (!resolve_axis(call, op_attr(call, "axis")->integer, shape->rank, &axis)) return false;
    params->channels = shape->dims[axis];
    params->inner = shape_product(shape, axis + 1, shape->rank);
  }
  for (int i = 1; i <= 2; i++) {
    REQUIRE(call, dims_compatible(shape_count(input_shape(call, i)), params->channels),
            "the range's limits must have %" PRId64 " elements, but one has shape %s",
            params->channels, shape_text(input_shape(call, i)).text);
  }
  return infer_same_shape(call);
}

// A level stands for level * step + offset.
typedef struct {
  double step, offset;
} Ramp;

static Ramp ramp_of(const Dequantizing *params, DType type, float low, float high) {
  const double count = ldexp(1, 8 * (int)dtype_size(type));
  const double first = type == DT_QUINT8 || type == DT_QUINT16 ? 0 : -count / 2,
               last = first + count - 1;
  if (params->mode == SCALED) {
    return (Ramp){first == 0 ? high / last : fmax(low / (first + params->is_narrow), high / last),
                  0};
  }
  const float step = (float)((high - low) / (count - 1));
  if (params->mode == MIN_FIRST && step != 0) low = roundf(low / step) * step;
  return (Ramp){step, low - first * step};
}

static bool run_dequantize(OpCall *call) {
  const Dequantizing *params = call->params;
  const Tensor *input = call->inputs[0];
  const float *lows = call->inputs[1]->data, *highs = call->inputs[2]->data;
  const int64_t count = tensor_count(input);
  float *output = call->outputs[0].data;
  convert_elements(DT_FLOAT, output, input->type, input->data, count);
  for (int64_t channel = 0; channel < params->channels; channel++) {
    const Ramp ramp = ramp_of(params, input->type, lows[channel], highs[channel]);
    for (int64_t at = channel * params->inner; at < count; at += params->channels * params->inner) {
      for (int64_t i = at; i < at + params->inner; i++)
        output[i] = (float)(output[i] * ramp.step + ramp.offset);
    }
  }
  return true;
}

static const Op ops[] = {
    {"Dequantize(input: T, min_range: float, max_range: float) -> (output: dtype)",
     "T: quantizedtype; mode: {'MIN_COMBINED', 'MIN_FIRST', 'SCALED'} = 'MIN_COMBINED'; "
     "narrow_range: bool = false; axis: int = -1; dtype: {bfloat16, float} = float",
     "Gives the floats that quantized levels stand for, within a range.", .infer = infer_dequantize,
     .run = run_dequantize, .flags = OP_WIDENS_HALVES},
};

OP_FAMILY(dequantize, ops);
