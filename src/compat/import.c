// Importing a GraphDef, with its options and results.
#include "graph/import.h"

#include "compat/internal.h"

typedef struct {
  const char *node;
  int index;  // -1 for a control input.
} Source;

struct TF_ImportGraphDefOptions {
  Arena arena;
  bool is_out_of_memory, got_null;
  const char *prefix, *default_device;
  bool uniquifies_names, uniquifies_prefix;
  Array(InputMapping) mappings;
  Array(Source) mapped_sources;
  NodeList controls;
  Array(const char *) wanted_nodes, wanted_values;
};

struct TF_ImportGraphDefResults {
  Arena arena;
  ImportResults found;
  int node_count, value_count, unknown_count;
  const char **unknown_names;
  int *unknown_indexes;
};

TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void) {
  return MEM_NEW(TF_ImportGraphDefOptions, 1);
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options) {
  if (options) arena_free(&options->arena);
  mem_free(options);
}

static const char *keep_text(TF_ImportGraphDefOptions *options, const char *text) {
  options->got_null |= !text;
  const char *copy = arena_text(&options->arena, bytes_of(text ? text : ""));
  options->is_out_of_memory |= !copy;
  return copy;
}

static const char *spell(TF_ImportGraphDefOptions *options, const char *node, int index) {
  options->got_null |= !node;
  if (!node) return "";
  const char *text = index == -1 ? arena_format(&options->arena, "^%s", node)
                                 : arena_format(&options->arena, "%s:%d", node, index);
  options->is_out_of_memory |= !text;
  return text;
}

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options, const char *prefix) {
  options->prefix = keep_text(options, prefix);
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options,
                                              const char *device) {
  options->default_device = keep_text(options, device);
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions *options,
                                              unsigned char enable) {
  options->uniquifies_names = enable;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions *options,
                                               unsigned char enable) {
  options->uniquifies_prefix = enable;
}

// On one device, every colocation holds.
void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions *options,
                                                              unsigned char enable) {
  (void)options, (void)enable;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options, const char *node,
                                             int index, TF_Output replacement) {
  const InputMapping mapping = {spell(options, node, index), replacement};
  const Source source = {keep_text(options, node), index};
  options->is_out_of_memory |= !ARRAY_PUSH(&options->arena, &options->mappings, mapping) ||
                               !ARRAY_PUSH(&options->arena, &options->mapped_sources, source);
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions *options,
                                                    const char *node, TF_Operation *replacement) {
  TF_ImportGraphDefOptionsAddInputMapping(options, node, -1, node_output(replacement, -1));
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions *options,
                                                  TF_Operation *control) {
  options->got_null |= !control;
  options->is_out_of_memory |= !ARRAY_PUSH(&options->arena, &options->controls, control);
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions *options, const char *node,
                                             int index) {
  const char *text = spell(options, node, index);
  options->is_out_of_memory |= !ARRAY_PUSH(&options->arena, &options->wanted_values, text);
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions *options) {
  return options->wanted_values.count;
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions *options,
                                                const char *node) {
  const char *text = keep_text(options, node);
  options->is_out_of_memory |= !ARRAY_PUSH(&options->arena, &options->wanted_nodes, text);
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions *options) {
  return options->wanted_nodes.count;
}

// Allocates all that the results can need, so that nothing fails once the graph has changed.
static bool make_room(TF_ImportGraphDefResults *results, const TF_ImportGraphDefOptions *options) {
  Arena *arena = &results->arena;
  const int mapping_count = options->mappings.count;
  results->node_count = options->wanted_nodes.count;
  results->value_count = options->wanted_values.count;
  results->found = (ImportResults){ARENA_NEW(arena, Node *, results->node_count),
                                   ARENA_NEW(arena, Value, results->value_count),
                                   ARENA_NEW(arena, bool, mapping_count)};
  results->unknown_names = ARENA_NEW(arena, const char *, mapping_count);
  results->unknown_indexes = ARENA_NEW(arena, int, mapping_count);
  if (!results->unknown_names || !results->unknown_indexes) return false;
  for (int i = 0; i < mapping_count; i++) {
    results->unknown_names[i] = arena_text(arena, bytes_of(options->mapped_sources.items[i].node));
    if (!results->unknown_names[i]) return false;
  }
  return results->found.nodes && results->found.values && results->found.is_mapping_unknown;
}

static bool import(TF_Graph *graph, Bytes graph_def, const TF_ImportGraphDefOptions *given,
                   TF_ImportGraphDefResults *results, Error *error) {
  if (!results || given->is_out_of_memory || !make_room(results, given))
    return out_of_memory(error);
  const ImportOptions options = {.prefix = given->prefix,
                                 .default_device = given->default_device,
                                 .uniquifies_names = given->uniquifies_names,
                                 .uniquifies_prefix = given->uniquifies_prefix,
                                 .mappings = given->mappings.items,
                                 .mapping_count = given->mappings.count,
                                 .controls = given->controls.items,
                                 .control_count = given->controls.count,
                                 .wanted_nodes = given->wanted_nodes.items,
                                 .wanted_node_count = given->wanted_nodes.count,
                                 .wanted_values = given->wanted_values.items,
                                 .wanted_value_count = given->wanted_values.count};
  mutex_lock(&graph->lock);
  const bool ok = graph_import(graph, graph_def, &options, &results->found, error);
  mutex_unlock(&graph->lock);
  for (int i = 0; ok && i < options.mapping_count; i++) {
    if (!results->found.is_mapping_unknown[i]) continue;
    results->unknown_names[results->unknown_count] = results->unknown_names[i];
    results->unknown_indexes[results->unknown_count++] = given->mapped_sources.items[i].index;
  }
  return ok;
}

TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResults(TF_Graph *graph,
                                                            const TF_Buffer *graph_def,
                                                            const TF_ImportGraphDefOptions *options,
                                                            TF_Status *status) {
  static const TF_ImportGraphDefOptions defaults;
  REQUIRE_ARGUMENTS(status, graph && buffer_is_whole(graph_def) && !(options && options->got_null),
                    NULL);
  TF_ImportGraphDefResults *results = MEM_NEW(TF_ImportGraphDefResults, 1);
  if (import(graph, buffer_bytes(graph_def), options ? options : &defaults, results, status)) {
    return results;
  }
  TF_DeleteImportGraphDefResults(results);
  return NULL;
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph *graph, const TF_Buffer *graph_def,
                                             const TF_ImportGraphDefOptions *options,
                                             TF_Output *outputs, int count, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, options, );
  if (count != options->wanted_values.count || (count > 0 && !outputs)) {
    error_set(status, CODE_INVALID_ARGUMENT,
              "there is room for %d outputs, but the options ask for %d", outputs ? count : 0,
              options->wanted_values.count);
    return;
  }
  TF_ImportGraphDefResults *results =
      TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
  for (int i = 0; results && i < count; i++) outputs[i] = results->found.values[i];
  TF_DeleteImportGraphDefResults(results);
}

void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                            const TF_ImportGraphDefOptions *options, TF_Status *status) {
  TF_DeleteImportGraphDefResults(
      TF_GraphImportGraphDefWithResults(graph, graph_def, options, status));
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults *results, int *count,
                                           TF_Output **outputs) {
  *count = results->value_count;
  *outputs = results->found.values;
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults *results, int *count,
                                              TF_Operation ***operations) {
  *count = results->node_count;
  *operations = results->found.nodes;
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults *results,
                                                        int *count, const char ***nodes,
                                                        int **indexes) {
  *count = results->unknown_count;
  *nodes = results->unknown_names;
  *indexes = results->unknown_indexes;
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults *results) {
  if (results) arena_free(&results->arena);
  mem_free(results);
}
