// The builder that adds each op to a graph.
#include "builder/recorder.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "graph/function.h"
#include "graph/names.h"

typedef struct {
  Builder builder;
  Recording settings;
  Arena arena;
  int64_t memory[16];
} Recorder;

static void destroy(Object *object) {
  Recorder *recorder = (Recorder *)object;
  object_release(&recorder->settings.canvas->object);
  arena_free(&recorder->arena);
  mem_free(recorder);
}

static const ObjectKind recorder_kind = {"graph scope", .destroy = destroy};

const Recording *recorder_settings(const Builder *builder) {
  return builder && builder->object.kind == &recorder_kind ? &((const Recorder *)builder)->settings
                                                           : NULL;
}

const char *recording_next_name(const Recording *settings, const char *type, Arena *arena,
                                Error *error) {
  const char *base =
      arena_format(arena, "%s%s", settings->prefix, *settings->name ? settings->name : type);
  const char *name = base ? graph_unique_name(settings->canvas->graph, base, NULL, arena) : NULL;
  if (!name) out_of_memory(error);
  return name;
}

static bool add_functions(Graph *graph, Library *functions, Error *error) {
  if (!functions || functions == graph->library) return true;
  Library *library = graph_library(graph, error);
  return library && library_add_all(library, functions, error);
}

// Every call of a function runs all of its stateful nodes, as the code that it came from did.
static Node *add_node(const Recording *settings, const OpRequest *request, Arena *arena,
                      Error *error) {
  Canvas *canvas = settings->canvas;
  Graph *graph = canvas->graph;
  const OpDef *def = request->def;
  Value *inputs = ARENA_NEW(arena, Value, request->input_count);
  if (!inputs) return out_of_memory(error), NULL;
  for (int i = 0; i < request->input_count; i++) {
    if (!canvas_value(canvas, request->inputs[i], settings->prefix, &inputs[i], error)) return NULL;
  }
  NodeSpec spec = {.type = def->name,
                   .def = op_has(def, OP_IS_FUNCTION) ? NULL : def,
                   .name = recording_next_name(settings, def->name, arena, error),
                   .device = settings->device,
                   .inputs = {inputs, request->input_count},
                   .controls = settings->controls,
                   .control_count = settings->control_count,
                   .attrs = request->attrs};
  Node *node = spec.name && add_functions(graph, request->library, error)
                   ? graph_add(graph, &spec, error)
                   : NULL;
  if (node && canvas->depth && op_has(def, OP_STATEFUL) &&
      !ARRAY_PUSH(&graph->arena, &graph->effects, node)) {
    return out_of_memory(error), NULL;
  }
  return node;
}

static bool apply(Builder *builder, const OpRequest *request, OpResults *results, Error *error) {
  const Recording *settings = recorder_settings(builder);
  Graph *graph = settings->canvas->graph;
  if (!may_go_on(error) || !canvas_lock_to_add(settings->canvas, error)) return false;
  const int node_count = graph->nodes.count, parameter_count = graph->parameters.count;
  const int effect_count = graph->effects.count, function_count = library_count(graph->library);
  Value memory[64];
  Arena arena = arena_over(memory, sizeof memory);
  Node *node = add_node(settings, request, &arena, error);
  arena_free(&arena);
  if (node && results->count &&
      !check_output_count(request->def, node->output_count, results->count, error)) {
    node = NULL;
  }
  if (!node) {  // Captures stay, since the canvas lists them.
    const bool has_captured = graph->parameters.count > parameter_count;
    graph_truncate(graph, has_captured
                              ? graph->parameters.items[graph->parameters.count - 1]->id + 1
                              : node_count);
    graph->effects.count = effect_count;
    library_truncate(graph->library, function_count);
  }
  canvas_unlock(settings->canvas);
  results->node = node;
  for (int i = 0; node && i < results->count; i++)
    results->items[i] = operand_of_value(node_output(node, i));
  return node != NULL;
}

Builder *recorder_create(const Recording *settings, Error *error) {
  Recorder *recorder = MEM_NEW(Recorder, 1);
  if (!recorder) return out_of_memory(error), NULL;
  object_init(&recorder->builder.object, &recorder_kind);
  recorder->builder.apply = apply;
  recorder->arena = arena_over(recorder->memory, sizeof recorder->memory);
  Arena *arena = &recorder->arena;
  const Recording copy = {(Canvas *)object_retain(&settings->canvas->object),
                          arena_text(arena, bytes_of(settings->prefix)),
                          arena_text(arena, bytes_of(settings->name)),
                          arena_text(arena, bytes_of(settings->device)),
                          ARENA_COPY(arena, settings->controls, settings->control_count),
                          settings->control_count};
  recorder->settings = copy;
  if (copy.prefix && copy.name && copy.device && copy.controls) return &recorder->builder;
  destroy(&recorder->builder.object);
  return out_of_memory(error), NULL;
}
