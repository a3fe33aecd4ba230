// Libraries of functions.
#include "graph/function.h"

#include "base/memory.h"
#include "graph/function_body.h"
#include "graph/op_proto.h"

enum { SIGNATURE_FIELD = 1 };

typedef struct Body {
  Hash attrs;
  Graph *graph;
  struct Body *next;
} Body;

struct Function {
  Library *library;
  const OpDef *signature;
  Bytes definition;
  _Atomic(const char *) gradient;
  _Atomic(Body *) bodies;
  atomic_bool is_callers;
};

struct Library {
  RefCount references;
  Mutex lock;
  Arena arena;
  OpFinder find_op;
  Array(Function *) functions;
  Map functions_by_name;
  _Atomic uint64_t expanded;  // See body_build.
};

Library *library_create(OpFinder find_op, Error *error) {
  Library *library = MEM_NEW(Library, 1);
  if (!library) return out_of_memory(error), NULL;
  atomic_init(&library->references, 1);
  mutex_init(&library->lock);
  library->find_op = find_op;
  return library;
}

Library *library_retain(Library *library) {
  ref_add(&library->references);
  return library;
}

void library_release(Library *library) {
  if (!library || !ref_drop(&library->references)) return;
  arena_free(&library->arena);
  mutex_destroy(&library->lock);
  mem_free(library);
}

Library *graph_library(Graph *graph, Error *error) {
  if (!graph->library) graph->library = library_create(graph->find_op, error);
  return graph->library;
}

static const OpDef *read_signature(Bytes function_def, Arena *arena, Error *error) {
  Bytes bytes;
  if (!message_peek(function_def, SIGNATURE_FIELD, &bytes)) {
    error_set(error, CODE_INVALID_ARGUMENT, "the bytes of a FunctionDef are cut short or corrupt");
    return NULL;
  }
  Pb__OpDef__ArgDef buffer[64];
  Arena temporary = arena_over(buffer, sizeof buffer);
  const Pb__OpDef *proto = message_unpack(&pb__op_def__descriptor, bytes, &temporary, error);
  const OpDef *signature = proto ? op_from_proto(proto, arena, error) : NULL;
  if (proto && !signature) error_add_context(error, "the function '%s'", proto->name);
  arena_free(&temporary);
  return signature;
}

static const Function *add_new(Library *library, Bytes function_def, Storage *storage,
                               Error *error) {
  Arena *arena = &library->arena;
  const OpDef *signature = read_signature(function_def, arena, error);
  if (!signature) return NULL;
  const Bytes name = bytes_of(signature->name);
  if (name.size == 0 || library->find_op(name)) {
    error_set(error, CODE_INVALID_ARGUMENT, "a function needs a name that no op has, not '%s'",
              name.data);
    return NULL;
  }
  Function *function = map_get(&library->functions_by_name, name);
  if (function) {
    if (definitions_check_same(function->definition, function_def, error)) return function;
    error_add_context(error, "the function '%s'", name.data);
    return NULL;
  }
  if (!storage) function_def.data = arena_copy(arena, function_def.data, function_def.size);
  const bool is_kept = storage
                           ? tensor_give_to(&(Tensor){.storage = storage_retain(storage)}, arena)
                           : function_def.data != NULL;
  function = ARENA_NEW(arena, Function, 1);
  if (is_kept && function && ARRAY_PUSH(arena, &library->functions, function)) {
    *function = (Function){.library = library, .signature = signature, .definition = function_def};
    if (map_put(&library->functions_by_name, arena, name, function)) return function;
    library->functions.count--;
  }
  return out_of_memory(error), NULL;
}

const Function *library_add(Library *library, Bytes function_def, Storage *storage, Error *error) {
  mutex_lock(&library->lock);
  const Function *function = add_new(library, function_def, storage, error);
  mutex_unlock(&library->lock);
  return function;
}

const Function *function_vouch(const Function *function, bool is_callers) {
  if (function && is_callers) ((Function *)function)->is_callers = true;
  return function;
}

bool graph_is_callers(const Graph *graph) {
  for (int i = 0; i < graph->nodes.count; i++) {
    if (!graph->nodes.items[i]->def || graph->nodes.items[i]->def->is_confined) return false;
  }
  return true;
}

bool library_add_all(Library *library, Library *source, Error *error) {
  if (library == source) return true;
  const Function *function;
  for (int i = 0; (function = library_at(source, i)); i++) {
    const char *gradient = function->gradient;
    if (!function_vouch(library_add(library, function->definition, NULL, error),
                        function->is_callers) ||
        (gradient && !library_set_gradient(library, function->signature->name, gradient, error))) {
      return false;
    }
  }
  return true;
}

bool library_set_gradient(Library *library, const char *name, const char *gradient, Error *error) {
  mutex_lock(&library->lock);
  Function *function = map_get(&library->functions_by_name, bytes_of(name));
  bool ok = true;
  if (function && !function->gradient) {
    function->gradient = arena_text(&library->arena, bytes_of(gradient));
    ok = function->gradient || out_of_memory(error);
  } else if (function && !same_text(function->gradient, gradient)) {
    ok = FAIL(error, CODE_INVALID_ARGUMENT, "the gradient of '%s' is already '%s', not '%s'", name,
              function->gradient, gradient);
  }
  mutex_unlock(&library->lock);
  return ok;
}

const Function *library_find(Library *library, const char *name) {
  if (!library) return NULL;
  mutex_lock(&library->lock);
  const Function *function = map_get(&library->functions_by_name, bytes_of(name));
  mutex_unlock(&library->lock);
  return function;
}

const OpDef *library_find_op(Library *library, OpFinder find_op, const char *name) {
  const OpDef *def = find_op(bytes_of(name));
  const Function *function = def ? NULL : library_find(library, name);
  return function ? function->signature : def;
}

int library_count(Library *library) {
  if (!library) return 0;
  mutex_lock(&library->lock);
  const int count = library->functions.count;
  mutex_unlock(&library->lock);
  return count;
}

const Function *library_at(Library *library, int index) {
  if (!library) return NULL;
  mutex_lock(&library->lock);
  const Function *function =
      index < library->functions.count ? library->functions.items[index] : NULL;
  mutex_unlock(&library->lock);
  return function;
}

static void remove_at(Library *library, int index) {
  Function **place = &library->functions.items[index];
  map_put(&library->functions_by_name, &library->arena, bytes_of((*place)->signature->name), NULL);
  *place = library->functions.items[--library->functions.count];
}

void library_truncate(Library *library, int count) {
  if (!library) return;
  mutex_lock(&library->lock);
  while (library->functions.count > count) remove_at(library, library->functions.count - 1);
  mutex_unlock(&library->lock);
}

bool library_remove(Library *library, const char *name) {
  mutex_lock(&library->lock);
  const Function *function = map_get(&library->functions_by_name, bytes_of(name));
  for (int i = 0; i < library->functions.count; i++) {
    if (library->functions.items[i] == function) remove_at(library, i);
  }
  mutex_unlock(&library->lock);
  return function;
}

const OpDef *function_signature(const Function *function) { return function->signature; }

Bytes function_definition(const Function *function) { return function->definition; }

const char *function_gradient(const Function *function) { return function->gradient; }

static bool bind_attr(const AttrDef *def, Attrs given, Attr *bound, Error *error) {
  const Attr *attr = attrs_find(given, def->name);
  if (!attr && def->has_default) attr = &def->default_value;
  if (!attr || attr->is_list != def->is_list ||
      (attr->kind != def->kind && !(attr->is_list && attr->count == 0))) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "the attribute '%s' must be given as %s%s", def->name,
                def->is_list ? "a list of " : "", attr_kind_name(def->kind));
  }
  *bound = *attr;
  return true;
}

// A body borrows its library, which would otherwise own itself.
static void release_body(void *body) {
  ((Graph *)body)->library = NULL;
  graph_release(body);
}

// Builds without the lock, since a body looks up the functions that it calls. Threads that race
// may each build one.
static const Graph *add_body(Function *function, const Attr *bound, Hash attrs, Error *error) {
  Library *library = function->library;
  const OpDef *signature = function->signature;
  if (!args_check_length(signature->inputs, signature->input_count, bound, error) ||
      !args_check_length(signature->outputs, signature->output_count, bound, error)) {
    return NULL;
  }
  Graph *graph = graph_create(library->find_op, error);
  if (!graph) return NULL;
  graph->library = library;
  graph->skips_inference = true;  // Shapes are inferred at each call, where they are known.
  if (!body_build(graph, signature, bound, function->definition, function->is_callers,
                  &library->expanded, error)) {
    release_body(graph);
    return NULL;
  }
  mutex_lock(&library->lock);
  Body *body = arena_defer(&library->arena, release_body, graph)
                   ? ARENA_NEW(&library->arena, Body, 1)
                   : NULL;
  if (body) {
    *body = (Body){attrs, graph, function->bodies};
    function->bodies = body;
  }
  mutex_unlock(&library->lock);
  return body ? graph : (out_of_memory(error), NULL);
}

const Graph *function_body(const Function *function, Attrs attrs, Error *error) {
  const OpDef *signature = function->signature;
  Attr buffer[8];
  Arena arena = arena_over(buffer, sizeof buffer);
  Attr *bound = ARENA_NEW(&arena, Attr, signature->attr_count);
  Hash hash = {0};
  bool ok = bound || out_of_memory(error);
  for (int i = 0; ok && i < signature->attr_count; i++) {
    ok = bind_attr(&signature->attrs[i], attrs, &bound[i], error);
    if (ok) attr_hash(&bound[i], &hash);
  }
  const Body *body = ok ? function->bodies : NULL;
  while (body && !hash_equal(body->attrs, hash)) body = body->next;
  const Graph *graph = body ? body->graph : NULL;
  if (ok && !graph) graph = add_body((Function *)function, bound, hash, error);
  arena_free(&arena);
  if (!graph) error_add_context(error, "the function '%s'", signature->name);
  return graph;
}
