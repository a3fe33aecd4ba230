// Makes plans, keeps the recent ones, and drops them when their variables change.
#include "runtime/plan_cache.h"

#include "base/macros.h"
#include "base/memory.h"
#include "optimize/fold.h"
#include "optimize/passes.h"
#include "optimize/specialize.h"
#include "optimize/spread.h"

// Freezing pays only if the variables then stay as they are for some runs. After a few plans that
// did not last, the next ones read their variables in every run, until those come to rest.
enum { RUNS_OF_A_LASTING_PLAN = 4, SHORT_LIVES_TO_THAW = 3, RUNS_AT_REST_TO_FREEZE = 64 };

void cached_plan_release(CachedPlan *plan) {
  if (!plan || !ref_drop(&plan->references)) return;
  graph_release(plan->graph);
  arena_free(&plan->arena);
  mem_free(plan);
}

static bool optimize_with_bodies(Context *context, Graph *graph, Error *error) {
  if (!optimize_graph(graph, error) ||
      !fold_constants(graph, &context->constants, context->threads, error)) {
    return false;
  }
  for (int n = 0; n < graph->nodes.count; n++) {
    const Node *node = graph->nodes.items[n];
    for (int i = 0; i < node->body_count; i++) {
      if (!optimize_with_bodies(context, node->bodies[i], error)) return false;
    }
  }
  return true;
}

static CachedPlan *make_plan(const PlanCache *cache, const Tensor *const *feeds, Error *error) {
  CachedPlan *made = MEM_NEW(CachedPlan, 1);
  if (!made) return out_of_memory(error), NULL;
  Context *context = cache->context;
  made->references = 1;
  made->checked_epoch = variables_epoch();
  made->is_thawed = cache->short_lives >= SHORT_LIVES_TO_THAW;
  made->freezer =
      (Freezer){.host = &context->host, .arena = &made->arena, .only_watches = made->is_thawed};
  if (freezer_exempt_written(&made->freezer, cache->graph, error)) {
    made->graph = specialize_graph(cache->graph, feeds, &made->freezer, error);
  }
  if (made->graph && optimize_with_bodies(context, made->graph, error) &&
      spread_work(made->graph, context->threads, error)) {
    made->plan = plan_graph(made->graph, context->threads, error);
  }
  if (made->plan) return made;
  cached_plan_release(made);
  return NULL;
}

// Whether a watched variable has changed since the last look.
static bool notice_changes(CachedPlan *plan) {
  const uint64_t epoch = variables_epoch();
  if (atomic_load_explicit(&plan->checked_epoch, memory_order_acquire) == epoch) return false;
  bool changed = false;
  for (int i = 0; i < plan->freezer.watched.count; i++) {
    WatchedVariable *watched = plan->freezer.watched.items[i];
    const uint64_t version = watched->variable->version;
    changed |= version != watched->version;
    if (plan->is_thawed) watched->version = version;
  }
  if (!changed || plan->is_thawed) plan->checked_epoch = epoch;
  return changed;
}

static bool is_up_to_date(CachedPlan *plan) {
  if (plan->is_outdated) return false;
  const bool changed = notice_changes(plan);
  if (!plan->is_thawed) {
    if (changed) plan->is_outdated = true;
    if (!changed && plan->runs < RUNS_OF_A_LASTING_PLAN) plan->runs++;
  } else if (changed) {
    plan->runs = 0;
  } else if (++plan->runs > RUNS_AT_REST_TO_FREEZE) {
    plan->is_outdated = true;
  }
  return !plan->is_outdated;
}

static bool fits(const CachedPlan *plan, const Tensor *const *feeds) {
  for (int i = 0; i < plan->plan->parameter_count; i++) {
    const Tensor *planned = plan->plan->slots.items[i].planned;
    if (feeds[i]->type != planned->type || !shape_equal(&feeds[i]->shape, &planned->shape)) {
      return false;
    }
  }
  return true;
}

bool cached_plan_serves(CachedPlan *plan, const Tensor *const *feeds) {
  return fits(plan, feeds) && is_up_to_date(plan);
}

static bool check_feeds(const Graph *graph, const Tensor *const *feeds, Error *error) {
  for (int i = 0; i < graph->parameters.count; i++) {
    const Node *parameter = graph->parameters.items[i];
    if (feeds[i]->type != parameter->outputs[0].type) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "'%s' must be fed %s, not %s", parameter->name,
                  dtype_name(parameter->outputs[0].type), dtype_name(feeds[i]->type));
    }
  }
  return true;
}

static void keep_first(PlanCache *cache, int count) {
  while (cache->count > count) cached_plan_release(cache->plans[--cache->count]);
}

static CachedPlan *put_first(PlanCache *cache, CachedPlan *plan, int others_before) {
  memmove(cache->plans + 1, cache->plans, (size_t)others_before * sizeof *cache->plans);
  ref_add(&plan->references);
  return cache->plans[0] = plan;
}

static CachedPlan *find_or_make(PlanCache *cache, const Tensor *const *feeds, Error *error) {
  const int count = cache->count;
  for (int i = 0; i < cache->count; i++) {
    CachedPlan *plan = cache->plans[i];
    if (!fits(plan, feeds)) continue;
    if (is_up_to_date(plan)) return put_first(cache, plan, i);
    cache->short_lives = plan->runs < RUNS_OF_A_LASTING_PLAN ? cache->short_lives + 1 : 0;
    keep_first(cache, 0);
  }
  keep_first(cache, cache->capacity - 1);
  const bool has_dropped = cache->count < count;
  CachedPlan *made =
      check_feeds(cache->graph, feeds, error) ? make_plan(cache, feeds, error) : NULL;
  ConstantCache *constants = &cache->context->constants;
  Error ignored;  // A later sweep will do.
  if ((has_dropped || !made) && mutex_lock_or_stop(&constants->lock, &ignored)) {
    constant_cache_sweep(constants);
    mutex_unlock(&constants->lock);
  }
  return made ? put_first(cache, made, cache->count++) : NULL;
}

CachedPlan *plan_cache_get(PlanCache *cache, const Tensor *const *feeds, Error *error) {
  if (!mutex_lock_or_stop(&cache->lock, error)) return NULL;
  CachedPlan *plan = find_or_make(cache, feeds, error);
  mutex_unlock(&cache->lock);
  return plan;
}

static int count_nodes(const Graph *graph) {
  int count = graph->nodes.count;
  for (int n = 0; n < graph->nodes.count; n++) {
    const Node *node = graph->nodes.items[n];
    for (int i = 0; i < node->body_count; i++) count += count_nodes(node->bodies[i]);
  }
  return count;
}

void plan_cache_open(PlanCache *cache, Context *context, const Graph *graph) {
  const int affordable = MOST_PLANNED_NODES / (count_nodes(graph) + 1);
  *cache = (PlanCache){.context = context,
                       .graph = graph,
                       .capacity = MAX(FEWEST_PLANS, MIN(affordable, MOST_PLANS))};
  mutex_init(&cache->lock);
}

void plan_cache_close(PlanCache *cache) {
  keep_first(cache, 0);
  mutex_destroy(&cache->lock);
}
