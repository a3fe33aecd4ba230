// Runs an eager op that is or calls a function.
#include "runtime/eager_calls.h"

#include "base/memory.h"
#include "graph/function.h"
#include "ops/registry.h"
#include "runtime/program.h"

typedef struct EagerCall {
  RefCount references;
  Hash key;
  Graph *graph;  // Retains the library, so no other function takes the address of one in the key.
  Program *program;
} EagerCall;

static void release(EagerCall *cached) {
  if (!cached || !ref_drop(&cached->references)) return;
  program_destroy(cached->program);
  graph_release(cached->graph);
  mem_free(cached);
}

void eager_calls_open(EagerCalls *calls, Context *context) {
  calls->context = context;
  mutex_init(&calls->lock);
}

void eager_calls_close(EagerCalls *calls) {
  for (int i = 0; i < MOST_EAGER_CALLS; i++) release(calls->recent[i]);
  mutex_destroy(&calls->lock);
}

static Hash key_of(Library *library, const OpCall *call) {
  Hash key = {0};
  hash_add_word(&key, (uintptr_t)call->def);
  for (const Attr *attr = call->attrs; attr < call->attrs + call->def->attr_count; attr++) {
    attr_hash(attr, &key);
    for (int i = 0; attr->kind == ATTR_FUNCTION && i < (attr->is_list ? attr->count : 1); i++) {
      hash_add_word(&key, (uintptr_t)library_find(library, attr->functions[i].name));
    }
  }
  return key;
}

static Program *make_program(Context *context, Graph *graph, const OpCall *call) {
  Value *values = ARENA_NEW(&graph->arena, Value, call->input_count + call->output_count);
  if (!values) return out_of_memory(call->error), NULL;
  for (int i = 0; i < call->input_count; i++) {
    const char *name = arena_format(&graph->arena, "input_%d", i);
    if (!name) return out_of_memory(call->error), NULL;
    values[i].node =
        graph_add_parameter(graph, name, call->inputs[i]->type, NULL, NULL, call->error);
    if (!values[i].node) return NULL;
  }
  const NodeSpec spec = {.def = call->def,
                         .name = "call",
                         .inputs = {values, call->input_count},
                         .attrs = {call->attrs, call->def->attr_count}};
  Node *node = graph_add(graph, &spec, call->error);
  if (!node) return NULL;
  Value *outputs = values + call->input_count;
  for (int i = 0; i < call->output_count; i++) outputs[i] = node_output(node, i);
  const Endpoints endpoints = {spec.inputs, {outputs, call->output_count}, &node, 1};
  return program_create(context, graph, &endpoints, call->error);
}

static EagerCall *find_or_make(EagerCalls *calls, Library *library, const OpCall *call) {
  const Hash key = key_of(library, call);
  for (int i = 0; i < MOST_EAGER_CALLS && calls->recent[i]; i++) {
    if (hash_equal(calls->recent[i]->key, key)) return calls->recent[i];
  }
  EagerCall *made = MEM_NEW(EagerCall, 1);
  if (!made) return out_of_memory(call->error), NULL;
  *made = (EagerCall){1, key, graph_create(op_find, call->error), NULL};
  if (made->graph) {
    made->graph->library = library ? library_retain(library) : NULL;
    made->program = make_program(calls->context, made->graph, call);
  }
  if (!made->program) {
    release(made);
    return NULL;
  }
  release(calls->recent[calls->oldest]);
  calls->recent[calls->oldest] = made;
  calls->oldest = (calls->oldest + 1) % MOST_EAGER_CALLS;
  return made;
}

bool eager_call(EagerCalls *calls, Library *library, const OpCall *call,
                const RunOptions *options) {
  if (!mutex_lock_or_stop(&calls->lock, call->error)) return false;
  EagerCall *cached = find_or_make(calls, library, call);
  if (cached) ref_add(&cached->references);
  mutex_unlock(&calls->lock);
  const bool ok =
      cached && program_run(cached->program, call->inputs, call->outputs, options, call->error);
  release(cached);
  return ok;
}
