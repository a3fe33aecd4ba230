// The plans of one program, by the shapes of its feeds. Bounded, and thread-safe.
#pragma once

#include "optimize/freeze.h"
#include "runtime/context.h"
#include "runtime/plan.h"

typedef struct {
  RefCount references;
  Graph *graph;  // Optimized. It holds the plan and the constants.
  const Plan *plan;
  Arena arena;
  Freezer freezer;
  _Atomic uint64_t checked_epoch;  // The last variables_epoch at which it was up to date.
  // Counted only up to a few. For a thawed plan, those since its variables last changed.
  atomic_int runs;
  atomic_bool is_outdated;
  bool is_thawed;  // Made while the variables changed too often to freeze.
} CachedPlan;

// A plan takes about a kilobyte for each node, so small graphs may keep more of them.
enum { FEWEST_PLANS = 16, MOST_PLANS = 128, MOST_PLANNED_NODES = 16 << 10 };

typedef struct {
  Context *context;
  const Graph *graph;  // As inline_graph left it.
  Mutex lock;
  CachedPlan *plans[MOST_PLANS];  // The last used first.
  int count, capacity;
  int short_lives;  // How many plans in a row were outdated after only a few runs.
} PlanCache;

void plan_cache_open(PlanCache *cache, Context *context, const Graph *graph);
void plan_cache_close(PlanCache *cache);

// Whether the plan serves a run on these feeds now. Takes no lock.
bool cached_plan_serves(CachedPlan *plan, const Tensor *const *feeds);

// Gives a reference to a plan that does, after checking the feeds' types.
CachedPlan *plan_cache_get(PlanCache *cache, const Tensor *const *feeds, Error *error);

void cached_plan_release(CachedPlan *plan);  // Takes NULL.
