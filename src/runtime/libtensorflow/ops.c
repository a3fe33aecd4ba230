// Definitions and shapes of the ops that only libtensorflow has.
#include "runtime/libtensorflow/ops.h"

#include "base/memory.h"
#include "formats/wire.h"
#include "graph/op_proto.h"
#include "ops/registry.h"
#include "runtime/libtensorflow/library.h"
#include "runtime/libtensorflow/node_defs.h"

// In elements. A shape rule gets no larger constant.
enum { LARGEST_KNOWN_INPUT = 1024 };

typedef struct {
  Bytes message;
  const OpDef *def;  // Parsed on first use.
} Entry;

static struct {
  Mutex lock;
  Arena arena;
  Map entries;
  bool is_filled;
} table = {.lock = MUTEX_INITIALIZER};

static const char *add_input(NodeDefs *defs, OpCall *call, int index) {
  const Tensor *input = call->inputs[index];
  const char *name = arena_format(&defs->arena, "input_%d", index);
  const bool is_ref = arg_at(call->def->inputs, call->attrs, index)->is_ref;
  const bool is_known = !is_ref && input->data && !dtype_in(input->type, DTYPES_OBJECT) &&
                        tensor_count(input) <= LARGEST_KNOWN_INPUT;
  node_defs_add(defs, name,
                is_known ? "Const"
                : is_ref ? "VariableV2"
                         : "Placeholder",
                "", NULL, 0,
                ATTRS(type_attr("dtype", input->type),
                      is_known ? tensor_attr("value", input) : shape_attr("shape", &input->shape)));
  return name;
}

static bool read_shapes(OpCall *call, TfGraph *graph, TfStatus *status) {
  for (int i = 0; i < call->output_count; i++) {
    const TfOutput output = {tf.TF_GraphOperationByName(graph, "op"), i};
    const int rank = tf.TF_GraphGetTensorNumDims(graph, output, status);
    if (rank < 0 || rank > MAX_RANK) continue;
    int64_t dims[MAX_RANK];
    tf.TF_GraphGetTensorShape(graph, output, dims, rank, status);
    if (!tf_check(status, call->error) ||
        !shape_from_dims(&call->outputs[i].shape, dims, rank, call->error)) {
      return false;
    }
  }
  return true;
}

// A rule that fails may only have missed a function, or what a resource holds.
static bool is_judged_alone(const OpCall *call) {
  for (int i = 0; i < call->input_count; i++) {
    if (dtype_in(call->inputs[i]->type, DTYPES_OBJECT)) return false;
  }
  return !op_calls_functions(call->def);
}

static bool infer_from(OpCall *call, Bytes graph_def) {
  TF_STATUS;
  TfGraph *graph = tf.TF_NewGraph();
  void *options = tf.TF_NewImportGraphDefOptions();
  tf.TF_GraphImportGraphDef(graph, &(TfBuffer){graph_def.data, graph_def.size, NULL}, options,
                            status);
  const bool ok = tf.TF_GetCode(status) == CODE_OK
                      ? read_shapes(call, graph, status)
                      : !is_judged_alone(call) || tf_check(status, call->error);
  tf.TF_DeleteImportGraphDefOptions(options);
  tf.TF_DeleteGraph(graph);
  return ok;
}

// Asks TensorFlow about a graph of this one op.
static bool infer_foreign(OpCall *call) {
  NodeDefs defs = {0};
  NameList inputs = {0};
  for (int i = 0; i < call->input_count; i++)
    node_defs_list(&defs, &inputs, add_input(&defs, call, i));
  node_defs_add(&defs, "op", call->def->name, "", inputs.items, inputs.count,
                (Attrs){call->attrs, call->def->attr_count});
  Bytes graph_def;
  const bool ok = node_defs_pack(&defs, GRAPH_DEF_VERSION, NULL, 0, &graph_def, call->error) &&
                  infer_from(call, graph_def);
  arena_free(&defs.arena);
  return ok;
}

static const OpDef *parse(Bytes message) {
  Arena temporary = {0};
  Error ignored;
  const Pb__OpDef *proto = message_unpack(&pb__op_def__descriptor, message, &temporary, &ignored);
  OpDef *def = proto ? (OpDef *)op_from_proto(proto, &table.arena, &ignored) : NULL;
  if (def) {
    def->op.flags = OP_ANY_RANK | (proto->is_stateful ? OP_HAS_EFFECT : 0);
    def->op.infer = infer_foreign;
  }
  arena_free(&temporary);
  return def;
}

const OpDef *tf_find_op(Bytes name) {
  const OpDef *def = op_find(name);
  if (def) return def;
  mutex_lock(&table.lock);
  Entry *entry = map_get(&table.entries, name);
  if (entry && !entry->def) entry->def = parse(entry->message);
  def = entry ? entry->def : NULL;
  mutex_unlock(&table.lock);
  return def;
}

static bool add_entry(Bytes message) {
  Bytes name;
  if (!message_peek(message, 1, &name) || op_is_private(name) || op_find(name) ||
      map_get(&table.entries, name)) {
    return true;
  }
  Entry *entry = ARENA_NEW(&table.arena, Entry, 1);
  const char *copy = arena_copy(&table.arena, message.data, message.size);
  if (!entry || !copy) return false;
  entry->message = (Bytes){copy, message.size};
  name.data = copy + (name.data - message.data);
  return map_put(&table.entries, &table.arena, name, entry);
}

static bool fill_table(bool again, Error *error) {
  mutex_lock(&table.lock);
  if (again || !table.is_filled) {
    TfBuffer *list = tf.TF_GetAllOpList();
    Bytes rest = {list->data, list->size};
    table.is_filled = true;
    for (Record op; table.is_filled && take_record(&rest, &op);)
      table.is_filled = add_entry(op.contents);
    tf.TF_DeleteBuffer(list);
  }
  const bool ok = table.is_filled || out_of_memory(error);
  mutex_unlock(&table.lock);
  return ok;
}

bool tf_index_ops(Error *error) { return fill_table(false, error); }

bool tf_pack_ops(Bytes *op_list, Error *error) {
  TfBuffer *list = tf.TF_GetAllOpList();
  char *copy = mem_alloc(list->size);
  if (copy) *op_list = (Bytes){memcpy(copy, list->data, list->size), list->size};
  tf.TF_DeleteBuffer(list);
  return copy || out_of_memory(error);
}

bool tf_load_ops(const char *path, Error *error) {
  TF_STATUS;
  tf.TF_DeleteLibraryHandle(tf.TF_LoadLibrary(path, status));  // The library itself stays.
  if (tf_check(status, error)) return fill_table(true, error);
  error_add_context(error, "loading the ops of '%s'", path);
  return false;
}
