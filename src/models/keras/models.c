// Builds networks from the configs of Sequential and Functional models.
#include "base/interrupt.h"
#include "base/macros.h"
#include "models/keras/calls.h"

enum { DEEPEST_NESTING = 32, MOST_LAYER_CALLS = 50000 };

// A layer that several models share is described in each, with an id in all but perhaps the first.
// Moves `*entry` to that first one.
static bool find_original(const Config *within, const Config **entry) {
  const Config *id = config_get(within, "shared_object_id");
  const char *name = config_text(config_get(*entry, "config"), "name");
  if (same_text(config_text(config_get(within, "config"), "name"), name) &&
      same_text(config_text(within, "class_name"), config_text(*entry, "class_name")) &&
      (!id->kind || id->integer == config_get(*entry, "shared_object_id")->integer)) {
    *entry = within;
    return true;
  }
  for (int i = 0; i < within->count; i++) {
    if (find_original(&within->items[i], entry)) return true;
  }
  return false;
}

static Part *part_for(Import *import, const Config *entry) {
  if (!may_go_on(import->error)) return NULL;
  if (config_get(entry, "shared_object_id")->kind) find_original(&import->document->root, &entry);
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

static const Config *cell_of(const Part *part) {
  return config_get(config_get(part->config, "config"), "cell");
}

static bool has_stacked_cells(const Part *part) {
  return same_text(part->class_name, "RNN") &&
         same_text(config_text(cell_of(part), "class_name"), "StackedRNNCells");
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
    part->inner_calls = child->inner_calls;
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
    return same_call_settings(import, part->arguments, arguments) ||
           FAIL(error, CODE_UNIMPLEMENTED, "its calls have different arguments: " WAY_OUT);
  }
  if (depth > DEEPEST_NESTING || part->arguments) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "models nest more than %d deep", DEEPEST_NESTING);
  }
  part->arguments = arguments;
  Layer *layer;
  if (is_model(part->class_name) || has_stacked_cells(part)) {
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

// Each of a few nested models could call the next twice.
static bool count_call(Scope *scope, const Part *part) {
  scope->layer_calls += 1 + part->inner_calls;
  return scope->layer_calls <= MOST_LAYER_CALLS ||
         FAIL(scope->import->error, CODE_RESOURCE_EXHAUSTED,
              "the model calls more than the limit of %d layers", MOST_LAYER_CALLS);
}

static bool apply_layer(Scope *scope, Part *part, const Config *named, const Link *inputs,
                        int count, Outputs *outputs) {
  return build_layer(scope->import, part, named, network_link_tensor(scope->network, inputs[0]),
                     scope->depth) &&
         count_call(scope, part) && scope_connect(scope, part->layer, inputs, count, outputs);
}

static bool name_culprit(const Scope *scope, const Part *part) {
  Error *error = scope->import->error;
  if (strncmp(error->message, "layer '", 7) != 0 || is_model(part->class_name)) {
    error_add_context(error, "layer '%s' (%s)", part->name, part->class_name);
  }
  return false;
}

static bool collect_arguments(Scope *scope, const Arguments *arguments, Tensors *all) {
  return tensors_collect(scope, &arguments->positional, false, all) &&
         tensors_collect(scope, arguments->named, false, all);
}

static bool call_operation(Scope *scope, const Member *member, const Arguments *arguments,
                           Outputs *outputs) {
  Tensors all = {0};
  if (!collect_arguments(scope, arguments, &all) || !tensors_link(scope, &all)) return false;
  for (int i = 0; i < all.sources.count; i++) all.sources.items[i].config->input = i + 1;
  Layer *layer =
      import_operation(scope->import, member->entry, &arguments->positional, arguments->named);
  return layer && count_call(scope, member->part) &&
         scope_connect(scope, layer, all.links.items, all.links.count, outputs);
}

static bool make_call(Scope *scope, const Member *member, int call) {
  const Arguments arguments = arguments_of(config_at(member->calls, call - member->first_call));
  Outputs *outputs = &scope->results[call];
  if (is_operation(member->entry, &arguments.positional))
    return call_operation(scope, member, &arguments, outputs);
  Tensors inputs = {0};
  if (!tensors_for_layer(scope, &arguments, &inputs)) return false;
  const char *class_name = scope->import->is_keras2 ? "" : member->part->class_name;
  const bool hides_mask =
      is_among(class_name,
               "RNN SimpleRNN GRU LSTM ConvLSTM1D ConvLSTM2D ConvLSTM3D Bidirectional") &&
      inputs.links.count > 1 && !config_get(arguments.named, "mask")->kind;
  const Link first = inputs.links.items[0];
  return (!hides_mask || tensors_hide_mask(scope, &inputs)) &&
         apply_layer(scope, member->part, arguments.named, inputs.links.items, inputs.links.count,
                     outputs) &&
         (!hides_mask || tensors_pass_mask(scope, first, outputs->links)) &&
         (!same_text(class_name, "MultiHeadAttention") || tensors_lose_masks(scope, &inputs));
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
  if (!tensors_collect(scope, nest, false, &listed)) return false;
  for (int i = 0; i < listed.sources.count; i++) {
    const Member *member = listed.sources.items[i].member;
    const Config *config = config_get(member->entry, "config");
    Outputs *outputs = &scope->results[listed.calls.items[i]];
    Tensor input;
    outputs->count = 1;
    if (!read_input(config, config_get(config, ""), &input, error) ||
        !network_add_input(scope->network, member->part->name, input.type, &input.shape,
                           outputs->links, error)) {
      return false;
    }
  }
  return true;
}

// Outputs are named by their keys, or else after their layers.
static bool add_outputs(Scope *scope, const Config *nest, Tensors *outputs) {
  if (!tensors_link(scope, outputs)) return false;
  const char **names = ARENA_NEW(scope->import->arena, const char *, outputs->links.count);
  if (!names) return out_of_memory(scope->import->error);
  for (int i = 0; i < outputs->links.count; i++) {
    const Source *source = &outputs->sources.items[i];
    names[i] = source->config != nest && *source->config->key ? source->config->key
                                                              : source->member->part->name;
  }
  return network_finish(scope->network, outputs->links.items, names, outputs->links.count,
                        scope->import->error);
}

typedef Array(const Member *) Callers;

// Lists the member that makes each call.
static bool add_members(Scope *scope, Part *model, const Config *config, Callers *callers) {
  Import *import = scope->import;
  const Config *entries = config_get(config, "layers");
  for (int i = 0; i < entries->count; i++) {
    const Config *entry = &entries->items[i], *calls = config_get(entry, "inbound_nodes");
    Part *part = add_child(import, model, entry);
    if (!part) return false;
    if (map_get(&scope->members, bytes_of(part->name))) {
      return FAIL(import->error, CODE_DATA_LOSS, "two layers of one model are named '%s'",
                  part->name);
    }
    Member *member = ARENA_NEW(import->arena, Member, 1);
    bool ok = member && map_put(&scope->members, import->arena, bytes_of(part->name), member);
    for (int call = 0; ok && call < MAX(calls->count, 1); call++)
      ok = ARRAY_PUSH(import->arena, callers, member);
    if (!ok) return out_of_memory(import->error);
    const bool is_shifted = import->is_keras2 && is_model(part->class_name);
    *member = (Member){entry,
                       calls,
                       part,
                       callers->count - MAX(calls->count, 1),
                       MAX(calls->count, 1),
                       is_shifted ? least_reference(config, part->name) : 0};
  }
  scope->results = ARENA_NEW(import->arena, Outputs, callers->count);
  return scope->results || out_of_memory(import->error);
}

static bool make_calls(Scope *scope, const Callers *callers, const Tensors *outputs) {
  Arena *arena = scope->import->arena;
  CallFacts *facts = ARENA_NEW(arena, CallFacts, callers->count);
  for (int call = 0; facts && call < callers->count; call++) {
    const Member *member = callers->items[call];
    const Arguments arguments = arguments_of(config_at(member->calls, call - member->first_call));
    Tensors all = {0};
    if (!collect_arguments(scope, &arguments, &all)) return false;
    facts[call] = (CallFacts){all.calls, member->first_call};
  }
  CallNumbers order = {0};
  if (!facts || !schedule_calls(facts, callers->count, &outputs->calls, arena, &order)) {
    return out_of_memory(scope->import->error);
  }
  for (int i = 0; callers->count && i < order.count; i++) {
    const int call = order.items[i];
    if (!scope->results[call].count && !make_call(scope, callers->items[call], call)) {
      return name_culprit(scope, callers->items[call]->part);
    }
  }
  return true;
}

static bool build_functional(Scope *scope, Part *model, const Config *config) {
  const Config *listed = config_get(config, "output_layers");
  Callers callers = {0};
  Tensors outputs = {0};
  return add_members(scope, model, config, &callers) &&
         add_inputs(scope, config_get(config, "input_layers")) &&
         tensors_collect(scope, listed, true, &outputs) && make_calls(scope, &callers, &outputs) &&
         add_outputs(scope, listed, &outputs);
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

// The RNN's settings, as one of its cells takes them. NULL when out of memory.
static const Config *settings_for_cell(const Config *config, bool is_last, Arena *arena) {
  Config *settings = ARENA_COPY(arena, config, 1),
         *items = ARENA_COPY(arena, config->items, config->count);
  if (!settings || !items) return NULL;
  for (Config *item = settings->items = items; item < items + config->count; item++) {
    if (same_text(item->key, "trainable") ||
        (!is_last && same_text(item->key, "activity_regularizer")))
      item->kind = CONFIG_NULL;
    if (!is_last && same_text(item->key, "return_sequences")) item->real = 1;
  }
  return settings;
}

// Each cell becomes a layer, which takes all the steps of the one before it.
static bool build_stacked_cells(Scope *scope, Part *part, const Tensor *input) {
  Import *import = scope->import;
  const Config *config = config_get(part->config, "config");
  const Config *cells = config_get(config_get(cell_of(part), "config"), "cells");
  if (config_get(config, "go_backwards")->integer)
    return FAIL(import->error, CODE_UNIMPLEMENTED,
                "stacked cells that go backwards are not supported: " WAY_OUT);
  Array(Link) results = {0};  // The last cell's output, and then the states of all.
  if (!ARRAY_PUSH(import->arena, &results, 0)) return out_of_memory(import->error);
  if (!check_is_built_in(cell_of(part), import->error) ||
      !network_add_input(scope->network, NULL, input->type, &input->shape, results.items,
                         import->error))
    return false;
  for (int i = 0; i < cells->count; i++) {
    const Config *settings = settings_for_cell(config, i + 1 == cells->count, import->arena);
    if (!settings) return out_of_memory(import->error);
    Part *cell = add_child(import, part, &cells->items[i]);
    Outputs outputs;
    if (!cell || !apply_layer(scope, cell, settings, results.items, 1, &outputs)) return false;
    results.items[0] = outputs.links[0];
    for (int state = 1; state < outputs.count; state++) {
      if (!ARRAY_PUSH(import->arena, &results, outputs.links[state]))
        return out_of_memory(import->error);
    }
  }
  return network_finish(scope->network, results.items, NULL, results.count, import->error);
}

static bool build_model(Import *import, Part *part, const Tensor *input, int depth) {
  if (!check_is_built_in(part->config, import->error)) return false;
  const Config *config = config_get(part->config, "config");
  Scope scope = {import, network_create(0, import->error), .depth = depth};
  part->network = network_trainable(scope.network);
  if (!object_give_to((Object *)part->network, import->arena, import->error)) return false;
  const bool ok = same_text(part->class_name, "Sequential") ? build_sequential(&scope, part, input)
                  : input && has_stacked_cells(part) ? build_stacked_cells(&scope, part, input)
                  : config_get(config, "input_layers")->kind
                      ? build_functional(&scope, part, config)
                      : FAIL(import->error, CODE_UNIMPLEMENTED,
                             "'%s' is a subclassed model, whose code is not in the file: " WAY_OUT,
                             part->class_name);
  part->inner_calls = scope.layer_calls;
  return ok;
}

Part *import_model(Import *import) {
  Part *model = part_for(import, &import->document->root);
  return model && build_model(import, model, NULL, 0) ? model : NULL;
}
