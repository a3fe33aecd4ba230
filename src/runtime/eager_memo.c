// Remembers how recent eager ops were bound and inferred.
#include "runtime/eager_memo.h"

#include <stdalign.h>

#include "base/hash.h"
#include "base/memory.h"
#include "graph/execute.h"

enum { ENTRY_BITS = 5, MOST_INPUTS = 3, MOST_ATTRS = 8 };

typedef struct {
  alignas(CACHE_LINE) char params[PARAMS_CAPACITY];
  const OpDef *def;
  bool is_usable;
  int input_count;
  size_t scratch_size;
  int64_t flops;
  Tensor inputs[MOST_INPUTS], output;  // Without data.
  Attr attrs[MOST_ATTRS];
} Entry;

struct EagerMemo {
  uint32_t filled;  // A bit for each entry, so that the others need not be touched.
  Entry entries[1 << ENTRY_BITS];
};

EagerMemo *eager_memo_create(void) {
  EagerMemo *memo = mem_alloc_aligned(sizeof *memo);
  if (memo) memo->filled = 0;
  return memo;
}

static unsigned place_of(const OpCall *call) {
  uint64_t key = (uintptr_t)call->def;
  for (int i = 0; i < call->input_count; i++) {
    const Shape *shape = input_shape(call, i);
    for (int axis = 0; axis < shape->rank; axis++) key = key * 31 + (uint64_t)shape->dims[axis];
  }
  return hash_to_place(key, ENTRY_BITS);
}

static bool matches(const Entry *entry, const OpCall *call) {
  if (entry->def != call->def || entry->input_count != call->input_count) return false;
  for (int i = 0; i < call->input_count; i++) {
    const Tensor *known = &entry->inputs[i], *input = call->inputs[i];
    if (known->type != input->type || !shape_equal(&known->shape, &input->shape)) return false;
  }
  return true;
}

// Infers without the inputs' elements, so the answer holds for any. Errors are left for the usual
// way to find again.
static bool learn(Entry *entry, const OpCall *asked) {
  const OpDef *def = entry->def = asked->def;
  const Tensor *inputs[MOST_INPUTS];
  entry->input_count = asked->input_count;
  for (int i = 0; i < asked->input_count; i++) {
    entry->inputs[i] = (Tensor){asked->inputs[i]->type, NULL, NULL, asked->inputs[i]->shape};
    inputs[i] = &entry->inputs[i];
  }
  for (int i = 0; i < def->attr_count; i++) {
    if (def->attrs[i].is_list && def->attrs[i].kind == ATTR_TYPE) return false;  // Needs an arena.
  }
  Error ignored;
  if (def->attr_count > MOST_ATTRS || !def->op.run || op_has(def, OP_MAKES_OUTPUTS) ||
      !op_bind(def, NO_ATTRS, inputs, asked->input_count, entry->attrs, NULL, &ignored) ||
      args_length(def->outputs, def->output_count, entry->attrs) != 1) {
    return false;
  }
  OpCall call = *asked;
  call.inputs = inputs;
  call.outputs = &entry->output;
  call.output_count = 1;
  call.attrs = entry->attrs;
  call.params = entry->params;
  call.error = &ignored;
  entry->output.data = NULL;
  op_type_outputs(def, entry->attrs, &entry->output);
  if (op_widens(&call) || !op_infer(&call)) return false;
  entry->scratch_size = call.scratch_size;
  entry->flops = call.flops;
  return !call.lacks_values && !call.is_view && shape_is_known(&entry->output.shape);
}

bool eager_memo_recall(EagerMemo *memo, OpCall *call) {
  if (call->input_count > MOST_INPUTS) return false;
  const unsigned place = place_of(call);
  Entry *entry = &memo->entries[place];
  if (!(memo->filled >> place & 1) || !matches(entry, call)) {
    memo->filled |= 1U << place;
    entry->is_usable = learn(entry, call);
  }
  if (!entry->is_usable) return false;
  call->attrs = entry->attrs;
  call->params = entry->params;
  call->scratch_size = entry->scratch_size;
  call->flops = entry->flops;
  call->output_count = 1;
  call->outputs->type = entry->output.type;
  call->outputs->shape = entry->output.shape;
  return true;
}
