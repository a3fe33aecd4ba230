// Eager contexts and ops.
#include "runtime/eager.h"

#include "base/macros.h"
#include "compat/internal.h"
#include "graph/function.h"
#include "ops/random.h"
#include "ops/registry.h"

static const TFE_ContextOptions default_options = {.scheduling.placement_policy = 2};  // Silent.

TFE_ContextOptions *TFE_NewContextOptions(void) {
  TFE_ContextOptions *options = mem_alloc(sizeof *options);
  if (options) *options = default_options;
  return options;
}

void TFE_DeleteContextOptions(TFE_ContextOptions *options) { mem_free(options); }

void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *proto, size_t length,
                                 TF_Status *status) {
  REQUIRE_ARGUMENTS(status, options && HAS(proto, length), );
  session_config_unpack(&options->config, (Bytes){proto, length}, status);
}

TFE_Context *TFE_NewContext(const TFE_ContextOptions *options, TF_Status *status) {
  error_clear(status);
  TFE_Context *context = MEM_NEW(TFE_Context, 1);
  if (!context) return out_of_memory(status), NULL;
  if (!options) options = &default_options;
  mutex_init(&context->lock);
  context->scheduling = options->scheduling;
  context->eager = eager_create(options->config.threads, status);
  context->library = context->eager ? library_create(op_find, status) : NULL;
  if (context->library) return context;
  TFE_DeleteContext(context);
  return NULL;
}

void TFE_DeleteContext(TFE_Context *context) {
  if (!context) return;
  eager_destroy(context->eager);
  library_release(context->library);
  arena_free(&context->arena);
  mutex_destroy(&context->lock);
  mem_free(context);
}

// Beck's caches are bounded. What callers want of this is that seeded random ops start again.
void TFE_ContextClearCaches(TFE_Context *context) {
  if (context) random_streams_restart(eager_resources(context->eager));
}

const OpDef *definition_find(Library *library, const char *name, TF_Status *status) {
  error_clear(status);
  const OpDef *def = library_find_op(library, op_find, name);
  if (!def) error_set(status, CODE_NOT_FOUND, "Beck has no op or function named '%s'", name);
  return def;
}

static void start_op(TFE_Op *op, const OpDef *def) {
  op->draft = (OpDraft){
      .def = def, .arena = arena_over(op->room, sizeof op->room), .keeps_first_attrs = true};
  op->device = "";
  op->inputs.items = op->first_inputs;
  op->inputs.count = 0;
  op->inputs.capacity = COUNT_OF(op->first_inputs);
}

static void drop_inputs(TFE_Op *op) {
  while (op->inputs.count > 0) {
    TFE_DeleteTensorHandle((TFE_TensorHandle *)op->inputs.items[--op->inputs.count]);
  }
  op->draft.next_argument = 0;
}

static void end_op(TFE_Op *op) {
  drop_inputs(op);
  arena_free(&op->draft.arena);
}

TFE_Op *TFE_NewOp(TFE_Context *context, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context && name, NULL);
  const OpDef *def = definition_find(context->library, name, status);
  if (!def) return NULL;
  TFE_Op *op = mem_alloc(sizeof *op);
  if (!op) return out_of_memory(status), NULL;
  op->context = context;
  start_op(op, def);
  return op;
}

void TFE_DeleteOp(TFE_Op *op) {
  if (op) end_op(op);
  mem_free(op);
}

void TFE_OpReset(TFE_Op *op, const char *name, const char *device, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name, );
  const OpDef *def = definition_find(op->context->library, name, status);
  end_op(op);
  start_op(op, def ? def : op->draft.def);
  if (def) TFE_OpSetDevice(op, device, status);
}

const char *TFE_OpGetName(const TFE_Op *op, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op, NULL);
  return op->draft.def->name;
}

TFE_Context *TFE_OpGetContext(const TFE_Op *op, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op, NULL);
  return op->context;
}

// As under TensorFlow's soft placement, an op runs on the processor wherever it is asked to.
void TFE_OpSetDevice(TFE_Op *op, const char *device, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op, );
  if (!device_check_spelling(device, status)) return;
  const char *copy = device && *device ? arena_text(&op->draft.arena, bytes_of(device)) : "";
  if (copy) {
    op->device = copy;
  } else {
    out_of_memory(status);
  }
}

const char *TFE_OpGetDevice(const TFE_Op *op, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op, NULL);
  return op->device;
}

static bool add_input(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status) {
  if (!handle_check(input, status)) return false;
  if (!draft_allocated(&op->draft, ARRAY_PUSH(&op->draft.arena, &op->inputs, &input->tensor))) {
    return out_of_memory(status);
  }
  ref_add(&input->references);
  return true;
}

void TFE_OpAddInput(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op, );
  if (add_input(op, input, status)) draft_note_input(&op->draft);
}

void TFE_OpAddInputList(TFE_Op *op, TFE_TensorHandle **inputs, int count, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && HAS(inputs, count), );
  const int first = op->inputs.count;
  for (int i = 0; i < count; i++) {
    if (!add_input(op, inputs[i], status)) return;
  }
  draft_note_input_list(&op->draft, op->inputs.items + first, op->inputs.count - first);
  draft_check(&op->draft, status);
}

int TFE_OpGetFlatInputCount(const TFE_Op *op, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op, -1);
  return op->inputs.count;
}

TFE_TensorHandle *TFE_OpGetFlatInput(const TFE_Op *op, int index, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op, NULL);
  if (index >= 0 && index < op->inputs.count) return (TFE_TensorHandle *)op->inputs.items[index];
  error_set(status, CODE_OUT_OF_RANGE, "the op has %d inputs, so no input %d", op->inputs.count,
            index);
  return NULL;
}

static TF_AttrType attr_type(const OpDef *def, const char *name, unsigned char *is_list,
                             TF_Status *status) {
  for (int i = 0; def && i < def->attr_count; i++) {
    if (!same_text(def->attrs[i].name, name)) continue;
    error_clear(status);
    *is_list = def->attrs[i].is_list;
    return attr_kind_to_abi(def->attrs[i].kind);
  }
  if (def) error_set(status, CODE_INVALID_ARGUMENT, "%s has no attribute '%s'", def->name, name);
  return TF_ATTR_INT;
}

TF_AttrType TFE_OpGetAttrType(TFE_Op *op, const char *name, unsigned char *is_list,
                              TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name && is_list, TF_ATTR_INT);
  return attr_type(op->draft.def, name, is_list, status);
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context *context, const char *op_name, const char *name,
                                  unsigned char *is_list, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context && op_name && name && is_list, TF_ATTR_INT);
  return attr_type(definition_find(context->library, op_name, status), name, is_list, status);
}

static int argument_length(TFE_Op *op, const ArgDef *args, int count, const char *name,
                           TF_Status *status) {
  error_clear(status);
  const OpDef *def = op->draft.def;
  const ArgDef *arg = argument_find(def, args, count, name, status);
  if (!arg) return -1;
  const int index = arg->count_attr >= 0 ? arg->count_attr : arg->types_attr;
  if (index < 0) return 1;
  const Attr *given = attrs_find(draft_attrs(&op->draft), def->attrs[index].name);
  if (given && given->is_list) return given->count;
  if (given && given->kind == ATTR_INT) return (int)given->integer;
  Attr *bound = ARENA_NEW(&op->draft.arena, Attr, def->attr_count);
  if (!bound) return out_of_memory(status), -1;
  return op_bind(def, draft_attrs(&op->draft), op->inputs.items, op->inputs.count, bound,
                 &op->draft.arena, status)
             ? arg_length(arg, bound)
             : -1;
}

int TFE_OpGetInputLength(TFE_Op *op, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name, -1);
  return argument_length(op, op->draft.def->inputs, op->draft.def->input_count, name, status);
}

int TFE_OpGetOutputLength(TFE_Op *op, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && name, -1);
  return argument_length(op, op->draft.def->outputs, op->draft.def->output_count, name, status);
}

static void hand_over_results(Tensor *outputs, TFE_TensorHandle **results, int count,
                              Error *error) {
  for (int i = 0; i < count; i++) results[i] = handle_create(&outputs[i], error);
  for (int i = 0; error->code != CODE_OK && i < count; i++) {
    TFE_DeleteTensorHandle(results[i]);
    results[i] = NULL;
  }
}

// An op that has run keeps its attributes, and takes new inputs.
void TFE_Execute(TFE_Op *op, TFE_TensorHandle **results, int *count, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, op && count && HAS(results, *count), );
  if (!draft_check(&op->draft, status)) return;
  const EagerOp call = {op->draft.def,    draft_attrs(&op->draft), op->inputs.items,
                        op->inputs.count, op->context->library,    .trusts_inputs = true};
  Tensor buffer[16];
  Tensor *outputs =
      *count <= COUNT_OF(buffer) ? buffer : mem_alloc((size_t)*count * sizeof *outputs);
  if (!outputs) {
    out_of_memory(status);
    return;
  }
  const int room = *count;
  if (eager_execute(op->context->eager, &call, outputs, count, status)) {
    hand_over_results(outputs, results, *count, status);
  }
  if (*count <= room) drop_inputs(op);
  if (outputs != buffer) mem_free(outputs);
}
