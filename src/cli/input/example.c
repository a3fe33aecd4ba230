// Finds the features that a model parses from an input, and writes tf.Example records.
#include "cli/input/example.h"

#include "formats/varint.h"
#include "graph/function.h"
#include "graph/uses.h"
#include "tensor/string_element.h"

enum { MOST_STEPS = 32 };  // From the input to its parser.

typedef struct {
  Library *library;
  Arena *arena;
  Features *features;
  Map *followed;  // The values, by their tensors' addresses: many calls may lead to one.
  Error *error;
} Search;

// A parser's features come in groups. Its version decides where their keys are.
typedef struct {
  const char *keys, *types;  // Names of attributes.
  int keys_input;            // Of ParseExampleV2.
} Group;
static const Group sparse = {"sparse_keys", "sparse_types", 2}, dense = {"dense_keys", "Tdense", 3},
                   ragged = {"", "ragged_value_types", 4};

static int list_count(const Node *parser, const char *name) {
  const Attr *attr = node_attr(parser, name);
  return attr ? attr->count : 0;
}

// Its data is NULL unless the key is a constant.
static Bytes key_of(const Node *parser, const Group *group, int index) {
  if (index < list_count(parser, group->keys))
    return node_attr(parser, group->keys)->strings[index];
  const bool is_packed = node_is(parser, "ParseExampleV2");
  const int earlier = group == &dense ? list_count(parser, sparse.types) : 0;
  const int input = is_packed ? group->keys_input : 2 + earlier + index;
  const int element = is_packed ? index : 0;
  const Tensor *keys = input < parser->input_count ? value_tensor(parser->inputs[input]) : NULL;
  return keys && keys->data && keys->type == DT_STRING && element < tensor_count(keys)
             ? string_bytes((const String *)keys->data + element)
             : (Bytes){0};
}

static bool add_features(const Search *search, const Node *parser, const Group *group) {
  const int count = list_count(parser, group->types);
  for (int i = 0; i < count; i++) {
    const Bytes key = key_of(parser, group, i);
    if (!key.data) {
      return FAIL(search->error, CODE_UNIMPLEMENTED,
                  "'%s' computes its features' names, so give serialized records", parser->name);
    }
    Feature feature = {arena_text(search->arena, key), node_attr(parser, group->types)->types[i],
                       UNKNOWN, true};
    if (group == &dense && i < list_count(parser, "dense_shapes") && count < parser->input_count) {
      const Value fallback = parser->inputs[parser->input_count - count + i];
      feature.count = shape_count(&node_attr(parser, "dense_shapes")->shapes[i]);
      feature.is_optional = feature.count == UNKNOWN || shape_count(value_shape(fallback)) != 0;
    }
    if (!feature.name) return out_of_memory(search->error);
    bool is_new = true;
    for (int j = 0; j < search->features->count; j++) {
      is_new &= !same_text(search->features->items[j].name, feature.name);
    }
    if (is_new && !ARRAY_PUSH(search->arena, search->features, feature)) {
      return out_of_memory(search->error);
    }
  }
  return true;
}

static bool follow(const Search *search, Value value, int steps);

static bool follow_use(const Search *search, Node *user, int input, int steps) {
  const Attr *called = strstr(user->type, "PartitionedCall") ? node_attr(user, "f") : NULL;
  const Function *function =
      library_find(search->library, called ? called->function->name : user->type);
  if (function) {
    const Graph *body =
        function_body(function, called ? called->function->attrs : user->attrs, search->error);
    return body && (input >= body->parameters.count ||
                    follow(search, node_output(body->parameters.items[input], 0), steps));
  }
  if (input != 0) return true;
  if (node_is(user, "ParseExample") || node_is(user, "ParseExampleV2") ||
      node_is(user, "ParseSingleExample")) {
    return add_features(search, user, &dense) && add_features(search, user, &sparse) &&
           add_features(search, user, &ragged);
  }
  const bool passes_on = node_is(user, "Identity") || node_is(user, "Reshape") ||
                         node_is(user, "ExpandDims") || node_is(user, "Squeeze");
  return !passes_on || follow(search, node_output(user, 0), steps);
}

static bool follow(const Search *search, Value value, int steps) {
  Tensor *tensor = value_tensor(value);
  if (map_get_word(search->followed, (uintptr_t)tensor)) return true;
  Uses uses;
  if (!map_put_word(search->followed, search->arena, (uintptr_t)tensor, tensor) ||
      !node_uses(value.node, &uses)) {
    return out_of_memory(search->error);
  }
  for (int i = 0; i < uses.count && steps < MOST_STEPS; i++) {
    const Use *use = &uses.items[i];
    if (use->output == value.index && !follow_use(search, use->user, use->input, steps + 1)) {
      return false;
    }
  }
  return true;
}

bool find_features(const Model *model, const Port *port, Arena *arena, Features *features,
                   Error *error) {
  const Graph *graph = model_graph(model);
  Value value;
  return port->type != DT_STRING ||
         (graph_find_value(graph, port->tensor_name, &value, error) &&
          follow(&(Search){graph->library, arena, features, &(Map){0}, error}, value, 0));
}

// Each level of a record is one length-delimited field, so the sizes are known from the inside out,
// and the record is written in one pass with no messages built for it.
static size_t varint_size(uint64_t value) { return (size_t)(70 - __builtin_clzll(value | 1)) / 7; }
static size_t field_size(size_t contents) { return 1 + varint_size(contents) + contents; }

static void put_field_start(Text *record, unsigned number, size_t size) {
  put_varint(record, number << 3 | 2);
  put_varint(record, size);
}

static void put_field(Text *record, unsigned number, Bytes contents) {
  put_field_start(record, number, contents.size);
  text_append(record, contents);
}

void example_append(Text *record, const char *name, const Tensor *values) {
  const DType type = values->type;
  const int64_t count = tensor_count(values);
  const String *strings = values->data;
  const uint64_t *integers = values->data;
  size_t contents = type == DT_FLOAT ? tensor_size(values) : 0;
  for (int64_t i = 0; type != DT_FLOAT && i < count; i++) {
    contents +=
        type == DT_STRING ? field_size(string_bytes(&strings[i]).size) : varint_size(integers[i]);
  }
  const size_t list = type == DT_STRING ? contents : field_size(contents);
  const size_t feature = field_size(list), entry = field_size(strlen(name)) + field_size(feature);
  put_field_start(record, 1, field_size(entry));
  put_field_start(record, 1, entry);
  put_field(record, 1, bytes_of(name));
  put_field_start(record, 2, feature);
  put_field_start(record, type == DT_STRING ? 1 : type == DT_FLOAT ? 2 : 3, list);
  if (type == DT_FLOAT) put_field(record, 1, (Bytes){values->data, contents});
  if (type == DT_INT64) put_field_start(record, 1, contents);
  for (int64_t i = 0; i < count; i++) {
    if (type == DT_STRING) put_field(record, 1, string_bytes(&strings[i]));
    if (type == DT_INT64) put_varint(record, integers[i]);
  }
}
