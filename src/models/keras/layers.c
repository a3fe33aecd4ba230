// Turns a layer's config into its settings. What is not understood is an error.
#include <math.h>

#include "base/macros.h"
#include "graph/op.h"
#include "models/keras/import.h"

// These say nothing of what a layer with loaded weights computes.
static const char idle_keys[] =
    "dtype autocast dynamic batch_input_shape batch_shape input_shape input_dim input_length "
    "implementation unroll use_cudnn fused synchronized renorm_momentum renorm_clipping "
    "num_constants query_shape key_shape value_shape flash_attention seed lora_alpha num_bins "
    "epsilon fill_mode fill_value bounding_box_format layer backward_layer cell training "
    "encoding vocabulary_dtype has_input_vocabulary";

// These are inputs, or stand for them.
static const char input_keys[] =
    "inputs x sequences query value key initial_state attention_mask mask query_mask value_mask "
    "key_mask";

// They change images only in training.
static const char augmentations[] =
    "RandomFlip RandomRotation RandomZoom RandomTranslation RandomContrast RandomBrightness "
    "RandomHeight RandomWidth RandomHue RandomSaturation RandomSharpness RandomShear "
    "RandomGrayscale RandomColorJitter RandomInvert RandomErasing RandomGaussianBlur";

static const struct {
  const char *old, *present;
} class_aliases[] = {{"BatchNormalizationV1", "BatchNormalization"},
                     {"BatchNormalizationV2", "BatchNormalization"},
                     {"SyncBatchNormalization", "BatchNormalization"},
                     {"GroupQueryAttention", "GroupedQueryAttention"},
                     {"ThresholdedReLU", "ReLU"},
                     {"SimpleRNNCell", "SimpleRNN"},
                     {"GRUCell", "GRU"},
                     {"LSTMCell", "LSTM"}},
  key_aliases[] = {
      {"alpha", "negative_slope"}, {"theta", "threshold"}, {"causal", "use_causal_mask"}};

typedef struct {
  Import *import;
  const OpDef *declared;
  Array(Attr) settings;
  const char *obstacle;
} Translation;

static bool ends_with(const char *text, const char *end) {
  const size_t size = strlen(text), end_size = strlen(end);
  return size >= end_size && same_text(text + size - end_size, end);
}

static bool is_keras_module(const char *module) {
  const size_t size = strcspn(module, ".");
  return (size == 5 && !strncmp(module, "keras", size)) ||
         (size == 8 && !strncmp(module, "tf_keras", size));
}

bool check_is_built_in(const Config *entry, Error *error) {
  const char *module = config_text(entry, "module"), *name = config_text(entry, "class_name");
  if (same_text(name, "Lambda")) {
    return FAIL(error, CODE_UNIMPLEMENTED,
                "a Lambda layer holds Python code, which Beck does not run: " WAY_OUT);
  }
  const bool is_registered = strchr(config_text(entry, "registered_name"), '>');
  return (*module ? is_keras_module(module) : !is_registered) ||
         FAIL(error, CODE_UNIMPLEMENTED,
              "'%s' is a custom class, whose code is not in the file: " WAY_OUT, name);
}

// As settings_parse reads it, whatever the locale. NULL when out of memory.
static const char *number_text(Arena *arena, double number) {
  if (number == 0 || !isfinite(number)) return number == 0 ? "0" : "?";
  const int exponent = (int)fmax(floor(log10(fabs(number))), -60) - 9;
  return arena_format(arena, "%llde%d", llround(number / pow(10, exponent)), exponent);
}

static bool put(Translation *job, Attr setting) {
  return attrs_find((Attrs){job->settings.items, job->settings.count}, setting.name) ||
         ARRAY_PUSH(job->import->arena, &job->settings, setting) ||
         out_of_memory(job->import->error);
}

static bool put_text(Translation *job, const char *name, const char *text) {
  return text ? put(job, string_attr(name, text)) : out_of_memory(job->import->error);
}

static bool unsupported(const Translation *job, const char *key) {
  return FAIL(job->import->error, CODE_UNIMPLEMENTED,
              "its value for '%s' is not supported: " WAY_OUT, key);
}

static bool put_regularizer(Translation *job, const char *name, const Config *value) {
  Arena *arena = job->import->arena;
  if (!is_among(config_text(value, "class_name"), "L1 L2 L1L2")) {
    job->obstacle = "it has a regularizer other than L1 and L2";
    return true;
  }
  const char *l1 = number_text(arena, config_get(config_get(value, "config"), "l1")->real);
  const char *l2 = number_text(arena, config_get(config_get(value, "config"), "l2")->real);
  return put_text(job, name, l1 && l2 ? arena_format(arena, "l1_l2(%s, %s)", l1, l2) : NULL);
}

// Besides a name, it may be a function or a layer.
static bool put_activation(Translation *job, const char *name, const Config *value) {
  const char *class_name = config_text(value, "class_name");
  const Config *inner = config_get(value, "config");
  const double slope = config_get(inner, "negative_slope")->real + config_get(inner, "alpha")->real;
  const bool is_plain_relu = slope == 0 && config_get(inner, "threshold")->real == 0 &&
                             !config_get(inner, "max_value")->kind;
  const char *module = config_text(value, "module"), *text = value->text;
  if (same_text(class_name, "LeakyReLU") || same_text(class_name, "ELU")) {
    const char *number = number_text(job->import->arena, slope);
    text = number ? arena_format(job->import->arena, "%s(%s)", class_name, number) : NULL;
    return put_text(job, name, text);
  }
  if (same_text(class_name, "ReLU") && is_plain_relu) text = "relu";
  const bool is_known = is_keras_module(module) || !strncmp(module, "tensorflow.", 11) ||
                        same_text(inner->text, "softmax_v2");
  if (same_text(class_name, "function") && is_known) text = inner->text;
  if (!*text) return unsupported(job, name);
  if (same_text(text, "softmax_v2")) text = "softmax";
  const bool has_old_slope = job->import->is_keras2 && same_text(text, "hard_sigmoid");
  return put_text(job, name, has_old_slope ? "keras2_hard_sigmoid" : text);
}

typedef struct {
  Array(int64_t) integers;
  Array(float) reals;
  bool has_other;
} Numbers;

// Lists within lists are flattened, and null stands for -1. False when out of memory.
static bool collect_numbers(const Config *value, Numbers *numbers, Arena *arena) {
  if (value->kind == CONFIG_LIST) {
    for (int i = 0; i < value->count; i++) {
      if (!collect_numbers(&value->items[i], numbers, arena)) return false;
    }
    return true;
  }
  numbers->has_other |= value->kind >= CONFIG_TEXT;
  const bool is_whole = value->real == floor(value->real) && fabs(value->real) < 0x1p53;
  return ARRAY_PUSH(arena, &numbers->reals, (float)value->real) &&
         (!is_whole ||
          ARRAY_PUSH(arena, &numbers->integers, value->kind ? (int64_t)value->real : -1));
}

static bool put_numbers(Translation *job, const AttrDef *def, const Config *value) {
  Numbers numbers = {0};
  if (!collect_numbers(value, &numbers, job->import->arena))
    return out_of_memory(job->import->error);
  const int count = numbers.reals.count;
  const bool is_real = def->kind == ATTR_FLOAT;
  if (numbers.has_other || (!def->is_list && count != 1) ||
      (!is_real && numbers.integers.count != count)) {
    return unsupported(job, def->name);
  }
  if (def->is_list) {
    return put(job, is_real ? floats_attr(def->name, numbers.reals.items, count)
                            : ints_attr(def->name, numbers.integers.items, count));
  }
  return put(job, is_real                  ? float_attr(def->name, numbers.reals.items[0])
                  : def->kind == ATTR_BOOL ? bool_attr(def->name, numbers.integers.items[0])
                                           : int_attr(def->name, numbers.integers.items[0]));
}

// One text stands for a list of one, where a list is declared.
static bool put_texts(Translation *job, const AttrDef *def, const Config *value) {
  if (value->kind == CONFIG_TEXT) return put_text(job, def->name, value->text);
  if (value->kind != CONFIG_LIST || !def->is_list) return unsupported(job, def->name);
  Bytes *texts = ARENA_NEW(job->import->arena, Bytes, value->count);
  if (!texts) return out_of_memory(job->import->error);
  for (int i = 0; i < value->count; i++) {
    if (value->items[i].kind != CONFIG_TEXT) return unsupported(job, def->name);
    texts[i] = bytes_of(value->items[i].text);
  }
  return put(job, (Attr){def->name, ATTR_STRING, true, value->count, .strings = texts});
}

static const AttrDef *find_declared(const Translation *job, const char *key) {
  for (int i = 0; i < job->declared->attr_count; i++) {
    if (same_text(job->declared->attrs[i].name, key)) return &job->declared->attrs[i];
  }
  return NULL;
}

// For a key that the kind does not declare.
static bool changes_nothing(const Config *value) {
  return (value->kind == CONFIG_FLAG && !value->integer) || is_among(value->key, idle_keys) ||
         is_among(value->key, input_keys) || ends_with(value->key, "_regularizer") ||
         (same_text(value->key, "groups") && value->integer == 1) ||
         same_text(value->text, "channels_last");
}

static bool translate(Translation *job, const Config *value) {
  const char *key = value->key;
  if (!value->kind) {
    if (is_among(key, "merge_mode split standardize") && find_declared(job, key))
      return put_text(job, key, "none");
    return !same_text(key, "axis") || put(job, ints_attr(key, NULL, 0));
  }
  if (is_among(key, "name layer backward_layer") || ends_with(key, "_initializer")) return true;
  if (same_text(key, "trainable")) return put(job, bool_attr(key, value->integer));
  if (same_text(key, "activity_regularizer")) return put_regularizer(job, key, value);
  if (ends_with(key, "_constraint") || same_text(key, "lora_rank")) {
    job->obstacle = "weight constraints and LoRA are not supported";
    return true;
  }
  const AttrDef *def = find_declared(job, key);
  for (int i = 0; !def && i < COUNT_OF(key_aliases); i++) {
    if (same_text(key, key_aliases[i].old)) def = find_declared(job, key_aliases[i].present);
  }
  if (!def) return changes_nothing(value) || unsupported(job, key);
  if (ends_with(key, "_regularizer")) return put_regularizer(job, key, value);
  if (ends_with(key, "activation")) return put_activation(job, key, value);
  return def->kind == ATTR_STRING ? put_texts(job, def, value) : put_numbers(job, def, value);
}

static bool translate_all(Translation *job, const Config *config) {
  for (int i = 0; config->kind == CONFIG_MAP && i < config->count; i++) {
    if (!translate(job, &config->items[i])) return false;
  }
  return true;
}

bool same_call_settings(const Import *import, const Config *a, const Config *b) {
  const Config *modes[] = {config_get(a, "training"), config_get(b, "training")};
  return (!import->is_keras2 ||
          (modes[0]->kind == modes[1]->kind && modes[0]->integer == modes[1]->integer)) &&
         config_get(a, "use_causal_mask")->integer == config_get(b, "use_causal_mask")->integer &&
         config_get(a, "return_attention_scores")->integer ==
             config_get(b, "return_attention_scores")->integer;
}

// Layers compute in float32, which serves for narrower floats too.
static bool check_precision(const Config *config, Error *error) {
  const Config *type = config_get(config, "dtype");
  const Config *policy = config_get(type, "config");
  const char *name = type->kind == CONFIG_TEXT ? type->text : config_text(policy, "name");
  if (config_get(policy, "mode")->kind) name = config_text(policy, "mode");
  const bool is_quantized = config_get(policy, "mode")->kind || strstr(name, "_from_");
  return (!is_quantized && !is_among(name, "float64 complex64 complex128")) ||
         FAIL(error, CODE_UNIMPLEMENTED, "it computes in %s, but layers here use float32: " WAY_OUT,
              name);
}

static const LayerKind *find_kind(const Import *import, const char *name) {
  for (int i = 0; i < COUNT_OF(class_aliases); i++) {
    if (same_text(name, class_aliases[i].old)) name = class_aliases[i].present;
  }
  const LayerKind *kind = layer_kind_find(name, import->error);
  if (!kind || !same_text(kind->head.name, name)) {
    error_set(import->error, CODE_UNIMPLEMENTED,
              "'%s' is a custom layer, or one that Beck lacks: " WAY_OUT, name);
    return NULL;
  }
  if (import->is_from_theano && strstr(name, "Conv")) {
    error_set(import->error, CODE_UNIMPLEMENTED,
              "Theano's convolutions are mirrored, which is not supported: " WAY_OUT);
    return NULL;
  }
  return kind;
}

// What Keras 2 did where its files say nothing.
static bool add_keras2_defaults(Translation *job) {
  const Attr defaults[] = {bool_attr("reset_after", false), bool_attr("keras2_masking", true),
                           bool_attr("gives_int64", true)};
  for (int i = 0; job->import->is_keras2 && i < COUNT_OF(defaults); i++) {
    if (find_declared(job, defaults[i].name) && !put(job, defaults[i])) return false;
  }
  return true;
}

Layer *import_layer(Import *import, const Config *entry, const Config *arguments) {
  const Config *config = config_get(entry, "config"), *cell = config_get(config, "cell");
  Error *error = import->error;
  const bool has_cell = same_text(config_text(entry, "class_name"), "RNN");
  const char *class_name = config_text(has_cell ? cell : entry, "class_name");
  const bool augments = is_among(class_name, augmentations);
  if (!check_is_built_in(entry, error) || !check_is_built_in(cell, error)) return NULL;
  const LayerKind *kind = find_kind(import, augments ? "Identity" : class_name);
  if (!kind || !check_precision(config, error)) return NULL;
  const Op declaration = {.signature = "Settings() -> ()", .attrs = kind->head.declaration};
  Translation job = {import, op_parse(&declaration, import->arena, error),
                     .obstacle = augments ? "random changes to images are not supported" : NULL};
  const bool ok =
      (job.declared || out_of_memory(error)) &&
      put_text(&job, "name", config_text(config, "name")) &&
      (augments || (translate_all(&job, arguments) && translate_all(&job, config) &&
                    translate_all(&job, config_get(cell, "config")) && add_keras2_defaults(&job)));
  Layer *layer =
      ok ? layer_create_of(kind, (Attrs){job.settings.items, job.settings.count}, error) : NULL;
  if (!layer || !object_give_to(&layer->object, import->arena, error)) return NULL;
  layer->awaits_values = true;
  layer->obstacle = job.obstacle;
  return layer;
}
