// Gradients, on a tape or in a graph. They go through branches, loops, lists, functions and models.
// They are made of ops in the same scope, so they can be differentiated again.
#pragma once

#include <beck/control.h>

// Opens a nested scope that keeps what gradients need of all the ops, functions and models that run
// in it. They run at once and op by op. Gradients can be asked for any number of times, until it is
// closed. In a graph scope this is beck_scope_nest, since a graph keeps all that anyway.
BECK_API beck_scope beck_tape_open(beck_scope scope);

// The gradient of the sum of `y`'s elements with respect to `x`, which it has the shape of. It is
// an error if `y` is not connected to `x`, or if an op between them has no gradient.
BECK_API beck_tensor beck_gradient(beck_scope scope, beck_tensor y, beck_tensor x);

// The same for several tensors or variables, in one pass.
BECK_API void beck_gradients(beck_scope scope, beck_tensor y, const beck_tensor *xs, int count,
                             beck_tensor *gradients);
BECK_API void beck_variable_gradients(beck_scope scope, beck_tensor y,
                                      const beck_variable *variables, int count,
                                      beck_tensor *gradients);

typedef struct {
  const beck_tensor *ys;
  int y_count;
  const beck_tensor *xs;  // beck_variable_resource gives one that stands for a variable.
  int x_count;
  const beck_tensor *seeds;  // NULL, or a weight for each element of each of `ys`.
  bool allows_unconnected;   // Gives a zeroed handle for such an `x`, and no error.
} beck_gradient_request;

// The general form. Unless `rows` is NULL, the gradient of a table that is only gathered from stays
// sparse: row j of gradients[i] belongs to row rows[i][j] of the table, and repeats add up. A dense
// gradient's rows[i] is a zeroed handle.
BECK_API void beck_differentiate(beck_scope scope, const beck_gradient_request *request,
                                 beck_tensor *gradients, beck_tensor *rows);

// Gives the outputs of `forward`, whose gradient is `backward`'s and flows only to `inputs`.
// `backward` is given the inputs, the outputs and the outputs' gradients, in that order. It sets a
// gradient for each input, and any tensor for one that is not floating-point. A graph records it
// now. A tape calls it for each gradient, so `context` must last as the tape does.
BECK_API void beck_custom_gradient(beck_scope scope, beck_body forward, beck_body backward,
                                   void *context, const beck_tensor *inputs, int input_count,
                                   beck_tensor *outputs, int output_count);
