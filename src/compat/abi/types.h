// The ABI's types. Its opaque ones are Beck's own where one fits, so that nothing is wrapped or
// converted.
#pragma once

#include "graph/graph.h"
#include "tensor/string_element.h"

typedef Error TF_Status;
typedef Tensor TF_Tensor;
typedef String TF_TString;
typedef Graph TF_Graph;
typedef Node TF_Operation;
typedef Value TF_Output;
typedef Tensor TFE_TensorDebugInfo;

typedef struct {
  TF_Operation *node;
  int index;
} TF_Input;

typedef struct {
  const void *data;
  size_t length;
  void (*deallocator)(void *data, size_t length);
} TF_Buffer;

typedef enum {
  TF_ATTR_STRING,
  TF_ATTR_INT,
  TF_ATTR_FLOAT,
  TF_ATTR_BOOL,
  TF_ATTR_TYPE,
  TF_ATTR_SHAPE,
  TF_ATTR_TENSOR,
  TF_ATTR_PLACEHOLDER,
  TF_ATTR_FUNC,
} TF_AttrType;

typedef struct {
  unsigned char is_list;
  int64_t list_size;
  TF_AttrType type;
  int64_t total_size;
} TF_AttrMetadata;

typedef struct {
  int input_count;
  TF_Graph *cond_graph;
  TF_Output *cond_inputs, cond_output;
  TF_Graph *body_graph;
  TF_Output *body_inputs, *body_outputs;
  const char *name;
} TF_WhileParams;

typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;
typedef struct TF_Function TF_Function;
typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;
typedef struct TF_Session TF_DeprecatedSession;
typedef struct TF_ApiDefMap TF_ApiDefMap;
typedef struct TF_DeviceList TF_DeviceList;
typedef struct TFE_ContextOptions TFE_ContextOptions;
typedef struct TFE_Context TFE_Context;
typedef struct TFE_TensorHandle TFE_TensorHandle;
typedef struct TFE_Op TFE_Op;
typedef struct TFE_Executor TFE_Executor;
typedef struct TF_CheckpointReader TF_CheckpointReader;
