// The calls of layers within one Functional model, and the tensors that they pass.
#pragma once

#include "models/keras/import.h"
#include "models/keras/schedule.h"

typedef struct {
  Link links[MOST_LAYER_OUTPUTS];
  int count;  // 0 until the call has been made.
} Outputs;

// A part's place in one model. An input counts as one call.
typedef struct {
  const Config *entry, *calls;  // The calls are its "inbound_nodes".
  Part *part;
  int first_call, call_count;  // Among all the model's.
  int64_t first_reference;     // The number that references give its first call.
} Member;

typedef struct {
  Import *import;
  Network *network;
  Map members;       // By name.
  Outputs *results;  // Of each call.
  int depth;         // How many models it is within.
  int layer_calls;   // So far, with those of the models that it calls.
} Scope;

// A reference to a tensor.
typedef struct {
  Config *config;
  const Member *member;
  int64_t output;
} Source;

// The tensors of a nest, in the order that Keras flattens them in.
typedef struct {
  Array(Source) sources;
  CallNumbers calls;
  Array(Link) links;  // For those that tensors_link has seen.
  bool has_constant;
} Tensors;

// The arguments of one call.
typedef struct {
  Config positional;
  const Config *named;
} Arguments;

static inline bool is_model(const char *class_name) {
  return is_among(class_name, "Sequential Functional Model");
}

Arguments arguments_of(const Config *call);

// The least number that a reference in the model's config gives a call of this layer.
int64_t least_reference(const Config *config, const char *layer);

// Appends the nest's references. `are_outputs` says that it is the model's list of outputs.
bool tensors_collect(Scope *scope, const Config *nest, bool are_outputs, Tensors *tensors);

// Finds the links of all that have been collected, whose calls must have been made.
bool tensors_link(Scope *scope, Tensors *tensors);

// The inputs that a layer takes for these arguments, linked, and with the masks that they name.
bool tensors_for_layer(Scope *scope, const Arguments *arguments, Tensors *inputs);

// Keras 3 loses masks in two ways, and its models are trained so. A recurrent layer that is given
// an initial state does not see the mask of its input, but still passes it on. MultiHeadAttention
// takes the masks off the very tensors that it is given, so later calls find none.
bool tensors_hide_mask(Scope *scope, Tensors *inputs);
bool tensors_pass_mask(Scope *scope, Link from, Link *sequence);
bool tensors_lose_masks(Scope *scope, const Tensors *tensors);

// `layer` may be NULL, after an error.
bool scope_connect(Scope *scope, Layer *layer, const Link *inputs, int count, Outputs *outputs);
