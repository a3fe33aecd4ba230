// Applying ops.
#include "api/apply.h"

#include "api/attr.h"
#include "api/engine.h"
#include "graph/foreign_op.h"
#include "graph/op_proto.h"
#include "ops/registry.h"

static const Operand *number_operand(Call *call, int64_t number) {
  typedef struct {
    Operand operand;
    int64_t value;
  } Literal;
  Literal *literal = CALL_SCRATCH(call, Literal, 1);
  if (!literal) return NULL;
  literal->value = number;
  Tensor *scalar = &literal->operand.tensor;
  scalar->type = number == (int32_t)number ? DT_INT32 : DT_INT64;  // The low half comes first.
  scalar->data = &literal->value;
  scalar->storage = NULL;
  scalar->shape.rank = 0;
  operand_hold_tensor(&literal->operand);
  literal->operand.is_literal = true;
  return &literal->operand;
}

enum { FEW_INPUTS = 8 };

// The request's inputs come as room for a few.
static bool read_inputs(Call *call, const Application *application, OpRequest *request) {
  Array(const Operand *) inputs = {(const Operand **)request->inputs, 0, FEW_INPUTS};
  for (int i = 0; i < application->argument_count; i++) {
    const Argument *argument = &application->arguments[i];
    if (!argument->is_number && !check_array(call, argument->tensors, argument->count, "inputs"))
      return false;
    for (int j = 0; j < argument->count; j++) {
      const Operand *input = argument->is_number ? number_operand(call, argument->number)
                                                 : pin_operand(call, argument->tensors[j]);
      if (!input) return false;
      if (!ARRAY_PUSH(&call->arena, &inputs, input)) return out_of_memory(call->error);
    }
  }
  request->inputs = inputs.items;
  request->input_count = inputs.count;
  return true;
}

// Names that start with an underscore are free for notes on a node.
static bool check_declared(Call *call, const OpDef *def, const char *name) {
  for (int i = 0; i < def->attr_count; i++) {
    if (same_text(def->attrs[i].name, name)) return true;
  }
  if (name[0] == '_') return true;
  error_set(call->error, CODE_INVALID_ARGUMENT, "there is no attribute '%s'", name);
  for (int i = 0; i < def->attr_count; i++) {
    error_append(call->error, "%s%s", i ? ", " : ": the op has ", def->attrs[i].name);
  }
  return false;
}

static bool is_integer(const Attr *attr) { return attr->kind == ATTR_INT && !attr->is_list; }

static bool read_attrs(Call *call, const Application *application, OpRequest *request) {
  if (!check_array(call, application->attrs, application->attr_count, "attributes")) return false;
  const int64_t total = (int64_t)application->required_count + application->attr_count;
  if (!total) return true;
  Attr *attrs = CALL_NEW(call, Attr, total);
  request->attrs.items = attrs;
  for (int i = 0; attrs && i < total; i++) {
    const int extra = i - application->required_count;
    Attr *attr = &attrs[request->attrs.count];
    if (!read_attr(call, extra < 0 ? &application->required[i] : &application->attrs[extra], attr,
                   &request->library) ||
        !check_declared(call, request->def, attr->name)) {
      return false;
    }
    // Lists that share a length each state it.
    const Attr *earlier = attrs_find(request->attrs, attr->name);
    if (!earlier) {
      request->attrs.count++;
    } else if (!is_integer(earlier) || !is_integer(attr) || earlier->integer != attr->integer) {
      return FAIL(call->error, CODE_INVALID_ARGUMENT,
                  extra < 0 ? "the lists of '%s' tensors differ in length"
                            : "the attribute '%s' is given twice",
                  attr->name);
    }
  }
  return call_ok(call);
}

static Node *give_results(Call *call, Builder *builder, const OpRequest *request,
                          beck_tensor *handles, int count) {
  // A lone result is made in its slot.
  Slot *slot = count == 1 ? new_slot(call, KIND_TENSOR) : NULL;
  OpResults results = {slot ? &slot->operand : CALL_SCRATCH(call, Operand, count), count, NULL};
  if (!call_ok(call) || !builder_apply(builder, request, &results, call->error)) {
    if (slot) slot_recycle(slot);
    return NULL;
  }
  for (int i = 0; i < count; i++) {
    handles[i].id =
        slot ? give_slot(call, slot) : give_operand(call, KIND_TENSOR, &results.items[i]);
  }
  return results.node;
}

static Node *apply(Call *call, const OpDef *def, const Application *application) {
  Builder *builder = call_builder(call);
  if (!builder || !def) return NULL;
  const Operand *inputs[FEW_INPUTS];
  OpRequest request = {.def = def, .inputs = inputs};
  if (check_array(call, application->outputs, application->output_count, "outputs") &&
      read_inputs(call, application, &request) && read_attrs(call, application, &request)) {
    return give_results(call, builder, &request, application->outputs, application->output_count);
  }
  error_add_context(call->error, "%s", def->name);
  return NULL;
}

beck_node apply_typed(beck_scope scope, const Application *application) {
  CALL(scope);
  const OpDef *def = op_at(application->op);
  Node *node = apply(call, def, application);
  if (!call_ok(call)) zero_on_failure(call, application->outputs, application->output_count);
  return def->output_count ? (beck_node){0} : give_node(call, node);
}

// The engine's own ops are not for users.
static const OpDef *find_public_op(const Engine *engine, const char *type) {
  return type && type[0] != '_' ? engine_kind(engine)->find_op(bytes_of(type)) : NULL;
}

bool beck_has_op(const char *type) { return find_public_op(NULL, type) != NULL; }

static const OpDef *require_op(Call *call, const char *type) {
  if (!check_given(call, type, "the op's type")) return NULL;
  const OpDef *def = find_public_op(call_engine(call), type);
  if (def) return def;
  error_set(
      call->error, CODE_NOT_FOUND, "Beck has no op '%s'%s", type,
      call_engine(call) ? ", nor has libtensorflow: load its op library first" : OTHER_ENGINE_HINT);
  return NULL;
}

beck_node beck_apply(beck_scope scope, const char *type, const beck_tensor *inputs, int input_count,
                     const beck_attr *attrs, int attr_count, beck_tensor *outputs,
                     int output_count) {
  CALL(scope);
  const Application application = {
      .arguments = &(Argument){.tensors = inputs, .count = input_count},
      .argument_count = 1,
      .attrs = attrs,
      .attr_count = attr_count,
      .outputs = outputs,
      .output_count = output_count};
  const beck_node node = give_node(call, apply(call, require_op(call, type), &application));
  zero_on_failure(call, outputs, output_count);
  return node;
}

beck_buffer beck_op_def(beck_scope scope, const char *type) {
  CALL(scope);
  const OpDef *def = require_op(call, type);
  Bytes message;
  return def && op_pack(def, &message, call->error) ? give_buffer(call, message) : (beck_buffer){0};
}

beck_buffer beck_op_list(beck_scope scope) {
  CALL(scope);
  Bytes message;
  return call_ok(call) && engine_kind(call_engine(call))->pack_ops(&message, call->error)
             ? give_buffer(call, message)
             : (beck_buffer){0};
}
