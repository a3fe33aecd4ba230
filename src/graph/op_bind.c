// Settles and checks an op's attributes and input types.
#include <inttypes.h>

#include "graph/op.h"

enum { MOST_LISTED_TENSORS = 1 << 20 };

int arg_length(const ArgDef *arg, const Attr *bound) {
  if (arg->count_attr >= 0) return (int)bound[arg->count_attr].integer;
  return arg->types_attr >= 0 ? bound[arg->types_attr].count : 1;
}

DType arg_type(const ArgDef *arg, const Attr *bound, int index) {
  if (arg->type_attr >= 0) return bound[arg->type_attr].type;
  return arg->types_attr >= 0 ? bound[arg->types_attr].types[index] : arg->type;
}

int args_length(const ArgDef *args, int count, const Attr *bound) {
  int length = 0;
  for (int i = 0; i < count; i++) length += arg_length(&args[i], bound);
  return length;
}

const ArgDef *arg_at(const ArgDef *args, const Attr *bound, int position) {
  while ((position -= arg_length(args, bound)) >= 0) args++;
  return args;
}

// An attribute has the kind ATTR_NONE until it is settled.
static bool take_given(const AttrDef *def, Attrs given, Attr *bound, Error *error) {
  const Attr *attr = given.count ? attrs_find(given, def->name) : NULL;
  *bound = attr ? *attr : (Attr){0};
  bound->name = def->name;
  if (!attr) return true;
  if (def->is_list && (attr->is_list ? attr->count == 0 : attr->kind == ATTR_NONE)) {
    *bound = (Attr){.name = def->name, .kind = def->kind, .is_list = true};
  }
  return (bound->kind == def->kind && bound->is_list == def->is_list) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "the attribute '%s' must be %s%s, but is %s%s",
              def->name, def->is_list ? "a list of " : "", attr_kind_name(def->kind),
              attr->is_list ? "a list of " : "", attr_kind_name(attr->kind));
}

static int length_attr(const ArgDef *arg) {
  return arg->count_attr >= 0 ? arg->count_attr : arg->types_attr;
}

// Adds the length of a list to `*listed`.
static bool count_list(const ArgDef *arg, const Attr *bound, int *listed, Error *error) {
  if (length_attr(arg) < 0) return true;
  const Attr *attr = &bound[length_attr(arg)];
  const int64_t length = attr->is_list ? attr->count : attr->integer;
  if (length < 0 || length > MOST_LISTED_TENSORS - *listed) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "'%s' cannot have %" PRId64 " tensors: the limit is %d, for all lists together",
                arg->name, length, MOST_LISTED_TENSORS);
  }
  *listed += (int)length;
  return true;
}

bool args_check_length(const ArgDef *args, int count, const Attr *bound, Error *error) {
  int listed = 0;
  for (int i = 0; i < count; i++) {
    if (!count_list(&args[i], bound, &listed, error)) return false;
  }
  return true;
}

// The inputs that the other arguments leave over give the one length that is still open.
static bool settle_lengths(const OpDef *def, int input_count, Attr *bound, Arena *arena,
                           Error *error) {
  int open_attr = -1, open_args = 0, taken = 0, listed = 0;
  for (const ArgDef *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    const int attr = length_attr(arg);
    if (attr < 0 || bound[attr].kind != ATTR_NONE) {
      if (!count_list(arg, bound, &listed, error)) return false;
      taken += arg_length(arg, bound);
    } else if (open_args && attr != open_attr) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "the attribute '%s' is missing", bound[attr].name);
    } else {
      open_attr = attr;
      open_args++;
    }
  }
  const int length = open_args && input_count > taken ? (input_count - taken) / open_args : 0;
  if (taken + length * open_args != input_count) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "%d inputs were given, but the op takes %s%d",
                input_count, open_args ? "lists of equal length and " : "", taken);
  }
  if (!open_args) return true;
  const char *name = bound[open_attr].name;
  if (!def->attrs[open_attr].is_list) {
    bound[open_attr] = int_attr(name, length);
    return true;
  }
  bound[open_attr].count = length;  // settle_types does the rest.
  return (bound[open_attr].types = ARENA_NEW(arena, DType, length)) || out_of_memory(error);
}

static bool settle_types(const OpDef *def, const Tensor *const *inputs, Attr *bound, Error *error) {
  for (const ArgDef *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    const int length = arg_length(arg, bound);
    if (arg->types_attr >= 0 && bound[arg->types_attr].kind == ATTR_NONE) {
      Attr *types = &bound[arg->types_attr];
      for (int i = 0; i < length; i++) ((DType *)types->types)[i] = inputs[i]->type;
      *types = types_attr(types->name, types->types, length);
    }
    for (int i = 0; i < length; i++) {
      const DType type = (*inputs++)->type;
      if (arg->is_ref && type == DT_RESOURCE) continue;  // The engine's form of a reference.
      if (arg->type_attr >= 0 && bound[arg->type_attr].type == DT_INVALID) {
        bound[arg->type_attr] = type_attr(bound[arg->type_attr].name, type);
      }
      const DType wanted = arg_type(arg, bound, i);
      if (type != wanted && type != DT_INVALID) {
        return FAIL(error, CODE_INVALID_ARGUMENT, "the input '%s' must be %s, but is %s", arg->name,
                    dtype_name(wanted), dtype_name(type));
      }
    }
  }
  return true;
}

// DT_INVALID passes, since it is the type of what an unknown op gives.
static bool check_type(const AttrDef *def, DType type, Error *error) {
  if (type == DT_INVALID || dtype_in(type, def->allowed_types ? def->allowed_types : ~0U)) {
    return true;
  }
  if (!dtype_is_valid(type)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' is %d, which is not the code of a data type",
                def->name, (int)type);
  }
  error_set(error, CODE_INVALID_ARGUMENT, "the type '%s' is %s, but must be one of", def->name,
            dtype_name(type));
  for (DType allowed = DT_FLOAT; allowed < DT_COUNT; allowed++) {
    if (dtype_in(allowed, def->allowed_types)) error_append(error, " %s", dtype_name(allowed));
  }
  return false;
}

static bool check_string(const AttrDef *def, Bytes string, Error *error) {
  for (int i = 0; i < def->allowed_string_count; i++) {
    if (bytes_equal(string, def->allowed_strings[i])) return true;
  }
  error_set(error, CODE_INVALID_ARGUMENT, "the attribute '%s' is '%.*s', but must be one of",
            def->name, (int)string.size, string.size ? string.data : "");
  for (int i = 0; i < def->allowed_string_count; i++) {
    error_append(error, " '%s'", def->allowed_strings[i].data);
  }
  return false;
}

static bool check_attr(const AttrDef *def, const Attr *attr, Error *error) {
  const int64_t amount = attr->is_list ? attr->count : attr->integer;
  if (def->has_minimum && amount < def->minimum) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "the %sattribute '%s' is %" PRId64 ", but must be at least %" PRId64,
                attr->is_list ? "length of the " : "", def->name, amount, def->minimum);
  }
  const DType *types = attr->is_list ? attr->types : &attr->type;
  const Bytes *strings = attr->is_list ? attr->strings : &attr->string;
  for (int i = 0; i < (attr->is_list ? attr->count : 1); i++) {
    if (def->kind == ATTR_TYPE && !check_type(def, types[i], error)) return false;
    if (def->allowed_string_count && !check_string(def, strings[i], error)) return false;
  }
  return true;
}

bool op_bind(const OpDef *def, Attrs given, const Tensor *const *inputs, int input_count,
             Attr *bound, Arena *arena, Error *error) {
  for (int i = 0; i < def->attr_count; i++) {
    if (!take_given(&def->attrs[i], given, &bound[i], error)) return false;
  }
  if (!settle_lengths(def, input_count, bound, arena, error) ||
      !settle_types(def, inputs, bound, error)) {
    return false;
  }
  for (int i = 0; i < def->attr_count; i++) {
    const AttrDef *attr = &def->attrs[i];
    if (bound[i].kind != ATTR_NONE) {
      if (!check_attr(attr, &bound[i], error)) return false;
    } else if (attr->has_default) {
      bound[i] = attr->default_value;
    } else {
      return FAIL(error, CODE_INVALID_ARGUMENT, "the attribute '%s' is missing", attr->name);
    }
  }
  return args_check_length(def->outputs, def->output_count, bound, error);
}
