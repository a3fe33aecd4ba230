// Describes an exported model as the Python objects that tf.saved_model.load makes: a root with
// `signatures`, `variables` and `trainable_variables`. Errors stick to the sheet, which holds it
// all.
#pragma once

#include "formats/message.h"
#include "train/trainable.h"

// A function that takes the inputs and then the weights, and gives the outputs.
typedef struct {
  const char *name, *function_name;
  TrainablePorts inputs, outputs;  // Sorted by name, as Python flattens a dict.
  const int *weights;              // Places among all the weights.
  int weight_count;
} ExportedSignature;

typedef struct {
  Bytes saved;      // The SavedObjectGraph, for the MetaGraph.
  Bytes trackable;  // The TrackableObjectGraph, for the checkpoint.
} ObjectGraphs;

#define OBJECT_GRAPH_KEY "_CHECKPOINTABLE_OBJECT_GRAPH"

ObjectGraphs object_graphs_write(Sheet *sheet, const ExportedSignature *signatures, int count,
                                 const WeightList *weights);

// Where the checkpoint holds the weight.
const char *object_key(Sheet *sheet, const Weight *weight);

// Notes a lack of memory unless `pointer` is set, and gives it back.
static inline void *sheet_need(Sheet *sheet, void *pointer) {
  if (!pointer) SHEET_FAIL(sheet, CODE_RESOURCE_EXHAUSTED, "out of memory");
  return pointer;
}

// As MESSAGE_OF, but in the arena of `sheet`. NULL when out of memory.
#define NEW_MESSAGE(Type, ...) \
  ((Type *)sheet_need(sheet,   \
                      arena_copy(&sheet->arena, MESSAGE_OF(Type, __VA_ARGS__), sizeof(Type))))
