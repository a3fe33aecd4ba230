// Settles the types of literals before an op is applied.
#include "builder/builder.h"

#include "base/macros.h"

bool check_output_count(const OpDef *def, int actual, int wanted, Error *error) {
  return actual == wanted || FAIL(error, CODE_INVALID_ARGUMENT, "%s gives %d output%s, not %d",
                                  def->name, actual, actual == 1 ? "" : "s", wanted);
}

static const Attr *given_attr(const OpRequest *request, int index) {
  return index < 0 ? NULL : attrs_find(request->attrs, request->def->attrs[index].name);
}

// UNKNOWN for a list that only the number of inputs can measure.
static int stated_length(const OpRequest *request, const ArgDef *arg) {
  if (arg->count_attr < 0 && arg->types_attr < 0) return 1;
  const Attr *attr = given_attr(request, MAX(arg->count_attr, arg->types_attr));
  if (!attr) return UNKNOWN;
  return attr->is_list ? attr->count : (int)MAX(0, MIN(attr->integer, request->input_count));
}

// The place of each input's argument. False when their number is wrong, which binding will report.
static bool find_args(const OpRequest *request, int *args) {
  const OpDef *def = request->def;
  int left = request->input_count, open_lists = 0, position = 0;
  for (int i = 0; i < def->input_count; i++) {
    const int length = stated_length(request, &def->inputs[i]);
    open_lists += length < 0;
    left -= MAX(length, 0);
  }
  for (int i = 0; i < def->input_count; i++) {
    int length = stated_length(request, &def->inputs[i]);
    if (length < 0) length = left / MAX(open_lists, 1);
    for (; length > 0 && position < request->input_count; length--) args[position++] = i;
  }
  return position == request->input_count;
}

// Of the types that literals have by themselves.
static int breadth(DType type) {
  return type == DT_INT32    ? 1
         : type == DT_INT64  ? 2
         : type == DT_FLOAT  ? 3
         : type == DT_DOUBLE ? 4
                             : 0;
}

// The type of the inputs that share this attribute, or DT_INVALID if none does.
static DType shared_type(const OpRequest *request, const int *args, int attr) {
  const Attr *given = given_attr(request, attr);
  if (given) return given->kind == ATTR_TYPE && !given->is_list ? given->type : DT_INVALID;
  DType broadest = DT_INVALID;
  for (int i = 0; i < request->input_count; i++) {
    if (request->def->inputs[args[i]].type_attr != attr) continue;
    const DType type = operand_tensor(request->inputs[i])->type;
    if (!request->inputs[i]->is_literal) return type;
    if (breadth(type) > breadth(broadest)) broadest = type;
  }
  const DTypeSet allowed = request->def->attrs[attr].allowed_types;
  if (!allowed || !broadest || dtype_in(broadest, allowed)) return broadest;
  return (DType)__builtin_ctz(allowed);  // The first are float32, float64 and int32.
}

static bool settle_literals(OpRequest *request, Arena *arena, Error *error) {
  int *args = ARENA_NEW(arena, int, request->input_count);
  const Operand **inputs = ARENA_COPY(arena, request->inputs, request->input_count);
  if (!args || !inputs) return out_of_memory(error);
  if (!find_args(request, args)) return true;
  DType type = DT_INVALID;
  for (int i = 0, typed_arg = -1; i < request->input_count; i++) {
    if (!inputs[i]->is_literal) continue;
    const ArgDef *arg = &request->def->inputs[args[i]];
    if (typed_arg != args[i])
      type = arg->type_attr < 0 ? arg->type : shared_type(request, args, arg->type_attr);
    typed_arg = args[i];
    inputs[i] = operand_as_type(inputs[i], type, arena, error);
    if (inputs[i]) continue;
    error_add_context(error, "%s: the input '%s'", request->def->name, arg->name);
    return false;
  }
  request->inputs = inputs;
  return true;
}

bool builder_apply(Builder *builder, const OpRequest *request, OpResults *results, Error *error) {
  bool has_literals = false;
  for (int i = 0; i < request->input_count; i++) has_literals |= request->inputs[i]->is_literal;
  if (!has_literals) return builder->apply(builder, request, results, error);
  Operand buffer[4];
  Arena arena = arena_over(buffer, sizeof buffer);
  OpRequest settled = *request;
  const bool is_applied =
      settle_literals(&settled, &arena, error) && builder->apply(builder, &settled, results, error);
  arena_free(&arena);
  return is_applied;
}
