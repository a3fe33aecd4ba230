// Computes the large constants of a graph.
#include "optimize/fold.h"

#include "base/interrupt.h"
#include "graph/execute.h"
#include "ops/snapshot.h"
#include "optimize/rewrite.h"

enum { HUGE_CONSTANT = 1 << 20, MOST_GROWTH = 32 };

// An output of a constant node, or of several that compute the same.
typedef struct {
  const Node *maker;  // The first of them.
  Hash fingerprint;
  bool is_wanted;  // By a step or a result.
  int readers;     // Constant nodes that are still to be computed from it.
  Tensor value;
  Snapshot *snapshot;  // Whose elements it is, if it is all of them.
} Constant;

typedef struct {
  Rewriter rewriter;
  ConstantCache *cache;
  int threads;
  Arena arena;
  Constant **constants;  // By node id. NULL for a node that the runs compute.
  Map by_fingerprint;
  OpHost recycling;  // Lends the memory of one passing result to the next.
} Folder;

static Constant *constant_of(const Folder *folder, Value value) {
  Constant *outputs = folder->constants[value.node->id];
  return outputs ? &outputs[value.index] : NULL;
}

static size_t known_size(const Tensor *tensor) {
  return shape_is_known(&tensor->shape) ? tensor_size(tensor) : 0;
}

static bool is_foldable(const Folder *folder, const Node *node) {
  if (!node->output_count || !node->facts[0].is_constant) return false;
  if (node->outputs[0].data || node_is(node, "_Recall")) return true;
  double given = 0, made = 0;
  for (int i = 0; i < node->input_count; i++) {
    if (!constant_of(folder, node->inputs[i])) return false;
    given += (double)known_size(value_tensor(node->inputs[i]));
  }
  for (int i = 0; i < node->output_count; i++) made += (double)known_size(&node->outputs[i]);
  return made < HUGE_CONSTANT || made < MOST_GROWTH * given;
}

static Hash fingerprint(const Folder *folder, Value value) {
  if (!value_elements(value)) return constant_of(folder, value)->fingerprint;
  Hash hash = {0};
  tensor_hash(value_elements(value), &hash);
  return hash;
}

static void take_fingerprints(const Folder *folder, const Node *node, Constant *outputs) {
  Hash hash = node_op_hash(node);
  for (int i = 0; i < node->input_count; i++) {
    const Hash input = fingerprint(folder, node->inputs[i]);
    hash_add_word(&hash, input.low);
    hash_add_word(&hash, input.high);
  }
  for (int i = 0; i < node->output_count; i++) {
    hash_add_word(&hash, 0);
    outputs[i].fingerprint = hash;
  }
}

static void want(const Folder *folder, Values values) {
  for (int i = 0; i < values.count; i++) {
    Constant *constant = constant_of(folder, values.items[i]);
    if (constant) constant->is_wanted = true;
  }
}

static bool add_constants(Folder *folder, const Node *node) {
  Constant *outputs = ARENA_NEW(&folder->arena, Constant, node->output_count);
  if (!outputs) return false;
  outputs->maker = node;
  folder->constants[node->id] = outputs;
  if (node->outputs[0].data) return true;
  take_fingerprints(folder, node, outputs);
  const Bytes key = {(const char *)&outputs->fingerprint, sizeof(Hash)};
  Constant *same = map_get(&folder->by_fingerprint, key);
  if (same) folder->constants[node->id] = same;
  return same || map_put(&folder->by_fingerprint, &folder->arena, key, outputs);
}

static bool find_constants(Folder *folder, const Graph *graph) {
  folder->constants = ARENA_NEW(&folder->arena, Constant *, graph->nodes.count);
  if (!folder->constants) return false;
  for (int n = 0; n < graph->nodes.count; n++) {
    const Node *node = graph->nodes.items[n];
    if (!is_foldable(folder, node)) {
      want(folder, node_inputs(node));
    } else if (!add_constants(folder, node)) {
      return false;
    }
  }
  want(folder, values_of(&graph->results));
  return true;
}

static bool is_needed(const Constant *constant) { return constant->is_wanted || constant->readers; }

static bool must_compute(const Folder *folder, const Node *node) {
  const Constant *outputs = folder->constants[node->id];
  for (int i = 0; outputs && outputs->maker == node && i < node->output_count; i++) {
    if (is_needed(&outputs[i]) && !outputs[i].value.data) return true;
  }
  return false;
}

// Works back from what is wanted to what is at hand or in the cache.
static void find_sources(const Folder *folder, const Graph *graph) {
  for (int n = graph->nodes.count - 1; n >= 0; n--) {
    const Node *node = graph->nodes.items[n];
    Constant *outputs = folder->constants[n];
    for (int i = 0; outputs && outputs->maker == node && i < node->output_count; i++) {
      if (!is_needed(&outputs[i])) continue;
      const Tensor *known = node->outputs[i].data
                                ? &node->outputs[i]
                                : constant_cache_find(folder->cache, outputs[i].fingerprint);
      if (known) outputs[i].value = tensor_share(known);
    }
    if (!must_compute(folder, node)) continue;
    for (int i = 0; i < node->input_count; i++) constant_of(folder, node->inputs[i])->readers++;
  }
}

// The cache tells what plans hold by counting references, so it takes no shared storage. A
// snapshot's packed form is the exception, which it may keep for as long as the snapshot does.
static bool remember(const Folder *folder, const Constant *constant, bool is_packed) {
  return constant_cache_find(folder->cache, constant->fingerprint) ||
         !(is_packed || storage_is_private(constant->value.storage)) ||
         constant_cache_add(folder->cache, constant->fingerprint, &constant->value);
}

static bool evaluate(const Folder *folder, const Node *node, OpCall *call) {
  const Constant *first = constant_of(folder, node->inputs[0]);
  Snapshot **snapshot = &folder->constants[node->id]->snapshot;
  if (node_is(node, "_Recall")) *snapshot = *(Snapshot **)first->value.data;
  if (node_is(node, "Reshape")) *snapshot = first->snapshot;
  const bool is_last_use = first->readers == 1 && !first->is_wanted;
  return node_is(node, "_PackWeights") && first->snapshot && is_last_use
             ? snapshot_pack(first->snapshot, call)
             : op_execute(call);
}

// Fails only for lack of memory. Any other error is left for a run to meet.
static bool compute(Folder *folder, const Node *node) {
  Constant *constants = folder->constants[node->id];
  const Tensor **inputs = ARENA_NEW(&folder->arena, const Tensor *, node->input_count);
  Tensor *outputs = ARENA_NEW(&folder->arena, Tensor, node->output_count);
  if (!inputs || !outputs) return false;
  for (int i = 0; i < node->input_count; i++) {
    inputs[i] = &constant_of(folder, node->inputs[i])->value;
    if (!inputs[i]->data) return true;
  }
  op_type_outputs(node->def, node->attrs.items, outputs);
  Error error;
  OpCall call = {.inputs = inputs,
                 .outputs = outputs,
                 .host = constants[0].is_wanted ? NULL : &folder->recycling,
                 .error = &error,
                 .input_count = node->input_count,
                 .output_count = node->output_count,
                 .threads = folder->threads,
                 .def = node->def,
                 .attrs = node->attrs.items,
                 .name = node->name};
  if (!evaluate(folder, node, &call)) return error.code != CODE_RESOURCE_EXHAUSTED;
  for (int i = 0; i < node->output_count; i++) {
    Constant *constant = &constants[i];
    if (constant->value.data || !is_needed(constant)) {
      tensor_release(&outputs[i]);
    } else {
      constant->value = outputs[i];
    }
  }
  for (int i = 0; i < node->input_count; i++) {
    Constant *input = constant_of(folder, node->inputs[i]);
    input->readers--;
    if (!is_needed(input)) tensor_release(&input->value);
  }
  for (int i = 0; i < node->output_count; i++) {
    if (constants[i].is_wanted && !remember(folder, &constants[i], node_is(node, "_PackWeights"))) {
      return false;
    }
  }
  return true;
}

static void fold_nodes(Folder *folder, const Graph *graph, int count) {
  Rewriter *rewriter = &folder->rewriter;
  for (int n = 0; n < count && rewriter_goes_on(rewriter); n++) {
    Node *node = graph->nodes.items[n];
    const Constant *outputs = folder->constants[n];
    if (!outputs || node_is(node, "Const")) continue;
    if (must_compute(folder, node) && rewriter_allocated(rewriter, compute(folder, node))) {
      rewriter_check(rewriter, may_go_on(rewriter->error));
    }
    rewriter->current = node;
    for (int i = 0; i < node->output_count; i++) {
      if (!outputs[i].is_wanted || !outputs[i].value.data) continue;
      replace(rewriter, node_output(node, i), emit_constant(rewriter, &outputs[i].value));
    }
  }
  for (int n = 0; n < count; n++) {
    for (int i = 0; folder->constants[n] && i < graph->nodes.items[n]->output_count; i++) {
      tensor_release(&folder->constants[n][i].value);
    }
  }
}

bool fold_constants(Graph *graph, ConstantCache *cache, int threads, Error *error) {
  Folder folder = {.rewriter = {.graph = graph, .error = error},
                   .cache = cache,
                   .threads = threads,
                   .recycling.pool = storage_pool_create()};
  const bool has_memory = folder.recycling.pool && find_constants(&folder, graph);
  if (rewriter_allocated(&folder.rewriter, has_memory) &&
      rewriter_check(&folder.rewriter, mutex_lock_or_stop(&cache->lock, error))) {
    find_sources(&folder, graph);
    fold_nodes(&folder, graph, graph->nodes.count);
    mutex_unlock(&cache->lock);
  }
  storage_pool_close(folder.recycling.pool);
  arena_free(&folder.arena);
  // A read whose shape was all that mattered has no user now.
  return !folder.rewriter.failed && graph_prune_effects(graph, error);
}
