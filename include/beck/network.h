// Networks of layers. One thread builds a network. Once it has its outputs, any number may use it.
#pragma once

#include <beck/types.h>

// Layers in a row, after one float32 input whose shape starts with the batch:
// beck_sequential(s, BECK_SHAPE(-1, 784), BECK_LAYERS(hidden, last), 1)
// The seed settles the first weights, and all that the layers draw.
BECK_API beck_network beck_sequential(beck_scope scope, beck_shape input_shape,
                                      const beck_layer *layers, int count, uint64_t seed);

// For any other graph: add inputs, connect layers, and then set the outputs.
BECK_API beck_network beck_network_create(beck_scope scope, uint64_t seed);

// An input of a network, or an output of one of its layers. Valid while that handle is open.
typedef struct {
  beck_network network;
  int index;
} beck_link;

#define BECK_LINKS(...) BECK_ARRAY(beck_link, __VA_ARGS__)

// `name` may be NULL.
BECK_API beck_link beck_network_input(beck_scope scope, beck_network network, const char *name,
                                      beck_type type, beck_shape shape);

// Each gives the layer's first output. A layer that is connected again shares its weights.
BECK_API beck_link beck_connect(beck_scope scope, beck_layer layer, beck_link input);
BECK_API beck_link beck_connect_all(beck_scope scope, beck_layer layer, const beck_link *inputs,
                                    int count);

// The same for a layer with several outputs, such as an LSTM that returns its state.
BECK_API void beck_connect_many(beck_scope scope, beck_layer layer, const beck_link *inputs,
                                int input_count, beck_link *outputs, int output_count);

BECK_API beck_shape beck_link_shape(beck_scope scope, beck_link link);

BECK_API void beck_network_set_outputs(beck_scope scope, const beck_link *outputs, int count);

// Runs a network that has one input and one output, in inference mode and 256 samples at a time.
// Numbers are converted to the input's type.
BECK_API beck_tensor beck_predict(beck_scope scope, beck_network network, beck_tensor input);

// The same for any network. A `batch_size` of 0 stands for 256.
BECK_API void beck_predict_all(beck_scope scope, beck_network network, const beck_tensor *inputs,
                               int input_count, beck_tensor *outputs, int output_count,
                               int64_t batch_size);

// Applies the network's ops in the scope, for a training loop of your own: on a tape, in a function
// or in a graph. A graph gets variables of its own, which start from the weights' present values.
// Gives the sum of the layers' penalties.
BECK_API beck_tensor beck_network_apply(beck_scope scope, beck_network network, bool is_training,
                                        const beck_tensor *inputs, int input_count,
                                        beck_tensor *outputs, int output_count);

typedef struct {
  const char *name;  // "dense/kernel". Valid while the network's handle is open.
  beck_variable variable;
  bool is_trainable;
} beck_weight;

// In the order of Keras's `variables`, which has the layers' random states too.
BECK_API int beck_network_weight_count(beck_scope scope, beck_network network);
BECK_API beck_weight beck_network_weight(beck_scope scope, beck_network network, int index);
BECK_API beck_variable beck_network_variable(beck_scope scope, beck_network network,
                                             const char *name);

// Counts the trainable weights, and gives up to `capacity` of them.
BECK_API int beck_network_trainable_variables(beck_scope scope, beck_network network,
                                              beck_variable *variables, int capacity);

// Trainers that are made afterwards leave frozen weights alone. This takes all the weights whose
// names start with `prefix`, of which there must be one.
BECK_API void beck_network_freeze(beck_scope scope, beck_network network, const char *prefix,
                                  bool is_frozen);
