// Functions that are recorded from C callbacks, and calls of them.
#include "api/function.h"

#include <beck/buffer.h>

#include "api/callback.h"
#include "graph/names.h"

static void destroy_function(Object *object) {
  SharedFunction *function = (SharedFunction *)object;
  library_release(function->library);
  object_release((Object *)function->canvas);
  mem_free(function);
}

static const ObjectKind function_kind = {"function", .destroy = destroy_function};

beck_function give_function(Call *call, Library *library, const Function *function,
                            Canvas *canvas) {
  SharedFunction *shared = function ? check_memory(call, MEM_NEW(SharedFunction, 1)) : NULL;
  if (!shared) return (beck_function){0};
  *shared = (SharedFunction){.library = library_retain(library),
                             .function = function,
                             .canvas = (Canvas *)object_retain((Object *)canvas)};
  object_init(&shared->object, &function_kind);
  return (beck_function){give_object(call, KIND_FUNCTION, &shared->object, NULL)};
}

static const Parameter *read_specs(Call *call, const beck_tensor_spec *specs, int count) {
  Parameter *parameters =
      check_array(call, specs, count, "inputs") ? CALL_NEW(call, Parameter, count) : NULL;
  for (int i = 0; parameters && i < count; i++) {
    parameters[i].type = (DType)specs[i].type;
    if (!check_type(call, specs[i].type) ||
        !read_shape(call, &specs[i].shape, &parameters[i].shape)) {
      return NULL;
    }
  }
  return parameters;
}

beck_function beck_function_define(beck_scope scope, const char *name, beck_body body,
                                   void *context, const beck_tensor_spec *inputs, int input_count,
                                   int output_count) {
  CALL(scope);
  const Body code = body_of(call, &(Callback){scope, body, context, input_count, output_count});
  const Parameter *parameters = read_specs(call, inputs, input_count);
  if (!check_given(call, name, "the name") || !name_check(name, call->error) ||
      !CHECK(call, output_count >= 0, "the number of outputs is %d", output_count)) {
    return (beck_function){0};
  }
  Canvas *canvas =
      body_record(call->slot->scope.recorder, code, parameters, NULL, &call->arena, call->error);
  Library *library = canvas ? library_in_arena(&call->arena, call->error) : NULL;
  return give_function(
      call, library, library ? library_add_graph(library, canvas->graph, name, call->error) : NULL,
      canvas);
}

// Checks them against the shapes that the function was recorded for.
static bool check_arguments(Call *call, const SharedFunction *shared, const Operand **arguments,
                            int count) {
  const OpDef *def = function_signature(shared->function);
  const Canvas *canvas = shared->canvas;
  if (!canvas) return true;
  const int wanted = def->input_count - canvas->captures.count;
  if (!CHECK(call, count == wanted, "the number of inputs is %d, but must be %d", count, wanted))
    return false;
  for (int i = 0; i < count; i++) {
    const Shape *shape = &operand_tensor(arguments[i])->shape;
    const Shape *expected = &canvas->graph->parameters.items[i]->outputs[0].shape;
    if (!CHECK(call, shapes_compatible(shape, expected),
               "input %d has the shape %s, but must have %s", i, shape_text(shape).text,
               shape_text(expected).text)) {
      return false;
    }
  }
  return true;
}

static void copy_result_shapes(Node *node, const Graph *body) {
  mutex_lock(&node->graph->lock);
  for (int i = 0; i < node->output_count; i++)
    node->outputs[i].shape = *value_shape(body->results.items[i]);
  mutex_unlock(&node->graph->lock);
}

static void call_function(Call *call, const SharedFunction *shared, const Operand **arguments,
                          int count, OpResults *results) {
  OpRequest request = {function_signature(shared->function), NO_ATTRS, arguments, count,
                       shared->library};
  if (!check_arguments(call, shared, arguments, count)) {
    error_add_context(call->error, "%s", request.def->name);
    return;
  }
  if (shared->canvas) {
    request.inputs = body_arguments(shared->canvas, arguments, count, &call->arena, call->error);
    request.input_count = request.def->input_count;
  }
  Builder *builder = call_builder(call);
  if (builder && builder_apply(builder, &request, results, call->error) && shared->canvas &&
      results->node) {
    copy_result_shapes(results->node, shared->canvas->graph);
  }
}

void beck_function_call(beck_scope scope, beck_function function, const beck_tensor *inputs,
                        int input_count, beck_tensor *outputs, int output_count) {
  CALL(scope);
  const SharedFunction *shared = pin_object(call, function.id, KIND_FUNCTION);
  const Operand **arguments = pin_operands(call, inputs, input_count);
  OpResults results = {.items = new_outputs(call, outputs, output_count), .count = output_count};
  if (results.items) call_function(call, shared, arguments, input_count, &results);
  give_outputs(call, results.items, outputs, output_count);
}

const char *beck_function_name(beck_scope scope, beck_function function) {
  CALL(scope);
  const SharedFunction *shared = pin_object(call, function.id, KIND_FUNCTION);
  return shared ? function_signature(shared->function)->name : "";
}

beck_buffer beck_function_message(beck_scope scope, beck_function function) {
  CALL(scope);
  const SharedFunction *shared = pin_object(call, function.id, KIND_FUNCTION);
  const Bytes definition = shared ? function_definition(shared->function) : bytes_of("");
  return beck_buffer_create(scope, definition.data, definition.size);
}
