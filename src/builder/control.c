// Branches and loops over bodies.
#include "builder/control.h"

#include "ops/registry.h"

static const OpDef *op_named(const char *type) { return op_find(bytes_of(type)); }

// Gives a bool. TensorFlow would take any tensor but a scalar as true unless it is empty, which is
// seldom what was meant.
static bool read_condition(Builder *builder, const Operand *condition, Operand *answer,
                           Error *error) {
  const Tensor *tensor = operand_tensor(condition);
  if (tensor->shape.rank > 0) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "a condition must be a scalar, but has the shape %s",
                shape_text(&tensor->shape).text);
  }
  if (!recorder_settings(builder) && !operand_check_at_hand(condition, error)) return false;
  Operand result;
  const OpRequest request = {.def = op_named("ToBool"), .inputs = &condition, .input_count = 1};
  if (tensor->type == DT_BOOL) {
    result = operand_share(condition);
  } else if (!builder_apply(builder, &request, &(OpResults){.items = &result, .count = 1}, error)) {
    return false;
  }
  *answer = result;
  return true;
}

// A body that runs another, and reads its one output as a condition.
static bool run_condition(void *body, Builder *builder, const Operand *const *inputs,
                          Operand *answer, Error *error) {
  const Body *condition = body;
  Operand output = {0};
  const bool is_read = condition->run(condition->context, builder, inputs, &output, error) &&
                       read_condition(builder, &output, answer, error);
  operand_release(&output);
  return is_read;
}

static Parameter *describe(const Operand *const *inputs, int count, Arena *arena, Error *error) {
  Parameter *parameters = ARENA_NEW(arena, Parameter, count);
  if (!parameters) out_of_memory(error);
  for (int i = 0; parameters && i < count; i++) {
    const Tensor *tensor = operand_tensor(inputs[i]);
    const bool is_variable = inputs[i]->value.node && tensor->type == DT_RESOURCE;
    parameters[i] = (Parameter){tensor->type, tensor->shape,
                                is_variable ? value_facts(inputs[i]->value)->held : NULL};
  }
  return parameters;
}

// An If or a While, whose two functions take the same arguments.
typedef struct {
  const char *type, *stateless_type;
  struct {
    const char *attr, *name;
    const Canvas *canvas;
  } functions[2];
  Attr attrs[4];  // The first two are left for the functions.
  int attr_count;
} ControlOp;

static bool apply_control(Builder *builder, ControlOp *op, const Operand **inputs, int input_count,
                          OpResults *results, Arena *arena, Error *error) {
  Library *library = library_in_arena(arena, error);
  FunctionRef references[2];
  bool has_effects = false;
  for (int i = 0; i < 2; i++) {
    const Canvas *canvas = op->functions[i].canvas;
    const Function *function =
        library ? library_add_graph(library, canvas->graph, op->functions[i].name, error) : NULL;
    if (!function) return false;
    references[i] = (FunctionRef){.name = function_signature(function)->name};
    op->attrs[i] = function_attr(op->functions[i].attr, &references[i]);
    has_effects |= canvas->graph->effects.count > 0;
  }
  const OpRequest request = {op_named(has_effects ? op->type : op->stateless_type),
                             {op->attrs, op->attr_count},
                             inputs,
                             input_count,
                             library};
  return builder_apply(builder, &request, results, error);
}

static Attr shapes_attr(const Shape *shapes, int count) {
  return (Attr){"output_shapes", ATTR_SHAPE, true, count, .shapes = shapes};
}

static bool record_cond(Builder *builder, const Operand *condition, Body if_true, Body if_false,
                        const Operand *const *inputs, Operand *outputs, Arena *arena,
                        Error *error) {
  const int input_count = if_true.input_count, count = if_true.output_count;
  const Parameter *parameters = describe(inputs, input_count, arena, error);
  Canvas *first = parameters ? body_record(builder, if_true, parameters, NULL, arena, error) : NULL;
  Canvas *second = first ? body_record(builder, if_false, parameters, first, arena, error) : NULL;
  if (!second || !body_capture_like(first, second, error)) return false;

  DType *types = ARENA_NEW(arena, DType, count);
  Shape *shapes = ARENA_NEW(arena, Shape, count);
  const Operand **leading = ARENA_NEW(arena, const Operand *, 1 + input_count);
  if (!types || !shapes || !leading) return out_of_memory(error);
  for (int i = 0; i < count; i++) {
    const Value a = first->graph->results.items[i], b = second->graph->results.items[i];
    types[i] = value_type(a);
    shapes[i] = *value_shape(a);
    shape_relax(&shapes[i], value_shape(b));
    if (types[i] == value_type(b)) continue;
    return FAIL(error, CODE_INVALID_ARGUMENT, "output %d is %s in one branch and %s in the other",
                i, dtype_name(types[i]), dtype_name(value_type(b)));
  }
  leading[0] = condition;
  for (int i = 0; i < input_count; i++) leading[1 + i] = inputs[i];
  const Operand **arguments = body_arguments(first, leading, 1 + input_count, arena, error);
  ControlOp op = {"If",
                  "StatelessIf",
                  {{"then_branch", "cond_true", first}, {"else_branch", "cond_false", second}},
                  {[2] = types_attr("Tout", types, count), shapes_attr(shapes, count)},
                  4};
  return arguments && apply_control(builder, &op, arguments, 1 + first->graph->parameters.count,
                                    &(OpResults){.items = outputs, .count = count}, arena, error);
}

bool builder_cond(Builder *builder, const Operand *condition, Body if_true, Body if_false,
                  const Operand *const *inputs, Operand *outputs, Error *error) {
  Operand answer;
  if (!read_condition(builder, condition, &answer, error)) return false;
  Arena arena = {0};
  bool is_done;
  if (recorder_settings(builder)) {
    is_done = record_cond(builder, &answer, if_true, if_false, inputs, outputs, &arena, error);
  } else {
    const Body body = tensor_int(&answer.tensor, 0) ? if_true : if_false;
    is_done = body.run(body.context, builder, inputs, outputs, error);
  }
  arena_free(&arena);
  operand_release(&answer);
  return is_done;
}

static bool check_same_type(int index, DType before, DType after, Error *error) {
  return before == after ||
         FAIL(error, CODE_INVALID_ARGUMENT, "loop variable %d is %s before a step and %s after it",
              index, dtype_name(before), dtype_name(after));
}

// Records the step until the shapes that it is given also hold for what it gives.
static Canvas *record_step(Builder *builder, Body step, Parameter *parameters, Arena *arena,
                           Error *error) {
  for (;;) {
    Canvas *canvas = body_record(builder, step, parameters, NULL, arena, error);
    bool is_settled = true;
    for (int i = 0; canvas && i < step.input_count; i++) {
      const Value result = canvas->graph->results.items[i];
      if (!check_same_type(i, parameters[i].type, value_type(result), error)) return NULL;
      const Shape before = parameters[i].shape;
      shape_relax(&parameters[i].shape, value_shape(result));
      is_settled &= shape_equal(&before, &parameters[i].shape);
    }
    if (is_settled) return canvas;
  }
}

static bool record_while(Builder *builder, Body condition, Body step, const Operand *const *initial,
                         Operand *results, Arena *arena, Error *error) {
  const int count = step.input_count;
  Parameter *parameters = describe(initial, count, arena, error);
  Canvas *body = parameters ? record_step(builder, step, parameters, arena, error) : NULL;
  Canvas *test = body ? body_record(builder, condition, parameters, body, arena, error) : NULL;
  if (!test || !body_capture_like(body, test, error)) {
    return false;
  }
  // What is captured goes round the loop unchanged.
  Graph *graph = body->graph;
  const int total = graph->parameters.count;
  Shape *shapes = ARENA_NEW(arena, Shape, total);
  for (int i = 0; shapes && i < total; i++) {
    const Value parameter = node_output(graph->parameters.items[i], 0);
    shapes[i] = *value_shape(parameter);
    if (i >= count && !ARRAY_PUSH(&graph->arena, &graph->results, parameter)) shapes = NULL;
  }
  if (!shapes) return out_of_memory(error);
  const Operand **arguments = body_arguments(body, initial, count, arena, error);
  Operand *outputs = arguments ? operands_create(total, arena, error) : NULL;
  ControlOp op = {"While",
                  "StatelessWhile",
                  {{"cond", "while_condition", test}, {"body", "while_step", body}},
                  {[2] = shapes_attr(shapes, total)},
                  3};
  if (!outputs || !apply_control(builder, &op, arguments, total,
                                 &(OpResults){.items = outputs, .count = total}, arena, error)) {
    return false;
  }
  for (int i = 0; i < count; i++) results[i] = operand_share(&outputs[i]);
  return true;
}

static bool run_while(Builder *builder, Body condition, Body step, const Operand *const *initial,
                      Operand *results, Arena *arena, Error *error) {
  const int count = step.input_count;
  const Operand **state = ARENA_NEW(arena, const Operand *, count);
  Operand *next = operands_create(count, arena, error);
  if (!state || !next) return out_of_memory(error);
  for (int i = 0; i < count; i++) {
    results[i] = operand_share(initial[i]);
    results[i].is_literal = false;  // Its type is settled now, as it would be in a graph.
    state[i] = &results[i];
  }
  for (Operand answer = {0}; condition.run(condition.context, builder, state, &answer, error);) {
    const bool goes_on = tensor_int(&answer.tensor, 0);
    operand_release(&answer);
    if (!goes_on) return true;
    if (!step.run(step.context, builder, state, next, error)) return false;
    for (int i = 0; i < count; i++) {
      if (!check_same_type(i, operand_tensor(state[i])->type, operand_tensor(&next[i])->type,
                           error)) {
        return false;
      }
      operand_release(&results[i]);
      results[i] = next[i];
      next[i] = (Operand){0};
    }
  }
  return false;
}

bool builder_while(Builder *builder, Body condition, Body step, const Operand *const *initial,
                   Operand *results, Error *error) {
  Arena arena = {0};
  const bool is_done = (recorder_settings(builder) ? record_while : run_while)(
      builder, (Body){run_condition, &condition, condition.input_count, 1}, step, initial, results,
      &arena, error);
  arena_free(&arena);
  return is_done;
}
