// Graphs, operations and op definitions as bytes and as text.
#include "graph/export.h"

#include "compat/internal.h"
#include "graph/function.h"
#include "graph/op_proto.h"
#include "models/transform/transform.h"
#include "ops/op_list.h"
#include "ops/registry.h"

void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, graph, );
  Bytes bytes;
  mutex_lock(&graph->lock);
  if (graph_export(graph, false, &bytes, status)) buffer_fill(graph_def, bytes, status);
  mutex_unlock(&graph->lock);
}

int TransformGraphWithStringInputs(const void *graph_def, int size, const char *inputs,
                                   const char *outputs, const char *transforms, TF_Buffer *result,
                                   TF_Status *status) {
  REQUIRE_ARGUMENTS(status, graph_def && size >= 0 && inputs && outputs && transforms && result, 0);
  Bytes bytes;
  const bool ok = graph_def_transform((Bytes){graph_def, (size_t)size}, inputs, outputs, transforms,
                                      &bytes, status) &&
                  buffer_fill(result, bytes, status);
  return ok ? (int)bytes.size : 0;
}

void TF_OperationToNodeDef(TF_Operation *node, TF_Buffer *node_def, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, node, );
  Bytes bytes;
  if (node_export(node, &bytes, status)) buffer_fill(node_def, bytes, status);
}

void TF_GraphVersions(TF_Graph *graph, TF_Buffer *version_def, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, graph, );
  Pb__VersionDef versions = PB__VERSION_DEF__INIT;
  mutex_lock(&graph->lock);
  versions.producer = graph->producer;
  mutex_unlock(&graph->lock);
  buffer_fill_message(version_def, &versions, status);
}

void TF_GraphGetOpDef(TF_Graph *graph, const char *name, TF_Buffer *op_def, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, graph && name, );
  mutex_lock(&graph->lock);
  const OpDef *def = definition_find(graph->library, name, status);
  const Function *function = library_find(graph->library, name);
  mutex_unlock(&graph->lock);
  enum { SIGNATURE_FIELD = 1 };
  Bytes bytes;
  if (function && message_peek(function_definition(function), SIGNATURE_FIELD, &bytes)) {
    buffer_fill_copy(op_def, bytes, status);
  } else if (def && op_pack(def, &bytes, status)) {
    buffer_fill(op_def, bytes, status);
  }
}

int TF_OpIsStateful(const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, name, false);
  const OpDef *def = definition_find(NULL, name, status);
  return def && op_has(def, OP_STATEFUL);
}

const char *TF_GetNumberAttrForOpListInput(const char *name, int index, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, name, NULL);
  const OpDef *def = definition_find(NULL, name, status);
  if (!def) return NULL;
  if (index < 0 || index >= def->input_count) {
    error_set(status, CODE_INVALID_ARGUMENT, "%s has no input %d", name, index);
  } else if (def->inputs[index].count_attr < 0) {
    error_set(status, CODE_NOT_FOUND, "no attribute counts input %d of %s", index, name);
  } else {
    return def->attrs[def->inputs[index].count_attr].name;
  }
  return NULL;
}

TF_Buffer *TF_GetAllOpList(void) {
  Error error;
  Bytes bytes;
  TF_Buffer *buffer = TF_NewBuffer();
  if (buffer && op_list_pack(&bytes, &error) && buffer_fill(buffer, bytes, &error)) return buffer;
  TF_DeleteBuffer(buffer);
  return NULL;
}

// Each op has one kernel, for all its types. A NULL name asks for those of all ops.
TF_Buffer *TF_GetRegisteredKernelsForOp(const char *name, TF_Status *status) {
  error_clear(status);
  Arena arena = {0};
  Pb__KernelList list = PB__KERNEL_LIST__INIT;
  list.kernel =
      message_create_list(&pb__kernel_list__kernel_def__descriptor, (size_t)op_count(), &arena);
  for (int i = 0; list.kernel && i < op_count(); i++) {
    const OpDef *def = op_at(i);
    if (!def || def->name[0] == '_' || (name && !same_text(def->name, name))) continue;
    list.kernel[list.n_kernel]->op = (char *)def->name;
    list.kernel[list.n_kernel++]->device_type = "CPU";
  }
  TF_Buffer *buffer = buffer_of_message(list.kernel ? &list : NULL, status);
  arena_free(&arena);
  return buffer;
}

TF_Buffer *TF_GetAllRegisteredKernels(TF_Status *status) {
  return TF_GetRegisteredKernelsForOp(NULL, status);
}

TF_Buffer *TF_GetHandleShapeAndType(TF_Graph *graph, TF_Output output) {
  Error error;
  if (!output_check(graph, output, &error) || !dtype_in(value_type(output), DTYPES_OBJECT))
    return NULL;
  mutex_lock(&graph->lock);
  const Held *held = value_facts(output)->held;
  mutex_unlock(&graph->lock);
  if (!held) return NULL;
  Arena arena = {0};
  Pb__HandleData__ShapeAndType content = PB__HANDLE_DATA__SHAPE_AND_TYPE__INIT,
                               *contents = &content;
  content.dtype = (Pb__DataType)held->type;
  content.shape = shape_to_proto(&held->shape, &arena);
  Pb__HandleData data = PB__HANDLE_DATA__INIT;
  data.is_set = true;
  data.n_shape_and_type = 1;
  data.shape_and_type = &contents;
  TF_Buffer *buffer = buffer_of_message(content.shape ? &data : NULL, &error);
  arena_free(&arena);
  return buffer;
}

static void describe_node(Text *text, const Node *node) {
  text_format(text, "%s = %s(", node->name, node->type);
  for (int i = 0; i < node->input_count; i++) {
    text_format(text, "%s%s:%d", i ? ", " : "", node->inputs[i].node->name, node->inputs[i].index);
  }
  for (int i = 0; i < node->control_count; i++) {
    text_format(text, "%s^%s", i + node->input_count ? ", " : "", node->controls[i]->name);
  }
  text_format(text, ")\n");
}

char *graph_describe(const Graph *graph, const char *title, size_t *length) {
  Text text = {0};
  text_format(&text, "%s%s", title, *title ? ":\n" : "");
  for (int i = 0; graph && i < graph->nodes.count; i++) describe_node(&text, graph->nodes.items[i]);
  if (text.failed) text_free(&text);
  *length = text.size;
  return text.data;
}

const char *TF_GraphDebugString(TF_Graph *graph, size_t *length) {
  mutex_lock(&graph->lock);
  const char *text = graph_describe(graph, "", length);
  mutex_unlock(&graph->lock);
  return text;
}
