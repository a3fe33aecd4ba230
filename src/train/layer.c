// What all layers share: their settings, weights and random state.
#include "train/layer.h"

#include "base/macros.h"
#include "base/memory.h"
#include "train/activation.h"
#include "train/initializer.h"

static void destroy(Object *object) {
  Layer *layer = (Layer *)object;
  object_release(layer->inner);
  for (int i = 0; i < COUNT_OF(layer->wrapped); i++) object_release((Object *)layer->wrapped[i]);
  arena_free(&layer->arena);
  mutex_destroy(&layer->lock);
  mem_free(layer);
}

static const ObjectKind layer_object_kind = {"layer", .destroy = destroy};

Layer *layer_create_of(const LayerKind *kind, Attrs given, Error *error) {
  Layer *layer = MEM_NEW(Layer, 1);
  if (!layer) return out_of_memory(error), NULL;
  object_init(&layer->object, &layer_object_kind);
  mutex_init(&layer->lock);
  layer->kind = kind;
  const char *own = kind->head.declaration;
  const char *declaration =
      arena_format(&layer->arena, "%s%s" COMMON_SETTINGS, own, *own ? "; " : "");
  if (!(declaration || out_of_memory(error)) ||
      !settings_bind(kind->head.name, declaration, given, &layer->settings, &layer->arena, error)) {
    destroy(&layer->object);
    return NULL;
  }
  const char *name = setting_text(layer->settings, "name");
  layer->name = *name ? name : NULL;
  layer->is_frozen = !setting_flag(layer->settings, "trainable");
  return layer;
}

Layer *layer_create(const char *kind, Attrs given, Error *error) {
  Arena arena = {0};
  const char *name;
  const LayerKind *found =
      settings_parse(kind, &name, &given, &arena, error) ? layer_kind_find(name, error) : NULL;
  Layer *layer = found ? layer_create_of(found, given, error) : NULL;
  arena_free(&arena);
  return layer;
}

char *layer_snake_case(const char *kind, Arena *arena) {
  char *name = arena_alloc(arena, strlen(kind) + 1, 2), *end = name;
  for (const char *letter = kind; name && *letter; letter++) {
    const bool is_capital = *letter >= 'A' && *letter <= 'Z';
    if (is_capital && letter > kind && (letter[1] >= 'a' || letter[-1] >= 'a')) *end++ = '_';
    *end++ = (char)(is_capital ? *letter - 'A' + 'a' : *letter);
  }
  return name;
}

void layer_freeze(Layer *layer, bool is_frozen) {
  layer->is_frozen = is_frozen;
  for (int i = 0; i < layer->weights.count; i++) {
    layer->weights.items[i]->original->is_frozen = is_frozen;
  }
}

// The arena is the sheet's. "" after an error.
static const char *joined(Sheet *sheet, const char *first, const char *joint, const char *second) {
  const char *text =
      sheet->has_failed ? NULL : arena_format(&sheet->arena, "%s%s%s", first, joint, second);
  return sheet_check(sheet, text || sheet->has_failed || out_of_memory(sheet->error)) ? text : "";
}

// "" when it is not declared.
static const char *setting_for(const LayerCall *call, const char *subject, const char *suffix) {
  const Attr *setting = attrs_find(call->settings, joined(call->sheet, subject, "_", suffix));
  return setting ? setting->string.data : "";
}

void layer_penalize(LayerCall *call, Term y, double l1, double l2) {
  const Term sum = term_penalty(y, l1, l2);
  forward_add_penalty(call->forward, MATH("sum / cast(shape(y)[0], sum)", sum, y));
}

static void penalize_activity(LayerCall *call) {
  const char *text = setting_text(call->settings, "activity_regularizer");
  double l1, l2;
  if (!*text || call->sheet->has_failed ||
      !sheet_check(call->sheet, penalty_read(text, &l1, &l2, call->sheet->error)))
    return;
  for (int i = 0; i < call->output_count; i++)
    layer_penalize(call, term_cast(call->outputs[i].value, DT_FLOAT), l1, l2);
}

static Term call_kind(LayerCall *call, Signals given) {
  const LayerKind *kind = call->layer->kind;
  LAYER_REQUIRE(call, given.count == 1 || (given.count && kind->flags & LAYER_TAKES_MANY),
                "%d inputs are given", given.count);
  if (call->is_training && call->layer->obstacle) {
    return SHEET_FAIL(call->sheet, CODE_UNIMPLEMENTED, "it can predict but not train, since %s",
                      call->layer->obstacle);
  }
  Signal *inputs = SHEET_NEW(call->sheet, Signal, given.count);
  if (!inputs) return NULL;
  for (int i = 0; i < given.count; i++) {
    const Term x = given.items[i].value;
    LAYER_REQUIRE(call, term_static_shape(x)->rank != UNKNOWN, "the input's rank must be known");
    const bool fits = kind->flags & LAYER_ANY_TYPE || term_type(x) == DT_FLOAT;
    inputs[i] = (Signal){fits ? x : term_cast(x, DT_FLOAT), given.items[i].mask};
  }
  call->inputs = (Signals){inputs, given.count};
  call->x = inputs[0].value;
  if (kind->flags & LAYER_KEEPS_MASK) call->outputs[0].mask = inputs[0].mask;
  return call->sheet->has_failed ? NULL : kind->call(call);
}

int layer_apply(Layer *layer, Forward *forward, Signals inputs, Signal *outputs) {
  Sheet *sheet = forward->sheet;
  for (int i = 0; i < MOST_LAYER_OUTPUTS; i++) outputs[i] = (Signal){.value = &sheet->failure};
  if (sheet->has_failed) return 0;
  const bool pass_trains = forward->is_training;
  forward->is_training &= !layer->never_trains;
  LayerCall call = {layer, layer->settings,      forward,
                    sheet, forward->is_training, .output_count = 1};
  call.outputs[0].value = call_kind(&call, inputs);
  forward->is_training = pass_trains;
  penalize_activity(&call);
  if (sheet->has_failed) {
    error_add_context(sheet->error, "layer '%s' (%s)", layer->name, layer->kind->head.name);
    return 0;
  }
  memcpy(outputs, call.outputs, (size_t)call.output_count * sizeof *outputs);
  return call.output_count;
}

static uint64_t seed_for(const Layer *layer, const char *name) {
  Hash hash = {0};
  hash_add_word(&hash, layer->seed);
  hash_add_bytes(&hash, name, strlen(name));
  return hash.low;
}

int layer_apply_inner(LayerCall *call, Layer *inner, const char *role, Signals inputs,
                      Signal *outputs) {
  Layer *outer = call->layer;
  Sheet *sheet = call->sheet;
  if (!inner->is_placed && !sheet->has_failed) {
    inner->name = arena_format(&inner->arena, "%s/%s", outer->name, role);
    inner->is_placed = sheet_check(sheet, inner->name || out_of_memory(sheet->error));
    inner->seed = seed_for(outer, role);
    inner->is_frozen |= outer->is_frozen;
    inner->awaits_values = outer->awaits_values;
  }
  const int count = layer_apply(inner, call->forward, inputs, outputs);
  for (int i = 0; !sheet->has_failed && i < inner->weights.count; i++) {
    sheet_check(sheet,
                weights_add(&outer->weights, inner->weights.items[i], &outer->arena, sheet->error));
  }
  return sheet->has_failed ? 0 : count;
}

static Weight *make_weight(LayerCall *call, const WeightSpec *spec, const char *name) {
  Layer *layer = call->layer;
  Error *error = call->sheet->error;
  const char *subject = spec->subject ? spec->subject : spec->name;
  const char *initializer =
      spec->initializer ? spec->initializer : setting_for(call, subject, "initializer");
  const char *regularizer =
      spec->regularizer ? spec->regularizer : setting_for(call, subject, "regularizer");
  Tensor value = {0};
  double l1, l2;
  if (call->sheet->has_failed || !penalty_read(regularizer, &l1, &l2, error)) return NULL;
  const bool has_value =
      spec->value || (layer->awaits_values && spec->role != WEIGHT_STATE
                          ? tensor_create(&value, DT_FLOAT, &spec->shape, error)
                          : initializer_run(initializer, &spec->shape, seed_for(layer, spec->name),
                                            &value, error));
  if (!has_value) return NULL;
  Weight *weight = weight_create(name, spec->value ? spec->value : &value, spec->role, error);
  tensor_release(&value);
  if (!weight) return NULL;
  weight->is_frozen = layer->is_frozen;
  weight->l1 = l1;
  weight->l2 = l2;
  const bool is_listed = weights_add(&layer->weights, weight, &layer->arena, error);
  object_release(&weight->object);
  return is_listed ? weight : NULL;
}

Weight *layer_weight(LayerCall *call, const WeightSpec *spec) {
  Sheet *sheet = call->sheet;
  const char *name = joined(sheet, call->layer->name, "/", spec->name);
  const Shape *shape = spec->value ? &spec->value->shape : &spec->shape;
  Weight *weight = weights_find(&call->layer->weights, name);
  if (!shape_is_known(shape)) {
    (void)SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT,
                     "an input of shape %s leaves that of '%s' open: %s",
                     shape_text(term_static_shape(call->x)).text, name, shape_text(shape).text);
  } else if (weight && !shape_equal(&weight->shape, shape)) {
    (void)SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "'%s' has shape %s, but this input needs %s",
                     name, shape_text(&weight->shape).text, shape_text(shape).text);
  }
  if (!sheet->has_failed) sheet_check(sheet, shape_check_size(shape, sheet->error));
  if (!weight && !sheet->has_failed) weight = make_weight(call, spec, name);
  return sheet_check(sheet, weight) ? weight : NULL;
}

Term layer_read(LayerCall *call, const char *name, Shape shape) {
  return forward_read(call->forward,
                      layer_weight(call, &(WeightSpec){.name = name, .shape = shape}));
}

Term layer_finish(LayerCall *call, Term y, int64_t channels) {
  if (setting_flag(call->settings, "use_bias")) {
    y = OP("BiasAdd", y, layer_read(call, "bias", SHAPE(channels)));
  }
  return term_activate(y, setting_text(call->settings, "activation"));
}

double layer_rate(LayerCall *call, const char *name) {
  const double rate = setting_real(call->settings, name);
  if (rate >= 0 && rate < 1) return rate;
  (void)SHEET_FAIL(call->sheet, CODE_INVALID_ARGUMENT, "the %s is %g, but must be in [0, 1)", name,
                   rate);
  return 0;
}

Term layer_draw_seed(LayerCall *call) {
  const Attr *given = attrs_find(call->settings, "seed");
  uint64_t start[] = {
      given && given->integer >= 0 ? (uint64_t)given->integer : seed_for(call->layer, "draws"), 0};
  const Tensor value = {DT_INT64, start, NULL, SHAPE(2)};
  Weight *state = layer_weight(
      call, &(WeightSpec){.name = "random_state", .role = WEIGHT_STATE, .value = &value});
  return call->is_training ? forward_draw_seed(call->forward, state) : NULL;
}

Term term_dropout(Term x, double rate, Term noise_shape, Term seed) {
  const Term shape = noise_shape ? noise_shape : term_shape(x);
  const Term noise = OP("StatelessRandomUniform", shape, seed);
  const Term least = term_real(x->sheet, rate), scale = term_real(x->sheet, 1 / (1 - rate));
  return MATH("SelectV2(noise >= least, x * scale, cast(0, x))", x, noise, least, scale);
}

int64_t term_dim(Term term, int axis) {
  const Shape *shape = term_static_shape(term);
  if (axis < 0) axis += shape->rank;
  return axis >= 0 && axis < shape->rank ? shape->dims[axis] : UNKNOWN;
}

bool layer_sizes(LayerCall *call, const char *name, int count, int64_t *sizes) {
  const Attr *given = attrs_find(call->settings, name);
  bool fits = given->count == 1 || given->count == count;
  for (int i = 0; i < count; i++) {
    sizes[i] = fits ? given->integers[MIN(i, given->count - 1)] : 1;
    fits = fits && sizes[i] > 0 && sizes[i] <= INT32_MAX;
  }
  if (!fits) {
    (void)SHEET_FAIL(call->sheet, CODE_INVALID_ARGUMENT, "'%s' must be one or %d positive numbers",
                     name, count);
  }
  return !call->sheet->has_failed;
}
