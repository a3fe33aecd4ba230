// A program for TensorFlow's own headers that prints what a library does. `compare` runs it on the
// real library and on the drop-in, which must print the same. Messages are left out.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api.h"

extern TF_Status *status;

// Each prints a line with the status's code, and clears the status.
#define SHOW(number) show_number(__LINE__, #number, (double)(number))
#define SHOW_TEXT(text) show_text(__LINE__, #text, text)
#define SHOW_TENSOR(tensor) show_tensor(__LINE__, #tensor, tensor)  // And deletes it.
#define SHOW_BUFFER(buffer) show_buffer(__LINE__, #buffer, buffer)  // The same.
#define TRY(call) ((void)(call), show_text(__LINE__, #call, ""))

void show_number(int line, const char *label, double number);
void show_text(int line, const char *label, const char *text);
void show_tensor(int line, const char *label, TF_Tensor *tensor);
void show_buffer(int line, const char *label, TF_Buffer *buffer);

// Each operation, with its edges and its attributes, in the order of their names.
void show_graph(TF_Graph *graph);

#define LIST(Type, ...) (Type[]){__VA_ARGS__}, (int)(sizeof((Type[]){__VA_ARGS__}) / sizeof(Type))
#define DIMS(...) LIST(int64_t, __VA_ARGS__)
#define OUTPUTS(...) LIST(TF_Output, __VA_ARGS__)
#define NONE NULL, 0

// The elements count up from `first`. The type is float or int32.
TF_Tensor *new_tensor(TF_DataType type, int first, const int64_t *dims, int rank);

// These leave the status as TF_FinishOperation does.
TF_Output finish(TF_OperationDescription *description);
TF_Output placeholder(TF_Graph *graph, const char *name, TF_DataType type);
TF_Output constant(TF_Graph *graph, const char *name, TF_Tensor *taken);
TF_Output scalar(TF_Graph *graph, const char *name, TF_DataType type, int value);
TF_OperationDescription *describe(TF_Graph *graph, const char *type, const char *name,
                                  const TF_Output *inputs, int count);
#define APPLY(graph, type, name, ...) finish(describe(graph, type, name, OUTPUTS(__VA_ARGS__)))

TF_Session *new_session(TF_Graph *graph);

// Feeds each input the scalar of its type, counting up from 2. NULL on failure.
TF_Tensor *run(TF_Session *session, TF_Output output, const TF_Output *inputs, int count);
TF_Tensor *evaluate(TF_Graph *graph, TF_Output output, const TF_Output *inputs, int count);

// x * x, for floats.
TF_Function *new_square(const char *name);

void probe_tensors(void);
void probe_graphs(void);
void probe_imports(void);
void probe_functions(void);
void probe_sessions(void);
void probe_eager(void);
