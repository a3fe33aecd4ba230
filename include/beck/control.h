// Branches, loops and functions, written as C callbacks. In an eager scope, beck_cond and
// beck_while_loop call them as C would. Otherwise a callback is called to record a function, whose
// stateful ops keep their order. It may use tensors and variables from outside. Callbacks nest at
// most 100 deep.
#pragma once

#include <beck/types.h>

// Sets every output. `scope` is closed when it returns, and the outputs are kept.
typedef void (*beck_body)(beck_scope scope, const beck_tensor *inputs, beck_tensor *outputs,
                          void *context);

// Gives the outputs of one branch, chosen by a scalar. Both must give the same types.
BECK_API void beck_cond(beck_scope scope, beck_tensor condition, beck_body if_true,
                        beck_body if_false, void *context, const beck_tensor *inputs,
                        int input_count, beck_tensor *outputs, int output_count);

// Replaces `count` tensors by the outputs of `step` for as long as the one output of `condition`
// is true. Their types stay the same. If their shapes change, `step` is recorded again for the
// looser shapes. `results` may be `initial`.
BECK_API void beck_while_loop(beck_scope scope, beck_body condition, beck_body step, void *context,
                              const beck_tensor *initial, int count, beck_tensor *results);

typedef struct {
  beck_type type;
  beck_shape shape;  // May be partly or wholly unknown.
} beck_tensor_spec;

// BECK_SPECS({BECK_FLOAT32, BECK_SHAPE(-1, 4)}, {BECK_INT32, BECK_SCALAR})
#define BECK_SPECS(...) BECK_ARRAY(beck_tensor_spec, __VA_ARGS__)

// Records a function once, for any number of calls in any scopes. A call is optimized as a whole,
// as a model is.
BECK_API beck_function beck_function_define(beck_scope scope, const char *name, beck_body body,
                                            void *context, const beck_tensor_spec *inputs,
                                            int input_count, int output_count);

BECK_API void beck_function_call(beck_scope scope, beck_function function,
                                 const beck_tensor *inputs, int input_count, beck_tensor *outputs,
                                 int output_count);

// The name that it has in graphs: the one given, and a hash of its body. Valid while the handle is
// open.
BECK_API const char *beck_function_name(beck_scope scope, beck_function function);

// Its serialized FunctionDef. That names the functions that it calls, such as a loop's body, but
// does not hold them: beck_graph_export gives those too.
BECK_API beck_buffer beck_function_message(beck_scope scope, beck_function function);
