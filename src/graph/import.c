// Adds the nodes and functions of a serialized GraphDef to a graph.
#include "graph/import.h"

#include "base/macros.h"
#include "graph/function.h"
#include "graph/node_loader.h"

static bool check_versions(const Pb__VersionDef *versions, Error *error) {
  if (!versions) return true;
  bool is_readable = versions->min_consumer <= GRAPH_DEF_VERSION;
  for (size_t i = 0; i < versions->n_bad_consumers; i++) {
    is_readable &= versions->bad_consumers[i] != GRAPH_DEF_VERSION;
  }
  return is_readable ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "the GraphDef of version %d cannot be read as version %d, which Beck reads",
              versions->producer, GRAPH_DEF_VERSION);
}

static bool add_functions(Graph *graph, const Pb__FunctionDefLibrary *proto, Storage *storage,
                          Error *error) {
  if (!proto || proto->n_function == 0) return true;
  Library *library = graph_library(graph, error);
  if (!library) return false;
  size_t total = 0;
  for (size_t i = 0; i < proto->n_function; i++) total += proto->function[i].len;
  if (storage && total < storage->size / 2) storage = NULL;  // Not worth keeping the rest alive.
  for (size_t i = 0; i < proto->n_function; i++) {
    if (!library_add(library, field_bytes(proto->function[i]), storage, error)) return false;
  }
  for (size_t i = 0; i < proto->n_gradient; i++) {
    const Pb__GradientDef *gradient = proto->gradient[i];
    if (!library_set_gradient(library, gradient->function_name, gradient->gradient_func, error)) {
      return false;
    }
  }
  return true;
}

static bool find_results(NodeLoader *loader, const ImportResults *results) {
  const ImportOptions *options = loader->options;
  for (int i = 0; i < options->wanted_node_count; i++) {
    results->nodes[i] = loader_find_node(loader, bytes_of(options->wanted_nodes[i]));
    if (!results->nodes[i]) {
      return FAIL(loader->error, CODE_INVALID_ARGUMENT, "the GraphDef has no node '%s' to return",
                  options->wanted_nodes[i]);
    }
  }
  for (int i = 0; results->is_mapping_unknown && i < options->mapping_count; i++) {
    results->is_mapping_unknown[i] = loader_mapping_is_unknown(loader, &options->mappings[i]);
  }
  ValueList values = {.items = results->values, .capacity = options->wanted_value_count};
  for (int i = 0; i < options->wanted_value_count; i++) {
    if (loader_find_values(loader, options->wanted_values[i], &values)) continue;
    error_add_context(loader->error, "an output to return");
    return false;
  }
  return true;
}

bool graph_import(Graph *graph, Bytes graph_def, const ImportOptions *options,
                  const ImportResults *results, Error *error) {
  static const ImportOptions defaults;
  const int node_count = graph->nodes.count, function_count = library_count(graph->library);
  const struct ArenaCleanup *held_before = graph->arena.cleanups;
  Arena arena = {0};
  NodeLoader loader = {
      .graph = graph, .options = options ? options : &defaults, .arena = &arena, .error = error};
  const Pb__GraphDef *proto = message_unpack(&pb__graph_def__descriptor, graph_def, &arena, error);
  if (proto && proto->versions) loader.producer = proto->versions->producer;
  const bool ok = proto && check_versions(proto->versions, error) &&
                  add_functions(graph, proto->library, loader.options->storage, error) &&
                  loader_add_nodes(&loader, proto->node, proto->n_node) &&
                  (!results || find_results(&loader, results));
  arena_free(&arena);
  if (ok) {
    graph->producer = node_count ? MIN(graph->producer, loader.producer) : loader.producer;
  } else {
    graph_truncate(graph, node_count);
    arena_clean_up_to(&graph->arena, held_before);  // The constants of those nodes.
    library_truncate(graph->library, function_count);
  }
  return ok;
}
