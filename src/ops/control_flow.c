// Calls, branches and loops. Inlining turns TensorFlow's ops into the engine's own, which hold
// their functions as bodies.
#include "ops/control_flow.h"

#include "base/memory.h"
#include "kernels/convert.h"
#include "ops/family.h"
#include "tensor/string_element.h"

static bool infer_declared_shapes(OpCall *call) {
  const Attr *shapes = op_attr(call, "output_shapes");
  REQUIRE(call, shapes->count == 0 || shapes->count == call->output_count,
          "'output_shapes' has %d shapes, but there are %d outputs", shapes->count,
          call->output_count);
  for (int i = 0; i < shapes->count; i++) call->outputs[i].shape = shapes->shapes[i];
  return true;
}

static bool is_true(const Tensor *condition) {
  if (condition->shape.rank) return tensor_count(condition) != 0;
  if (condition->type == DT_STRING) return string_bytes(condition->data).size != 0;
  if (condition->type == DT_BOOL) return *(const uint8_t *)condition->data != 0;
  double _Complex number;
  convert_elements(DT_COMPLEX128, &number, condition->type, condition->data, 1);
  return number != 0;
}

int chosen_branch(const Tensor *selector, bool is_if, int branch_count) {
  if (is_if) return !is_true(selector);
  const int64_t index = tensor_count(selector) == 1 ? tensor_int(selector, 0) : -1;
  return index >= 0 && index < branch_count ? (int)index : branch_count - 1;
}

typedef struct {
  bool is_if;
  int branch_count;
} CaseParams;

static bool infer_case(OpCall *call) {
  const bool is_if = op_flag(call, "is_if");
  *NEW_PARAMS(call, CaseParams) = (CaseParams){is_if, (int)op_attr(call, "branches")->integer};
  call->scratch_size = (size_t)call->input_count * sizeof(Tensor);
  Shape scalar;
  return is_if || input_of_rank(call, 0, 0, &scalar);
}

// A donated input is handed on whole, so that the body may change it in place.
static Tensor pass_on(const OpCall *call, int index) {
  Tensor *input = (Tensor *)call->inputs[index];
  if (!input_is_donated(call, index)) return tensor_share(input);
  const Tensor taken = *input;
  input->storage = NULL;
  return taken;
}

static Tensor borrow(const Tensor *tensor) {
  Tensor borrowed = *tensor;
  borrowed.storage = NULL;
  return borrowed;
}

static bool run_case(OpCall *call) {
  const CaseParams *params = call->params;
  const int branch = chosen_branch(call->inputs[0], params->is_if, params->branch_count);
  Tensor *arguments = call->scratch;
  for (int i = 1; i < call->input_count; i++) arguments[i - 1] = pass_on(call, i);
  return call->host->call_body(call, branch, arguments, call->outputs);
}

enum { CONDITION, BODY };

static bool infer_loop(OpCall *call) {
  call->scratch_size = (size_t)call->input_count * sizeof(Tensor);
  return true;
}

static bool run_while(OpCall *call) {
  Tensor *state = call->outputs, *arguments = call->scratch;
  for (int i = 0; i < call->output_count; i++) state[i] = pass_on(call, i);
  for (int i = call->output_count; i < call->input_count; i++) {
    arguments[i] = borrow(call->inputs[i]);
  }
  for (;;) {
    for (int i = 0; i < call->output_count; i++) arguments[i] = borrow(&state[i]);
    Tensor condition;
    condition.data = NULL;
    if (!call->host->call_body(call, CONDITION, arguments, &condition)) return false;
    const bool goes_on = is_true(&condition);
    tensor_release(&condition);
    if (!goes_on) break;
    for (int i = 0; i < call->output_count; i++) {
      arguments[i].storage = state[i].storage;
      state[i].storage = NULL;
      state[i].data = NULL;
    }
    if (!call->host->call_body(call, BODY, arguments, state)) return false;
  }
  for (int i = 0; i < call->output_count; i++) {  // With no turn taken, they may still be borrowed.
    if (!state[i].storage && !tensor_copy(&state[i], &state[i], op_pool(call), call->error)) {
      return false;
    }
  }
  return true;
}

typedef struct {
  int64_t turns;
  int state_count, sequence_count;
} ScanParams;

// The scratch holds the body's arguments and results, their sizes, and a spare buffer for each
// state.
static size_t scan_tensors_size(const OpCall *call) {
  return align_to_cache_line((size_t)(call->input_count + call->output_count) *
                             (sizeof(Tensor) + sizeof(size_t)));
}

static bool infer_scan(OpCall *call) {
  ScanParams *params = NEW_PARAMS(call, ScanParams);
  *params = (ScanParams){op_attr(call, "turns")->integer, op_attr(call, "Tstate")->count,
                         op_attr(call, "Tsequences")->count};
  call->scratch_size = scan_tensors_size(call);
  for (int i = 0; i < params->state_count; i++) {
    call->outputs[i].shape = *input_shape(call, i);
    call->scratch_size += align_to_cache_line(tensor_size(call->inputs[i]));
  }
  const Attr *stacks = op_attr(call, "stack_shapes");
  for (int i = 0; i < stacks->count; i++) {
    call->outputs[params->state_count + i].shape = stacks->shapes[i];
  }
  return true;
}

static Tensor first_row(const Tensor *sequence) {
  Tensor row = borrow(sequence);
  row.shape.rank--;
  memmove(row.shape.dims, row.shape.dims + 1, (size_t)row.shape.rank * sizeof *row.shape.dims);
  return row;
}

static void next_rows(Tensor *rows, const size_t *sizes, int begin, int end) {
  for (int i = begin; i < end; i++) rows[i].data = (char *)rows[i].data + sizes[i];
}

static bool run_scan(OpCall *call) {
  const ScanParams *params = call->params;
  const int states = params->state_count, sequences_end = states + params->sequence_count;
  Tensor *arguments = call->scratch, *results = arguments + call->input_count;
  for (int i = 0; i < call->input_count; i++) {
    arguments[i] = (i >= states && i < sequences_end ? first_row : borrow)(call->inputs[i]);
  }
  for (int i = 0; i < call->output_count; i++) {
    results[i] = (i >= states ? first_row : borrow)(&call->outputs[i]);
  }
  const int count = call->input_count + call->output_count;
  size_t *sizes = (size_t *)(arguments + count);
  for (int i = 0; i < count; i++) sizes[i] = tensor_size(&arguments[i]);
  for (int64_t turns_left = params->turns; turns_left > 0; turns_left--) {
    // States go back and forth between two buffers, and end in the outputs.
    char *spare = (char *)call->scratch + scan_tensors_size(call);
    for (int i = 0; i < states; i++) {
      results[i].data = turns_left % 2 ? call->outputs[i].data : spare;
      spare += align_to_cache_line(sizes[i]);
    }
    if (!call->host->call_body(call, 0, arguments, results)) return false;
    for (int i = 0; i < states; i++) arguments[i].data = results[i].data;
    next_rows(arguments, sizes, states, sequences_end);
    next_rows(arguments, sizes, call->input_count + states, count);
  }
  return true;
}

static bool infer_to_bool(OpCall *call) {
  const Tensor *input = call->inputs[0];
  REQUIRE(call, input->shape.rank != 0 || !dtype_in(input->type, DTYPES_OBJECT),
          "a %s scalar is neither true nor false", dtype_name(input->type));
  return infer_scalars(call);
}

static bool run_to_bool(OpCall *call) {
  *(bool *)call->outputs[0].data = is_true(call->inputs[0]);
  return true;
}

#define LISTS "Tin: list(type) >= 0; Tout: list(type) >= 0; "
#define CALL_ATTRS \
  LISTS "f: func; config: string = ''; config_proto: string = ''; executor_type: string = ''"
#define IF_ATTRS \
  "Tcond: type; " LISTS "then_branch: func; else_branch: func; output_shapes: list(shape) = []"
#define CASE_ATTRS LISTS "branches: list(func) >= 1; output_shapes: list(shape) = []"
#define WHILE_ATTRS                                                               \
  "T: list(type) >= 0; cond: func; body: func; output_shapes: list(shape) = []; " \
  "parallel_iterations: int = 10"

static const Op ops[] = {
    {"PartitionedCall(args: Tin) -> (output: Tout)", CALL_ATTRS, "Calls a function.", .flags = 0},
    {"StatefulPartitionedCall(args: Tin) -> (output: Tout)", CALL_ATTRS,
     "Calls a function that uses state.", .flags = OP_HAS_EFFECT},
    {"BatchFunction(in_tensors: Tin, captured_tensors: Tcaptured) -> (out_tensors: Tout)",
     "f: func; num_batch_threads: int; max_batch_size: int; batch_timeout_micros: int; "
     "max_enqueued_batches: int = 10; allowed_batch_sizes: list(int) = []; container: string = ''; "
     "shared_name: string = ''; batching_queue: string = ''; low_priority_max_batch_size: int = 0; "
     "low_priority_batch_timeout_micros: int = 0; "
     "low_priority_allowed_batch_sizes: list(int) = []; low_priority_max_enqueued_batches: int = "
     "0; "
     "mixed_priority_policy: {'low_priority_padding_with_max_batch_size', "
     "'low_priority_padding_with_next_allowed_batch_size', 'priority_isolation', 'priority_merge'} "
     "= 'low_priority_padding_with_max_batch_size'; "
     "batch_padding_policy: {'PAD_UP', 'BATCH_DOWN', 'MINIMIZE_TPU_COST_PER_REQUEST'} = 'PAD_UP'; "
     "Tin: list(type) >= 1; Tcaptured: list(type) >= 0; Tout: list(type) >= 1; "
     "enable_large_batch_splitting: bool = false",
     "Calls a function at once, without waiting to batch it with other runs.", .flags = 0},
    {"ToBool(input: T) -> (output: bool)", "T: type",
     "Tells whether a scalar is not 0 or empty, or whether any other tensor has elements.",
     .infer = infer_to_bool, .run = run_to_bool, .flags = OP_ANY_RANK},
    {"If(cond: Tcond, input: Tin) -> (output: Tout)", IF_ATTRS,
     "Calls one of two functions, as the condition says.", .infer = infer_declared_shapes,
     .flags = OP_HAS_EFFECT | OP_ANY_RANK},
    {"StatelessIf(cond: Tcond, input: Tin) -> (output: Tout)", IF_ATTRS,
     "If, for functions that use no state.", .infer = infer_declared_shapes, .flags = OP_ANY_RANK},
    {"Case(branch_index: int32, input: Tin) -> (output: Tout)", CASE_ATTRS,
     "Calls the function with this index, or the last if there is none.",
     .infer = infer_declared_shapes, .flags = OP_HAS_EFFECT | OP_ANY_RANK},
    {"StatelessCase(branch_index: int32, input: Tin) -> (output: Tout)", CASE_ATTRS,
     "Case, for functions that use no state.", .infer = infer_declared_shapes,
     .flags = OP_ANY_RANK},
    {"While(input: T) -> (output: T)", WHILE_ATTRS,
     "Applies the body to the values while the condition holds.", .infer = infer_declared_shapes,
     .flags = OP_HAS_EFFECT | OP_ANY_RANK},
    {"StatelessWhile(input: T) -> (output: T)", WHILE_ATTRS,
     "While, for functions that use no state.", .infer = infer_declared_shapes,
     .flags = OP_ANY_RANK},

    // These count as stateful, so that no pass merges or folds them. One is among its graph's
    // effects if its bodies have any.
    {"_Case(selector: Tselector, input: Tin) -> (output: Tout)",
     "Tselector: {realnumbertype, bool, string}; " LISTS "branches: int >= 1; is_if: bool",
     "Runs one of its bodies.", .infer = infer_case, .run = run_case,
     .flags = OP_STATEFUL | OP_MAKES_OUTPUTS | OP_ANY_RANK},
    {"_While(state: Tstate, captured: Tcaptured) -> (output: Tstate)",
     "Tstate: list(type); Tcaptured: list(type)",
     "Runs its second body, which gives the next state, while its first gives true.",
     .infer = infer_loop, .run = run_while, .flags = OP_STATEFUL | OP_MAKES_OUTPUTS | OP_ANY_RANK},
    {"_Scan(state: Tstate, sequences: Tsequences, captured: Tcaptured) -> (output: Tstate, stacks: "
     "Tstacks)",
     "Tstate: list(type); Tsequences: list(type); Tcaptured: list(type); Tstacks: list(type); "
     "stack_shapes: list(shape); turns: int >= 1",
     "Runs its body on each row of the sequences, to give the next state and a row of each stack.",
     .infer = infer_scan, .run = run_scan, .flags = OP_STATEFUL | OP_ANY_RANK},
};
OP_FAMILY(control_flow, ops);
