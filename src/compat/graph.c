// Graphs, static shapes, and adding operations.
#include <stdlib.h>

#include "compat/internal.h"
#include "graph/call_shapes.h"
#include "graph/function.h"
#include "graph/infer.h"
#include "ops/registry.h"

TF_Graph *TF_NewGraph(void) {
  Error error;
  return graph_create(op_find, &error);
}

void TF_DeleteGraph(TF_Graph *graph) { graph_release(graph); }

TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name) {
  if (!graph || !name) return NULL;
  mutex_lock(&graph->lock);
  Node *node = graph_find(graph, bytes_of(name));
  mutex_unlock(&graph->lock);
  return node;
}

// Programs print the position as an operation's number, which in TensorFlow starts at 2.
TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position) {
  const size_t index = *position ? *position - 1 : 0;
  mutex_lock(&graph->lock);
  Node *node = index < (size_t)graph->nodes.count ? graph->nodes.items[index] : NULL;
  mutex_unlock(&graph->lock);
  if (node) *position = index + 2;
  return node;
}

bool operation_check(const Graph *graph, const Node *node, Error *error) {
  return (node && node->graph == graph) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "the operation '%s' is not in the graph",
              node ? node->name : "(null)");
}

bool output_check(const Graph *graph, TF_Output output, Error *error) {
  if (!operation_check(graph, output.node, error)) return false;
  return (output.index >= 0 && output.index < output.node->output_count) ||
         FAIL(error, CODE_OUT_OF_RANGE, "'%s' has %d outputs, so no output %d", output.node->name,
              output.node->output_count, output.index);
}

static bool get_shape(TF_Graph *graph, TF_Output output, Shape *shape, TF_Status *status) {
  error_clear(status);
  if (!output_check(graph, output, status)) return false;
  mutex_lock(&graph->lock);
  *shape = *value_shape(output);
  mutex_unlock(&graph->lock);
  return true;
}

int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status) {
  Shape shape;
  return get_shape(graph, output, &shape, status) ? shape.rank : UNKNOWN;
}

void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                            TF_Status *status) {
  Shape shape;
  if (get_shape(graph, output, &shape, status))
    shape_to_abi(&shape, output.node->name, dims, rank, status);
}

void TF_GraphSetTensorShape(TF_Graph *graph, TF_Output output, const int64_t *dims, int rank,
                            TF_Status *status) {
  error_clear(status);
  Shape shape;
  if (!output_check(graph, output, status) || !shape_from_abi(&shape, dims, rank, status)) return;
  mutex_lock(&graph->lock);
  if (!shape_merge(&shape, value_shape(output))) {
    error_set(status, CODE_INVALID_ARGUMENT, "'%s:%d' has the shape %s, which cannot be %s",
              output.node->name, output.index, shape_text(value_shape(output)).text,
              shape_text(&shape).text);
  } else if (shape_check_size(&shape, status)) {
    value_tensor(output)->shape = shape;
  }
  mutex_unlock(&graph->lock);
}

TF_OperationDescription *TF_NewOperationLocked(TF_Graph *graph, const char *type,
                                               const char *name) {
  TF_OperationDescription *description = graph ? MEM_NEW(TF_OperationDescription, 1) : NULL;
  if (!description) return NULL;
  OpDraft *draft = &description->draft;
  description->graph = graph;
  if (!draft_takes(draft, type && name)) return description;
  draft->def = library_find_op(graph->library, op_find, type);
  description->type = arena_text(&draft->arena, bytes_of(type));
  description->name = arena_text(&draft->arena, bytes_of(name));
  draft_allocated(draft, description->type && description->name);
  return description;
}

TF_OperationDescription *TF_NewOperation(TF_Graph *graph, const char *type, const char *name) {
  if (!graph) return NULL;
  mutex_lock(&graph->lock);
  TF_OperationDescription *description = TF_NewOperationLocked(graph, type, name);
  mutex_unlock(&graph->lock);
  return description;
}

void TF_SetDevice(TF_OperationDescription *description, const char *device) {
  if (!draft_takes((OpDraft *)description, device)) return;
  description->device = arena_text(&description->draft.arena, bytes_of(device));
  draft_allocated(&description->draft, description->device);
}

static bool add_input(TF_OperationDescription *description, TF_Output input) {
  OpDraft *draft = &description->draft;
  Error error;
  if (output_check(description->graph, input, &error)) {
    return draft_allocated(draft, ARRAY_PUSH(&draft->arena, &description->inputs, input));
  }
  error.code = CODE_INVALID_ARGUMENT;
  draft_fail(draft, &error);
  return false;
}

void TF_AddInput(TF_OperationDescription *description, TF_Output input) {
  if (description && add_input(description, input)) draft_note_input(&description->draft);
}

void TF_AddInputList(TF_OperationDescription *description, const TF_Output *inputs, int count) {
  OpDraft *draft = (OpDraft *)description;
  if (!draft_takes(draft, HAS(inputs, count))) return;
  for (int i = 0; i < count; i++) {
    if (!add_input(description, inputs[i])) return;
  }
  const Tensor **tensors = input_tensors((Values){inputs, count}, &draft->arena);
  if (draft_allocated(draft, tensors)) draft_note_input_list(draft, tensors, count);
}

void TF_AddControlInput(TF_OperationDescription *description, TF_Operation *input) {
  OpDraft *draft = (OpDraft *)description;
  if (!draft_takes(draft, input)) return;
  draft_allocated(draft, ARRAY_PUSH(&draft->arena, &description->controls, input));
}

// The attribute that lists the operations to share a device with, or NULL.
static Attr *colocations_of(const OpDraft *draft) {
  Attr *attr = (Attr *)attrs_find(draft_attrs(draft), "_class");
  return attr && attr->is_list && (attr->kind == ATTR_STRING || attr->count == 0) ? attr : NULL;
}

void TF_ColocateWith(TF_OperationDescription *description, TF_Operation *other) {
  OpDraft *draft = (OpDraft *)description;
  if (!draft_takes(draft, other)) return;
  const Attr *earlier = colocations_of(draft);
  const int count = earlier ? earlier->count : 0;
  const char *group = arena_format(&draft->arena, "loc:@%s", other->name);
  Bytes *groups = ARENA_NEW(&draft->arena, Bytes, count + 1);
  if (!draft_allocated(draft, group && groups)) return;
  for (int i = 0; i <= count; i++) groups[i] = i < count ? earlier->strings[i] : bytes_of(group);
  draft_set_attr(draft, (Attr){"_class", ATTR_STRING, true, count + 1, .strings = groups});
}

// Sorts the items, and gives how many are left when each is kept once.
static int make_set(void *items, int count, size_t size,
                    int (*compare)(const void *, const void *)) {
  if (count < 2) return count;
  qsort(items, (size_t)count, size, compare);
  char *last = items;
  for (const char *item = last + size; item < (char *)items + (size_t)count * size; item += size) {
    if (compare(last, item) != 0) memmove(last += size, item, size);
  }
  return (int)((size_t)(last - (char *)items) / size) + 1;
}

static int compare_groups(const void *a, const void *b) {
  return strcmp(((const Bytes *)a)->data, ((const Bytes *)b)->data);
}

static int compare_nodes(const void *a, const void *b) {
  const Node *first = *(Node *const *)a, *second = *(Node *const *)b;
  return first->id != second->id ? first->id - second->id : first != second;
}

static void drop_repeats(TF_OperationDescription *description) {
  NodeList *controls = &description->controls;
  controls->count = make_set(controls->items, controls->count, sizeof(Node *), compare_nodes);
  OpDraft *draft = &description->draft;
  Attr *groups = colocations_of(draft);
  if (!groups) return;
  groups->count = make_set((void *)groups->strings, groups->count, sizeof(Bytes), compare_groups);
  if (groups->count == 0) *groups = draft->attrs.items[--draft->attrs.count];
}

// As in TensorFlow, any name will do here, though a GraphDef may have only some.
static Node *add_operation(TF_OperationDescription *description, Error *error) {
  const OpDraft *draft = &description->draft;
  if (!draft_check(draft, error)) return NULL;
  drop_repeats(description);
  NodeSpec spec = {.type = description->type,
                   .def = draft->def,
                   .name = description->name,
                   .device = description->device,
                   .inputs = {description->inputs.items, description->inputs.count},
                   .controls = description->controls.items,
                   .control_count = description->controls.count,
                   .attrs = draft_attrs(draft)};
  Node *node = graph_add(description->graph, &spec, error);
  // A form of an op that Beck cannot run may still be built and exported.
  spec.defers_shape_errors = !node && error->code == CODE_UNIMPLEMENTED;
  if (spec.defers_shape_errors) {
    error_clear(error);
    node = graph_add(description->graph, &spec, error);
  }
  if (node) node_infer_call(node);
  // TensorFlow gives this code for an unknown type here.
  if (!node && error->code == CODE_NOT_FOUND) error->code = CODE_INVALID_ARGUMENT;
  return node;
}

TF_Operation *TF_FinishOperationLocked(TF_OperationDescription *description, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, description, NULL);
  Node *node = add_operation(description, status);
  arena_free(&description->draft.arena);
  mem_free(description);
  return node;
}

TF_Operation *TF_FinishOperation(TF_OperationDescription *description, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, description, NULL);
  Graph *graph = description->graph;
  mutex_lock(&graph->lock);
  Node *node = TF_FinishOperationLocked(description, status);
  mutex_unlock(&graph->lock);
  return node;
}
