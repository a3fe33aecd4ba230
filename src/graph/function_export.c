// Turns part of a graph into a function.
#include "graph/function_export.h"

#include <inttypes.h>

#include "base/memory.h"
#include "graph/export.h"
#include "graph/reach.h"

// What the function makes of one of the graph's nodes.
typedef struct {
  bool is_in_body;
  char *name;
  char **argument_names;  // For each output that is an input of the function. May be NULL.
} Role;

typedef struct {
  const Graph *graph;
  const FunctionSpec *spec;
  Arena *arena;
  Error *error;
  Role *roles;      // By the nodes' ids.
  Map next_suffix;  // Of every name in use.
  Pb__FunctionDef *proto;
} Writer;

// The name, or the first free one with a suffix. NULL when out of memory.
static char *claim_name(Writer *writer, const char *base) {
  char *name = (char *)base;
  int *suffix = base ? map_get(&writer->next_suffix, bytes_of(base)) : NULL;
  while (name && map_get(&writer->next_suffix, bytes_of(name))) {
    name = arena_format(writer->arena, "%s_%d", base, (*suffix)++);
  }
  int *own_suffix = name ? ARENA_NEW(writer->arena, int, 1) : NULL;
  return own_suffix && map_put(&writer->next_suffix, writer->arena, bytes_of(name), own_suffix)
             ? name
             : NULL;
}

// An argument's name is a lower-case letter, and then those, digits and underscores.
static char *claim_argument_name(Writer *writer, const char *node_name) {
  char *name = arena_text(writer->arena, bytes_of(node_name));
  if (!name) return NULL;
  for (char *c = name; *c; c++) {
    if (*c >= 'A' && *c <= 'Z') *c = (char)(*c - 'A' + 'a');
    if (!(*c >= 'a' && *c <= 'z') && !(*c >= '0' && *c <= '9')) *c = '_';
  }
  name += strspn(name, "0123456789_");
  return claim_name(writer, *name ? name : "unknown");
}

static bool check_node(const Writer *writer, const Node *node) {
  return (node && node->graph == writer->graph) ||
         FAIL(writer->error, CODE_INVALID_ARGUMENT, "'%s' is not in the graph",
              node ? node->name : "(null)");
}

static bool check_values(const Writer *writer, Values values) {
  for (const Value *value = values.items; value < values.items + values.count; value++) {
    if (!check_node(writer, value->node)) return false;
    if (value->index < 0 || value->index >= value->node->output_count) {
      return FAIL(writer->error, CODE_OUT_OF_RANGE, "'%s' has %d outputs, so no output %d",
                  value->node->name, value->node->output_count, value->index);
    }
    if (value_facts(*value)->is_ref) {
      return FAIL(writer->error, CODE_INVALID_ARGUMENT,
                  "'%s' is a reference, which a function cannot take or give", value->node->name);
    }
  }
  return true;
}

static bool choose_body(const Writer *writer) {
  const FunctionSpec *spec = writer->spec;
  for (int i = 0; spec->lists_nodes && i < spec->node_count; i++) {
    if (!check_node(writer, spec->nodes[i])) return false;
    writer->roles[spec->nodes[i]->id].is_in_body = true;
  }
  if (spec->lists_nodes) return true;
  for (int i = 0; i < writer->graph->nodes.count; i++) writer->roles[i].is_in_body = true;
  for (int i = 0; i < spec->inputs.count; i++) {
    const Node *node = spec->inputs.items[i].node;
    writer->roles[node->id].is_in_body = false;
    if (node->output_count != 1) {
      return FAIL(writer->error, CODE_INVALID_ARGUMENT,
                  "the input '%s' has %d outputs, so the body's nodes must be listed", node->name,
                  node->output_count);
    }
  }
  return true;
}

static Pb__OpDef__ArgDef **new_arguments(const Writer *writer, Values values) {
  Pb__OpDef__ArgDef **args =
      message_create_list(&pb__op_def__arg_def__descriptor, (size_t)values.count, writer->arena);
  for (int i = 0; args && i < values.count; i++) {
    args[i]->type = (Pb__DataType)value_type(values.items[i]);
  }
  return args;
}

static bool name_inputs(Writer *writer) {
  const Values inputs = writer->spec->inputs;
  for (int i = 0; i < inputs.count; i++) {
    const Node *node = inputs.items[i].node;
    Role *role = &writer->roles[node->id];
    if (!role->argument_names)
      role->argument_names = ARENA_NEW(writer->arena, char *, node->output_count);
    if (!role->argument_names) return out_of_memory(writer->error);
    char **name = &role->argument_names[inputs.items[i].index];
    if (*name) {
      return FAIL(writer->error, CODE_INVALID_ARGUMENT, "'%s:%d' is among the inputs twice",
                  node->name, inputs.items[i].index);
    }
    *name = writer->proto->signature->input_arg[i]->name = claim_argument_name(writer, node->name);
    if (!*name) return out_of_memory(writer->error);
  }
  return true;
}

static bool name_outputs(Writer *writer) {
  const FunctionSpec *spec = writer->spec;
  for (int i = 0; i < spec->outputs.count; i++) {
    const char *given = spec->output_names ? spec->output_names[i] : NULL;
    char *name = given ? claim_name(writer, given)
                       : claim_argument_name(writer, spec->outputs.items[i].node->name);
    if (!name) return out_of_memory(writer->error);
    if (given && name != given) {
      return FAIL(writer->error, CODE_INVALID_ARGUMENT, "two outputs are named '%s'", given);
    }
    writer->proto->signature->output_arg[i]->name = name;
  }
  return true;
}

static bool name_nodes(Writer *writer) {
  for (int i = 0; i < writer->graph->nodes.count; i++) {
    Role *role = &writer->roles[i];
    if (!role->is_in_body) continue;
    role->name = claim_name(writer, writer->graph->nodes.items[i]->name);
    if (!role->name) return out_of_memory(writer->error);
  }
  return true;
}

static bool fail_outside(const Writer *writer, const Node *node) {
  return FAIL(writer->error, CODE_INVALID_ARGUMENT,
              "'%s' is needed, but is neither an input nor in the body", node->name);
}

static bool spell_value(const Writer *writer, Value value, char **text) {
  const Node *node = value.node;
  const Role *role = &writer->roles[node->id];
  *text = role->argument_names ? role->argument_names[value.index] : NULL;
  if (*text) return true;
  if (!role->is_in_body) return fail_outside(writer, node);
  if (!node->def) {
    return FAIL(writer->error, CODE_UNIMPLEMENTED, "Beck lacks the op %s of '%s'", node->type,
                node->name);
  }
  const ArgDef *args = node->def->outputs, *arg = arg_at(args, node->attrs.items, value.index);
  const int first = args_length(args, (int)(arg - args), node->attrs.items);
  *text = arena_format(writer->arena, "%s:%s:%d", role->name, arg->name, value.index - first);
  return *text || out_of_memory(writer->error);
}

static bool spell_control(const Writer *writer, const Node *node, char **text) {
  const Role *role = &writer->roles[node->id];
  const char *name = role->name;
  for (int i = 0; !name && role->argument_names && i < node->output_count; i++) {
    name = role->argument_names[i];
  }
  if (!name) return fail_outside(writer, node);
  *text = arena_format(writer->arena, "^%s", name);
  return *text || out_of_memory(writer->error);
}

static bool write_node(const Writer *writer, const Node *node, const Node *predecessor) {
  Pb__NodeDef *proto = node_to_proto(node, 1, writer->arena, writer->error);
  if (!proto) return false;
  writer->proto->node_def[writer->proto->n_node_def++] = proto;
  proto->name = writer->roles[node->id].name;
  for (int i = 0; i < node->input_count; i++) {
    if (!spell_value(writer, node->inputs[i], &proto->input[proto->n_input++])) return false;
  }
  for (int i = 0; i < node->control_count; i++) {
    if (!spell_control(writer, node->controls[i], &proto->input[proto->n_input++])) return false;
  }
  return !predecessor || spell_control(writer, predecessor, &proto->input[proto->n_input++]);
}

// A node that was extended has inputs that came after it, and they must not wait for it.
static bool write_nodes(const Writer *writer) {
  NodeList nodes = writer->graph->nodes;
  const Endpoints all = {.targets = nodes.items, .target_count = nodes.count};
  if (writer->spec->orders_stateful_nodes &&
      !graph_reach(writer->graph, &all, writer->arena, &nodes, writer->error))
    return false;
  const Node *last_stateful = NULL;
  for (int i = 0; i < nodes.count; i++) {
    const Node *node = nodes.items[i];
    if (!writer->roles[node->id].is_in_body) continue;
    const bool is_stateful = node_has(node, OP_STATEFUL);
    const bool waits = is_stateful && writer->spec->orders_stateful_nodes;
    if (!write_node(writer, node, waits ? last_stateful : NULL)) return false;
    if (is_stateful) last_stateful = node;
  }
  writer->proto->signature->is_stateful = last_stateful != NULL;
  return true;
}

static bool write_results(const Writer *writer) {
  const FunctionSpec *spec = writer->spec;
  const Pb__FunctionDef *proto = writer->proto;
  for (int i = 0; i < spec->outputs.count; i++) {
    proto->ret[i]->key = proto->signature->output_arg[i]->name;
    if (!spell_value(writer, spec->outputs.items[i], &proto->ret[i]->value)) return false;
  }
  for (int i = 0; i < spec->effect_count; i++) {
    if (!check_node(writer, spec->effects[i])) return false;
    char *name = writer->roles[spec->effects[i]->id].name;
    if (!name) return fail_outside(writer, spec->effects[i]);
    proto->control_ret[i]->value = name;
    proto->control_ret[i]->key = proto->signature->control_output[i] =
        spec->effect_names ? (char *)spec->effect_names[i] : name;
  }
  return true;
}

static bool make_room(Writer *writer) {
  const FunctionSpec *spec = writer->spec;
  Arena *arena = writer->arena;
  Pb__FunctionDef *proto = writer->proto;
  Pb__OpDef *signature = proto->signature;
  signature->n_input_arg = (size_t)spec->inputs.count;
  signature->input_arg = new_arguments(writer, spec->inputs);
  signature->n_output_arg = proto->n_ret = (size_t)spec->outputs.count;
  signature->output_arg = new_arguments(writer, spec->outputs);
  signature->n_control_output = proto->n_control_ret = (size_t)spec->effect_count;
  signature->control_output = ARENA_NEW(arena, char *, spec->effect_count);
  proto->ret = message_create_list(&pb__text_entry__descriptor, proto->n_ret, arena);
  proto->control_ret =
      message_create_list(&pb__text_entry__descriptor, proto->n_control_ret, arena);
  proto->node_def = ARENA_NEW(arena, Pb__NodeDef *, writer->graph->nodes.count);
  writer->roles = ARENA_NEW(arena, Role, writer->graph->nodes.count);
  return (signature->input_arg && signature->output_arg && signature->control_output &&
          proto->ret && proto->control_ret && proto->node_def && writer->roles) ||
         out_of_memory(writer->error);
}

static bool append_hash(const Writer *writer) {
  Bytes bytes;
  if (!message_pack(writer->proto, &bytes, writer->error)) return false;
  Hash hash = {0};
  hash_add_bytes(&hash, bytes.data, bytes.size);
  mem_free((void *)bytes.data);
  char **name = &writer->proto->signature->name;
  *name = arena_format(writer->arena, "%s_%016" PRIx64, *name, hash.low);
  return *name || out_of_memory(writer->error);
}

bool function_export(const Graph *graph, const FunctionSpec *spec, Bytes *function_def,
                     Error *error) {
  Arena arena = {0};
  Pb__OpDef signature = PB__OP_DEF__INIT;
  signature.name = (char *)spec->name;
  if (spec->description) signature.description = (char *)spec->description;
  Pb__FunctionDef proto = PB__FUNCTION_DEF__INIT;
  proto.signature = &signature;
  Writer writer = {.graph = graph, .spec = spec, .arena = &arena, .error = error, .proto = &proto};
  // Outputs are named first, so that names which the caller chose need no suffix.
  const bool ok = check_values(&writer, spec->inputs) && check_values(&writer, spec->outputs) &&
                  make_room(&writer) && choose_body(&writer) && name_outputs(&writer) &&
                  name_inputs(&writer) && name_nodes(&writer) && write_nodes(&writer) &&
                  write_results(&writer) && (!spec->appends_hash || append_hash(&writer)) &&
                  message_pack(&proto, function_def, error);
  arena_free(&arena);
  if (!ok) error_add_context(error, "the function '%s'", spec->name);
  return ok;
}

const Function *library_add_part(Library *library, const Graph *graph, const FunctionSpec *spec,
                                 Error *error) {
  Bytes bytes = {0};
  const bool ok = function_export(graph, spec, &bytes, error) &&
                  library_add_all(library, graph->library, error);
  const Function *function = ok ? library_add(library, bytes, NULL, error) : NULL;
  mem_free((void *)bytes.data);
  return function_vouch(function, graph_is_callers(graph));
}

const Function *library_add_graph(Library *library, const Graph *body, const char *name,
                                  Error *error) {
  Value *inputs = MEM_NEW(Value, body->parameters.count + 1);
  if (!inputs) return out_of_memory(error), NULL;
  for (int i = 0; i < body->parameters.count; i++) inputs[i].node = body->parameters.items[i];
  const FunctionSpec spec = {.name = name,
                             .appends_hash = true,
                             .inputs = {inputs, body->parameters.count},
                             .outputs = {body->results.items, body->results.count},
                             .effects = body->effects.items,
                             .effect_count = body->effects.count,
                             .orders_stateful_nodes = true};
  const Function *function = library_add_part(library, body, &spec, error);
  mem_free(inputs);
  return function;
}
