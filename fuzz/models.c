// Loads graphs, SavedModels and Keras files, and runs their signatures on made-up inputs.
#include <stdlib.h>

#include "base/memory.h"
#include "formats/zip_archive.h"
#include "graph/export.h"
#include "models/frozen.h"
#include "models/meta_graph.h"
#include "models/meta_graph_file.h"
#include "models/transform/transform.h"
#include "ops/registry.h"
#include "target.h"

enum { MOST_PORTS = 16, MOST_ELEMENTS = 1 << 14, MOST_SIGNATURES = 3 };

// Damage can make a loop endless.
enum { PATIENCE = 100000000 };

static const ModelOptions options = {.threads = 1};

static bool make_input(const Port *port, Tensor *input) {
  Shape shape = port->shape;
  shape.rank = MAX(shape.rank, 0);
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = shape.dims[i] == UNKNOWN ? 2 : shape.dims[i];
  if (dtype_in(port->type, DTYPES_OBJECT) || !shape_check_size(&shape, &(Error){0}) ||
      shape_count(&shape) > MOST_ELEMENTS ||
      !tensor_create(input, port->type, &shape, &(Error){0})) {
    return false;
  }
  memset(input->data, 0, tensor_size(input));
  return true;
}

static bool runs(const Signature *signature) {
  Tensor inputs[MOST_PORTS] = {0}, outputs[MOST_PORTS] = {0};
  const Tensor *feeds[MOST_PORTS];
  bool ok = signature->inputs.count <= MOST_PORTS && signature->outputs.count <= MOST_PORTS;
  for (int i = 0; ok && i < signature->inputs.count; i++) {
    ok = make_input(&signature->inputs.items[i], &inputs[i]);
    feeds[i] = &inputs[i];
  }
  Error error = {0};
  const RunOptions impatient = {.timeout = PATIENCE};
  ok = ok && is_accepted(signature_run(signature, feeds, outputs, &impatient, &error), &error);
  for (int i = 0; i < MOST_PORTS; i++) {
    tensor_release(&inputs[i]);
    tensor_release(&outputs[i]);
  }
  return ok;
}

// Whether the model has loaded and one of its signatures runs. Destroys it.
static bool works(Model *model, Error *error) {
  if (!is_accepted(model, error)) return false;
  bool ran = false;
  for (int i = 0; i < MIN(model_signature_count(model), MOST_SIGNATURES); i++)
    ran |= runs(model_signature_at(model, i));
  Arena arena = {0};
  const WeightInfo *weights;
  int count;
  is_accepted(model_list_weights(model, &arena, &weights, &count, error), error);
  arena_free(&arena);
  model_destroy(model);
  return ran;
}

static bool imports_and_exports(Bytes meta_graph) {
  Error error = {0};
  Graph *graph = graph_create(op_find, &error);
  Bytes exported = {0};
  const bool ok =
      graph &&
      meta_graph_import(graph, meta_graph, &(ImportOptions){0}, &(ImportResults){0}, &error) &&
      meta_graph_export(graph, true, &exported, &error);
  mem_free((void *)exported.data);
  graph_release(graph);
  return is_accepted(ok, &error);
}

enum { GRAPH = 1, META_GRAPH, TRANSFORMS, INPUT_NAMES, OUTPUT_NAMES };

static bool transforms(Bytes input, Arena *arena) {
  const char *inputs = arena_text(arena, input_part(input, INPUT_NAMES, arena));
  const char *outputs = arena_text(arena, input_part(input, OUTPUT_NAMES, arena));
  const char *steps = arena_text(arena, input_part(input, TRANSFORMS, arena));
  Error error = {0};
  Bytes result = {0};
  const bool ok = inputs && outputs && steps &&
                  is_accepted(graph_def_transform(input_part(input, GRAPH, arena), inputs, outputs,
                                                  steps, &result, &error),
                              &error);
  if (ok) mem_free((void *)result.data);
  return ok;
}

static bool run_graph(Bytes input) {
  Arena arena = {0};
  Error error = {0};
  const Bytes meta_graph = input_part(input, META_GRAPH, &arena);
  const bool ok =
      meta_graph.size ? imports_and_exports(meta_graph)
      : input_part(input, TRANSFORMS, &arena).size
          ? transforms(input, &arena)
          : works(model_load_bytes(input_part(input, GRAPH, &arena), &options, &error), &error);
  arena_free(&arena);
  return ok;
}

static const char *const saved_models[] = {"convolutions", "functions", "branches", "sessions"};

// With its calls inlined and its weights as constants.
static void add_frozen(Seeds *seeds, const char *name) {
  Error error;
  Model *model = model_load(arena_format(&seeds->arena, FIXTURES_DIR "/%s", name), NULL, &error);
  if (!model) give_up(error.message);
  for (int i = 0; i < model_signature_count(model); i++) {
    const Signature *signature = model_signature_at(model, i);
    Graph *graph = signature_freeze(model, signature, &error);
    Bytes frozen;
    if (graph && signature->inputs.count && graph_export(graph, false, &frozen, &error)) {
      SEEDS_ADD(seeds, frozen);
      SEEDS_ADD(seeds, frozen, {0},
                bytes_of("strip_unused_nodes(type=float, shape=\"2,2\") remove_nodes(op=Identity) "
                         "fold_constants fold_batch_norms fold_old_batch_norms "
                         "merge_duplicate_nodes sort_by_execution_order"),
                bytes_of(signature->inputs.items[0].name),
                bytes_of(signature->outputs.items[0].name));
      mem_free((void *)frozen.data);
    }
    graph_release(graph);
  }
  model_destroy(model);
}

static void add_graph_seeds(Seeds *seeds) {
  SEEDS_ADD(seeds, seeds_fixture(seeds, ".", "frames.pb"));
  SEEDS_ADD(seeds, seeds_fixture(seeds, ".", "loop.pbtxt"));
  for (int i = 0; i < COUNT_OF(saved_models); i++) add_frozen(seeds, saved_models[i]);
  Bytes meta_graph;
  message_peek(seeds_fixture(seeds, "sessions", "saved_model.pb"), 2, &meta_graph);
  SEEDS_ADD(seeds, {0}, meta_graph);
}

const FuzzTarget graphs_target = {"graphs", run_graph, add_graph_seeds};

static const char *const saved_files[] = {"saved_model.pb", "variables/variables.index",
                                          "variables/variables.data-00000-of-00001",
                                          "assets/note.txt"};
enum { SAVED_FILE_COUNT = COUNT_OF(saved_files) };

static bool run_saved_model(Bytes input) {
  Arena arena = {0};
  Error error = {0};
  NamedFile files[SAVED_FILE_COUNT];
  for (uint32_t i = 0; i < SAVED_FILE_COUNT; i++)
    files[i] = (NamedFile){saved_files[i], input_part(input, i + 1, &arena)};
  const FileSet set = {.files = files, .count = SAVED_FILE_COUNT};
  const bool ok = works(model_load_files(&set, &options, &error), &error);
  arena_free(&arena);
  return ok;
}

static void add_saved_model_seeds(Seeds *seeds) {
  for (int m = 0; m < COUNT_OF(saved_models); m++) {
    Bytes parts[SAVED_FILE_COUNT];
    for (int i = 0; i < SAVED_FILE_COUNT; i++)
      parts[i] = seeds_fixture(seeds, saved_models[m], saved_files[i]);
    seeds_add_parts(seeds, parts, SAVED_FILE_COUNT);
  }
}

const FuzzTarget saved_models_target = {"saved_models", run_saved_model, add_saved_model_seeds};

// The parts are a whole file, or else the members of an archive, where no checksum guards them.
static const char *const keras_members[] = {"metadata.json", "config.json", "model.weights.h5"};
enum { MEMBER_COUNT = COUNT_OF(keras_members), WHOLE_FILE };

static bool run_keras(Bytes input) {
  Arena arena = {0};
  Error error = {0};
  const Bytes whole = input_part(input, WHOLE_FILE, &arena);
  const char *path = NULL;
  for (uint32_t i = 0; !whole.size && i < MEMBER_COUNT; i++)
    path = write_scratch(keras_members[i], input_part(input, i + 1, &arena), &arena);
  const bool ok = works(path ? model_load(path_folder(&arena, path), &options, &error)
                             : model_load_bytes(whole, &options, &error),
                        &error);
  arena_free(&arena);
  return ok;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_keras_seeds(Seeds *seeds) {
  FolderNames names = {0};
  Error error;
  if (!folder_list(FIXTURES_DIR "/keras_files", &seeds->arena, &names)) give_up("no fixtures");
  qsort(names.items, (size_t)names.count, sizeof *names.items, compare_names);
  for (int n = 0; n < names.count; n++) {
    if (strstr(names.items[n], ".npy")) continue;
    Bytes parts[WHOLE_FILE] = {{0}}, whole = seeds_fixture(seeds, "keras_files", names.items[n]);
    ZipArchive *archive =
        looks_like_zip(whole) ? zip_archive_open(whole, &seeds->arena, &error) : NULL;
    for (int i = 0; archive && i < MEMBER_COUNT; i++)
      zip_archive_read(archive, keras_members[i], &seeds->arena, &parts[i], &error);
    if (archive) seeds_add_parts(seeds, parts, MEMBER_COUNT);
    if (!archive || strstr(names.items[n], "convnet")) SEEDS_ADD(seeds, {0}, {0}, {0}, whole);
  }
}

const FuzzTarget keras_target = {"keras", run_keras, add_keras_seeds};
