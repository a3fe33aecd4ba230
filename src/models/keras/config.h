// A Keras file's JSON, as a tree in an arena.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "tensor/object.h"

typedef enum {
  CONFIG_NULL,
  CONFIG_FLAG,
  CONFIG_INTEGER,
  CONFIG_REAL,
  CONFIG_TEXT,
  CONFIG_LIST,  // Also Keras's wrappings of tuples and arrays.
  CONFIG_MAP,   // Its items are sorted by key, which is the order that Keras flattens them in.
} ConfigKind;

typedef struct Config Config;

struct Config {
  ConfigKind kind;
  int count;
  Config *items;
  const char *key;   // "" outside a map.
  const char *text;  // "" unless it is text.
  int64_t integer;   // Of a flag too.
  double real;       // Of a flag or an integer too.
  int input;         // Above 0 once it stands for an input of an operation, counted from 1.
};

// Layers that are made from the tree may outlive the load, so they share it.
typedef struct {
  Object object;
  Arena arena;
  Config root;
} Document;

// With one reference. Uses Jansson, which is loaded on first use.
Document *document_parse(Bytes json, Error *error);

// What is absent is null, so these nest.
const Config *config_get(const Config *map, const char *key);
const Config *config_at(const Config *list, int index);

static inline const char *config_text(const Config *map, const char *key) {
  return config_get(map, key)->text;
}

static inline bool config_is_number(const Config *config) {
  return config->kind == CONFIG_INTEGER || config->kind == CONFIG_REAL;
}

// Whether `word` is one of `words`, which are separated by spaces.
bool is_among(const char *word, const char *words);
