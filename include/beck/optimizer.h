// Optimizers and losses, with Keras's names, settings and arithmetic.
#pragma once

#include <beck/op.h>

// "SGD(0.01, momentum=0.9)", "Adam", "AdamW(weight_decay=0.01, schedule=cosine_decay(5000))".
BECK_API beck_optimizer beck_optimizer_create(beck_scope scope, const char *description);

// The same with more settings, for values that the program computes.
BECK_API beck_optimizer beck_optimizer_create_with(beck_scope scope, const char *description,
                                                   const beck_attr *settings, int count);

// One step down the gradient of `loss`. On a tape it is made at once. In a graph this gives the
// node to run, and the optimizer's state becomes variables of the graph. That node is Beck's own,
// so a graph that has it cannot be exported.
BECK_API beck_node beck_minimize(beck_scope scope, beck_optimizer optimizer, beck_tensor loss,
                                 const beck_variable *variables, int count);

// The same from gradients. `rows` is NULL, or as beck_differentiate gives it for sparse ones.
BECK_API beck_node beck_optimizer_apply(beck_scope scope, beck_optimizer optimizer,
                                        const beck_variable *variables,
                                        const beck_tensor *gradients, const beck_tensor *rows,
                                        int count);

// A float32 scalar that may be assigned between steps. A schedule starts from it.
BECK_API beck_variable beck_optimizer_learning_rate(beck_scope scope, beck_optimizer optimizer);

// The mean loss over the samples: "mse", "sparse_categorical_crossentropy(from_logits=true)".
BECK_API beck_tensor beck_loss(beck_scope scope, const char *description, beck_tensor truth,
                               beck_tensor prediction);

#define BECK_VARIABLE_LIST(...) BECK_ARRAY(beck_variable, __VA_ARGS__)
