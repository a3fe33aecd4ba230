// Reads the references to tensors in a model's config, and passes masks as its calls say.
#include "models/keras/calls.h"

#include "base/macros.h"

typedef struct {
  const char *layer;
  int64_t call, output;
} Reference;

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

// In Keras 2 a call is a nest of references, each of which has the named arguments as a fourth
// item. An operation's is one reference, or else a constant in the same form.
Arguments arguments_of(const Config *call) {
  if (config_get(call, "args")->kind) {
    return (Arguments){*config_get(call, "args"), config_get(call, "kwargs")};
  }
  const Config *first = call;
  while (first->count && config_at(first, 0)->kind != CONFIG_TEXT) first = first->items;
  const bool is_constant = same_text(config_at(call, 0)->text, "_CONSTANT_VALUE");
  Config *only = (Config *)(is_constant ? config_at(call, 2) : call);
  return (Arguments){{CONFIG_LIST, 1, only, .key = "", .text = ""}, config_at(first, 3)};
}

int64_t least_reference(const Config *config, const char *layer) {
  Reference from;
  int64_t least =
      as_reference(config, &from) && same_text(from.layer, layer) ? from.call : INT32_MAX;
  for (int i = 0; i < config->count; i++) {
    const Config *item = &config->items[i], *calls = config_get(item, "inbound_nodes");
    const int64_t own = least_reference(calls->kind ? calls : item, layer);
    least = MIN(least, own);
  }
  return least;
}

// A nested model's own inputs and outputs count as its first call in some references: in Keras 2,
// and in Keras 3's lists of outputs.
static int64_t call_within(const Scope *scope, const Member *member, int64_t number,
                           bool is_output) {
  const char *class_name = member->part->class_name;
  if (!is_model(class_name)) return number;
  if (member->call_count == 1) return 0;
  const bool skips_own =
      is_output && !scope->import->is_keras2 && !same_text(class_name, "Sequential");
  return number - member->first_reference - skips_own;
}

bool tensors_collect(Scope *scope, const Config *nest, bool are_outputs, Tensors *tensors) {
  Reference from;
  if (!as_reference(nest, &from)) {
    tensors->has_constant |= nest->kind && nest->kind < CONFIG_LIST;
    for (int i = 0; i < nest->count; i++) {
      if (!tensors_collect(scope, &nest->items[i], are_outputs, tensors)) return false;
    }
    return true;
  }
  const Member *member = map_get(&scope->members, bytes_of(from.layer));
  const int64_t call = member ? call_within(scope, member, from.call, are_outputs) : -1;
  if (call < 0 || call >= member->call_count)
    return malformed(scope, "it refers to a call that it lacks");
  Arena *arena = scope->import->arena;
  return (ARRAY_PUSH(arena, &tensors->sources, (Source){(Config *)nest, member, from.output}) &&
          ARRAY_PUSH(arena, &tensors->calls, member->first_call + (int)call)) ||
         out_of_memory(scope->import->error);
}

bool tensors_link(Scope *scope, Tensors *tensors) {
  for (int i = tensors->links.count; i < tensors->sources.count; i++) {
    const Outputs *made = &scope->results[tensors->calls.items[i]];
    const int64_t output = tensors->sources.items[i].output;
    if (output < 0 || output >= made->count) {
      return malformed(scope, "it refers to a tensor that does not come from its inputs");
    }
    if (!ARRAY_PUSH(scope->import->arena, &tensors->links, made->links[output])) {
      return out_of_memory(scope->import->error);
    }
  }
  return true;
}

static bool add_linked(Scope *scope, const Config *nest, Tensors *tensors) {
  return tensors_collect(scope, nest, false, tensors) && tensors_link(scope, tensors);
}

bool scope_connect(Scope *scope, Layer *layer, const Link *inputs, int count, Outputs *outputs) {
  outputs->count = layer ? network_connect(scope->network, layer, inputs, count, outputs->links,
                                           scope->import->error)
                         : 0;
  return outputs->count;
}

// The second input, if there is one, becomes the mask of the first.
static Term set_mask(LayerCall *call) {
  if (call->inputs.count > 1)
    call->outputs[0].mask = term_cast(call->inputs.items[1].value, DT_BOOL);
  return call->x;
}

static Term copy_mask(LayerCall *call) {
  if (term_static_shape(call->x)->rank == 3) call->outputs[0].mask = call->inputs.items[1].mask;
  return call->x;
}

static Term to_bools(LayerCall *call) { return term_cast(call->x, DT_BOOL); }

static const LayerKind mask_setter = {
    {"SetMask", ""}, set_mask, .flags = LAYER_ANY_TYPE | LAYER_TAKES_MANY};
static const LayerKind mask_copier = {{"CopyMask", ""}, copy_mask, .flags = LAYER_TAKES_MANY};
static const LayerKind bool_maker = {{"ToBools", ""}, to_bools, .flags = LAYER_ANY_TYPE};

// Passes `*link` through a layer that the file only implies. `other` may be NULL.
static bool adapt(Scope *scope, const LayerKind *kind, Link *link, const Link *other) {
  Layer *layer = layer_create_of(kind, NO_ATTRS, scope->import->error);
  Outputs outputs;
  const bool ok = scope_connect(scope, layer, (const Link[]){*link, other ? *other : 0},
                                other ? 2 : 1, &outputs);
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
    if (!add_linked(scope, is_list ? &given->items[i] : given, &masks)) return false;
    if (masks.has_constant || masks.links.count > (first + i < inputs->links.count)) {
      return FAIL(scope->import->error, CODE_UNIMPLEMENTED, "its '%s' is not supported: " WAY_OUT,
                  given->key);
    }
    if (masks.links.count &&
        !adapt(scope, &mask_setter, &inputs->links.items[first + i], masks.links.items)) {
      return false;
    }
  }
  return true;
}

bool tensors_for_layer(Scope *scope, const Arguments *arguments, Tensors *inputs) {
  static const char *const keys[] = {"inputs", "x",   "sequences",    "query",
                                     "value",  "key", "initial_state"};
  static const char *const mask_keys[] = {"query_mask", "value_mask", "key_mask"};
  const Config *named = arguments->named;
  bool ok = add_linked(scope, &arguments->positional, inputs);
  for (int i = 0; ok && i < COUNT_OF(keys); i++)
    ok = add_linked(scope, config_get(named, keys[i]), inputs);
  ok = ok && attach_masks(scope, config_get(named, "mask"), 0, inputs);
  for (int i = 0; ok && i < COUNT_OF(mask_keys); i++) {
    ok = attach_masks(scope, config_get(named, mask_keys[i]), i, inputs);
  }
  const int count = inputs->links.count;
  ok = ok && add_linked(scope, config_get(named, "attention_mask"), inputs) &&
       (inputs->links.count == count ||
        adapt(scope, &bool_maker, &inputs->links.items[count], NULL));
  return ok && ((count && !inputs->has_constant) || FAIL(scope->import->error, CODE_UNIMPLEMENTED,
                                                         "it is called on a constant: " WAY_OUT));
}

bool tensors_hide_mask(Scope *scope, Tensors *inputs) {
  return adapt(scope, &mask_setter, inputs->links.items, NULL);
}

bool tensors_pass_mask(Scope *scope, Link from, Link *sequence) {
  return adapt(scope, &mask_copier, sequence, &from);
}

bool tensors_lose_masks(Scope *scope, const Tensors *tensors) {
  for (int i = 0; i < tensors->links.count; i++) {
    Link *link = &scope->results[tensors->calls.items[i]].links[tensors->sources.items[i].output];
    if (!adapt(scope, &mask_setter, link, NULL)) return false;
  }
  return true;
}
