// A loaded model and its signatures. Thread-safe, but for model_destroy, which must be the last
// call. All that these functions give lives as long as the model.
#pragma once

#include "formats/file_set.h"
#include "models/saved_model.h"
#include "ops/variable.h"

typedef struct Model Model;
typedef struct Trainable Trainable;

// An input or output of a signature.
typedef struct {
  const char *name;         // The key that callers use: "images".
  const char *tensor_name;  // In the graph: "serving_default_images:0".
  DType type;
  Shape shape;  // May be partly or wholly unknown.
} Port;

typedef struct {
  const Port *items;
  int count;
} Ports;

typedef struct {
  const char *name;
  Ports inputs, outputs;  // Sorted by name, or in the order that ModelOptions gave.
} Signature;

// A zeroed one gives the defaults. It is only borrowed for the call.
typedef struct {
  int threads;  // 0 stands for all that the process may use.
  Names tags;   // Of a SavedModel. None picks its only MetaGraph, or else the one tagged "serve".
  // Tensor names, "node" or "node:1". With either, the model's one signature is made from them, and
  // the side left empty is worked out as it is for a frozen graph: the outputs are the nodes that
  // nothing uses, and the inputs the placeholders that the outputs need.
  Names inputs, outputs;
  Engine *engine;
  const char *allowed_paths;  // See Fence.
} ModelOptions;

// The path is a SavedModel's folder or its saved_model.pb, a GraphDef file, or a Keras file.
// `options` may be NULL.
Model *model_load(const char *path, const ModelOptions *options, Error *error);

// The contents of a GraphDef or Keras file, or of the saved_model.pb of a model without variables.
// Both functions only borrow the bytes for the call.
Model *model_load_bytes(Bytes contents, const ModelOptions *options, Error *error);

// A SavedModel's files: "saved_model.pb", "variables/variables.index" and so on.
Model *model_load_files(const FileSet *files, const ModelOptions *options, Error *error);

void model_destroy(Model *model);  // Takes NULL.

const char *model_format(const Model *model);  // "SavedModel", "GraphDef" or "Keras".
Names model_tags(const Model *model);
Graph *model_graph(const Model *model);
Session *model_session(const Model *model);

// The layers of a Keras file, whose weights the session shares. NULL for other models.
Trainable *model_network(const Model *model);

// Sorted by name. A frozen graph's one is named "serving_default".
int model_signature_count(const Model *model);
const Signature *model_signature_at(const Model *model, int index);

// NULL or "" asks for "serving_default", or else for the only one. A failure lists the names.
const Signature *model_find_signature(const Model *model, const char *name, Error *error);

// The place of the port with this name or tensor name, or -1 with an error that lists the names.
int signature_find_input(const Signature *signature, const char *name, Error *error);
int signature_find_output(const Signature *signature, const char *name, Error *error);

// The program from all the inputs to all the outputs, made on first use.
Program *signature_program(const Signature *signature, Error *error);

// The same for some of the outputs, given by their places. Ops that only the others need may be
// ones that Beck lacks. Costs a look-up in the session on every call.
Program *signature_program_for(const Signature *signature, const int *outputs, int output_count,
                               Error *error);

// Checks one tensor for each input, in the signature's order; they need no data. A NULL among them
// is reported as a missing input.
bool signature_check_inputs(const Signature *signature, const Tensor *const *inputs, Error *error);

// Checks the inputs and runs the whole signature. `outputs` are as program_run's fetches.
bool signature_run(const Signature *signature, const Tensor *const *inputs, Tensor *outputs,
                   const RunOptions *options, Error *error);

// Does beforehand what the first run would. `inputs` need no data, and may be NULL: then the
// signature's own shapes are used, with 1 for an unknown first dimension, and if others are unknown
// too only the program is made.
bool signature_prepare(const Signature *signature, const Tensor *const *inputs, Error *error);

typedef struct {
  const char *name;
  DType type;
  Shape shape;
} WeightInfo;

// The variables that the signatures use, and their float constants of more than one element, in the
// graph's order. The list is in the arena.
bool model_list_weights(const Model *model, Arena *arena, const WeightInfo **weights, int *count,
                        Error *error);

// By the name that model_list_weights gives, or by its node's. A failure lists the names.
Variable *model_find_variable(const Model *model, const char *name, Error *error);
