// Applying ops.
#include "api/apply.h"

#include <limits.h>

#include "api/attr.h"
#include "graph/op_proto.h"
#include "ops/op_list.h"
#include "ops/registry.h"

static const Operand *number_operand(Call *call, int64_t number) {
  struct {
    Operand operand;
    int64_t wide;
    int32_t narrow;
  } *literal = check_memory(call, arena_alloc_raw(&call->arena, sizeof *literal));
  if (!literal) return NULL;
  literal->wide = number;
  literal->narrow = (int32_t)number;
  const Tensor scalar = number == literal->narrow
                            ? (Tensor){.type = DT_INT32, .data = &literal->narrow}
                            : (Tensor){.type = DT_INT64, .data = &literal->wide};
  literal->operand = (Operand){.is_literal = true, .tensor = scalar};
  return &literal->operand;
}

static bool read_inputs(Call *call, const Application *application, OpRequest *request) {
  const Argument *first = application->arguments;
  size_t total = 0;
  for (int i = 0; i < application->argument_count; i++) {
    if (!first[i].is_number && !check_array(call, first[i].tensors, first[i].count, "inputs"))
      return false;
    total += first[i].is_number ? 1 : (size_t)first[i].count;
  }
  const Operand **inputs = check_memory(
      call, total <= INT_MAX ? arena_alloc_raw(&call->arena, total * sizeof *inputs) : NULL);
  request->inputs = inputs;
  request->input_count = (int)total;
  for (int i = 0; inputs && i < application->argument_count; i++) {
    if (first[i].is_number) *inputs++ = number_operand(call, first[i].number);
    for (int j = 0; j < first[i].count; j++) *inputs++ = pin_operand(call, first[i].tensors[j]);
  }
  return call_ok(call);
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

static Node *apply(Call *call, const OpDef *def, const Application *application) {
  const int count = application->output_count;
  Builder *builder = call_builder(call);
  if (!builder || !def) return NULL;
  OpRequest request = {.def = def};
  OpResults results = {.count = count};
  if (check_array(call, application->outputs, count, "outputs") &&
      read_inputs(call, application, &request) && read_attrs(call, application, &request)) {
    results.items =
        check_memory(call, arena_alloc_raw(&call->arena, (size_t)count * sizeof(Operand)));
  }
  if (!results.items) {
    error_add_context(call->error, "%s", def->name);
  } else if (builder_apply(builder, &request, &results, call->error)) {
    give_results(call, &results, application->outputs);
  }
  return results.node;
}

beck_node apply_typed(beck_scope scope, const Application *application) {
  CALL(scope);
  const OpDef *def = op_at(application->op);
  Node *node = apply(call, def, application);
  zero_on_failure(call, application->outputs, application->output_count);
  return def->output_count ? (beck_node){0} : give_node(call, node);
}

// The engine's own ops are not for users.
static const OpDef *find_public_op(const char *type) {
  return type && type[0] != '_' ? op_find(bytes_of(type)) : NULL;
}

bool beck_has_op(const char *type) { return find_public_op(type) != NULL; }

static const OpDef *require_op(Call *call, const char *type) {
  const OpDef *def = find_public_op(type);
  if (check_given(call, type, "the op's type") && !def) {
    error_set(call->error, CODE_NOT_FOUND, "Beck has no op '%s'", type);
  }
  return call_ok(call) ? def : NULL;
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
  return call_ok(call) && op_list_pack(&message, call->error) ? give_buffer(call, message)
                                                              : (beck_buffer){0};
}
