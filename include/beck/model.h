// Trained models. Any number of threads may call one at once, each from its own scope.
#pragma once

#include <beck/types.h>

// A zeroed one gives the defaults.
typedef struct {
  int threads;  // The most that one call may use. 0 stands for all that the process may use.
  const char *signature;  // NULL picks "serving_default", or else the only one.
  // Of a SavedModel. With none, its only MetaGraph is loaded, or else the one tagged "serve".
  const char *const *tags;
  int tag_count;
  // Tensors of the graph, "node" or "node:1", to make the signature from. A frozen graph's outputs
  // are otherwise the nodes that nothing uses, and its inputs the placeholders that they need.
  const char *const *inputs;
  int input_count;
  const char *const *outputs;
  int output_count;
  const char *engine, *device;  // These three are explained in <beck/engine.h>.
  beck_bytes config;
  // A model reads only its own folder, and paths that the caller feeds. It may also read and write
  // in these files and folders, which have colons between them. "/" allows all.
  const char *allowed_paths;
} beck_model_options;

// Loads a SavedModel's folder, a frozen GraphDef's file, or a .keras or .h5 file. The path is
// UTF-8, and the files are not needed afterwards. `options` may be NULL.
BECK_API beck_model beck_model_load(beck_scope scope, const char *path,
                                    const beck_model_options *options);

// Loads the contents of a GraphDef, or of the saved_model.pb of a model without variables.
BECK_API beck_model beck_model_load_bytes(beck_scope scope, const void *data, size_t size,
                                          const beck_model_options *options);

typedef struct {
  const char *path;  // Within the model's folder: "variables/variables.index".
  const void *data;
  size_t size;
} beck_file;

// Loads a SavedModel from the contents of its files. Nothing on disk is touched.
BECK_API beck_model beck_model_load_files(beck_scope scope, const beck_file *files, int count,
                                          const beck_model_options *options);

// All of the model's signatures, sorted by name. Names are valid while the handle is open.
BECK_API int beck_model_signature_count(beck_scope scope, beck_model model);
BECK_API const char *beck_model_signature_name(beck_scope scope, beck_model model, int index);

// A handle calls one signature. This gives a handle to the same model that calls another.
BECK_API beck_model beck_model_signature(beck_scope scope, beck_model model, const char *name);

// An input or output. Its names are valid while the model's handle is open.
typedef struct {
  const char *name;
  const char *tensor_name;  // In the graph.
  beck_type type;
  beck_shape shape;
} beck_port;

// Ports are sorted by name. Those of a Keras file, and those that the options name, keep their
// order.
BECK_API int beck_model_input_count(beck_scope scope, beck_model model);
BECK_API int beck_model_output_count(beck_scope scope, beck_model model);
BECK_API beck_port beck_model_input(beck_scope scope, beck_model model, int index);
BECK_API beck_port beck_model_output(beck_scope scope, beck_model model, int index);

// Does the work that would otherwise slow the first call on inputs of these shapes, one for each
// input. With a count of 0 the signature's shapes are used, with a batch of 1.
BECK_API void beck_model_prepare(beck_scope scope, beck_model model, const beck_shape *shapes,
                                 int count);

// Calls a signature that has one input and one output.
BECK_API beck_tensor beck_model_call(beck_scope scope, beck_model model, beck_tensor input);

// Takes all the inputs and gives all the outputs, in the order of the ports.
BECK_API void beck_model_run(beck_scope scope, beck_model model, const beck_tensor *inputs,
                             int input_count, beck_tensor *outputs, int output_count);

// Takes all the inputs in any order, and sets the tensor of each output that is named. The other
// outputs are not computed.
BECK_API void beck_model_run_named(beck_scope scope, beck_model model,
                                   const beck_named_tensor *inputs, int input_count,
                                   beck_named_tensor *outputs, int output_count);

// Like beck_model_run, but fills outputs made by beck_tensor_wrap, which have the results' types
// and shapes and overlap nothing else in the call. Once a call on these shapes has been made or
// prepared it allocates nothing, unless shapes depend on data or there are over 32 ports.
BECK_API void beck_model_run_into(beck_scope scope, beck_model model, const beck_tensor *inputs,
                                  int input_count, const beck_tensor *outputs, int output_count);

// One of the model's variables, by the name that `beck show` lists. Calls see each change to it.
BECK_API beck_variable beck_model_variable(beck_scope scope, beck_model model, const char *name);

// Makes the calls that are under way fail with BECK_CANCELLED. Later calls are not affected.
BECK_API void beck_model_cancel(beck_model model);
