// Layers, with Keras's names, settings and defaults. A layer makes its weights when it is first
// connected in a network: see <beck/network.h>.
#pragma once

#include <beck/op.h>

// `description` is written as in Keras: "Conv2D(32, 3, padding='same', activation='relu')".
// Every layer also takes `name` and `trainable`. An unknown layer or setting gives an error that
// lists the right ones.
BECK_API beck_layer beck_layer_create(beck_scope scope, const char *description);

// The same with more settings, for values that the program computes:
// beck_layer_create_with(s, "LSTM", BECK_ATTRS(beck_int_attr("units", units)))
BECK_API beck_layer beck_layer_create_with(beck_scope scope, const char *description,
                                           const beck_attr *settings, int count);

// The most common ones. `activation` is such as "relu", or NULL for none.
BECK_API beck_layer beck_layer_dense(beck_scope scope, int64_t units, const char *activation);
BECK_API beck_layer beck_layer_conv2d(beck_scope scope, int64_t filters, int64_t kernel_size,
                                      const char *activation);
BECK_API beck_layer beck_layer_max_pooling2d(beck_scope scope, int64_t pool_size);
BECK_API beck_layer beck_layer_flatten(beck_scope scope);
BECK_API beck_layer beck_layer_dropout(beck_scope scope, float rate);
BECK_API beck_layer beck_layer_embedding(beck_scope scope, int64_t input_dim, int64_t output_dim);

// A layer that applies a whole network, and shares its weights. `name` may be NULL.
BECK_API beck_layer beck_layer_from_network(beck_scope scope, beck_network network,
                                            const char *name);

// Trainers that are made afterwards leave a frozen layer's weights alone. No other thread may be
// using the layer meanwhile.
BECK_API void beck_layer_freeze(beck_scope scope, beck_layer layer, bool is_frozen);

// "" until it is given one, at the latest by its first network. Valid while the handle is open.
BECK_API const char *beck_layer_name(beck_scope scope, beck_layer layer);

#define BECK_LAYERS(...) BECK_ARRAY(beck_layer, __VA_ARGS__)
