// Networks: a list of layers, each with the links that it reads.
#include "train/network.h"

#include "base/memory.h"
#include "train/stage.h"

// What is known of a link.
typedef struct {
  const char *source;  // The name of the input or layer.
  Tensor value, mask;  // Without elements. The mask has no type where there is none.
} LinkFacts;

typedef struct {
  Layer *layer;
  const Link *inputs;
  int input_count;
  Link first_output;
} Connection;

struct Network {
  Trainable trainable;
  Arena arena;
  uint64_t seed;
  Array(LinkFacts) links;
  Array(Link) inputs, outputs;
  Array(Connection) connections;
  Array(Layer *) layers;
};

static void destroy(Object *object) {
  arena_free(&((Network *)object)->arena);
  mem_free(object);
}

static const ObjectKind network_kind = {"network", .destroy = destroy};

static void run_forward(Trainable *self, Forward *forward, const Signal *inputs, Signal *outputs) {
  const Network *network = (const Network *)self;
  Sheet *sheet = forward->sheet;
  for (int i = 0; i < network->outputs.count; i++) outputs[i] = (Signal){.value = &sheet->failure};
  Signal *signals = SHEET_NEW(sheet, Signal, network->links.count);
  if (!signals) return;
  for (int i = 0; i < network->inputs.count; i++) signals[network->inputs.items[i]] = inputs[i];
  for (int c = 0; c < network->connections.count; c++) {
    const Connection *connection = &network->connections.items[c];
    Signal *given = SHEET_NEW(sheet, Signal, connection->input_count), results[MOST_LAYER_OUTPUTS];
    if (!given) return;
    for (int i = 0; i < connection->input_count; i++) given[i] = signals[connection->inputs[i]];
    const int count =
        layer_apply(connection->layer, forward, (Signals){given, connection->input_count}, results);
    if (!count) return;
    memcpy(signals + connection->first_output, results, (size_t)count * sizeof *results);
  }
  for (int i = 0; i < network->outputs.count; i++) outputs[i] = signals[network->outputs.items[i]];
}

Network *network_create(uint64_t seed, Error *error) {
  Network *network = MEM_NEW(Network, 1);
  if (!network) return out_of_memory(error), NULL;
  object_init(&network->trainable.object, &network_kind);
  network->trainable.forward = run_forward;
  network->seed = seed;
  return network;
}

Trainable *network_trainable(Network *network) { return (Trainable *)network; }

Network *network_of(Trainable *trainable) {
  return trainable->object.kind == &network_kind ? (Network *)trainable : NULL;
}

static bool check_open(const Network *network, const Link *links, int count, Error *error) {
  for (int i = 0; i < count; i++) {
    if (links[i] < 0 || links[i] >= network->links.count) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "the link is not one of this network's");
    }
  }
  return !network->outputs.count || FAIL(error, CODE_FAILED_PRECONDITION,
                                         "the network has its outputs, and cannot be changed");
}

static bool has_name(const Network *network, const char *name) {
  for (int i = 0; i < network->links.count; i++) {
    if (same_text(network->links.items[i].source, name)) return true;
  }
  return false;
}

// "MaxPooling2D" gives "max_pooling2d", then "max_pooling2d_1" and so on. NULL when out of memory.
static const char *default_name(const Network *network, const char *kind, Arena *arena) {
  const char *base = layer_snake_case(kind, arena), *name = base;
  for (int suffix = 1; name && has_name(network, name); suffix++) {
    name = arena_format(arena, "%s_%d", base, suffix);
  }
  return name;
}

bool network_add_input(Network *network, const char *name, DType type, const Shape *shape,
                       Link *link, Error *error) {
  Arena *arena = &network->arena;
  if (!check_open(network, NULL, 0, error)) return false;
  if (shape->rank < 1) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "an input's shape is %s, but must start with the batch", shape_text(shape).text);
  }
  if (name && has_name(network, name)) {
    return FAIL(error, CODE_ALREADY_EXISTS, "the network has '%s' already", name);
  }
  name = name ? arena_text(arena, bytes_of(name)) : default_name(network, "input", arena);
  *link = network->links.count;
  const LinkFacts facts = {.source = name, .value = {.type = type, .shape = *shape}};
  if (!name || !ARRAY_PUSH(arena, &network->links, facts) ||
      !ARRAY_PUSH(arena, &network->inputs, *link)) {
    return out_of_memory(error);
  }
  if (ARRAY_PUSH(arena, &network->trainable.inputs, (TrainablePort){name, type, *shape}))
    return true;
  network->inputs.count--;
  return out_of_memory(error);
}

static bool has_layer(const Network *network, const Layer *layer) {
  for (int i = 0; i < network->layers.count; i++) {
    if (network->layers.items[i] == layer) return true;
  }
  return false;
}

static bool place(const Network *network, Layer *layer, Error *error) {
  if (layer->is_placed) return true;
  if (layer->name && has_name(network, layer->name)) {
    return FAIL(error, CODE_ALREADY_EXISTS, "the network has '%s' already", layer->name);
  }
  if (!layer->name) layer->name = default_name(network, layer->kind->head.name, &layer->arena);
  Hash hash = {0};
  hash_add_word(&hash, network->seed);
  hash_add_word(&hash, (uint64_t)network->layers.count);
  layer->seed = hash.low;
  layer->is_placed = layer->name != NULL;
  return layer->name || out_of_memory(error);
}

static Tensor described(Term term) {
  return term ? (Tensor){.type = term_type(term), .shape = *term_static_shape(term)} : (Tensor){0};
}

// Applies the layer on a stage of its own, which makes its weights and shows its outputs.
static int add_output_links(Network *network, Layer *layer, const Link *inputs, int input_count,
                            Error *error) {
  Stage stage;
  stage_open(&stage, false, error);
  Signal *given = SHEET_NEW(&stage.sheet, Signal, input_count), results[MOST_LAYER_OUTPUTS];
  for (int i = 0; given && i < input_count; i++) {
    const LinkFacts *facts = &network->links.items[inputs[i]];
    given[i].value = stage_feed(&stage, facts->value.type, &facts->value.shape);
    if (facts->mask.type) given[i].mask = stage_feed(&stage, facts->mask.type, &facts->mask.shape);
  }
  int count = layer_apply(layer, &stage.forward, (Signals){given, input_count}, results);
  for (int i = 0; i < count; i++) {
    const LinkFacts facts = {layer->name, described(results[i].value), described(results[i].mask)};
    if (!ARRAY_PUSH(&network->arena, &network->links, facts)) count = out_of_memory(error);
  }
  stage_close(&stage);
  return count;
}

static bool add_connection(Network *network, Connection connection, Error *error) {
  Arena *arena = &network->arena;
  Layer *layer = connection.layer;
  if (!object_give_to(object_retain(&layer->object), arena, error)) return false;
  for (int i = 0; i < layer->weights.count; i++) {
    if (!weights_add(&network->trainable.weights, layer->weights.items[i], arena, error))
      return false;
  }
  connection.inputs = ARENA_COPY(arena, connection.inputs, connection.input_count);
  return (connection.inputs &&
          (has_layer(network, layer) || ARRAY_PUSH(arena, &network->layers, layer)) &&
          ARRAY_PUSH(arena, &network->connections, connection)) ||
         out_of_memory(error);
}

static int connect_locked(Network *network, Layer *layer, const Link *inputs, int input_count,
                          Link *outputs, Error *error) {
  if (!check_open(network, inputs, input_count, error) || !place(network, layer, error)) return 0;
  const Link first = network->links.count;
  const int count = add_output_links(network, layer, inputs, input_count, error);
  if (!count || !add_connection(network, (Connection){layer, inputs, input_count, first}, error)) {
    network->links.count = first;
    return 0;
  }
  for (int i = 0; i < count; i++) outputs[i] = first + i;
  return count;
}

int network_connect(Network *network, Layer *layer, const Link *inputs, int input_count,
                    Link *outputs, Error *error) {
  if (!mutex_lock_or_stop(&layer->lock, error)) return 0;
  const int count = connect_locked(network, layer, inputs, input_count, outputs, error);
  mutex_unlock(&layer->lock);
  return count;
}

const Tensor *network_link_tensor(const Network *network, Link link) {
  return link >= 0 && link < network->links.count ? &network->links.items[link].value : NULL;
}

static bool has_port(const TrainablePort *ports, int count, const char *name) {
  for (int i = 0; i < count; i++) {
    if (same_text(ports[i].name, name)) return true;
  }
  return false;
}

bool network_finish(Network *network, const Link *outputs, const char *const *names, int count,
                    Error *error) {
  if (!check_open(network, outputs, count, error)) return false;
  if (count < 1) return FAIL(error, CODE_INVALID_ARGUMENT, "a network needs an output");
  Arena *arena = &network->arena;
  TrainablePort *ports = ARENA_NEW(arena, TrainablePort, count);
  Link *links = ARENA_COPY(arena, outputs, count);
  if (!ports || !links) return out_of_memory(error);
  for (int i = 0; i < count; i++) {
    const LinkFacts *facts = &network->links.items[outputs[i]];
    const char *base = names && names[i] ? names[i] : facts->source;
    const char *name = arena_text(arena, bytes_of(base));
    for (int suffix = 1; name && has_port(ports, i, name); suffix++) {
      name = arena_format(arena, "%s_%d", base, suffix);
    }
    if (!name) return out_of_memory(error);
    ports[i] = (TrainablePort){name, facts->value.type, facts->value.shape};
  }
  network->trainable.outputs = (TrainablePorts){ports, count, count};
  network->outputs = (__typeof__(network->outputs)){links, count, count};
  return true;
}

static Term call_trainable(LayerCall *call) {
  Layer *layer = call->layer;
  Sheet *sheet = call->sheet;
  Trainable *inner = (Trainable *)layer->inner;
  LAYER_REQUIRE(call, call->inputs.count == inner->inputs.count,
                "%d inputs are given, but it takes %d", call->inputs.count, inner->inputs.count);
  const bool is_new = layer->weights.count < inner->weights.count;
  for (int i = 0; is_new && !sheet->has_failed && i < inner->weights.count; i++) {
    Weight *weight = inner->weights.items[i];
    const char *name = arena_format(&sheet->arena, "%s/%s", layer->name, weight->name);
    weight->original->is_frozen |= layer->is_frozen;
    sheet_check(sheet,
                name ? weights_add_as(&layer->weights, weight, name, &layer->arena, sheet->error)
                     : out_of_memory(sheet->error));
  }
  Signal *inputs = SHEET_NEW(sheet, Signal, call->inputs.count);
  if (!inputs) return &sheet->failure;
  for (int i = 0; i < call->inputs.count; i++) {
    inputs[i] = call->inputs.items[i];
    inputs[i].value = term_cast(inputs[i].value, inner->inputs.items[i].type);
  }
  inner->forward(inner, call->forward, inputs, call->outputs);
  call->output_count = inner->outputs.count;
  return call->outputs[0].value;
}

Layer *layer_of_trainable(Trainable *trainable, Attrs given, Error *error) {
  static const LayerKind kind = {
      {"Network", ""}, call_trainable, .flags = LAYER_TAKES_MANY | LAYER_ANY_TYPE};
  if (trainable->outputs.count < 1 || trainable->outputs.count > MOST_LAYER_OUTPUTS) {
    error_set(error, CODE_INVALID_ARGUMENT, "a layer has 1 to %d outputs, but the network has %d",
              MOST_LAYER_OUTPUTS, trainable->outputs.count);
    return NULL;
  }
  Layer *layer = layer_create_of(&kind, given, error);
  if (layer) layer->inner = object_retain(&trainable->object);
  return layer;
}
