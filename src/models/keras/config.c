// Parses a Keras file's JSON.
#include "models/keras/config.h"

#include <float.h>
#include <jansson.h>
#include <math.h>

#include "base/memory.h"
#include "base/shared_library.h"

// clang-format off
#define FUNCTIONS(X)                                                                            \
  X(json_loadb) X(json_delete) X(json_array_size) X(json_array_get) X(json_object_size)         \
  X(json_object_iter) X(json_object_iter_next) X(json_object_iter_key) X(json_object_iter_value) \
  X(json_string_value) X(json_integer_value) X(json_number_value)
// clang-format on
SHARED_LIBRARY("libjansson.so.4", FUNCTIONS)

static const Config absent = {.key = "", .text = ""};

const Config *config_get(const Config *map, const char *key) {
  for (int i = 0; map->kind == CONFIG_MAP && i < map->count; i++) {
    if (same_text(map->items[i].key, key)) return &map->items[i];
  }
  return &absent;
}

const Config *config_at(const Config *list, int index) {
  return list->kind == CONFIG_LIST && index >= 0 && index < list->count ? &list->items[index]
                                                                        : &absent;
}

bool is_among(const char *word, const char *words) {
  const size_t size = strlen(word);
  while (*words) {
    const size_t own = strcspn(words, " ");
    if (own == size && memcmp(words, word, size) == 0) return true;
    words += own + (words[own] == ' ');
  }
  return false;
}

static int compare_keys(const void *a, const void *b) {
  return strcmp(((const Config *)a)->key, ((const Config *)b)->key);
}

// Puts the contents of a wrapped tuple, array or tensor in its place.
static void unwrap(Config *map) {
  const bool is_wrapped =
      is_among(config_text(map, "class_name"), "__tuple__ __numpy__ __tensor__ TensorShape") ||
      same_text(config_text(map, "type"), "ndarray");
  if (!is_wrapped) return;
  const Config *inner = config_get(map, "config")->kind ? config_get(map, "config") : map;
  if (inner->kind == CONFIG_MAP) {
    inner = config_get(inner, config_get(inner, "items")->kind ? "items" : "value");
  }
  *map = *inner;
}

// Jansson bounds the depth. False when out of memory.
static bool convert(json_t *json, Arena *arena, Config *config);

static bool convert_items(json_t *json, Arena *arena, Config *config) {
  const bool is_map = json_is_object(json);
  config->kind = is_map ? CONFIG_MAP : CONFIG_LIST;
  config->count = (int)(is_map ? lib.json_object_size(json) : lib.json_array_size(json));
  config->items = ARENA_NEW(arena, Config, config->count);
  if (!config->items) return false;
  void *member = is_map ? lib.json_object_iter(json) : NULL;
  for (int i = 0; i < config->count; i++) {
    Config *item = &config->items[i];
    if (!convert(is_map ? lib.json_object_iter_value(member) : lib.json_array_get(json, (size_t)i),
                 arena, item)) {
      return false;
    }
    item->key = is_map ? arena_text(arena, bytes_of(lib.json_object_iter_key(member))) : "";
    if (!item->key) return false;
    if (is_map) member = lib.json_object_iter_next(json, member);
  }
  if (!is_map) return true;
  qsort(config->items, (size_t)config->count, sizeof(Config), compare_keys);
  unwrap(config);
  return true;
}

static bool convert(json_t *json, Arena *arena, Config *config) {
  *config = absent;
  if (json_is_object(json) || json_is_array(json)) return convert_items(json, arena, config);
  if (json_is_string(json)) {
    config->kind = CONFIG_TEXT;
    config->text = arena_text(arena, bytes_of(lib.json_string_value(json)));
  } else if (json_is_boolean(json)) {
    config->kind = CONFIG_FLAG;
    config->integer = json_is_true(json);
    config->real = json_is_true(json);
  } else if (json_is_number(json)) {
    config->kind = json_is_integer(json) ? CONFIG_INTEGER : CONFIG_REAL;
    config->integer = lib.json_integer_value(json);
    config->real = lib.json_number_value(json);
    if (fabs(config->real) > FLT_MAX) config->real = copysign(INFINITY, config->real);
  }
  return config->text;
}

// Python writes Infinity and NaN, which JSON lacks. The first becomes a number beyond float32's
// range, and the second text, which no numeric setting accepts. The text ends in a NUL.
static void respell_python_numbers(char *text) {
  for (bool is_quoted = false; *text; text++) {
    if (is_quoted && *text == '\\' && text[1]) {
      text++;
    } else if (*text == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && strncmp(text, "Infinity", 8) == 0) {
      memcpy(text, (const char[]){'1', 'e', '0', '0', '0', '0', '9', '9'}, 8);
    } else if (!is_quoted && strncmp(text, "NaN", 3) == 0) {
      memcpy(text, (const char[]){'"', '?', '"'}, 3);
      text += 2;
    }
  }
}

static void destroy(Object *object) {
  arena_free(&((Document *)object)->arena);
  mem_free(object);
}

static const ObjectKind document_kind = {"document", .destroy = destroy};

static bool parse(Bytes json, Document *document, Error *error) {
  char *text = arena_text(&document->arena, json);
  if (!text) return out_of_memory(error);
  respell_python_numbers(text);
  json_error_t fault;
  json_t *root = lib.json_loadb(text, json.size, JSON_ALLOW_NUL, &fault);
  if (!root) return FAIL(error, CODE_DATA_LOSS, "the model's JSON is damaged: %s", fault.text);
  const bool ok = convert(root, &document->arena, &document->root);
  lib.json_delete(root);
  return ok || out_of_memory(error);
}

Document *document_parse(Bytes json, Error *error) {
  if (!lib_load(error)) return NULL;
  Document *document = MEM_NEW(Document, 1);
  if (!document) return out_of_memory(error), NULL;
  object_init(&document->object, &document_kind);
  if (parse(json, document, error)) return document;
  destroy(&document->object);
  return NULL;
}
