// Functions: made from graphs or bytes, and given to graphs and eager contexts.
#include "compat/internal.h"
#include "graph/attr_proto.h"
#include "graph/function_export.h"
#include "ops/registry.h"

// The caller knows nothing of the functions that TF_FinishWhile makes. So a FunctionDef carries
// those that it needs, as a FunctionDefLibrary in a field that TensorFlow's schema does not use.
enum { LOOP_PARTS_FIELD = 10000, LIBRARY_FUNCTION_FIELD = 1 };

struct TF_Function {
  Bytes definition;
  bool is_callers;  // See function_vouch.
  char name[];
};

// Takes over `definition`, even on failure.
static TF_Function *function_create(Bytes definition, bool is_callers, Error *error) {
  Arena arena = {0};
  const Pb__FunctionDef *proto =
      message_unpack(&pb__function_def__descriptor, definition, &arena, error);
  const Bytes name = bytes_of(proto && proto->signature ? proto->signature->name : "");
  TF_Function *function = proto ? mem_alloc(sizeof *function + name.size + 1) : NULL;
  if (function) {
    function->definition = definition;
    function->is_callers = is_callers;
    memcpy(function->name, name.data, name.size + 1);
  } else {
    if (proto) out_of_memory(error);
    mem_free((void *)definition.data);
  }
  arena_free(&arena);
  return function;
}

TF_Function *TF_FunctionImportFunctionDef(const void *proto, size_t length, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, HAS(proto, length), NULL);
  TF_Buffer copy = {0};
  return buffer_fill_copy(&copy, (Bytes){proto, length}, status)
             ? function_create(buffer_bytes(&copy), false, status)
             : NULL;
}

static bool mentions(Bytes message, const char *name) {
  return message.size && memmem(message.data, message.size, name, strlen(name));
}

// Frees `definition` on failure. A part's name ends in a hash, so finding that name is exact
// enough.
static bool attach_loop_parts(Bytes *definition, Library *library, Error *error) {
  Text parts = {0}, whole = {0};
  for (int i = library_count(library) - 1; i >= 0; i--) {  // An inner loop's were added first.
    const Function *part = library_at(library, i);
    const char *name = function_signature(part)->name;
    if (strncmp(name, LOOP_PART, strlen(LOOP_PART)) == 0 &&
        (mentions(*definition, name) || mentions((Bytes){parts.data, parts.size}, name))) {
      message_append_field(&parts, LIBRARY_FUNCTION_FIELD, function_definition(part));
    }
  }
  if (!parts.size && !parts.failed) return true;
  text_append(&whole, *definition);
  message_append_field(&whole, LOOP_PARTS_FIELD, (Bytes){parts.data, parts.size});
  const bool has_failed = parts.failed || whole.failed;
  text_free(&parts);
  mem_free((void *)definition->data);
  if (has_failed) text_free(&whole);
  *definition = (Bytes){whole.data, whole.size};
  return !has_failed || out_of_memory(error);
}

TF_Function *TF_GraphToFunctionWithControlOutputs(
    TF_Graph *graph, const char *name, unsigned char appends_hash, int node_count,
    TF_Operation *const *nodes, int input_count, const TF_Output *inputs, int output_count,
    const TF_Output *outputs, const char *const *output_names, int effect_count,
    TF_Operation *const *effects, const char *const *effect_names, const void *options,
    const char *description, TF_Status *status) {
  (void)options;  // TensorFlow defines none.
  REQUIRE_ARGUMENTS(status,
                    graph && name && (node_count < 0 || HAS(nodes, node_count)) &&
                        HAS(inputs, input_count) && HAS(outputs, output_count) &&
                        HAS(effects, effect_count),
                    NULL);
  for (int i = 0; effect_names && i < effect_count; i++)
    REQUIRE_ARGUMENTS(status, effect_names[i], NULL);
  const FunctionSpec spec = {.name = name,
                             .appends_hash = appends_hash,
                             .description = description,
                             .lists_nodes = node_count >= 0,
                             .nodes = nodes,
                             .node_count = node_count,
                             .inputs = {inputs, input_count},
                             .outputs = {outputs, output_count},
                             .effects = effects,
                             .effect_count = effect_count,
                             .output_names = output_names,
                             .effect_names = effect_names};
  Bytes definition;
  mutex_lock(&graph->lock);
  TF_Function *function = function_export(graph, &spec, &definition, status) &&
                                  attach_loop_parts(&definition, graph->library, status)
                              ? function_create(definition, graph_is_callers(graph), status)
                              : NULL;
  mutex_unlock(&graph->lock);
  return function;
}

TF_Function *TF_GraphToFunction(TF_Graph *graph, const char *name, unsigned char appends_hash,
                                int node_count, TF_Operation *const *nodes, int input_count,
                                const TF_Output *inputs, int output_count, const TF_Output *outputs,
                                const char *const *output_names, const void *options,
                                const char *description, TF_Status *status) {
  return TF_GraphToFunctionWithControlOutputs(
      graph, name, appends_hash, node_count, nodes, input_count, inputs, output_count, outputs,
      output_names, 0, NULL, NULL, options, description, status);
}

void TF_DeleteFunction(TF_Function *function) {
  if (!function) return;
  mem_free((void *)function->definition.data);
  mem_free(function);
}

const char *TF_FunctionName(TF_Function *function) { return function->name; }

void TF_FunctionToFunctionDef(TF_Function *function, TF_Buffer *function_def, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, function, );
  buffer_fill_copy(function_def, function->definition, status);
}

// Messages that follow one another merge, and the last entry with a key counts.
static bool append_attr(TF_Function *function, const char *name, Pb__AttrValue *value,
                        Error *error) {
  Pb__AttrEntry entry = PB__ATTR_ENTRY__INIT, *entries = &entry;
  entry.key = (char *)name;
  entry.value = value;
  Pb__FunctionDef addition = PB__FUNCTION_DEF__INIT;
  addition.n_attr = 1;
  addition.attr = &entries;
  Bytes tail;
  if (!message_pack(&addition, &tail, error)) return false;
  const Bytes head = function->definition;
  char *joined = mem_resize((void *)head.data, head.size + tail.size);
  if (joined) {
    memcpy(joined + head.size, tail.data, tail.size);
    function->definition = (Bytes){joined, head.size + tail.size};
  }
  mem_free((void *)tail.data);
  return joined || out_of_memory(error);
}

void TF_FunctionSetAttrValueProto(TF_Function *function, const char *name, const void *proto,
                                  size_t length, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, function && name && HAS(proto, length), );
  Arena arena = {0};
  Pb__AttrValue *value =
      message_unpack(&pb__attr_value__descriptor, (Bytes){proto, length}, &arena, status);
  if (value) append_attr(function, name, value, status);
  arena_free(&arena);
}

void TF_FunctionGetAttrValueProto(TF_Function *function, const char *name, TF_Buffer *attr_value,
                                  TF_Status *status) {
  REQUIRE_ARGUMENTS(status, function && name, );
  Arena arena = {0};
  const Pb__FunctionDef *proto =
      message_unpack(&pb__function_def__descriptor, function->definition, &arena, status);
  const Pb__AttrValue *value = NULL;
  for (size_t i = 0; proto && i < proto->n_attr; i++) {
    if (same_text(proto->attr[i]->key, name)) value = proto->attr[i]->value;
  }
  if (value) {
    buffer_fill_message(attr_value, value, status);
  } else if (proto) {
    error_set(status, CODE_INVALID_ARGUMENT, "the function '%s' has no attribute '%s'",
              function->name, name);
  }
  arena_free(&arena);
}

static bool add_loop_parts(Library *library, Bytes definition, Error *error) {
  Bytes field;
  if (!message_peek(definition, LOOP_PARTS_FIELD, &field) || !field.size) return true;
  Arena arena = {0};
  const Pb__FunctionDefLibrary *parts =
      message_unpack(&pb__function_def_library__descriptor, field, &arena, error);
  bool ok = parts != NULL;
  // In their first order, for attach_loop_parts.
  for (size_t i = ok ? parts->n_function : 0; ok && i > 0; i--) {
    ok = library_add(library, field_bytes(parts->function[i - 1]), NULL, error);
  }
  arena_free(&arena);
  return ok;
}

// Gives the function as the library has it.
static const Function *add_function(Library *library, const TF_Function *function, Error *error) {
  if (!add_loop_parts(library, function->definition, error)) return NULL;
  return function_vouch(library_add(library, function->definition, NULL, error),
                        function->is_callers);
}

void TF_GraphCopyFunction(TF_Graph *graph, const TF_Function *function, const TF_Function *gradient,
                          TF_Status *status) {
  REQUIRE_ARGUMENTS(status, graph && function, );
  mutex_lock(&graph->lock);
  Library *library = graph_library(graph, status);
  const int count = library_count(library);
  const bool ok =
      library && add_function(library, function, status) &&
      (!gradient || (add_function(library, gradient, status) &&
                     library_set_gradient(library, function->name, gradient->name, status)));
  if (!ok) library_truncate(library, count);
  mutex_unlock(&graph->lock);
}

static Library *library_of(TF_Graph *graph) {
  mutex_lock(&graph->lock);
  Library *library = graph->library;
  mutex_unlock(&graph->lock);
  return library;
}

int TF_GraphNumFunctions(TF_Graph *graph) { return library_count(library_of(graph)); }

static TF_Function *copy_out(const Function *function, TF_Status *status) {
  const Bytes definition = function_definition(function);
  return TF_FunctionImportFunctionDef(definition.data, definition.size, status);
}

int TF_GraphGetFunctions(TF_Graph *graph, TF_Function **functions, int capacity,
                         TF_Status *status) {
  REQUIRE_ARGUMENTS(status, graph && HAS(functions, capacity), 0);
  Library *library = library_of(graph);
  int count = 0;
  for (const Function *function; count < capacity && (function = library_at(library, count));
       count++) {
    functions[count] = copy_out(function, status);
    if (functions[count]) continue;
    while (count > 0) TF_DeleteFunction(functions[--count]);
    break;
  }
  return count;
}

static void fail_to_remove(const char *name, TF_Status *status) {
  error_set(status, CODE_INVALID_ARGUMENT, "there is no function '%s' to remove", name);
}

void TF_GraphRemoveFunction(TF_Graph *graph, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, graph && name, );
  Library *library = library_of(graph);
  if (!library || !library_remove(library, name)) fail_to_remove(name, status);
}

// A line for each operation. The caller frees it with free.
char *TF_FunctionDebugString(TF_Function *function, size_t *length) {
  Error error;
  Library *library = library_create(op_find, &error);
  const Function *added = library ? add_function(library, function, &error) : NULL;
  const Graph *body = added ? function_body(added, NO_ATTRS, &error) : NULL;
  char *text = graph_describe(body, function->name, length);
  library_release(library);
  return text;
}

// The caller holds the lock.
static int *count_of(TFE_Context *context, const char *name) {
  int *count = map_get(&context->function_counts, bytes_of(name));
  if (count) return count;
  const char *key = arena_text(&context->arena, bytes_of(name));
  count = ARENA_NEW(&context->arena, int, 1);
  return key && count && map_put(&context->function_counts, &context->arena, bytes_of(key), count)
             ? count
             : NULL;
}

// A function stays until it has been removed as often as it was added.
void TFE_ContextAddFunction(TFE_Context *context, TF_Function *function, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context && function, );
  mutex_lock(&context->lock);
  int *count = count_of(context, function->name);
  if (!count) out_of_memory(status);
  if (count && add_function(context->library, function, status)) ++*count;
  mutex_unlock(&context->lock);
}

void TFE_ContextAddFunctionDef(TFE_Context *context, const char *function_def, size_t length,
                               TF_Status *status) {
  TF_Function *function = TF_FunctionImportFunctionDef(function_def, length, status);
  if (function) TFE_ContextAddFunction(context, function, status);
  TF_DeleteFunction(function);
}

void TFE_ContextRemoveFunction(TFE_Context *context, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context && name, );
  mutex_lock(&context->lock);
  int *count = map_get(&context->function_counts, bytes_of(name));
  if (!count || *count == 0) {
    fail_to_remove(name, status);
  } else if (--*count == 0) {
    library_remove(context->library, name);
  }
  mutex_unlock(&context->lock);
}

TF_Function *TFE_ContextGetFunction(TFE_Context *context, const char *name, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context && name, NULL);
  const Function *function = library_find(context->library, name);
  if (function) return copy_out(function, status);
  error_set(status, CODE_NOT_FOUND, "the context has no function '%s'", name);
  return NULL;
}

void TFE_ContextGetFunctionDef(TFE_Context *context, const char *name, TF_Buffer *function_def,
                               TF_Status *status) {
  TF_Function *function = TFE_ContextGetFunction(context, name, status);
  if (function) TF_FunctionToFunctionDef(function, function_def, status);
  TF_DeleteFunction(function);
}

unsigned char TFE_ContextHasFunction(TFE_Context *context, const char *name) {
  return library_find(context->library, name) != NULL;
}
