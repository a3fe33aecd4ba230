// Op definitions to and from their protocol buffers.
#include "graph/op_proto.h"

static char *type_text(AttrKind kind, bool is_list, Arena *arena) {
  return arena_format(arena, is_list ? "list(%s)" : "%s", attr_kind_name(kind));
}

static bool attr_def_from_proto(AttrDef *def, const Pb__OpDef__AttrDef *proto, Arena *arena,
                                Error *error) {
  *def = (AttrDef){.name = arena_text(arena, bytes_of(proto->name)),
                   .is_list = strncmp(proto->type, "list(", 5) == 0,
                   .has_minimum = proto->has_minimum,
                   .minimum = proto->minimum,
                   .has_default = proto->default_value != NULL};
  if (!def->name) return out_of_memory(error);
  const char *kind_text = proto->type + (def->is_list ? 5 : 0);
  for (AttrKind kind = ATTR_STRING; kind <= ATTR_FUNCTION; kind++) {
    if (bytes_equal(bytes_of(attr_kind_name(kind)), (Bytes){kind_text, strcspn(kind_text, ")")})) {
      def->kind = kind;
    }
  }
  if (def->kind == ATTR_NONE) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the attribute '%s' has the unknown kind '%s'",
                def->name, proto->type);
  }
  const Pb__AttrValue *allowed = proto->allowed_values;
  if (allowed && allowed->value_case == PB__ATTR_VALUE__VALUE_LIST) {
    for (size_t i = 0; i < allowed->list->n_type; i++) {
      def->allowed_types |= DTYPE_BIT(dtype_from_proto(allowed->list->type[i]));
    }
  }
  if (!def->has_default) return true;
  Attr *value = &def->default_value;
  value->name = def->name;
  if (!attr_from_proto(value, proto->default_value, NO_ATTRS, arena, error)) return false;
  if (value->kind == ATTR_NONE) value->kind = def->kind;
  if (value->kind != def->kind || value->is_list != def->is_list) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the default of the attribute '%s' is no %s",
                def->name, proto->type);
  }
  return attr_own_value(value, arena) || out_of_memory(error);
}

// Sets `index` to the attribute's place, or to -1 for an empty name.
static bool find_attr_def(const OpDef *def, const char *name, AttrKind kind, bool is_list,
                          int *index, Error *error) {
  *index = -1;
  for (int i = 0; *name && i < def->attr_count; i++) {
    const AttrDef *attr = &def->attrs[i];
    if (same_text(attr->name, name) && attr->kind == kind && attr->is_list == is_list) *index = i;
  }
  return !*name || *index >= 0 ||
         FAIL(error, CODE_INVALID_ARGUMENT, "an argument needs the attribute '%s' as %s %s", name,
              is_list ? "a list of" : "one", attr_kind_name(kind));
}

static bool arg_from_proto(ArgDef *arg, const Pb__OpDef__ArgDef *proto, const OpDef *def,
                           Arena *arena, Error *error) {
  *arg = (ArgDef){.name = arena_text(arena, bytes_of(proto->name)),
                  .type = dtype_from_proto(proto->type),
                  .is_ref = proto->is_ref};
  if (!arg->name) return out_of_memory(error);
  // Only ops that Beck lacks can make or use a value of a type that it lacks.
  if (proto->type && arg->type == DT_INVALID) arg->type = DT_VARIANT;
  if (!find_attr_def(def, proto->type_attr, ATTR_TYPE, false, &arg->type_attr, error) ||
      !find_attr_def(def, proto->number_attr, ATTR_INT, false, &arg->count_attr, error) ||
      !find_attr_def(def, proto->type_list_attr, ATTR_TYPE, true, &arg->types_attr, error)) {
    return false;
  }
  const int sources = (arg->type != DT_INVALID) + (arg->type_attr >= 0) + (arg->types_attr >= 0);
  return (sources == 1 && (arg->count_attr < 0 || arg->types_attr < 0)) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "the argument '%s' needs exactly one type", arg->name);
}

const OpDef *op_from_proto(const Pb__OpDef *proto, Arena *arena, Error *error) {
  enum { MOST_ATTRS = 256 };  // They are found by name, one by one.
  if (proto->n_attr > MOST_ATTRS) {
    error_set(error, CODE_INVALID_ARGUMENT, "it declares %zu attributes, but the limit is %d",
              proto->n_attr, MOST_ATTRS);
    return NULL;
  }
  OpDef *def = ARENA_NEW(arena, OpDef, 1);
  AttrDef *attrs = ARENA_NEW(arena, AttrDef, proto->n_attr);
  ArgDef *args = ARENA_NEW(arena, ArgDef, proto->n_input_arg + proto->n_output_arg);
  const char *name = arena_text(arena, bytes_of(proto->name));
  if (!def || !attrs || !args || !name) return out_of_memory(error), NULL;
  *def = (OpDef){.name = name,
                 .op.summary = "",
                 .op.flags = OP_IS_FUNCTION | (proto->is_stateful ? OP_HAS_EFFECT : 0),
                 .inputs = args,
                 .outputs = args + proto->n_input_arg,
                 .attrs = attrs,
                 .input_count = (int)proto->n_input_arg,
                 .output_count = (int)proto->n_output_arg,
                 .attr_count = (int)proto->n_attr};
  for (size_t i = 0; i < proto->n_attr; i++) {
    if (!attr_def_from_proto(&attrs[i], proto->attr[i], arena, error)) return NULL;
  }
  for (size_t i = 0; i < proto->n_input_arg; i++) {
    if (!arg_from_proto(args++, proto->input_arg[i], def, arena, error)) return NULL;
  }
  for (size_t i = 0; i < proto->n_output_arg; i++) {
    if (!arg_from_proto(args++, proto->output_arg[i], def, arena, error)) return NULL;
  }
  return def;
}

static Pb__OpDef__ArgDef **args_to_proto(const OpDef *def, const ArgDef *args, int count,
                                         Arena *arena) {
  Pb__OpDef__ArgDef **protos =
      message_create_list(&pb__op_def__arg_def__descriptor, (size_t)count, arena);
  for (int i = 0; protos && i < count; i++) {
    const ArgDef *arg = &args[i];
    protos[i]->name = (char *)arg->name;
    protos[i]->type = (Pb__DataType)arg->type;
    protos[i]->is_ref = arg->is_ref;
    if (arg->type_attr >= 0) protos[i]->type_attr = (char *)def->attrs[arg->type_attr].name;
    if (arg->count_attr >= 0) protos[i]->number_attr = (char *)def->attrs[arg->count_attr].name;
    if (arg->types_attr >= 0) protos[i]->type_list_attr = (char *)def->attrs[arg->types_attr].name;
  }
  return protos;
}

static bool attr_def_to_proto(Pb__OpDef__AttrDef *proto, const AttrDef *def, Arena *arena) {
  proto->name = (char *)def->name;
  proto->type = type_text(def->kind, def->is_list, arena);
  proto->has_minimum = def->has_minimum;
  proto->minimum = def->minimum;
  if (def->has_default) {
    proto->default_value = attr_to_proto(&def->default_value, arena);
    if (!proto->default_value) return false;
  }
  DType types[DT_COUNT];
  Attr allowed = types_attr("", types, 0);
  for (DType type = DT_FLOAT; type < DT_COUNT; type++) {
    if (dtype_in(type, def->allowed_types)) types[allowed.count++] = type;
  }
  if (def->allowed_string_count > 0) {
    allowed =
        (Attr){"", ATTR_STRING, true, def->allowed_string_count, .strings = def->allowed_strings};
  }
  if (allowed.count > 0) {
    proto->allowed_values = attr_to_proto(&allowed, arena);
    if (!proto->allowed_values) return false;
  }
  return proto->type;
}

Pb__OpDef *op_to_proto(const OpDef *def, Arena *arena) {
  Pb__OpDef *proto = message_create(&pb__op_def__descriptor, arena);
  if (!proto) return NULL;
  proto->name = (char *)def->name;
  if (def->op.summary) proto->summary = (char *)def->op.summary;
  proto->is_stateful = op_has(def, OP_STATEFUL);
  proto->n_input_arg = (size_t)def->input_count;
  proto->input_arg = args_to_proto(def, def->inputs, def->input_count, arena);
  proto->n_output_arg = (size_t)def->output_count;
  proto->output_arg = args_to_proto(def, def->outputs, def->output_count, arena);
  proto->n_attr = (size_t)def->attr_count;
  proto->attr = message_create_list(&pb__op_def__attr_def__descriptor, proto->n_attr, arena);
  if (!proto->input_arg || !proto->output_arg || !proto->attr) return NULL;
  for (int i = 0; i < def->attr_count; i++) {
    if (!attr_def_to_proto(proto->attr[i], &def->attrs[i], arena)) return NULL;
  }
  return proto;
}

bool op_pack(const OpDef *def, Bytes *op_def, Error *error) {
  Arena arena = {0};
  const bool ok = message_pack(op_to_proto(def, &arena), op_def, error);
  arena_free(&arena);
  return ok;
}
