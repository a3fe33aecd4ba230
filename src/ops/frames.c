// TF1's branches and loops, which are replaced before a run: see optimize/lower_frames.h.
#include "ops/family.h"

static bool infer_passed_on(OpCall *call) {
  for (int i = 0; i < call->output_count; i++) {
    if (call->inputs[0]->type == DT_RESOURCE) output_hold(call, i, input_held(call, 0));
  }
  return infer_same_shape(call);
}

static bool infer_switch(OpCall *call) {
  Shape scalar;
  return input_of_rank(call, 1, 0, &scalar) && infer_passed_on(call);
}

static bool infer_merge(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  for (int i = 1; i < call->input_count; i++) shape_relax(shape, input_shape(call, i));
  call->outputs[1].shape.rank = 0;
  return true;
}

static bool infer_loop_condition(OpCall *call) {
  return input_of_rank(call, 0, 0, &call->outputs[0].shape);
}

#define FRAME_ATTRS \
  "T: type; frame_name: string; is_constant: bool = false; parallel_iterations: int = 10"

static const Op ops[] = {
    {"Switch(data: T, pred: bool) -> (output_false: T, output_true: T)", "T: type",
     "Gives its input on one output, as the predicate says. What uses the other does not run.",
     .infer = infer_switch, .flags = OP_ANY_RANK},
    {"RefSwitch(data: Ref(T), pred: bool) -> (output_false: Ref(T), output_true: Ref(T))",
     "T: type", "Switch for a reference.", .infer = infer_switch, .flags = OP_ANY_RANK},
    {"Merge(inputs: N * T) -> (output: T, value_index: int32)", "T: type; N: int >= 1",
     "Gives the one input that has a value, and its place.", .infer = infer_merge,
     .flags = OP_ANY_RANK},
    {"RefMerge(inputs: Ref(N * T)) -> (output: Ref(T), value_index: int32)", "T: type; N: int >= 1",
     "Merge for references.", .infer = infer_merge, .flags = OP_ANY_RANK},
    {"Enter(data: T) -> (output: T)", FRAME_ATTRS, "Brings a value into a loop.",
     .infer = infer_passed_on, .flags = OP_ANY_RANK},
    {"RefEnter(data: Ref(T)) -> (output: Ref(T))", FRAME_ATTRS, "Enter for a reference.",
     .infer = infer_passed_on, .flags = OP_ANY_RANK},
    {"Exit(data: T) -> (output: T)", "T: type", "Brings a value out of a loop.",
     .infer = infer_passed_on, .flags = OP_ANY_RANK},
    {"RefExit(data: Ref(T)) -> (output: Ref(T))", "T: type", "Exit for a reference.",
     .infer = infer_passed_on, .flags = OP_ANY_RANK},
    {"NextIteration(data: T) -> (output: T)", "T: type", "Hands a value to a loop's next turn.",
     .infer = infer_passed_on, .flags = OP_ANY_RANK},
    {"RefNextIteration(data: Ref(T)) -> (output: Ref(T))", "T: type",
     "NextIteration for a reference.", .infer = infer_passed_on, .flags = OP_ANY_RANK},
    {"LoopCond(input: bool) -> (output: bool)", "", "Marks the condition on which a loop goes on.",
     .infer = infer_loop_condition, .flags = OP_ANY_RANK},
    {"RefIdentity(input: Ref(T)) -> (output: Ref(T))", "T: type", "Identity for a reference.",
     .infer = infer_passed_on, .flags = OP_ANY_RANK},
};
OP_FAMILY(frames, ops);
