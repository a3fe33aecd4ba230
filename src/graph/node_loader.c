// Turns a list of NodeDefs into nodes.
#include "graph/node_loader.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/macros.h"
#include "formats/tensor_proto.h"
#include "graph/call_shapes.h"
#include "graph/expansion.h"
#include "graph/infer.h"
#include "graph/names.h"

enum {
  WHOLE_LIST = -1,
  CONTROL = -2,
  MOST_UNKNOWN_OUTPUTS = 1 << 14,
  // Until this version, a placeholder's empty shape meant an unknown one.
  LAST_PRODUCER_WITHOUT_SCALARS = 21,
};

// An input as it is spelled.
typedef struct {
  Bytes name;
  Bytes output;  // Only in functions.
  int index;     // Or WHOLE_LIST or CONTROL.
} Spelling;

typedef struct {
  const char *text;
  Spelling spelling;
  struct Source *source;  // NULL when the values are already in the graph.
  Values values;
} Input;

// A NodeDef on its way to being a node.
typedef struct Source {
  const Pb__NodeDef *def;
  const char *name;
  Input *inputs;
  int used_outputs;
  Node *node;
  // The state of the depth-first walk.
  bool is_visited;
  size_t next_input;
  struct Source *user;
} Source;

// The mappings of one name are chained.
typedef struct Mapping {
  int index;
  const Value *value;
  bool is_used;
  struct Mapping *next;
} Mapping;

// Takes ":12" off the end of the name, if it is there.
static int take_index(Bytes *name, int absent) {
  size_t start = name->size;
  while (start > 0 && name->data[start - 1] >= '0' && name->data[start - 1] <= '9') start--;
  const size_t digits = name->size - start;
  if (digits == 0 || digits > 9 || start == 0 || name->data[start - 1] != ':') return absent;
  name->size = start - 1;
  return (int)strtol(name->data + start, NULL, 10);
}

static Spelling parse_input(const char *text, bool is_function) {
  if (*text == '^') return (Spelling){.name = bytes_of(text + 1), .index = CONTROL};
  Spelling spelling = {.name = bytes_of(text)};
  spelling.index = take_index(&spelling.name, is_function ? WHOLE_LIST : 0);
  const char *colon = is_function ? memchr(text, ':', spelling.name.size) : NULL;
  if (colon) {
    const size_t length = (size_t)(colon - text);
    spelling.output = (Bytes){colon + 1, spelling.name.size - length - 1};
    spelling.name.size = length;
  }
  return spelling;
}

static Mapping *find_mapping(const NodeLoader *loader, Spelling spelling) {
  Mapping *mapping = map_get(&loader->mappings, spelling.name);
  while (mapping && mapping->index != spelling.index) mapping = mapping->next;
  return mapping;
}

static bool index_mappings(NodeLoader *loader) {
  for (int i = 0; i < loader->options->mapping_count; i++) {
    const InputMapping *given = &loader->options->mappings[i];
    const Spelling spelling = parse_input(given->name, false);
    const Node *target = given->value.node;
    if (!target || target->graph != loader->graph ||
        (spelling.index != CONTROL &&
         (given->value.index < 0 || given->value.index >= target->output_count))) {
      return FAIL(loader->error, CODE_INVALID_ARGUMENT,
                  "'%s' is mapped to something that the graph lacks", given->name);
    }
    Mapping *mapping = ARENA_NEW(loader->arena, Mapping, 1);
    if (!mapping) return out_of_memory(loader->error);
    *mapping =
        (Mapping){spelling.index, &given->value, false, map_get(&loader->mappings, spelling.name)};
    if (!map_put(&loader->mappings, loader->arena, spelling.name, mapping)) {
      return out_of_memory(loader->error);
    }
  }
  return true;
}

static bool link_input(NodeLoader *loader, const char *text, Input *input) {
  const Spelling spelling = parse_input(text, loader->is_function);
  *input = (Input){.text = text, .spelling = spelling};
  Mapping *mapping = find_mapping(loader, spelling);
  if (mapping) {
    mapping->is_used = true;
    input->values = (Values){mapping->value, 1};
    input->spelling.index = spelling.index == CONTROL ? CONTROL : WHOLE_LIST;
    return true;
  }
  const bool names_node = !loader->is_function || spelling.output.data || spelling.index == CONTROL;
  input->source = names_node ? map_get(&loader->sources, spelling.name) : NULL;
  if (input->source) {
    input->source->used_outputs = MAX(input->source->used_outputs, spelling.index + 1);
    return true;
  }
  const Values *argument = spelling.output.data ? NULL : map_get(&loader->arguments, spelling.name);
  if (!argument) return FAIL(loader->error, CODE_INVALID_ARGUMENT, "there is no '%s'", text);
  input->values = *argument;
  return true;
}

// The outputs that an input chooses from: all of them, or in a function those of one argument.
static void find_outputs(const Node *node, Bytes argument, int *first, int *count) {
  *first = 0;
  *count = node->output_count;
  if (!node->def || !argument.data) return;
  for (int i = 0; i < node->def->output_count; i++) {
    *count = arg_length(&node->def->outputs[i], node->attrs.items);
    if (bytes_equal(argument, bytes_of(node->def->outputs[i].name))) return;
    *first += *count;
  }
  *count = -1;
}

static bool append_values(const Input *input, ValueList *values, Arena *arena, Error *error) {
  Node *node = input->source ? input->source->node : NULL;
  int first = 0, count = input->values.count;
  if (node) find_outputs(node, input->spelling.output, &first, &count);
  if (input->spelling.index >= count) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "there is no '%s': '%.*s' has no such output",
                input->text, (int)input->spelling.name.size, input->spelling.name.data);
  }
  if (input->spelling.index >= 0) {
    first += input->spelling.index;
    count = 1;
  }
  for (int i = first; i < first + count; i++) {
    const Value value = node ? node_output(node, i) : input->values.items[i];
    if (!ARRAY_PUSH(arena, values, value)) return out_of_memory(error);
  }
  return true;
}

static bool is_back_edge(const Source *user, const Input *input) {
  const char *from = input->source->def->op, *to = user->def->op;
  return input->spelling.index != CONTROL &&
         (same_text(to, "Merge") || same_text(to, "RefMerge")) &&
         (same_text(from, "NextIteration") || same_text(from, "RefNextIteration"));
}

static bool add_control(NodeList *controls, Node *control, Arena *arena, Error *error) {
  return ARRAY_PUSH(arena, controls, control) || out_of_memory(error);
}

static bool collect_inputs(const NodeLoader *loader, const Source *source, NodeSpec *spec,
                           Arena *arena) {
  ValueList values = {0};
  NodeList controls = {0};
  Error *error = loader->error;
  bool follows_imported_node = false, ok = true;
  for (size_t i = 0; ok && i < source->def->n_input; i++) {
    const Input *input = &source->inputs[i];
    if (input->source && !input->source->node) {
      ok = ARRAY_PUSH(arena, &values, (Value){0}) || out_of_memory(error);
      continue;
    }
    follows_imported_node |= input->source != NULL;
    if (input->spelling.index != CONTROL) {
      ok = append_values(input, &values, arena, error);
    } else if (input->source) {
      ok = add_control(&controls, input->source->node, arena, error);
    } else if (input->values.count > 0) {
      ok = add_control(&controls, input->values.items[0].node, arena, error);
    }
  }
  for (int i = 0; ok && !follows_imported_node && i < loader->options->control_count; i++) {
    ok = add_control(&controls, loader->options->controls[i], arena, error);
  }
  spec->inputs = (Values){values.items, values.count};
  spec->controls = controls.items;
  spec->control_count = controls.count;
  return ok;
}

// "_class" lists "loc:@node" for each node that must share the device.
static bool rename_colocations(const NodeLoader *loader, Attr *attr, Arena *arena) {
  static const Bytes mark = {"loc:@", 5};
  Bytes *strings = ARENA_COPY(arena, attr->strings, attr->count);
  for (int i = 0; strings && i < attr->count; i++) {
    if (!bytes_equal((Bytes){strings[i].data, MIN(strings[i].size, mark.size)}, mark)) continue;
    const Source *source = map_get(
        &loader->sources, (Bytes){strings[i].data + mark.size, strings[i].size - mark.size});
    if (!source) continue;
    const char *renamed = arena_format(arena, "%s%s", mark.data, source->name);
    if (!renamed) return false;
    strings[i] = bytes_of(renamed);
  }
  attr->strings = strings;
  return strings;
}

// XLA's Conv3D takes groups, as Conv does. Keras exports its grouped layers that way.
static bool becomes_conv(const NodeLoader *loader, const char *type) {
  return loader->is_for_xla && same_text(type, "Conv3D");
}

// Brings an attribute in line with the new names and with today's meanings.
static bool adapt_attr(const NodeLoader *loader, const char *type, Attr *attr, Arena *arena) {
  static const Shape unknown = {.rank = UNKNOWN};
  if (attr->kind == ATTR_SHAPE && !attr->is_list && attr->shape->rank == 0 &&
      loader->producer <= LAST_PRODUCER_WITHOUT_SCALARS && same_text(type, "Placeholder")) {
    attr->shape = &unknown;
  }
  if (attr->kind != ATTR_STRING) return true;
  if (attr->is_list)
    return !same_text(attr->name, "_class") || rename_colocations(loader, attr, arena);
  if (becomes_conv(loader, type) && same_text(attr->name, "data_format")) {
    const bool is_first = bytes_equal(attr->string, bytes_of("NCDHW"));
    attr->string = bytes_of(is_first ? "CHANNELS_FIRST" : "CHANNELS_LAST");
  }
  if (!loader->prefix || !same_text(attr->name, "frame_name")) return true;
  const char *frame =
      arena_format(arena, "%s/%.*s", loader->prefix, (int)attr->string.size, attr->string.data);
  if (frame) attr->string = bytes_of(frame);
  return frame;
}

// A value of a type that Beck lacks leaves its attribute of kind ATTR_NONE and the node
// unsupported.
static bool collect_attrs(const NodeLoader *loader, const Pb__NodeDef *def, NodeSpec *spec,
                          Arena *arena) {
  Attr *attrs = ARENA_NEW(arena, Attr, def->n_attr);
  if (!attrs) return out_of_memory(loader->error);
  spec->attrs.items = attrs;
  for (size_t i = 0; i < def->n_attr; i++) {
    const char *name = def->attr[i]->key;
    if (*name == '_' && (loader->is_function || same_text(name, "_output_shapes"))) continue;
    Attr *attr = &attrs[spec->attrs.count++];
    attr->name = name;
    Error problem;
    if (attr_from_proto(attr, def->attr[i]->value, loader->bindings, arena, &problem)) {
      if (!adapt_attr(loader, def->op, attr, arena)) return out_of_memory(loader->error);
    } else if (problem.code == CODE_UNIMPLEMENTED) {
      *attr = (Attr){.name = name};
      spec->is_unsupported = true;
    } else {
      return FAIL(loader->error, problem.code, "the attribute '%s': %s", name, problem.message);
    }
  }
  return true;
}

// The shapes that the graph's writer knew, or NULL.
static const Pb__AttrValue__ListValue *recorded_shapes(const Pb__NodeDef *def) {
  for (size_t i = 0; i < def->n_attr; i++) {
    const Pb__AttrValue *value = def->attr[i]->value;
    if (same_text(def->attr[i]->key, "_output_shapes") && value &&
        value->value_case == PB__ATTR_VALUE__VALUE_LIST) {
      return value->list;
    }
  }
  return NULL;
}

// They are only hints, so those that do not fit are ignored.
static void merge_recorded_shapes(Node *node, const Pb__AttrValue__ListValue *recorded) {
  for (int i = 0; i < node->output_count && (size_t)i < recorded->n_shape; i++) {
    Shape shape;
    Error ignored;
    if (shape_from_proto(&shape, recorded->shape[i], &ignored) &&
        shape_merge(&shape, &node->outputs[i].shape) && shape_check_size(&shape, &ignored)) {
      node->outputs[i].shape = shape;
    }
  }
}

// The users of an op that Beck lacks tell what it gives, so that a run can feed that instead. In a
// function nothing is fed, and the outputs of such an op cannot be told apart.
static bool type_unknown_inputs(const Node *node) {
  bool has_typed_any = false;
  const Value *input = node->inputs;
  for (int a = 0; a < node->def->input_count; a++) {
    const ArgDef *arg = &node->def->inputs[a];
    for (int i = 0; i < arg_length(arg, node->attrs.items); i++, input++) {
      if (input->node && !input->node->def && value_type(*input) == DT_INVALID) {
        value_tensor(*input)->type = arg_type(arg, node->attrs.items, i);
        has_typed_any = true;
      }
    }
  }
  return has_typed_any;
}

static void refine_outputs(Node *node, const Pb__AttrValue__ListValue *recorded) {
  Error deferred;
  if (node->def && type_unknown_inputs(node)) node_infer(node, &deferred);
  if (recorded) {
    merge_recorded_shapes(node, recorded);
  } else {
    node_infer_call(node);
  }
}

static bool spend_on_lists(NodeLoader *loader, const Source *source) {
  enum { FREE_TENSORS = 64 };
  const int64_t count = (int64_t)source->node->input_count + source->node->output_count -
                        2 * (int64_t)source->def->n_input;
  return count <= FREE_TENSORS || spend_on_tensors(&loader->expanded, count, loader->error);
}

static bool add_node(NodeLoader *loader, Source *source) {
  const Pb__NodeDef *def = source->def;
  const Pb__AttrValue__ListValue *recorded = loader->is_function ? NULL : recorded_shapes(def);
  const int known_outputs = MAX(source->used_outputs, recorded ? (int)recorded->n_shape : 0);
  NodeSpec spec = {.type = becomes_conv(loader, def->op) ? "Conv" : def->op,
                   .name = source->name,
                   .device = *def->device ? def->device : loader->options->default_device,
                   .unknown_op_outputs = MIN(MAX(known_outputs, 1), MOST_UNKNOWN_OUTPUTS),
                   .defers_shape_errors = true};
  Attr buffer[64];
  Arena arena = arena_over(buffer, sizeof buffer);
  if (collect_inputs(loader, source, &spec, &arena) && collect_attrs(loader, def, &spec, &arena)) {
    source->node = graph_add(loader->graph, &spec, loader->error);
  } else {
    error_add_context(loader->error, "%s '%s'", def->op, def->name);
  }
  arena_free(&arena);
  const OpDef *op = source->node ? source->node->def : NULL;
  if (op && op->confined_twin && !loader->is_callers) source->node->def = op->confined_twin;
  if (source->node && !loader->is_function) refine_outputs(source->node, recorded);
  return source->node && spend_on_lists(loader, source);
}

// Walks depth first, on a stack that is linked through the sources.
static bool add_with_inputs(NodeLoader *loader, Source *source) {
  source->is_visited = true;
  while (source) {
    if (source->next_input == source->def->n_input) {
      if (!may_go_on(loader->error) || !add_node(loader, source)) return false;
      source = source->user;
      continue;
    }
    const Input *input = &source->inputs[source->next_input++];
    if (!input->source || input->source->node || is_back_edge(source, input)) continue;
    if (input->source->is_visited) {
      return FAIL(loader->error, CODE_INVALID_ARGUMENT, "the node '%s' depends on itself",
                  input->source->def->name);
    }
    input->source->is_visited = true;
    input->source->user = source;
    source = input->source;
  }
  return true;
}

static bool connect_back_edges(const NodeLoader *loader, const Source *source) {
  Node *node = source->node;
  int position = 0;
  for (size_t i = 0; i < source->def->n_input; i++) {
    const Input *input = &source->inputs[i];
    if (!input->source || !is_back_edge(source, input)) continue;
    if (input->source->node->id < node->id) continue;  // It was there in time.
    while (node->inputs[position].node) position++;
    if (!graph_set_input(node, position, node_output(input->source->node, 0), loader->error)) {
      return false;
    }
  }
  return true;
}

static bool index_sources(NodeLoader *loader, Source *sources, Pb__NodeDef *const *defs,
                          size_t count) {
  for (size_t i = 0; i < count; i++) {
    const char *name = defs[i]->name;
    if (!may_go_on(loader->error) || !name_check(name, loader->error) ||
        !spend_on_constants(&loader->expanded, defs[i]->attr, defs[i]->n_attr, loader->error))
      return false;
    if (!*defs[i]->op) {
      return FAIL(loader->error, CODE_INVALID_ARGUMENT, "the node '%s' has no op", name);
    }
    if (map_get(&loader->sources, bytes_of(name))) {
      return FAIL(loader->error, CODE_INVALID_ARGUMENT, "two nodes are named '%s'", name);
    }
    sources[i].def = defs[i];
    sources[i].inputs = ARENA_NEW(loader->arena, Input, defs[i]->n_input);
    if (!sources[i].inputs ||
        !map_put(&loader->sources, loader->arena, bytes_of(name), &sources[i])) {
      return out_of_memory(loader->error);
    }
  }
  return true;
}

static bool choose_prefix(NodeLoader *loader) {
  Bytes given = bytes_of(loader->options->prefix ? loader->options->prefix : "");
  if (given.size == 0) return true;
  if (given.data[given.size - 1] == '/') given.size--;
  loader->prefix = arena_text(loader->arena, given);
  if (loader->prefix && loader->options->uniquifies_prefix) {
    loader->prefix = graph_unique_scope(loader->graph, loader->prefix, loader->arena);
  }
  return loader->prefix ? name_check(loader->prefix, loader->error) : out_of_memory(loader->error);
}

static bool name_and_link(NodeLoader *loader, Source *source) {
  const Pb__NodeDef *def = source->def;
  source->name = def->name;
  if (loader->prefix) {
    source->name = arena_format(loader->arena, "%s/%s", loader->prefix, def->name);
  } else if (loader->options->uniquifies_names) {
    source->name = graph_unique_name(loader->graph, def->name, &loader->sources, loader->arena);
  }
  if (!source->name) return out_of_memory(loader->error);
  for (size_t i = 0; i < def->n_input; i++) {
    if (link_input(loader, def->input[i], &source->inputs[i])) continue;
    error_add_context(loader->error, "input %zu of %s '%s'", i, def->op, def->name);
    return false;
  }
  return true;
}

bool loader_add_nodes(NodeLoader *loader, Pb__NodeDef *const *defs, size_t count) {
  Source *sources = ARENA_NEW(loader->arena, Source, count);
  if (!sources) return out_of_memory(loader->error);
  bool ok = index_mappings(loader) && choose_prefix(loader) &&
            index_sources(loader, sources, defs, count);
  for (size_t i = 0; ok && i < count; i++)
    ok = may_go_on(loader->error) && name_and_link(loader, &sources[i]);
  for (size_t i = 0; ok && i < count; i++) {
    ok = sources[i].node || add_with_inputs(loader, &sources[i]);
  }
  for (size_t i = 0; ok && i < count; i++) ok = connect_back_edges(loader, &sources[i]);
  return ok;
}

bool loader_add_argument(NodeLoader *loader, const char *name, Values values) {
  Values *kept = ARENA_COPY(loader->arena, &values, 1);
  return (kept && map_put(&loader->arguments, loader->arena, bytes_of(name), kept)) ||
         out_of_memory(loader->error);
}

Node *loader_find_node(const NodeLoader *loader, Bytes name) {
  const Source *source = map_get(&loader->sources, name);
  return source ? source->node : NULL;
}

bool loader_find_values(NodeLoader *loader, const char *text, ValueList *values) {
  Input input;
  if (*text == '^') return FAIL(loader->error, CODE_INVALID_ARGUMENT, "'%s' is no value", text);
  if (!link_input(loader, text, &input)) return false;
  // A function's results are looked up too late to give such a node more outputs. It never runs.
  if (loader->is_function && input.source && !input.source->node->def) input.spelling.index = 0;
  return append_values(&input, values, loader->arena, loader->error);
}

bool loader_mapping_is_unknown(const NodeLoader *loader, const InputMapping *mapping) {
  const Spelling spelling = parse_input(mapping->name, false);
  const Node *node = loader_find_node(loader, spelling.name);
  return !find_mapping(loader, spelling)->is_used &&
         (!node || spelling.index >= node->output_count);
}
