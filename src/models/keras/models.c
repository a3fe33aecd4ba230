// Builds networks from the configs of Sequential and Functional models.
#include "base/macros.h"
#include "models/keras/import.h"

enum { DEEPEST_NESTING = 32 };

// Where a tensor comes from: an output of one call of a layer.
typedef struct {
  const char *layer;
  int64_t call, output;
} Reference;

typedef struct {
  Link links[MOST_LAYER_OUTPUTS];
  int count;
} Outputs;

// A part's place in one model.
typedef struct {
  const Config *entry, *calls;  // The calls are its "inbound_nodes".
  Part *part;
  Array(Outputs) results;  // Of the calls that have been made.
  int64_t first_call;      // The number that references give the first of them.
} Member;

typedef struct {
  Import *import;
  Network *network;
  Map members;  // By name.
  int depth;
} Scope;

// The tensors of a nest, in the order that Keras flattens them in.
typedef struct {
  Array(Config *) sources;
  Array(Link) links;
  Array(Link *) origins;  // Where the scope keeps each. NULL for one that has not been made.
  bool is_waiting;        // Some have not been made yet.
  bool has_constant;
} Tensors;

static bool is_model(const char *class_name) {
  return is_among(class_name, "Sequential Functional Model");
}

static bool malformed(const Scope *scope, const char *what) {
  return FAIL(scope->import->error, CODE_DATA_LOSS, "the model's description is damaged: %s", what);
}

static bool as_reference(const Config *config, Reference *reference) {
  if (same_text(config_text(config, "class_name"), "__keras_tensor__")) {
    config = config_get(config_get(config, "config"), "keras_history");
  }
  const Config *name = config_at(config, 0), *call = config_at(config, 1);
  *reference = (Reference){name->text, call->integer, config_at(config, 2)->integer};
  return name->kind == CONFIG_TEXT && call->kind == CONFIG_INTEGER && call->integer >= 0 &&
         config_at(config, 2)->kind == CONFIG_INTEGER;
}

// A model's own inputs and outputs count as its first call in some references and not in others,
// depending on the version. `skips_own` is for the lists of outputs, where they do in Keras 3.
static int64_t call_index(const Member *member, int64_t number, bool skips_own) {
  if (!is_model(member->part->class_name)) return number;
  if (member->calls->count == 1) return 0;
  return number - member->first_call -
         (skips_own && !same_text(member->part->class_name, "Sequential"));
}

static bool collect(Scope *scope, const Config *nest, bool are_outputs, Tensors *tensors) {
  Reference from;
  if (!as_reference(nest, &from)) {
    tensors->has_constant |= nest->kind && nest->kind < CONFIG_LIST;
    for (int i = 0; i < nest->count; i++) {
      if (!collect(scope, &nest->items[i], are_outputs, tensors)) return false;
    }
    return true;
  }
  const Member *member = map_get(&scope->members, bytes_of(from.layer));
  if (!member) return malformed(scope, "it refers to a layer that it lacks");
  const int64_t call = call_index(member, from.call, are_outputs && !scope->import->is_keras2);
  Outputs *made = call >= 0 && call < member->results.count ? &member->results.items[call] : NULL;
  tensors->is_waiting |= !made;
  if (made && (from.output < 0 || from.output >= made->count)) {
    return malformed(scope, "it refers to an output that a layer lacks");
  }
  Arena *arena = scope->import->arena;
  return (ARRAY_PUSH(arena, &tensors->sources, (Config *)nest) &&
          ARRAY_PUSH(arena, &tensors->origins, made ? &made->links[from.output] : NULL) &&
          ARRAY_PUSH(arena, &tensors->links, made ? made->links[from.output] : -1)) ||
         out_of_memory(scope->import->error);
}

// The least number that a reference gives a call of this layer.
static int64_t least_call(const Config *nest, const char *layer) {
  Reference from;
  int64_t least = as_reference(nest, &from) && same_text(from.layer, layer) ? from.call : INT32_MAX;
  for (int i = 0; i < nest->count; i++) {
    const Config *item = &nest->items[i];
    const int64_t own =
        least_call(config_get(item, "class_name")->kind && config_get(item, "inbound_nodes")->kind
                       ? config_get(item, "inbound_nodes")
                       : item,
                   layer);
    least = MIN(least, own);
  }
  return least;
}

// A layer that several models share is described in each, with an id in all but perhaps the first.
// Gives that first entry, or NULL.
static const Config *find_original(const Config *within, const Config *entry) {
  const Config *id = config_get(within, "shared_object_id");
  const char *name = config_text(config_get(entry, "config"), "name");
  if (same_text(config_text(config_get(within, "config"), "name"), name) &&
      same_text(config_text(within, "class_name"), config_text(entry, "class_name")) &&
      (!id->kind || id->integer == config_get(entry, "shared_object_id")->integer)) {
    return within;
  }
  const Config *found = NULL;
  for (int i = 0; i < within->count && !found; i++) found = find_original(&within->items[i], entry);
  return found;
}

static Part *part_for(Import *import, const Config *entry) {
  if (config_get(entry, "shared_object_id")->kind)
    entry = find_original(&import->document->root, entry);
  Part *part = map_get(&import->parts, (Bytes){(const char *)&entry, sizeof(void *)});
  if (part) return part;
  part = ARENA_NEW(import->arena, Part, 1);
  if (!part) return out_of_memory(import->error), NULL;
  const char *name = config_text(entry, "name");
  part->name = *name ? name : config_text(config_get(entry, "config"), "name");
  part->class_name = config_text(entry, "class_name");
  part->config = entry;
  const Bytes key = {(const char *)&part->config, sizeof(void *)};
  return map_put(&import->parts, import->arena, key, part) || out_of_memory(import->error) ? part
                                                                                           : NULL;
}

static Part *add_child(Import *import, Part *parent, const Config *entry) {
  Part *child = part_for(import, entry);
  return child && (ARRAY_PUSH(import->arena, &parent->children, child) ||
                   out_of_memory(import->error))
             ? child
             : NULL;
}

static bool build_model(Import *import, Part *part, const Tensor *input, int depth);

// `input` is what is known of the first input.
static bool build_layer(Import *import, Part *part, const Config *arguments, const Tensor *input,
                        int depth);

static bool build_wrapped(Import *import, Part *part, const Tensor *input, int depth) {
  const Config *config = config_get(part->config, "config"), *none = config_get(config, "");
  Layer *layer = part->layer;
  if (same_text(part->class_name, "TimeDistributed")) {
    Part *child = add_child(import, part, config_get(config, "layer"));
    Tensor step = {input->type, .shape = SHAPE(UNKNOWN)};
    for (int i = 2; i < input->shape.rank; i++)
      step.shape.dims[step.shape.rank++] = input->shape.dims[i];
    if (!child || !build_layer(import, child, none, &step, depth + 1)) return false;
    layer->wrapped[0] = (Layer *)object_retain(&child->layer->object);
    return true;
  }
  for (int i = 0; i < 2 && same_text(part->class_name, "Bidirectional"); i++) {
    const Config *entry = config_get(config, i ? "backward_layer" : "layer");
    if (i && !entry->kind) break;
    Layer *inner = import_layer(import, entry, none);
    if (!inner) return false;
    layer->wrapped[i] = (Layer *)object_retain(&inner->object);
    if (inner->obstacle) layer->obstacle = inner->obstacle;
  }
  return true;
}

static bool is_frozen(const Part *part) {
  const Config *flag = config_get(config_get(part->config, "config"), "trainable");
  return flag->kind && !flag->integer;
}

static bool build_layer(Import *import, Part *part, const Config *arguments, const Tensor *input,
                        int depth) {
  Error *error = import->error;
  if (part->layer) {
    return same_call_settings(part->arguments, arguments) ||
           FAIL(error, CODE_UNIMPLEMENTED, "its calls have different arguments: " WAY_OUT);
  }
  if (depth > DEEPEST_NESTING || part->arguments) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "models nest more than %d deep", DEEPEST_NESTING);
  }
  part->arguments = arguments;
  Layer *layer;
  if (is_model(part->class_name)) {
    if (!build_model(import, part, input, depth + 1)) return false;
    layer = layer_of_trainable(
        part->network,
        ATTRS(string_attr("name", part->name), bool_attr("trainable", !is_frozen(part))), error);
    if (!object_give_to((Object *)layer, import->arena, error)) return false;
  } else {
    layer = import_layer(import, part->config, arguments);
    if (!layer) return false;
  }
  part->layer = layer;
  // Keras 3 overrides this argument with the mode of the whole model.
  const Config *training = config_get(arguments, "training");
  layer->never_trains = import->is_keras2 && training->kind && !training->integer;
  if (import->is_keras2 && training->integer) {
    return FAIL(error, CODE_UNIMPLEMENTED, "it is called with training=True: " WAY_OUT);
  }
  return build_wrapped(import, part, input, depth);
}

static bool connect(Scope *scope, Layer *layer, const Link *inputs, int count, Outputs *outputs) {
  outputs->count = layer ? network_connect(scope->network, layer, inputs, count, outputs->links,
                                           scope->import->error)
                         : 0;
  return outputs->count;
}

static Term attach_mask(LayerCall *call) {
  call->outputs[0].mask = term_cast(call->inputs.items[1].value, DT_BOOL);
  return call->x;
}

static Term to_bools(LayerCall *call) { return term_cast(call->x, DT_BOOL); }

static Term drop_mask(LayerCall *call) { return call->x; }

typedef enum { TO_BOOLS, ATTACH_MASK, DROP_MASK } Adapter;

// Passes `*link` through a layer that the file only implies. `other` may be NULL.
static bool adapt(Scope *scope, Adapter adapter, Link *link, const Link *other) {
  static const LayerKind kinds[] = {
      [TO_BOOLS] = {{"MaskFrom", ""}, to_bools, .flags = LAYER_ANY_TYPE},
      [ATTACH_MASK] = {{"WithMask", ""}, attach_mask, .flags = LAYER_ANY_TYPE | LAYER_TAKES_MANY},
      [DROP_MASK] = {{"WithoutMask", ""}, drop_mask, .flags = LAYER_ANY_TYPE}};
  Layer *layer = layer_create_of(&kinds[adapter], NO_ATTRS, scope->import->error);
  Outputs outputs;
  const bool ok =
      connect(scope, layer, (const Link[]){*link, other ? *other : 0}, other ? 2 : 1, &outputs);
  object_release((Object *)layer);
  if (ok) *link = outputs.links[0];
  return ok;
}

// `given` is one mask, or a list with one or null for each input from `first` on.
static bool attach_masks(Scope *scope, const Config *given, int first, Tensors *inputs) {
  Reference from;
  const bool is_list = given->kind == CONFIG_LIST && !as_reference(given, &from);
  for (int i = 0; i < (is_list ? given->count : 1); i++) {
    Tensors masks = {0};
    if (!collect(scope, is_list ? &given->items[i] : given, false, &masks)) return false;
    if (masks.has_constant || masks.links.count > (first + i < inputs->links.count)) {
      return FAIL(scope->import->error, CODE_UNIMPLEMENTED, "its '%s' is not supported: " WAY_OUT,
                  given->key);
    }
    if (masks.links.count &&
        !adapt(scope, ATTACH_MASK, &inputs->links.items[first + i], masks.links.items)) {
      return false;
    }
  }
  return true;
}

static bool collect_layer_inputs(Scope *scope, const Config *positional, const Config *named,
                                 Tensors *inputs) {
  static const char *const keys[] = {"inputs", "x",   "sequences",    "query",
                                     "value",  "key", "initial_state"};
  static const char *const mask_keys[] = {"query_mask", "value_mask", "key_mask"};
  bool ok = collect(scope, positional, false, inputs);
  for (int i = 0; ok && i < COUNT_OF(keys); i++)
    ok = collect(scope, config_get(named, keys[i]), false, inputs);
  ok = ok && attach_masks(scope, config_get(named, "mask"), 0, inputs);
  for (int i = 0; ok && i < COUNT_OF(mask_keys); i++) {
    ok = attach_masks(scope, config_get(named, mask_keys[i]), i, inputs);
  }
  const int count = inputs->links.count;
  ok = ok && collect(scope, config_get(named, "attention_mask"), false, inputs) &&
       (inputs->links.count == count || adapt(scope, TO_BOOLS, &inputs->links.items[count], NULL));
  return ok && ((count && !inputs->has_constant) || FAIL(scope->import->error, CODE_UNIMPLEMENTED,
                                                         "it is called on a constant: " WAY_OUT));
}

// In Keras 2 a call is a nest of references, each of which has the named arguments as a fourth
// item. An operation's is one reference, or else a constant in the same form.
static void split_call(const Config *call, Config *positional, const Config **named) {
  if (config_get(call, "args")->kind) {
    *positional = *config_get(call, "args");
    *named = config_get(call, "kwargs");
    return;
  }
  const Config *first = call;
  while (first->count && config_at(first, 0)->kind != CONFIG_TEXT) first = first->items;
  const bool is_constant = same_text(config_at(call, 0)->text, "_CONSTANT_VALUE");
  *positional = (Config){CONFIG_LIST, 1,  (Config *)(is_constant ? config_at(call, 2) : call),
                         "",          "", .input = 0};
  *named = config_at(first, 3);
}

static bool apply_layer(Scope *scope, Part *part, const Config *named, const Link *inputs,
                        int count, Outputs *outputs) {
  return build_layer(scope->import, part, named, network_link_tensor(scope->network, inputs[0]),
                     scope->depth) &&
         connect(scope, part->layer, inputs, count, outputs);
}

static bool name_culprit(const Scope *scope, const Part *part) {
  Error *error = scope->import->error;
  if (strncmp(error->message, "layer '", 7) != 0 || is_model(part->class_name)) {
    error_add_context(error, "layer '%s' (%s)", part->name, part->class_name);
  }
  return false;
}

// Keras 3's MultiHeadAttention takes the masks off the very tensors that it is given, so that the
// layers that read them later find none. Models are trained that way.
static bool use_up_masks(Scope *scope, const Part *part, const Tensors *inputs) {
  bool ok = true;
  if (scope->import->is_keras2 || !same_text(part->class_name, "MultiHeadAttention")) return ok;
  for (int i = 0; ok && i < inputs->origins.count; i++)
    ok = adapt(scope, DROP_MASK, inputs->origins.items[i], NULL);
  return ok;
}

// Makes the member's next call if all its inputs are there.
static bool try_call(Scope *scope, Member *member, bool *is_made) {
  Config positional;
  const Config *named;
  split_call(config_at(member->calls, member->results.count), &positional, &named);
  Tensors all = {0}, inputs = {0};
  if (!collect(scope, &positional, false, &all) || !collect(scope, named, false, &all))
    return false;
  if (all.is_waiting) return true;
  Outputs outputs;
  bool ok;
  if (is_operation(member->entry, &positional)) {
    for (int i = 0; i < all.sources.count; i++) all.sources.items[i]->input = i + 1;
    ok = connect(scope, import_operation(scope->import, member->entry, &positional, named),
                 all.links.items, all.links.count, &outputs);
  } else {
    ok =
        collect_layer_inputs(scope, &positional, named, &inputs) &&
        apply_layer(scope, member->part, named, inputs.links.items, inputs.links.count, &outputs) &&
        use_up_masks(scope, member->part, &inputs);
  }
  *is_made = true;
  return (ok || name_culprit(scope, member->part)) &&
         (ARRAY_PUSH(scope->import->arena, &member->results, outputs) ||
          out_of_memory(scope->import->error));
}

// Gives a tensor without a type unless the config has a shape.
static bool read_input(const Config *config, const Config *dims, Tensor *input, Error *error) {
  *input = (Tensor){0};
  if (!dims->kind) dims = config_get(config, "batch_shape");
  if (!dims->kind) dims = config_get(config, "batch_input_shape");
  if (dims->kind != CONFIG_LIST) return true;
  if (config_get(config, "sparse")->integer || config_get(config, "ragged")->integer) {
    return FAIL(error, CODE_UNIMPLEMENTED, "sparse and ragged inputs are not supported: " WAY_OUT);
  }
  const DType type = dtype_from_name(bytes_of(config_text(config, "dtype")));
  input->type = type ? type : DT_FLOAT;
  int64_t sizes[MAX_RANK];
  for (int i = 0; i < MIN(dims->count, MAX_RANK); i++) {
    sizes[i] = dims->items[i].kind ? dims->items[i].integer : UNKNOWN;
  }
  return shape_from_dims(&input->shape, sizes, dims->count, error);
}

static bool add_inputs(Scope *scope, const Config *nest) {
  Error *error = scope->import->error;
  Tensors listed = {0};
  if (!collect(scope, nest, false, &listed)) return false;
  for (int i = 0; i < listed.sources.count; i++) {
    Reference from;
    as_reference(listed.sources.items[i], &from);
    Member *member = map_get(&scope->members, bytes_of(from.layer));
    const Config *config = config_get(member->entry, "config");
    Tensor input;
    Outputs outputs = {.count = 1};
    if (!read_input(config, config_get(config, ""), &input, error) ||
        !network_add_input(scope->network, from.layer, input.type, &input.shape, outputs.links,
                           error)) {
      return false;
    }
    if (!ARRAY_PUSH(scope->import->arena, &member->results, outputs)) return out_of_memory(error);
  }
  return true;
}

static bool add_outputs(Scope *scope, const Config *nest) {
  Tensors outputs = {0};
  if (!collect(scope, nest, true, &outputs)) return false;
  if (outputs.is_waiting) return malformed(scope, "an output does not come from its inputs");
  const char **names = ARENA_NEW(scope->import->arena, const char *, outputs.links.count);
  if (!names) return out_of_memory(scope->import->error);
  for (int i = 0; i < outputs.links.count; i++) {
    Reference from;
    as_reference(outputs.sources.items[i], &from);
    const char *key = outputs.sources.items[i]->key;
    names[i] = outputs.sources.items[i] != nest && *key ? key : from.layer;
  }
  return network_finish(scope->network, outputs.links.items, names, outputs.links.count,
                        scope->import->error);
}

static bool build_functional(Scope *scope, Part *model, const Config *config) {
  Import *import = scope->import;
  const Config *entries = config_get(config, "layers");
  Member *members = ARENA_NEW(import->arena, Member, entries->count);
  if (!members) return out_of_memory(import->error);
  for (int i = 0; i < entries->count; i++) {
    const Config *entry = &entries->items[i];
    Part *part = add_child(import, model, entry);
    if (!part) return false;
    members[i] = (Member){entry, config_get(entry, "inbound_nodes"), part, .first_call = 0};
    if (import->is_keras2 && is_model(part->class_name))
      members[i].first_call = least_call(config, part->name);
    if (!map_put(&scope->members, import->arena, bytes_of(part->name), &members[i])) {
      return out_of_memory(import->error);
    }
  }
  if (!add_inputs(scope, config_get(config, "input_layers"))) return false;
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (Member *member = members; member < members + entries->count; member++) {
      if (member->results.count < member->calls->count && !try_call(scope, member, &has_moved)) {
        return false;
      }
    }
  }
  return add_outputs(scope, config_get(config, "output_layers"));
}

// Keras 2.0 to 2.2 have the list in place of the config.
static const Config *layers_of(const Config *config) {
  return config->kind == CONFIG_LIST ? config : config_get(config, "layers");
}

// The first layer has the shape, or one within it, or else the model notes what it was built for.
static bool read_first_input(const Config *entry, Tensor *input, Error *error) {
  const Config *config = config_get(entry, "config"), *none = config_get(entry, "");
  const Config *first = config_at(layers_of(config), 0);
  if (!read_input(config, none, input, error) ||
      (!input->type && first->kind && !read_first_input(first, input, error))) {
    return false;
  }
  const Config *built = config_get(config, "build_input_shape");
  if (!built->kind) built = config_get(config_get(entry, "build_config"), "input_shape");
  return input->type || read_input(none, built, input, error);
}

static bool build_sequential(Scope *scope, Part *model, const Tensor *given) {
  Import *import = scope->import;
  const Config *entries = layers_of(config_get(model->config, "config"));
  const Config *first = config_at(entries, 0), *none = config_get(first, "");
  const bool is_named = same_text(config_text(first, "class_name"), "InputLayer");
  Tensor input = given ? *given : (Tensor){0};
  if (!given && !read_first_input(model->config, &input, import->error)) return false;
  if (!input.type) {
    return FAIL(import->error, CODE_INVALID_ARGUMENT,
                "the model was saved before it was built, so it has no weights");
  }
  Outputs last = {.count = 1};
  const char *name = is_named ? config_text(config_get(first, "config"), "name") : NULL;
  if (!network_add_input(scope->network, name, input.type, &input.shape, last.links,
                         import->error)) {
    return false;
  }
  for (int i = 0; i < entries->count; i++) {
    Part *part = add_child(import, model, &entries->items[i]);
    if (!part) return false;
    if (same_text(part->class_name, "InputLayer")) continue;
    const Outputs inputs = last;
    if (!apply_layer(scope, part, none, inputs.links, inputs.count, &last))
      return name_culprit(scope, part);
  }
  return network_finish(scope->network, last.links, NULL, last.count, import->error);
}

static bool build_model(Import *import, Part *part, const Tensor *input, int depth) {
  if (!check_is_built_in(part->config, import->error)) return false;
  const Config *config = config_get(part->config, "config");
  Scope scope = {import, network_create(0, import->error), .depth = depth};
  part->network = network_trainable(scope.network);
  if (!object_give_to((Object *)part->network, import->arena, import->error)) return false;
  if (same_text(part->class_name, "Sequential")) return build_sequential(&scope, part, input);
  return config_get(config, "input_layers")->kind
             ? build_functional(&scope, part, config)
             : FAIL(import->error, CODE_UNIMPLEMENTED,
                    "'%s' is a subclassed model, whose code is not in the file: " WAY_OUT,
                    part->class_name);
}

Part *import_model(Import *import) {
  Part *model = part_for(import, &import->document->root);
  return model && build_model(import, model, NULL, 0) ? model : NULL;
}
