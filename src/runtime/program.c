// Runs a program: finds a plan for the feeds, and a workspace for the caller.
#include "runtime/program.h"

#include "base/float_mode.h"
#include "base/hash.h"
#include "base/memory.h"
#include "graph/execute.h"
#include "optimize/inline.h"
#include "runtime/frame.h"
#include "runtime/plan_cache.h"

// One caller's memory, laid out for the plan that it last ran.
typedef struct {
  CachedPlan *plan;
  Frame *frame;
  void *memory;
  size_t capacity;
  Run run;
} Workspace;

enum { SHELF_BITS = 6, SHELF_COUNT = 1 << SHELF_BITS };

struct Program {
  const ProgramKind *kind;
  Graph *graph;
  PlanCache plans;
  // Idle workspaces. Each thread tries its own shelf first, so that threads share no cache line.
  struct {
    _Atomic(Workspace *) idle;
    char padding[CACHE_LINE - sizeof(void *)];
  } shelves[SHELF_COUNT];
};

static const ProgramKind native_program;

Program *program_create(Context *context, const Graph *graph, const Endpoints *endpoints,
                        Error *error) {
  Program *program = MEM_NEW(Program, 1);
  if (!program) return out_of_memory(error), NULL;
  program->kind = &native_program;
  program->graph = inline_graph(graph, endpoints, error);
  if (!program->graph) {
    mem_free(program);
    return NULL;
  }
  plan_cache_open(&program->plans, context, program->graph);
  return program;
}

static void workspace_destroy(Workspace *workspace) {
  if (!workspace) return;
  cached_plan_release(workspace->plan);
  storage_pool_close(workspace->run.host.pool);
  mem_free(workspace->memory);
  mem_free(workspace);
}

static void destroy_program(Program *program) {
  for (int i = 0; i < SHELF_COUNT; i++) workspace_destroy(program->shelves[i].idle);
  plan_cache_close(&program->plans);
  graph_release(program->graph);
  mem_free(program);
}

static Workspace *workspace_create(Context *context) {
  Workspace *workspace = MEM_NEW(Workspace, 1);
  if (!workspace) return NULL;
  workspace->run.host = context->host;
  workspace->run.host.pool = storage_pool_create();
  if (workspace->run.host.pool) return workspace;
  mem_free(workspace);
  return NULL;
}

// Threads' stacks lie far apart, so the address of a local variable tells them apart.
static unsigned own_shelf(void) {
  const char local = 0;
  return hash_to_place((uintptr_t)&local >> 16, SHELF_BITS);
}

static Workspace *take_workspace(Program *program, unsigned shelf) {
  for (unsigned i = 0; i < SHELF_COUNT; i++) {
    _Atomic(Workspace *) *idle = &program->shelves[(shelf + i) % SHELF_COUNT].idle;
    if (!atomic_load_explicit(idle, memory_order_relaxed)) continue;
    Workspace *workspace = atomic_exchange(idle, NULL);
    if (workspace) return workspace;
  }
  return workspace_create(program->plans.context);
}

static void shelve_workspace(Program *program, unsigned shelf, Workspace *workspace) {
  for (unsigned i = 0; i < SHELF_COUNT; i++) {
    Workspace *none = NULL;
    _Atomic(Workspace *) *idle = &program->shelves[(shelf + i) % SHELF_COUNT].idle;
    if (atomic_compare_exchange_strong(idle, &none, workspace)) return;
  }
  workspace_destroy(workspace);
}

static bool fit_workspace(Program *program, Workspace *workspace, const Tensor *const *feeds) {
  if (workspace->plan && cached_plan_serves(workspace->plan, feeds)) return true;
  cached_plan_release(workspace->plan);
  workspace->plan = plan_cache_get(&program->plans, feeds, &workspace->run.error);
  if (!workspace->plan) return false;
  const size_t size = frame_size(workspace->plan->plan);
  if (size > workspace->capacity) {
    mem_free(workspace->memory);
    workspace->memory = mem_alloc_aligned(size);
    workspace->capacity = workspace->memory ? size : 0;
  }
  if (!workspace->memory) {
    cached_plan_release(workspace->plan);
    workspace->plan = NULL;
    return FAIL(&workspace->run.error, CODE_RESOURCE_EXHAUSTED,
                "out of memory: a run on these inputs needs %zu bytes", size);
  }
  workspace->frame = frame_create(workspace->plan->plan, &workspace->run, workspace->memory);
  return true;
}

static bool overlap(const Tensor *a, const Tensor *b) {
  const uintptr_t x = (uintptr_t)a->data, y = (uintptr_t)b->data;
  return x < y ? y - x < tensor_size(a) : x - y < tensor_size(b);
}

// A feed is read from a copy if the caller wants a result in the same memory.
static bool feed_frame(Workspace *workspace, const Tensor *const *feeds, const Tensor *fetches,
                       Arena *copies) {
  const Plan *plan = workspace->plan->plan;
  for (int i = 0; i < plan->parameter_count; i++) {
    const Tensor *feed = feeds[i];
    Tensor copy;
    for (int j = 0; j < plan->result_count && feed != &copy; j++) {
      if (!fetches[j].data || !overlap(feed, &fetches[j])) continue;
      if (!tensor_copy(&copy, feed, workspace->run.host.pool, &workspace->run.error)) return false;
      if (!tensor_give_to(&copy, copies)) return out_of_memory(&workspace->run.error);
      feed = &copy;
    }
    frame_feed(workspace->frame, i, feed, NULL);
  }
  return true;
}

// The caller may write to what it fetches, so that must not be a constant's or a variable's.
static bool run_frame(Workspace *workspace, Tensor *fetches) {
  if (!frame_run(workspace->frame, fetches)) return false;
  const int count = workspace->plan->plan->result_count;
  for (int i = 0; i < count; i++) {
    Storage *shared = fetches[i].storage;
    if (frame_had_buffer(workspace->frame, i) || storage_is_private(shared)) continue;
    const bool is_copied =
        tensor_copy(&fetches[i], &fetches[i], workspace->run.host.pool, &workspace->run.error);
    storage_release(shared);
    if (is_copied) continue;
    for (int j = 0; j < count; j++) {
      if (!frame_had_buffer(workspace->frame, j)) tensor_release(&fetches[j]);
    }
    return false;
  }
  return true;
}

static bool finish(Program *program, unsigned shelf, Workspace *workspace, bool ok, Error *error) {
  if (!ok) error_set(error, workspace->run.error.code, "%s", workspace->run.error.message);
  shelve_workspace(program, shelf, workspace);
  return ok;
}

static bool run_program(Program *program, const Tensor *const *feeds, Tensor *fetches,
                        const RunOptions *options, Error *error) {
  const unsigned shelf = own_shelf();
  Workspace *workspace = take_workspace(program, shelf);
  if (!workspace) return out_of_memory(error);
  Run *run = &workspace->run;
  const _Atomic uint64_t *cancellations = &program->plans.context->cancellations;
  const Interrupt *outer = current_interrupt;
  run->interrupt = (Interrupt){cancellations, *cancellations,
                               options ? deadline_after(options->timeout) : 0, outer, 0};
  current_interrupt = &run->interrupt;
  run->ends_once_it_writes = options && options->ends_once_it_writes;
  run->trace = options ? options->trace : NULL;
  run->host.feeds = feeds;
  run->host.feed_count = options && options->distrusts_feeds ? 0 : program->graph->parameters.count;
  void *room[48];
  Arena copies = arena_over(room, sizeof room);
  const FloatMode mode = enter_op_float_mode();
  const bool ok = fit_workspace(program, workspace, feeds) &&
                  feed_frame(workspace, feeds, fetches, &copies) && run_frame(workspace, fetches);
  restore_float_mode(mode);
  current_interrupt = outer;
  if (copies.cleanups) arena_free(&copies);
  return finish(program, shelf, workspace, ok, error);
}

static bool prepare_program(Program *program, const Tensor *const *feeds, Tensor *fetches,
                            Error *error) {
  const unsigned shelf = own_shelf();
  Workspace *workspace = take_workspace(program, shelf);
  if (!workspace) return out_of_memory(error);
  const FloatMode mode = enter_op_float_mode();
  const bool ok = fit_workspace(program, workspace, feeds);
  restore_float_mode(mode);
  const Plan *plan = ok ? workspace->plan->plan : NULL;
  for (int i = 0; plan && i < plan->result_count; i++) {
    const Tensor *planned = plan->slots.items[plan->results[i].slot].planned;
    fetches[i] = (Tensor){.type = planned->type, .shape = planned->shape};
  }
  if (plan) memset(workspace->memory, 0, plan->arena_size);  // Takes the page faults now.
  return finish(program, shelf, workspace, ok, error);
}

static const ProgramKind native_program = {run_program, prepare_program, destroy_program};
