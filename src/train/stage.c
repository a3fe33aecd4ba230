// Records a private graph, and lends its session the weights' variables.
#include "train/stage.h"

#include "graph/resources.h"
#include "ops/registry.h"

Term stage_declare(Sheet *sheet, const Weight *weight, const char *name) {
  return term_apply(sheet, "VarHandleOp", NO_TERMS,
                    ATTRS(type_attr("dtype", weight->type), shape_attr("shape", &weight->shape),
                          string_attr("shared_name", name)));
}

// Weights of different owners may have one name, so a number goes before it.
static Term declare_weight(Sheet *sheet, Weight *weight) {
  const int number = recorder_settings(sheet->builder)->canvas->graph->nodes.count;
  const char *name = arena_format(&sheet->arena, "%d/%s", number, weight->name);
  if (!sheet_check(sheet, name || out_of_memory(sheet->error))) return &sheet->failure;
  return stage_declare(sheet, weight, name);
}

// Takes over the reference to the canvas, which is NULL after an error.
static void open_on(Stage *stage, Canvas *canvas, bool is_training, Error *error) {
  *stage = (Stage){.forward = {&stage->sheet, is_training, .declare = declare_weight}};
  const Recording settings = recording_on(canvas);
  Builder *recorder = canvas ? recorder_create(&settings, error) : NULL;
  object_release((Object *)canvas);
  sheet_open(&stage->sheet, recorder, error);
  sheet_check(&stage->sheet, object_give_to((Object *)recorder, &stage->sheet.arena, error));
}

void stage_open(Stage *stage, bool is_training, Error *error) {
  Canvas *canvas = canvas_create(op_find, 0, error);
  if (canvas) canvas->is_private = true;
  open_on(stage, canvas, is_training, error);
}

void stage_open_in(Stage *stage, Graph *graph, bool is_training, Error *error) {
  graph_retain(graph);
  open_on(stage, canvas_around(graph, 0, error), is_training, error);
}

void stage_close(Stage *stage) {
  session_destroy(stage->session);
  sheet_close(&stage->sheet);
  *stage = (Stage){0};
}

Term stage_feed(Stage *stage, DType type, const Shape *shape) {
  Sheet *sheet = &stage->sheet;
  const Term feed = term_apply(sheet, "Placeholder", NO_TERMS,
                               ATTRS(type_attr("dtype", type), shape_attr("shape", shape)));
  sheet_check(sheet, ARRAY_PUSH(&sheet->arena, &stage->feeds, feed->operand.value) ||
                         out_of_memory(sheet->error));
  return feed;
}

const Signal *stage_apply(Stage *stage, Trainable *trainable) {
  Signal *inputs = SHEET_NEW(&stage->sheet, Signal, trainable->inputs.count);
  Signal *outputs = SHEET_NEW(&stage->sheet, Signal, trainable->outputs.count);
  if (!outputs) return NULL;
  for (int i = 0; i < trainable->inputs.count; i++) {
    const TrainablePort *port = &trainable->inputs.items[i];
    inputs[i].value = stage_feed(stage, port->type, &port->shape);
  }
  trainable->forward(trainable, &stage->forward, inputs, outputs);
  return stage->sheet.has_failed ? NULL : outputs;
}

static Object *share_variable(const void *weight) {
  return object_retain(&((const Weight *)weight)->variable->object);
}

bool stage_start_session(Stage *stage, const SessionOptions *options) {
  Sheet *sheet = &stage->sheet;
  const Forward *forward = &stage->forward;
  if (sheet->has_failed) return false;
  stage->session =
      session_create(recorder_settings(sheet->builder)->canvas->graph, options, sheet->error);
  if (!stage->session) return false;
  for (int i = 0; i < forward->uses.count; i++) {
    const WeightUse *use = forward->uses.items[i];
    if (!use->handle) continue;
    const char *name = node_attr(use->handle->node, "shared_name")->string.data;
    if (!resources_get(session_resources(stage->session), &variable_kind, "", name, share_variable,
                       use->weight, sheet->error)) {
      return false;
    }
  }
  return session_share_variables(stage->session, sheet->error);
}

bool stage_finish(Stage *stage, Terms fetches, const SessionOptions *options) {
  Sheet *sheet = &stage->sheet;
  const Forward *forward = &stage->forward;
  Value *values = SHEET_NEW(sheet, Value, fetches.count);
  if (!values || !stage_start_session(stage, options)) return false;
  for (int i = 0; i < fetches.count; i++) values[i] = fetches.items[i]->operand.value;
  const Endpoints endpoints = {{stage->feeds.items, stage->feeds.count},
                               {values, fetches.count},
                               forward->effects.items,
                               forward->effects.count};
  stage->program = session_program(stage->session, &endpoints, sheet->error);
  return stage->program;
}
