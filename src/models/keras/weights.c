// Fills the layers' weights from an HDF5 file. Either every weight gets its value, or it fails.
#include "base/interrupt.h"
#include "models/keras/import.h"

typedef struct {
  Import *import;
  Hdf5File *file;
  Map paths;              // From their plain forms.
  const char *container;  // The name of the group that holds a model's layers.
  bool counts_twice;
} Store;

// Keras on Windows wrote backslashes, and versions differ in the underscores before names.
static char *plain_path(const char *path, Arena *arena) {
  char *plain = arena_alloc(arena, strlen(path) + 1, 1), *end = plain;
  for (; plain && *path; path++) {
    if (*path == '_' && (end == plain || end[-1] == '/')) continue;
    *end++ = (char)(*path == '\\' ? '/' : *path);
  }
  return plain;
}

static bool store_open(Store *store, Import *import, Hdf5File *file, bool are_plain) {
  *store = (Store){import, file, .container = "layers"};
  const Texts *paths = hdf5_paths(file);
  for (int i = 0; i < paths->count; i++) {
    const char *key = are_plain ? plain_path(paths->items[i], import->arena) : paths->items[i];
    if (!key || !map_put(&store->paths, import->arena, bytes_of(key), (void *)paths->items[i])) {
      return out_of_memory(import->error);
    }
    static const char old[] = "layer_checkpoint_dependencies";
    if (strncmp(key, old, sizeof old - 1) == 0) store->container = old, store->counts_twice = true;
  }
  return true;
}

// The file's own spelling, or NULL.
static const char *find(const Store *store, const char *path) {
  return map_get(&store->paths, bytes_of(path));
}

static bool fill(Store *store, Weight *weight, const char *path) {
  Error *error = store->import->error;
  if (!path) return out_of_memory(error);
  if (!may_go_on(error)) return false;
  const char *found = find(store, path);
  if (!found)
    return FAIL(error, CODE_DATA_LOSS, "the file lacks '%s', at '%s'", weight->name, path);
  const Tensor *value = variable_begin_update(weight->variable, error);
  if (!value) return false;
  const bool ok = hdf5_read_floats(store->file, found, value, error);
  variable_end_update(weight->variable);
  if (!ok) error_add_context(error, "weight '%s'", weight->name);
  return ok;
}

static bool is_cell(const Part *part) { return strstr(part->class_name, "Cell"); }

// The group within a layer's that holds the weight: its name has "query/", and the group is
// "query_dense/vars". NULL when out of memory.
static const char *group_of(const Store *store, const Part *part, const Weight *weight,
                            const char *base) {
  const Layer *layer = part->layer;
  const char *own = weight->name + strlen(layer->name), *last = strrchr(own, '/');
  int size = (int)(last - own);
  const Layer *innermost = layer->wrapped[0] ? layer->wrapped[0] : layer;
  const bool has_cell = attrs_find(innermost->settings, "go_backwards") && !is_cell(part);
  const char *suffix = has_cell ? "/cell" : size ? "_dense" : "";
  if (strncmp(own, "/attention_output/", 18) == 0) own = "/output", size = (int)strlen(own);
  return arena_format(store->import->arena, "%s%.*s%s/vars", base, size, own, suffix);
}

static bool check_no_more(const Store *store, const Part *part, const char *group, int count) {
  const char *next = group ? arena_format(store->import->arena, "%s/%d", group, count) : NULL;
  if (!next) return out_of_memory(store->import->error);
  return !find(store, next) || FAIL(store->import->error, CODE_UNIMPLEMENTED,
                                    "layer '%s' has more weights than a %s should: " WAY_OUT,
                                    part->name, part->class_name);
}

static bool fill_layer(Store *store, const Part *part, const char *base) {
  Arena *arena = store->import->arena;
  const char *group = arena_format(arena, "%s/vars", base);
  int count = 0;
  for (int i = 0; i < part->layer->weights.count; i++) {
    Weight *weight = part->layer->weights.items[i];
    if (weight->role == WEIGHT_STATE) continue;
    const char *own = group_of(store, part, weight, base);
    if (!own || !group) return out_of_memory(store->import->error);
    if (!same_text(own, group)) {
      if (!check_no_more(store, part, group, count)) return false;
      group = own;
      count = 0;
    }
    if (!fill(store, weight, arena_format(arena, "%s/%d", group, count++))) return false;
  }
  return check_no_more(store, part, group, count) &&
         fill_vocabulary(store->import, part->layer, base);
}

static bool has_values(const Layer *layer) {
  for (int i = 0; i < layer->weights.count; i++) {
    if (layer->weights.items[i]->role != WEIGHT_STATE) return true;
  }
  return false;
}

// The group of a model's next layer of its class: "dense", then "dense_1" and so on. NULL when out
// of memory.
static const char *next_group(Store *store, const char *base, const Part *part, Map *counts) {
  Arena *arena = store->import->arena;
  const bool is_renamed = same_text(part->class_name, "GroupQueryAttention");
  const char *name =
      layer_snake_case(is_renamed ? part->layer->kind->head.name : part->class_name, arena);
  int *count = name ? map_get(counts, bytes_of(name)) : NULL;
  if (name && !count) count = ARENA_NEW(arena, int, 1);
  if (!count || !map_put(counts, arena, bytes_of(name), count)) return NULL;
  const int number = *count;
  // Keras 2.13 counts a layer with weights twice. Later, Keras 2 counts a shared one only where it
  // is first met.
  *count += store->counts_twice && !is_cell(part) ? 1 + has_values(part->layer)
                                                  : !(part->is_filled && store->import->is_keras2);
  const char *stem = arena_format(arena, "%s%s%s/%s", base, *base ? "/" : "",
                                  is_cell(part) ? "cell/cells" : store->container, name);
  return stem && number ? arena_format(arena, "%s_%d", stem, number) : stem;
}

static bool fill_part(Store *store, Part *part, const char *base) {
  if (!base) return out_of_memory(store->import->error);
  if (part->is_filled) return true;
  part->is_filled = true;
  if (!part->network) {
    return part->children.count ? fill_part(store, part->children.items[0],
                                            arena_format(store->import->arena, "%s/layer", base))
                                : fill_layer(store, part, base);
  }
  Map counts = {0};
  for (int i = 0; i < part->children.count; i++) {
    Part *child = part->children.items[i];
    if (child->layer && !fill_part(store, child, next_group(store, base, child, &counts)))
      return false;
  }
  return true;
}

bool fill_from_archive(Import *import, Hdf5File *file, Part *model) {
  Store store;
  return store_open(&store, import, file, true) && fill_part(&store, model, "");
}

// Lists the weights that were being trained, or else the others, layer by layer.
static bool list_weights(Import *import, const Part *part, bool are_trained, bool is_frozen,
                         WeightList *list) {
  const Config *flag = config_get(config_get(part->config, "config"), "trainable");
  // In Keras 2 a model's own flag does not move its layers' weights in the list.
  is_frozen |= flag->kind && !flag->integer && !(part->network && import->is_keras2);
  for (int i = 0; i < part->children.count; i++) {
    if (!list_weights(import, part->children.items[i], are_trained, is_frozen, list)) return false;
  }
  if (part->layer && !fill_vocabulary(import, part->layer, NULL)) return false;
  for (int i = 0; part->layer && !part->children.count && i < part->layer->weights.count; i++) {
    Weight *weight = part->layer->weights.items[i];
    const bool is_trained = weight->role == WEIGHT_LEARNED && !is_frozen;
    if (weight->role != WEIGHT_STATE && is_trained == are_trained &&
        !weights_add(list, weight, import->arena, import->error)) {
      return false;
    }
  }
  return true;
}

// A long list is split over attributes with numbers.
static bool read_names(Store *store, const char *group, Texts *names) {
  Error *error = store->import->error;
  if (!hdf5_read_texts(store->file, group, "weight_names", names, error)) return false;
  for (int chunk = 0, count = -1; names->count > count; chunk++) {
    count = names->count;
    const char *attribute = arena_format(store->import->arena, "weight_names%d", chunk);
    if (!attribute) return out_of_memory(error);
    if (!hdf5_read_texts(store->file, group, attribute, names, error)) return false;
  }
  return true;
}

static bool fill_listed(Store *store, const Part *part) {
  Import *import = store->import;
  const char *group = arena_format(import->arena, "model_weights/%s", part->name);
  if (!group) return out_of_memory(import->error);
  WeightList weights = {0};
  Texts names = {0};
  if (!list_weights(import, part, true, false, &weights) ||
      !list_weights(import, part, false, false, &weights) ||
      (find(store, group) && !read_names(store, group, &names))) {
    return false;
  }
  if (names.count != weights.count) {
    return FAIL(import->error, CODE_INVALID_ARGUMENT,
                "layer '%s' has %d weights in the file, but Keras's %s has %d: " WAY_OUT,
                part->name, names.count, part->class_name, weights.count);
  }
  for (int i = 0; i < weights.count; i++) {
    if (!fill(store, weights.items[i],
              arena_format(import->arena, "%s/%s", group, names.items[i]))) {
      return false;
    }
  }
  return true;
}

bool fill_from_h5(Import *import, Hdf5File *file, Part *model) {
  Store store;
  bool ok = store_open(&store, import, file, false);
  for (int i = 0; ok && i < model->children.count; i++) {
    ok = !model->children.items[i]->layer || fill_listed(&store, model->children.items[i]);
  }
  return ok;
}
