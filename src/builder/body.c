// Functions recorded from callbacks.
#include "builder/body.h"

#include "ops/registry.h"

enum { DEEPEST_NESTING = 100 };

typedef struct {
  int count;
  Operand items[];
} OperandList;

static void release_operands(void *pointer) {
  OperandList *list = pointer;
  for (int i = 0; i < list->count; i++) operand_release(&list->items[i]);
}

Operand *operands_create(int count, Arena *arena, Error *error) {
  OperandList *list = arena_alloc(arena, 1, sizeof *list + (size_t)count * sizeof(Operand));
  if (!list || !arena_defer(arena, release_operands, list)) return out_of_memory(error), NULL;
  list->count = count;
  return list->items;
}

// `object` is NULL after an error.
static void *hold(Arena *arena, void *object, Error *error) {
  return object_give_to(object, arena, error) ? object : NULL;
}

static void release_library(void *library) { library_release(library); }

Library *library_in_arena(Arena *arena, Error *error) {
  Library *library = library_create(op_find, error);
  return library && (arena_defer(arena, release_library, library) || out_of_memory(error)) ? library
                                                                                           : NULL;
}

static const Operand **add_parameters(Graph *graph, const Parameter *parameters, int count,
                                      Arena *arena, Error *error) {
  Operand *borrowed = ARENA_NEW(arena, Operand, count);
  const Operand **inputs = ARENA_NEW(arena, const Operand *, count);
  for (int i = 0; i < count; i++) {
    const Parameter *parameter = &parameters[i];
    const char *name = arena_format(arena, "input_%d", i);
    if (!borrowed || !inputs || !name) return out_of_memory(error), NULL;
    borrowed[i].value.node = graph_add_parameter(graph, name, parameter->type, &parameter->shape,
                                                 parameter->held, error);
    if (!borrowed[i].value.node) return NULL;
    inputs[i] = &borrowed[i];
  }
  if (!inputs) out_of_memory(error);
  return inputs;
}

bool body_capture_like(Canvas *canvas, const Canvas *sibling, Error *error) {
  Value value;
  for (int i = 0; i < sibling->captures.count; i++) {
    if (!canvas_value(canvas, &sibling->captures.items[i]->source, "", &value, error)) return false;
  }
  return true;
}

// No other thread has seen the canvas, or can add to it once it is final.
Canvas *body_record(const Builder *outer, Body body, const Parameter *parameters,
                    const Canvas *sibling, Arena *arena, Error *error) {
  const Recording *around = recorder_settings(outer);
  const int depth = around ? around->canvas->depth + 1 : 1;
  if (depth > DEEPEST_NESTING) {
    error_set(error, CODE_INVALID_ARGUMENT, "functions may nest only %d deep", DEEPEST_NESTING);
    return NULL;
  }
  Canvas *canvas = hold(arena, canvas_create(op_find, depth, error), error);
  if (!canvas) return NULL;
  Graph *graph = canvas->graph;
  const Recording settings = recording_on(canvas);
  Builder *recorder = hold(arena, recorder_create(&settings, error), error);
  const Operand **inputs =
      recorder ? add_parameters(graph, parameters, body.input_count, arena, error) : NULL;
  Operand *outputs = inputs ? operands_create(body.output_count, arena, error) : NULL;
  if (!outputs || (sibling && !body_capture_like(canvas, sibling, error)) ||
      !body.run(body.context, recorder, inputs, outputs, error)) {
    return NULL;
  }
  canvas->is_final = true;
  for (int i = 0; i < body.output_count; i++) {
    Value value;
    if (!canvas_value(canvas, &outputs[i], "", &value, error)) return NULL;
    if (!ARRAY_PUSH(&graph->arena, &graph->results, value)) return out_of_memory(error), NULL;
  }
  return canvas;
}

const Operand **body_arguments(const Canvas *canvas, const Operand *const *inputs, int count,
                               Arena *arena, Error *error) {
  const Operand **arguments = ARENA_NEW(arena, const Operand *, count + canvas->captures.count);
  if (!arguments) return out_of_memory(error), NULL;
  for (int i = 0; i < count; i++) arguments[i] = inputs[i];
  for (int i = 0; i < canvas->captures.count; i++)
    arguments[count + i] = &canvas->captures.items[i]->source;
  return arguments;
}
