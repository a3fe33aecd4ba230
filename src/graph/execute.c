// Calls an op's functions.
#include "graph/execute.h"

#include <stdalign.h>

#include "base/float_mode.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "kernels/convert.h"

enum { USUAL_TENSOR_COUNT = 8 };

void op_type_outputs(const OpDef *def, const Attr *bound, Tensor *outputs) {
  for (const ArgDef *arg = def->outputs; arg < def->outputs + def->output_count; arg++) {
    for (int i = 0, length = arg_length(arg, bound); i < length; i++) {
      outputs++->type = arg->is_ref ? DT_RESOURCE : arg_type(arg, bound, i);
    }
  }
}

void op_blame(const OpCall *call) {
  if (call->error->code == CODE_CANCELLED || call->error->code == CODE_DEADLINE_EXCEEDED) return;
  const char *type = call->def->name + (call->def->name[0] == '_');
  if (call->name && *call->name) {
    error_add_context(call->error, "%s '%s'", type, call->name);
  } else {
    error_add_context(call->error, "%s", type);
  }
}

static bool is_half(DType type) { return type == DT_HALF || type == DT_BFLOAT16; }

bool op_widens(const OpCall *call) {
  if (!op_has(call->def, OP_WIDENS_HALVES)) return false;
  for (int i = 0; i < call->input_count; i++) {
    if (is_half(call->inputs[i]->type)) return true;
  }
  for (int i = 0; i < call->output_count; i++) {
    if (is_half(call->outputs[i].type)) return true;
  }
  return false;
}

// A new tensor, which has elements if the source has.
static bool convert(const OpCall *call, const Tensor *source, DType type, Tensor *target) {
  *target = (Tensor){.type = type, .shape = source->shape};
  if (!source->data) return true;
  if (!tensor_allocate(target, op_pool(call), call->error)) return false;
  convert_elements(type, target->data, source->type, source->data, tensor_count(source));
  return true;
}

static bool narrow_outputs(OpCall *call, const Tensor *wide_outputs) {
  for (int i = 0; i < call->output_count; i++) {
    Tensor *output = &call->outputs[i];
    if (output->type == wide_outputs[i].type) {
      *output = tensor_share(&wide_outputs[i]);
    } else if (!convert(call, &wide_outputs[i], output->type, output)) {
      return false;
    }
  }
  return true;
}

// Does `step` with float32 in place of the 16-bit floats. The outputs come without data.
static bool in_float32(OpCall *call, bool (*step)(OpCall *)) {
  Tensor buffer[USUAL_TENSOR_COUNT];
  Arena arena = arena_over(buffer, sizeof buffer);
  const int count = call->input_count + call->output_count;
  Tensor *tensors = ARENA_NEW(&arena, Tensor, count);
  const Tensor **inputs = ARENA_NEW(&arena, const Tensor *, call->input_count);
  bool ok = (tensors && inputs) || out_of_memory(call->error);
  for (int i = 0; ok && i < call->input_count; i++) {
    inputs[i] = is_half(call->inputs[i]->type) ? &tensors[i] : call->inputs[i];
    ok = inputs[i] == call->inputs[i] || convert(call, call->inputs[i], DT_FLOAT, &tensors[i]);
  }
  if (ok) {
    OpCall wide = *call;
    wide.inputs = inputs;
    wide.outputs = tensors + call->input_count;
    for (int i = 0; i < call->output_count; i++) {
      wide.outputs[i].type = is_half(call->outputs[i].type) ? DT_FLOAT : call->outputs[i].type;
    }
    ok = step(&wide) && narrow_outputs(call, wide.outputs);
    call->flops = wide.flops;
    call->lacks_values = wide.lacks_values;
  }
  for (int i = 0; tensors && i < count; i++) tensor_release(&tensors[i]);
  arena_free(&arena);
  return ok;
}

static bool knows_ranks(const OpCall *call) {
  for (int i = 0; i < call->input_count; i++) {
    if (call->inputs[i]->shape.rank == UNKNOWN) return false;
  }
  return true;
}

bool op_infer(OpCall *call) {
  call->params_size = call->scratch_size = 0;
  call->flops = 0;
  call->lacks_values = call->is_view = false;
  if (op_widens(call)) return in_float32(call, op_infer);
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape.rank = UNKNOWN;
  const Op *op = &call->def->op;
  if (!op->infer || (!(op->flags & OP_ANY_RANK) && !knows_ranks(call))) return true;
  if (!op->infer(call)) return false;
  for (int i = 0; i < call->output_count; i++) {
    if (!shape_check_size(&call->outputs[i].shape, call->error)) return false;
  }
  return true;
}

void op_view_input(const OpCall *call) {
  const Tensor *input = call->inputs[op_viewed_input(call->def)];
  char *next = (char *)input->data + call->view_offset;
  for (int i = 0; i < call->output_count; i++) {
    Tensor *output = &call->outputs[i];
    output->data = next;
    output->storage = storage_retain(input->storage);
    if (i + 1 < call->output_count) next += tensor_size(output);
  }
}

// Until they are adopted, moved strings and objects still belong to the inputs.
static bool adopt_moved_elements(OpCall *call, bool ok) {
  for (int i = 0; i < call->output_count; i++) {
    const Tensor *output = &call->outputs[i];
    if (!output->data || dtype_is_plain(output->type)) continue;
    if (ok) {
      ok = elements_adopt(output->type, output->data, tensor_count(output)) ||
           out_of_memory(call->error);
    } else {
      memset(output->data, 0, tensor_size(output));
    }
  }
  return ok;
}

bool op_run_long(OpCall *call) {
  const bool outer = abandonable_work_begin();
  const bool ok = call->def->op.run(call);
  abandonable_work_end(outer);
  return ok && may_go_on(call->error);
}

static bool run_with_scratch(OpCall *call) {
  if (!call->def->op.run) {
    return FAIL(call->error, CODE_INVALID_ARGUMENT, "this op can only run as part of a graph");
  }
  Storage *scratch = NULL;
  if (call->scratch_size) {
    scratch = storage_create(op_pool(call), DT_UINT8, call->scratch_size);
    if (!scratch) return out_of_memory(call->error);
    call->scratch = scratch->data;
  }
  const FloatMode mode = enter_op_float_mode();
  const uint64_t epoch = cancel_epoch;
  bool ok = op_is_long(call, call->outputs) ? op_run_long(call) : call->def->op.run(call);
  // A loop of the op may have stopped early, by base/pace.h.
  if (cancel_epoch != epoch && !op_has(call->def, OP_HAS_EFFECT)) ok = may_go_on(call->error) && ok;
  restore_float_mode(mode);
  storage_release(scratch);
  return op_has(call->def, OP_MOVES_ELEMENTS) ? adopt_moved_elements(call, ok) : ok;
}

bool op_run_inferred(OpCall *call) {
  if (!tensor_allocate(call->outputs, op_pool(call), call->error)) return false;
  if (run_with_scratch(call)) return true;
  tensor_release(call->outputs);
  return false;
}

// The outputs come without data. Where one of `buffers` fits, the op writes straight into it.
static bool compute_into(OpCall *call, const Tensor *buffers) {
  if (!op_infer(call)) return false;
  if (call->is_view) {
    op_view_input(call);
    return true;
  }
  for (int i = 0; i < call->output_count && !op_has(call->def, OP_MAKES_OUTPUTS); i++) {
    Tensor *output = &call->outputs[i];
    if (!shape_is_known(&output->shape)) continue;
    if (buffers && buffers[i].data && dtype_is_plain(output->type) &&
        shape_equal(&buffers[i].shape, &output->shape)) {
      output->data = buffers[i].data;
    } else if (!tensor_allocate(output, op_pool(call), call->error)) {
      return false;
    }
  }
  return run_with_scratch(call);
}

static bool compute(OpCall *call) { return compute_into(call, NULL); }

// Sets the outputs that come without data, or leaves them so on failure.
static bool execute(OpCall *call, const Tensor *buffers) {
  alignas(CACHE_LINE) char params[PARAMS_CAPACITY];
  void *callers_params = call->params;
  call->params = params;
  const bool ok = op_widens(call) ? in_float32(call, compute) : compute_into(call, buffers);
  call->params = callers_params;
  for (int i = 0; !ok && i < call->output_count; i++) tensor_release(&call->outputs[i]);
  return ok;
}

bool tensor_fits_buffer(const Tensor *buffer, const Tensor *result, Error *error) {
  return (buffer->type == result->type && shape_equal(&buffer->shape, &result->shape)) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "the result is %s %s, but its buffer is %s %s",
              dtype_name(result->type), shape_text(&result->shape).text, dtype_name(buffer->type),
              shape_text(&buffer->shape).text);
}

bool tensor_fill_buffer(const Tensor *buffer, const Tensor *result, Error *error) {
  if (!tensor_fits_buffer(buffer, result, error)) return false;
  return buffer->data == result->data ||
         elements_assign(buffer->type, buffer->data, result->data, tensor_count(result)) ||
         out_of_memory(error);
}

static bool execute_with_buffers(OpCall *call) {
  Tensor room[USUAL_TENSOR_COUNT];
  Arena arena = arena_over(room, sizeof room);
  Tensor *given = call->outputs, *results = ARENA_NEW(&arena, Tensor, call->output_count);
  if (!results) return out_of_memory(call->error);
  for (int i = 0; i < call->output_count; i++) results[i].type = given[i].type;
  call->outputs = results;
  bool ok = execute(call, given);
  call->outputs = given;
  for (int i = 0; ok && i < call->output_count; i++) {
    ok = !given[i].data || tensor_fill_buffer(&given[i], &results[i], call->error);
  }
  for (int i = 0; i < call->output_count; i++) {
    if (ok && !given[i].data) {
      given[i] = results[i];
    } else {
      tensor_release(&results[i]);
    }
  }
  arena_free(&arena);
  return ok;
}

bool op_execute(OpCall *call) {
  for (int i = 0; i < call->output_count; i++) {
    if (call->outputs[i].data) return execute_with_buffers(call);
    call->outputs[i].storage = NULL;
  }
  return execute(call, NULL);
}
