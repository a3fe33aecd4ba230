// The ops that TF1's graph tools make of a resize, a mirror padding and a convolution. They call
// the ops that they stand for.
#include <stdalign.h>

#include "base/memory.h"
#include "graph/execute.h"
#include "ops/family.h"
#include "ops/registry.h"

typedef bool (*Phase)(OpCall *call);  // op_infer or op_execute.

// Replaces `*image` with what an op gives for it and for `operand`, which may be NULL.
static bool apply(OpCall *call, Phase phase, const char *type, Attrs attrs, Tensor *image,
                  const Tensor *operand) {
  alignas(CACHE_LINE) char params[PARAMS_CAPACITY];
  Attr room[16];
  Arena arena = arena_over(room, sizeof room);
  const Tensor *inputs[] = {image, operand};
  const OpDef *def = op_find(bytes_of(type));
  Attr *bound = ARENA_NEW(&arena, Attr, def->attr_count);
  Tensor result = {0};
  OpCall part = {.inputs = inputs,
                 .outputs = &result,
                 .params = params,
                 .host = call->host,
                 .error = call->error,
                 .input_count = operand ? 2 : 1,
                 .output_count = 1,
                 .threads = call->threads,
                 .def = def,
                 .attrs = bound,
                 .name = call->name};
  bool ok = bound ? op_bind(def, attrs, inputs, part.input_count, bound, &arena, call->error)
                  : out_of_memory(call->error);
  if (ok) op_type_outputs(def, bound, &result);
  ok = ok && phase(&part);
  call->lacks_values |= part.lacks_values;
  arena_free(&arena);
  tensor_release(image);
  *image = result;
  return ok;
}

static bool compose(OpCall *call, Phase phase) {
  const Attr *aligns = op_attr(call, "resize_align_corners");
  const Attrs attrs =
      ATTRS(*op_attr(call, "mode"), *op_attr(call, "strides"), *op_attr(call, "padding"),
            bool_attr("align_corners", op_flag(call, "resize_align_corners")),
            type_attr("DstT", call->outputs[0].type));
  const Tensor *const *last = &call->inputs[call->input_count - 1];
  Tensor image = tensor_share(call->inputs[0]);
  const bool ok =
      (!aligns || (apply(call, phase, "ResizeBilinear", attrs, &image, call->inputs[1]) &&
                   apply(call, phase, "Cast", attrs, &image, NULL))) &&
      apply(call, phase, "MirrorPad", attrs, &image, last[-1]) &&
      apply(call, phase, "Conv2D", attrs, &image, last[0]);
  if (ok) call->outputs[0] = image;
  return ok;
}

static bool infer_parts(OpCall *call) { return compose(call, op_infer); }
static bool run_parts(OpCall *call) { return compose(call, op_execute); }

#define PADDED_WINDOW \
  "mode: {'REFLECT', 'SYMMETRIC'}; strides: list(int); padding: {'SAME', 'VALID'}"

static const Op ops[] = {
    {"FusedPadConv2D(input: T, paddings: int32, filter: T) -> (output: T)",
     "T: {floats}; " PADDED_WINDOW, "Is MirrorPad and then Conv2D.", .infer = infer_parts,
     .run = run_parts, .flags = OP_ANY_RANK | OP_MAKES_OUTPUTS},
    {"FusedResizeAndPadConv2D(input: T, size: int32, paddings: int32, filter: T) -> (output: T)",
     "T: {half, float, double}; resize_align_corners: bool = false; " PADDED_WINDOW,
     "Is ResizeBilinear, which works in float32, and then FusedPadConv2D.", .infer = infer_parts,
     .run = run_parts, .flags = OP_ANY_RANK | OP_MAKES_OUTPUTS},
};
OP_FAMILY(padded_convolution, ops);
