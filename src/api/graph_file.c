// Importing and exporting graphs.
#include <beck/buffer.h>
#include <beck/graph_file.h>

#include "api/session.h"
#include "base/path_resolve.h"
#include "graph/export.h"
#include "graph/function.h"
#include "graph/import.h"
#include "models/meta_graph_file.h"
#include "models/saver.h"
#include "models/transform/transform.h"

typedef bool (*Importer)(Graph *graph, Bytes file, const ImportOptions *options,
                         const ImportResults *results, Error *error);

typedef struct {
  Importer importer;
  ImportOptions options;
  ImportResults results;
} Import;

static bool read_options(Call *call, const Canvas *canvas, const beck_import_options *given,
                         Import *import) {
  check_array(call, given->inputs, given->input_count, "inputs");
  check_array(call, given->outputs, given->output_count, "outputs");
  check_array(call, given->nodes, given->node_count, "nodes");
  InputMapping *mappings = CALL_NEW(call, InputMapping, given->input_count);
  const char **values = CALL_NEW(call, const char *, given->output_count);
  const char **nodes = CALL_NEW(call, const char *, given->node_count);
  import->results = (ImportResults){CALL_NEW(call, Node *, given->node_count),
                                    CALL_NEW(call, Value, given->output_count),
                                    CALL_NEW(call, bool, given->input_count)};
  if (!mappings || !values || !nodes) return false;
  for (int i = 0; i < given->input_count; i++) {
    const Value value = pin_value(call, given->inputs[i].tensor);
    mappings[i] = (InputMapping){given->inputs[i].name, value};
    if (value.node && check_given(call, mappings[i].name, "an input's name")) {
      canvas_check_owns(canvas, value.node, call->error);
    }
  }
  for (int i = 0; i < given->output_count; i++) values[i] = given->outputs[i].name;
  for (int i = 0; i < given->node_count; i++) nodes[i] = given->nodes[i].name;
  import->options = (ImportOptions){.prefix = given->prefix,
                                    .uniquifies_names = given->renames,
                                    .uniquifies_prefix = given->renames,
                                    .mappings = mappings,
                                    .mapping_count = given->input_count,
                                    .wanted_nodes = nodes,
                                    .wanted_values = values,
                                    .wanted_node_count = given->node_count,
                                    .wanted_value_count = given->output_count};
  return check_texts(call, values, given->output_count, "outputs' names") &&
         check_texts(call, nodes, given->node_count, "nodes' names");
}

// A mapping that matches nothing is most likely misspelled.
static void import_checked(Graph *graph, Bytes bytes, const Import *import, Error *error) {
  const int node_count = graph->nodes.count, function_count = library_count(graph->library);
  if (!import->importer(graph, bytes, &import->options, &import->results, error)) return;
  for (int i = 0; i < import->options.mapping_count; i++) {
    if (!import->results.is_mapping_unknown[i]) continue;
    graph_truncate(graph, node_count);
    library_truncate(graph->library, function_count);
    error_set(error, CODE_INVALID_ARGUMENT, "the input '%s' is not in the GraphDef",
              import->options.mappings[i].name);
    return;
  }
}

static void import_bytes(beck_scope scope, beck_graph graph, const void *data, size_t size,
                         const beck_import_options *options, Importer importer) {
  CALL(scope);
  Canvas *canvas = pin_graph(call, graph);
  const beck_import_options given = options ? *options : (beck_import_options){0};
  Import import = {.importer = importer};
  if (canvas && check_bytes(call, data, size) && read_options(call, canvas, &given, &import) &&
      canvas_lock_to_add(canvas, call->error)) {
    import_checked(canvas->graph, borrow_bytes(data, size), &import, call->error);
    canvas_unlock(canvas);
  }
  const ImportResults found = call_ok(call) ? import.results : (ImportResults){0};
  for (int i = 0; given.outputs && i < given.output_count; i++) {
    given.outputs[i].tensor = give_value(call, found.values ? found.values[i] : (Value){0});
  }
  for (int i = 0; given.nodes && i < given.node_count; i++) {
    given.nodes[i].node = give_node(call, found.nodes ? found.nodes[i] : NULL);
  }
}

static void import_file(beck_scope scope, beck_graph graph, const char *path,
                        const beck_import_options *options, Importer importer) {
  CALL(scope);
  if (check_given(call, path, "the path")) path_check_regular(path, call->error);
  const beck_buffer file = beck_buffer_load(scope, path);
  const beck_bytes bytes = beck_buffer_view(scope, file);
  const bool was_read = call_ok(call);
  import_bytes(scope, graph, bytes.data, bytes.size, options, importer);
  if (was_read && !call_ok(call)) error_add_context(call->error, "%s", path);
  beck_close(file);
}

void beck_graph_import(beck_scope scope, beck_graph graph, const void *data, size_t size,
                       const beck_import_options *options) {
  import_bytes(scope, graph, data, size, options, graph_import);
}

void beck_graph_import_meta(beck_scope scope, beck_graph graph, const void *data, size_t size,
                            const beck_import_options *options) {
  import_bytes(scope, graph, data, size, options, meta_graph_import);
}

void beck_graph_import_file(beck_scope scope, beck_graph graph, const char *path,
                            const beck_import_options *options) {
  import_file(scope, graph, path, options, graph_import);
}

void beck_graph_import_meta_file(beck_scope scope, beck_graph graph, const char *path,
                                 const beck_import_options *options) {
  import_file(scope, graph, path, options, meta_graph_import);
}

static beck_buffer export_with(beck_scope scope, beck_graph graph, bool with_shapes,
                               bool (*exporter)(const Graph *, bool, Bytes *, Error *)) {
  CALL(scope);
  const Canvas *canvas = pin_graph(call, graph);
  if (!canvas) return (beck_buffer){0};
  Bytes message;
  canvas_lock(canvas);
  const bool is_exported = exporter(canvas->graph, with_shapes, &message, call->error);
  canvas_unlock(canvas);
  return is_exported ? give_buffer(call, message) : (beck_buffer){0};
}

beck_buffer beck_graph_export(beck_scope scope, beck_graph graph, bool with_shapes) {
  return export_with(scope, graph, with_shapes, graph_export);
}

beck_buffer beck_graph_export_meta(beck_scope scope, beck_graph graph) {
  return export_with(scope, graph, true, meta_graph_export);
}

beck_buffer beck_graph_def_transform(beck_scope scope, const void *data, size_t size,
                                     const char *inputs, const char *outputs,
                                     const char *transforms) {
  CALL(scope);
  Bytes result;
  const bool ok = check_bytes(call, data, size) &&
                  check_given(call, inputs, "the list of inputs") &&
                  check_given(call, outputs, "the list of outputs") &&
                  check_given(call, transforms, "the list of transforms") &&
                  graph_def_transform(borrow_bytes(data, size), inputs, outputs, transforms,
                                      &result, call->error);
  return ok ? give_buffer(call, result) : (beck_buffer){0};
}

static void use_checkpoint(beck_scope scope, beck_session session, const char *collection,
                           const char *prefix,
                           bool (*action)(Graph *, Session *, const char *, const char *,
                                          Error *)) {
  CALL(scope);
  const SharedSession *shared = pin_session(call, session);
  if (shared && check_given(call, collection, "the collection's name") &&
      check_given(call, prefix, "the prefix")) {
    action(shared->canvas->graph, shared->session, collection, prefix, call->error);
  }
}

void beck_session_save(beck_scope scope, beck_session session, const char *collection,
                       const char *prefix) {
  use_checkpoint(scope, session, collection, prefix, variables_save);
}

void beck_session_restore(beck_scope scope, beck_session session, const char *collection,
                          const char *prefix) {
  use_checkpoint(scope, session, collection, prefix, variables_restore);
}
