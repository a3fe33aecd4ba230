// Gives a network the graph, session and signature that a SavedModel would have.
#include "base/memory.h"
#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "graph/export.h"
#include "models/keras/keras.h"
#include "proto/saved_model.pb-c.h"
#include "train/stage.h"

// Has the nodes that follow named "<role>_<index>", and run after the pass's effects.
static void name_next(Stage *stage, const char *role, int index) {
  Sheet *sheet = &stage->sheet;
  if (sheet->has_failed) return;
  Recording settings = *recorder_settings(sheet->builder);
  settings.name = arena_format(&sheet->arena, "%s_%d", role, index);
  settings.controls = stage->forward.effects.items;
  settings.control_count = stage->forward.effects.count;
  if (!sheet_check(sheet, settings.name || out_of_memory(sheet->error))) return;
  Builder *recorder = sheet_hold(sheet, recorder_create(&settings, sheet->error));
  if (recorder) sheet->builder = recorder;
}

static void record(Stage *stage, Trainable *network) {
  Sheet *sheet = &stage->sheet;
  Builder *unnamed = sheet->builder;
  Signal *inputs = SHEET_NEW(sheet, Signal, network->inputs.count);
  Signal *outputs = SHEET_NEW(sheet, Signal, network->outputs.count);
  if (!outputs) return;
  for (int i = 0; i < network->inputs.count; i++) {
    name_next(stage, "input", i);
    inputs[i].value =
        stage_feed(stage, network->inputs.items[i].type, &network->inputs.items[i].shape);
  }
  sheet->builder = unnamed;
  for (int i = 0; i < network->weights.count; i++) {
    Weight *weight = network->weights.items[i];
    forward_bind(&stage->forward, weight, stage_declare(sheet, weight, weight->name));
  }
  network->forward(network, &stage->forward, inputs, outputs);
  forward_commit(&stage->forward);
  for (int i = 0; i < network->outputs.count; i++) {
    name_next(stage, "output", i);
    OP("Identity", outputs[i].value);
  }
}

// NULL when out of memory.
static Pb__TensorInfoEntry **describe(const TrainablePorts *ports, const char *role, Arena *arena) {
  Pb__TensorInfoEntry **entries =
      message_create_list(&pb__tensor_info_entry__descriptor, (size_t)ports->count, arena);
  for (int i = 0; entries && i < ports->count; i++) {
    Pb__TensorInfo *info = entries[i]->value = message_create(&pb__tensor_info__descriptor, arena);
    if (!info) return NULL;
    entries[i]->key = arena_format(arena, "%s_%d", role, i);
    info->encoding_case = PB__TENSOR_INFO__ENCODING_NAME;
    info->name = arena_format(arena, "%s_%d:0", role, i);
    info->dtype = (Pb__DataType)ports->items[i].type;
    info->tensor_shape = shape_to_proto(&ports->items[i].shape, arena);
    if (!entries[i]->key || !info->name || !info->tensor_shape) return NULL;
  }
  return entries;
}

static bool pack_meta_graph(const Trainable *network, const Graph *graph, Arena *arena,
                            Bytes *bytes, Error *error) {
  Pb__SignatureDef signature = PB__SIGNATURE_DEF__INIT;
  signature.method_name = (char[]){"tensorflow/serving/predict"};
  signature.n_inputs = (size_t)network->inputs.count;
  signature.inputs = describe(&network->inputs, "input", arena);
  signature.n_outputs = (size_t)network->outputs.count;
  signature.outputs = describe(&network->outputs, "output", arena);
  if (!signature.inputs || !signature.outputs) return out_of_memory(error);
  Pb__MetaGraphDef__SignatureDefEntry entry = PB__META_GRAPH_DEF__SIGNATURE_DEF_ENTRY__INIT;
  entry.key = (char[]){"serving_default"};
  entry.value = &signature;
  Pb__MetaGraphDef__MetaInfoDef info = PB__META_GRAPH_DEF__META_INFO_DEF__INIT;
  info.n_tags = 1;
  info.tags = (char *[]){(char[]){"serve"}};
  Bytes nodes;
  if (!graph_export(graph, false, &nodes, error)) return false;
  Pb__MetaGraphDef def = PB__META_GRAPH_DEF__INIT;
  def.meta_info_def = &info;
  def.graph_def = bytes_field(nodes);
  def.n_signature_def = 1;
  def.signature_def = (Pb__MetaGraphDef__SignatureDefEntry *[]){&entry};
  const bool ok = message_pack(&def, bytes, error);
  mem_free((void *)nodes.data);
  return ok;
}

Session *keras_serve(Trainable *network, const SessionOptions *options, Graph *graph,
                     Bytes *meta_graph_def, Error *error) {
  Stage stage;
  stage_open_in(&stage, graph, false, error);
  record(&stage, network);
  const bool ok = stage_start_session(&stage, options) &&
                  (!meta_graph_def ||
                   pack_meta_graph(network, graph, &stage.sheet.arena, meta_graph_def, error));
  Session *session = ok ? stage.session : NULL;
  if (ok) stage.session = NULL;
  stage_close(&stage);
  if (!ok) graph_truncate(graph, 0);
  return session;
}
