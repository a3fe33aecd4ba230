// Records each network as a function, and builds the graph around them: variables, a call for each
// signature, and a saver. Python loads the functions through the object graph, and all other
// readers use the graph.
#include "models/export.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "builder/body.h"
#include "formats/checkpoint.h"
#include "formats/tensor_proto.h"
#include "graph/export.h"
#include "graph/names.h"
#include "models/model_folder.h"
#include "models/object_graph.h"
#include "ops/registry.h"
#include "proto/saved_model.pb-c.h"
#include "tensor/string_element.h"

typedef struct {
  Sheet *sheet;  // Applies no ops: it holds the memory and the first error.
  Graph *graph;
  WeightList weights;
  ValueList handles;  // One for each weight.
  // Of the checkpoint: the weights, and then the object graph.
  CheckpointKey *keys;
  const Tensor **values;
} Exporter;

// A name that TensorFlow would refuse gives way to the op's.
static Value add_node(Exporter *exporter, NodeSpec spec) {
  Sheet *sheet = exporter->sheet;
  if (sheet->has_failed || !sheet_check(sheet, may_go_on(sheet->error))) return (Value){0};
  Error invalid;
  const char *base = spec.name && name_check(spec.name, &invalid) ? spec.name : spec.type;
  spec.name =
      sheet_need(sheet, (void *)graph_unique_name(exporter->graph, base, NULL, &sheet->arena));
  Node *node = spec.name ? graph_add(exporter->graph, &spec, sheet->error) : NULL;
  sheet_check(sheet, node);
  return node_output(node, 0);
}

static Value add_placeholder(Exporter *exporter, const char *name, DType type, const Shape *shape) {
  return add_node(exporter,
                  (NodeSpec){.type = "Placeholder",
                             .name = name,
                             .attrs = ATTRS(type_attr("dtype", type), shape_attr("shape", shape))});
}

static char *tensor_name(Sheet *sheet, Value value) {
  return !value.node ? NULL
                     : sheet_need(sheet, arena_format(&sheet->arena, "%s:%d", value.node->name,
                                                      value.index));
}

// The weight's place among all. It gets a variable when it is first met.
static int place_weight(Exporter *exporter, Weight *weight) {
  Sheet *sheet = exporter->sheet;
  WeightList *weights = &exporter->weights;
  int place = 0;
  while (place < weights->count && weights->items[place]->variable != weight->variable) place++;
  if (place < weights->count || sheet->has_failed ||
      !sheet_check(sheet, weights_add(weights, weight, &sheet->arena, sheet->error)))
    return place;
  const char *name = weights->items[place]->name;
  const Value handle =
      add_node(exporter, (NodeSpec){.type = "VarHandleOp",
                                    .name = name,
                                    .attrs = ATTRS(type_attr("dtype", weight->type),
                                                   shape_attr("shape", &weight->shape),
                                                   string_attr("shared_name", name))});
  sheet_check(sheet,
              ARRAY_PUSH(&sheet->arena, &exporter->handles, handle) || out_of_memory(sheet->error));
  return place;
}

static int compare_ports(const void *first, const void *second) {
  return strcmp(((const TrainablePort *)first)->name, ((const TrainablePort *)second)->name);
}

static TrainablePorts sorted_ports(Sheet *sheet, const TrainablePorts *ports, const char *role) {
  TrainablePorts sorted = {SHEET_NEW(sheet, TrainablePort, ports->count), 0, ports->count};
  if (!sorted.items) return sorted;
  for (; sorted.count < ports->count; sorted.count++)
    sorted.items[sorted.count] = ports->items[sorted.count];
  qsort(sorted.items, (size_t)sorted.count, sizeof *sorted.items, compare_ports);
  for (int i = 1; i < sorted.count; i++) {
    if (compare_ports(&sorted.items[i - 1], &sorted.items[i])) continue;
    SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "two %s are named '%s'", role, sorted.items[i].name);
  }
  return sorted;
}

static int place_of(const TrainablePorts *ports, const TrainablePort *port) {
  int place = 0;
  while (compare_ports(&ports->items[place], port)) place++;
  return place;
}

typedef struct {
  Trainable *trainable;
  const ExportedSignature *signature;
} Pass;

static bool record_pass(void *context, Builder *builder, const Operand *const *arguments,
                        Operand *results, Error *error) {
  const Pass *pass = context;
  Trainable *trainable = pass->trainable;
  const int input_count = trainable->inputs.count;
  Sheet sheet;
  sheet_open(&sheet, builder, error);
  Forward forward = {.sheet = &sheet};
  Signal *inputs = SHEET_NEW(&sheet, Signal, input_count),
         *outputs = SHEET_NEW(&sheet, Signal, trainable->outputs.count);
  if (!outputs) return sheet_close(&sheet);
  for (int i = 0; i < input_count; i++) {
    inputs[i].value =
        term_of(&sheet, arguments[place_of(&pass->signature->inputs, &trainable->inputs.items[i])]);
  }
  for (int i = 0; i < trainable->weights.count; i++) {
    forward_bind(&forward, trainable->weights.items[i],
                 term_of(&sheet, arguments[input_count + i]));
  }
  trainable->forward(trainable, &forward, inputs, outputs);
  forward_commit(&forward);
  for (int i = 0; i < trainable->outputs.count && !sheet.has_failed; i++) {
    const Term result = OP("Identity", outputs[i].value);
    results[place_of(&pass->signature->outputs, &trainable->outputs.items[i])] =
        operand_share(&result->operand);
  }
  return sheet_close(&sheet);
}

// Gives its name, or NULL after an error.
static const char *add_function(Exporter *exporter, Trainable *trainable,
                                const ExportedSignature *signature) {
  Sheet *sheet = exporter->sheet;
  const int input_count = signature->inputs.count, count = input_count + signature->weight_count;
  // Python tells functions apart by name alone, so equal ones must not share it.
  const char *name = sheet_need(
      sheet, arena_format(&sheet->arena, "signature_%d", library_count(exporter->graph->library)));
  Parameter *parameters = SHEET_NEW(sheet, Parameter, count);
  Held *held = SHEET_NEW(sheet, Held, signature->weight_count);
  if (!held) return NULL;
  for (int i = 0; i < input_count; i++)
    parameters[i] =
        (Parameter){signature->inputs.items[i].type, signature->inputs.items[i].shape, NULL};
  for (int i = 0; i < signature->weight_count; i++) {
    const Weight *weight = trainable->weights.items[i];
    held[i] = (Held){.type = weight->type, .shape = weight->shape, .length = UNKNOWN};
    parameters[input_count + i] = (Parameter){.type = DT_RESOURCE, .held = &held[i]};
  }
  const Body body = {record_pass, &(Pass){trainable, signature}, count, signature->outputs.count};
  const Canvas *canvas = body_record(NULL, body, parameters, NULL, &sheet->arena, sheet->error);
  if (canvas && canvas->captures.count) {
    SHEET_FAIL(sheet, CODE_UNIMPLEMENTED,
               "signature '%s' uses a table or other state that is no weight, which only the model "
               "that it came from can save",
               signature->name);
  }
  if (!sheet_check(sheet, canvas)) return NULL;
  const Function *function =
      library_add_graph(exporter->graph->library, canvas->graph, name, sheet->error);
  return sheet_check(sheet, function) ? function_signature(function)->name : NULL;
}

static Pb__TensorInfoEntry *describe_port(Sheet *sheet, const TrainablePort *port, Value value) {
  Pb__TensorInfo *info =
      NEW_MESSAGE(Pb__TensorInfo, tensor_info, .encoding_case = PB__TENSOR_INFO__ENCODING_NAME,
                  .name = tensor_name(sheet, value), .dtype = (Pb__DataType)port->type,
                  .tensor_shape = sheet_need(sheet, shape_to_proto(&port->shape, &sheet->arena)));
  return NEW_MESSAGE(Pb__TensorInfoEntry, tensor_info_entry, .key = (char *)port->name,
                     .value = info);
}

static Pb__SignatureDef *add_call(Exporter *exporter, const ExportedSignature *signature) {
  Sheet *sheet = exporter->sheet;
  const TrainablePorts *inputs = &signature->inputs, *outputs = &signature->outputs;
  const int count = inputs->count + signature->weight_count;
  Value *arguments = SHEET_NEW(sheet, Value, count);
  DType *types = SHEET_NEW(sheet, DType, outputs->count);
  Pb__TensorInfoEntry **entries =
      SHEET_NEW(sheet, Pb__TensorInfoEntry *, inputs->count + outputs->count);
  if (sheet->has_failed) return NULL;
  for (int i = 0; i < inputs->count; i++) {
    const TrainablePort *port = &inputs->items[i];
    const char *name =
        sheet_need(sheet, arena_format(&sheet->arena, "%s_%s", signature->name, port->name));
    arguments[i] = add_placeholder(exporter, name, port->type, &port->shape);
    entries[i] = describe_port(sheet, port, arguments[i]);
  }
  const Value *handles = exporter->handles.items;
  for (int i = 0; handles && i < signature->weight_count; i++)
    arguments[inputs->count + i] = handles[signature->weights[i]];
  for (int i = 0; i < outputs->count; i++) types[i] = outputs->items[i].type;
  const Value call = add_node(
      exporter,
      (NodeSpec){
          .type = "StatefulPartitionedCall",
          .inputs = {arguments, count},
          .attrs = ATTRS(types_attr("Tout", types, outputs->count),
                         function_attr("f", &(FunctionRef){signature->function_name, NO_ATTRS}))});
  for (int i = 0; i < outputs->count; i++)
    entries[inputs->count + i] =
        describe_port(sheet, &outputs->items[i], node_output(call.node, i));
  return NEW_MESSAGE(Pb__SignatureDef, signature_def, .n_inputs = (size_t)inputs->count,
                     .inputs = entries, .n_outputs = (size_t)outputs->count,
                     .outputs = entries + inputs->count,
                     .method_name = "tensorflow/serving/predict");
}

static Pb__MetaGraphDef__SignatureDefEntry *add_signature(Exporter *exporter,
                                                          const NamedTrainable *named,
                                                          ExportedSignature *signature) {
  Sheet *sheet = exporter->sheet;
  Trainable *trainable = named->trainable;
  if (!trainable->outputs.count)
    SHEET_FAIL(sheet, CODE_FAILED_PRECONDITION, "the network of '%s' has no outputs yet",
               named->name);
  int *places = SHEET_NEW(sheet, int, trainable->weights.count);
  if (!places) return NULL;
  for (int i = 0; i < trainable->weights.count; i++)
    places[i] = place_weight(exporter, trainable->weights.items[i]);
  *signature = (ExportedSignature){.name = named->name,
                                   .inputs = sorted_ports(sheet, &trainable->inputs, "inputs"),
                                   .outputs = sorted_ports(sheet, &trainable->outputs, "outputs"),
                                   .weights = places,
                                   .weight_count = trainable->weights.count};
  if (sheet->has_failed) return NULL;
  signature->function_name = add_function(exporter, trainable, signature);
  return NEW_MESSAGE(Pb__MetaGraphDef__SignatureDefEntry, meta_graph_def__signature_def_entry,
                     .key = (char *)named->name, .value = add_call(exporter, signature));
}

// Has the sheet hold the tensor, if it was made. NULL after an error.
static Tensor *hold_tensor(Sheet *sheet, Tensor *tensor, bool is_made) {
  return sheet_check(sheet, is_made && (tensor_give_to(tensor, &sheet->arena) ||
                                        out_of_memory(sheet->error)))
             ? tensor
             : NULL;
}

static Tensor *new_strings(Sheet *sheet, const Shape *shape) {
  Tensor *tensor = SHEET_NEW(sheet, Tensor, 1);
  return hold_tensor(sheet, tensor,
                     tensor && tensor_create(tensor, DT_STRING, shape, sheet->error));
}

static void set_string(Sheet *sheet, const Tensor *strings, int index, Bytes text) {
  if (!sheet->has_failed)
    sheet_check(sheet,
                string_set((String *)strings->data + index, text) || out_of_memory(sheet->error));
}

static void collect_values(Exporter *exporter, Bytes object_graph) {
  Sheet *sheet = exporter->sheet;
  const int count = exporter->weights.count;
  Tensor *values = SHEET_NEW(sheet, Tensor, count);
  exporter->keys = SHEET_NEW(sheet, CheckpointKey, count + 1);
  exporter->values = SHEET_NEW(sheet, const Tensor *, count + 1);
  if (!exporter->values) return;
  for (int i = 0; i < count && !sheet->has_failed; i++) {
    const Weight *weight = exporter->weights.items[i];
    exporter->keys[i].name = bytes_of(object_key(sheet, weight));
    exporter->values[i] = hold_tensor(
        sheet, &values[i], variable_read(weight->variable, &values[i], NULL, sheet->error));
  }
  exporter->keys[count].name = bytes_of(OBJECT_GRAPH_KEY);
  exporter->values[count] = new_strings(sheet, &(Shape){0});
  set_string(sheet, exporter->values[count], 0, object_graph);
}

static Value add_constant(Exporter *exporter, const char *name, const Tensor *strings) {
  return add_node(exporter, (NodeSpec){.type = "Const",
                                       .name = name,
                                       .attrs = ATTRS(tensor_attr("value", strings),
                                                      type_attr("dtype", DT_STRING))});
}

static Pb__SaverDef *add_saver(Exporter *exporter) {
  enum {
    PREFIX,
    NAMES,
    SLICES,
    FIRST_TENSOR
  };  // The inputs of SaveV2, and but for the tensors of RestoreV2.
  Sheet *sheet = exporter->sheet;
  const int count = exporter->weights.count;
  const Tensor *names = new_strings(sheet, &SHAPE(count + 1)),
               *slices = new_strings(sheet, &SHAPE(count + 1));
  Value *inputs = SHEET_NEW(sheet, Value, FIRST_TENSOR + count + 1);
  DType *types = SHEET_NEW(sheet, DType, count + 1);
  Node **assignments = SHEET_NEW(sheet, Node *, count);
  if (!assignments) return NULL;
  for (int i = 0; i <= count; i++) {
    set_string(sheet, names, i, exporter->keys[i].name);
    types[i] = exporter->values[i]->type;
  }
  inputs[PREFIX] = add_placeholder(exporter, "saver/filename", DT_STRING, &(Shape){0});
  inputs[NAMES] = add_constant(exporter, "saver/names", names);
  inputs[SLICES] = add_constant(exporter, "saver/slices", slices);
  inputs[FIRST_TENSOR + count] = add_constant(exporter, "saver/objects", exporter->values[count]);
  Node *restore =
      add_node(exporter, (NodeSpec){.type = "RestoreV2",
                                    .name = "saver/RestoreV2",
                                    .inputs = {inputs, FIRST_TENSOR},
                                    .attrs = ATTRS(types_attr("dtypes", types, count + 1))})
          .node;
  for (int i = 0; i < count; i++) {
    const Value handle = exporter->handles.items[i];
    inputs[FIRST_TENSOR + i] =
        add_node(exporter, (NodeSpec){.type = "ReadVariableOp",
                                      .name = "saver/read",
                                      .inputs = VALUES(handle),
                                      .attrs = ATTRS(type_attr("dtype", types[i]))});
    assignments[i] =
        add_node(exporter, (NodeSpec){.type = "AssignVariableOp",
                                      .name = "saver/assign",
                                      .inputs = VALUES(handle, node_output(restore, i))})
            .node;
  }
  Node *save = add_node(exporter, (NodeSpec){.type = "SaveV2",
                                             .name = "saver/SaveV2",
                                             .inputs = {inputs, FIRST_TENSOR + count + 1}})
                   .node;
  const Value saved = add_node(exporter, (NodeSpec){.type = "Identity",
                                                    .name = "saver/save",
                                                    .inputs = VALUES(inputs[PREFIX]),
                                                    .controls = &save,
                                                    .control_count = 1});
  const Node *restored = add_node(exporter, (NodeSpec){.type = "NoOp",
                                                       .name = "saver/restore",
                                                       .controls = assignments,
                                                       .control_count = count})
                             .node;
  if (!restored) return NULL;
  return NEW_MESSAGE(
      Pb__SaverDef, saver_def, .filename_tensor_name = tensor_name(sheet, inputs[PREFIX]),
      .save_tensor_name = tensor_name(sheet, saved), .restore_op_name = (char *)restored->name,
      .version = PB__SAVER_DEF__CHECKPOINT_FORMAT_VERSION__V2);
}

static bool write_variables(const void *context, const char *prefix, Error *error) {
  const Exporter *exporter = context;
  return checkpoint_write(prefix, exporter->keys, exporter->values, exporter->weights.count + 1,
                          error);
}

static bool check_names(const NamedTrainable *signatures, int count, Error *error) {
  for (int i = 0; i < count; i++) {
    const char *name = signatures[i].name;
    if (!*name || strstr(name, "__saved_model_") == name)
      return FAIL(error, CODE_INVALID_ARGUMENT, "a signature cannot be named '%s'", name);
    for (int j = 0; j < i; j++) {
      if (same_text(name, signatures[j].name))
        return FAIL(error, CODE_INVALID_ARGUMENT, "two signatures are named '%s'", name);
    }
  }
  return count || FAIL(error, CODE_INVALID_ARGUMENT, "a SavedModel needs a signature");
}

static bool write_model(Exporter *exporter, const NamedTrainable *named, int count,
                        const char *folder) {
  Sheet *sheet = exporter->sheet;
  ExportedSignature *signatures = SHEET_NEW(sheet, ExportedSignature, count);
  Pb__MetaGraphDef__SignatureDefEntry **entries =
      SHEET_NEW(sheet, Pb__MetaGraphDef__SignatureDefEntry *, count);
  for (int i = 0; i < count && !sheet->has_failed; i++)
    entries[i] = add_signature(exporter, &named[i], &signatures[i]);
  const ObjectGraphs objects = object_graphs_write(sheet, signatures, count, &exporter->weights);
  collect_values(exporter, objects.trackable);
  Pb__SaverDef *saver = add_saver(exporter);
  Bytes graph_def;
  if (sheet->has_failed || !graph_export(exporter->graph, false, &graph_def, sheet->error))
    return false;
  Pb__MetaGraphDef__MetaInfoDef *info =
      MESSAGE_OF(Pb__MetaGraphDef__MetaInfoDef, meta_graph_def__meta_info_def, .n_tags = 1,
                 .tags = (char *[]){"serve"});
  const Pb__MetaGraphDef *def = MESSAGE_OF(
      Pb__MetaGraphDef, meta_graph_def, .meta_info_def = info, .graph_def = bytes_field(graph_def),
      .saver_def = saver, .n_signature_def = (size_t)count, .signature_def = entries,
      .object_graph_def = bytes_field(objects.saved));
  ModelContents contents = {.write_variables = write_variables, .context = exporter};
  const bool is_packed = message_pack_in(def, &sheet->arena, &contents.meta_graph, sheet->error);
  mem_free((void *)graph_def.data);
  return is_packed && model_folder_write(folder, &contents, sheet->error);
}

bool saved_model_export(const NamedTrainable *signatures, int count, const char *folder,
                        Error *error) {
  if (!check_names(signatures, count, error)) return false;
  Sheet sheet;
  sheet_open(&sheet, NULL, error);
  Exporter exporter = {&sheet, .graph = graph_create(op_find, error)};
  sheet_check(&sheet, exporter.graph && graph_library(exporter.graph, error) &&
                          write_model(&exporter, signatures, count, folder));
  graph_release(exporter.graph);
  return sheet_close(&sheet);
}
