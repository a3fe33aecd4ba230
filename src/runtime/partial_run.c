// A run in steps. Each step is a whole run that also fetches what later steps will need, and is
// fed all that earlier ones were given or kept.
#include "runtime/partial_run.h"

#include "base/memory.h"

typedef struct {
  bool is_feed, is_awaited;  // As the run was set up. A fetch is awaited until it is made.
  int users_left;            // Among the nodes that have not run.
  const Tensor *value;       // Once it is fed or kept.
} OutputState;

typedef struct {
  OutputState *outputs;
  bool is_awaited, has_run;
  bool may_be_dead;  // It follows a TF1 branch or lies in a TF1 loop, so a fetch could fail.
} NodeState;

struct PartialRun {
  Session *session;
  Graph *graph;
  Arena arena;
  NodeState *nodes;  // Of those that the graph had at first.
  int node_count, awaited_count;
  ValueList known;
};

// What one step runs.
typedef struct {
  Arena arena;
  ValueList feeds, fetches;
  Array(const Tensor *) values;
  NodeList nodes;
} Step;

static OutputState *state_of(const PartialRun *run, Value value) {
  return &run->nodes[value.node->id].outputs[value.index];
}

static bool is_old_node(const PartialRun *run, const Node *node) {
  return node && node->graph == run->graph && node->id < run->node_count;
}

static bool is_old_value(const PartialRun *run, Value value) {
  return is_old_node(run, value.node) && value.index >= 0 && value.index < value.node->output_count;
}

static void count_uses(PartialRun *run, const Node *node, int change) {
  for (int i = 0; i < node->input_count; i++) state_of(run, node->inputs[i])->users_left += change;
}

static bool may_be_dead(const PartialRun *run, const Node *node) {
  bool follows = node_is(node, "Switch") || node_is(node, "RefSwitch") || node_is(node, "Enter") ||
                 node_is(node, "RefEnter");
  for (int i = 0; i < node->input_count; i++)
    follows |= run->nodes[node->inputs[i].node->id].may_be_dead;
  for (int i = 0; i < node->control_count; i++)
    follows |= run->nodes[node->controls[i]->id].may_be_dead;
  return follows;
}

static void await(PartialRun *run, bool *is_awaited, bool wanted) {
  run->awaited_count += wanted - *is_awaited;
  *is_awaited = wanted;
}

static void await_all(PartialRun *run, const Endpoints *endpoints, bool wanted) {
  for (int i = 0; i < endpoints->fetches.count; i++) {
    await(run, &state_of(run, endpoints->fetches.items[i])->is_awaited, wanted);
  }
  for (int i = 0; i < endpoints->target_count; i++) {
    await(run, &run->nodes[endpoints->targets[i]->id].is_awaited, wanted);
  }
}

static bool set_up(PartialRun *run, const Endpoints *all, Error *error) {
  NodeList needed;
  if (!graph_reach(run->graph, all, &run->arena, &needed, error)) return false;
  run->node_count = run->graph->nodes.count;
  run->nodes = ARENA_NEW(&run->arena, NodeState, run->node_count);
  if (!run->nodes) return out_of_memory(error);
  for (int i = 0; i < run->node_count; i++) {
    run->nodes[i].outputs =
        ARENA_NEW(&run->arena, OutputState, run->graph->nodes.items[i]->output_count);
    if (!run->nodes[i].outputs) return out_of_memory(error);
  }
  for (int i = 0; i < needed.count; i++) {
    count_uses(run, needed.items[i], 1);
    run->nodes[needed.items[i]->id].may_be_dead = may_be_dead(run, needed.items[i]);
  }
  for (int i = 0; i < all->feeds.count; i++) state_of(run, all->feeds.items[i])->is_feed = true;
  await_all(run, all, true);
  return true;
}

PartialRun *partial_run_create(Session *session, Graph *graph, const Endpoints *all, Error *error) {
  PartialRun *run = MEM_NEW(PartialRun, 1);
  if (!run) return out_of_memory(error), NULL;
  *run = (PartialRun){.session = session, .graph = graph};
  mutex_lock(&graph->lock);
  const bool ok = set_up(run, all, error);
  mutex_unlock(&graph->lock);
  if (ok) return run;
  partial_run_destroy(run);
  return NULL;
}

void partial_run_destroy(PartialRun *run) {
  if (run) arena_free(&run->arena);
  mem_free(run);
}

bool partial_run_is_done(const PartialRun *run) { return run->awaited_count == 0; }

static bool fail_unexpected(const Node *node, const char *role, Error *error) {
  return FAIL(error, CODE_INVALID_ARGUMENT,
              "the %s '%s' was not set up for this partial run, or has had its turn", role,
              node ? node->name : "(null)");
}

static bool check_request(const PartialRun *run, const Endpoints *request, Error *error) {
  for (int i = 0; i < request->feeds.count; i++) {
    const Value feed = request->feeds.items[i];
    if (is_old_value(run, feed) && state_of(run, feed)->is_feed && !state_of(run, feed)->value)
      continue;
    return fail_unexpected(feed.node, "feed", error);
  }
  for (int i = 0; i < request->fetches.count; i++) {
    const Value fetch = request->fetches.items[i];
    if (is_old_value(run, fetch) && state_of(run, fetch)->is_awaited) continue;
    return fail_unexpected(fetch.node, "fetch", error);
  }
  for (int i = 0; i < request->target_count; i++) {
    const Node *target = request->targets[i];
    if (is_old_node(run, target) && run->nodes[target->id].is_awaited) continue;
    return fail_unexpected(target, "target", error);
  }
  return true;
}

static bool add_feed(Step *step, Value feed, const Tensor *value, Error *error) {
  return (ARRAY_PUSH(&step->arena, &step->feeds, feed) &&
          ARRAY_PUSH(&step->arena, &step->values, value)) ||
         out_of_memory(error);
}

static bool check_fed(const PartialRun *run, const Endpoints *request, Value value, Error *error) {
  if (!is_old_value(run, value)) return fail_unexpected(value.node, "input", error);
  bool is_at_hand = !state_of(run, value)->is_feed || state_of(run, value)->value;
  for (int i = 0; !is_at_hand && i < request->feeds.count; i++) {
    is_at_hand = value_equal(request->feeds.items[i], value);
  }
  return is_at_hand ||
         FAIL(error, CODE_INVALID_ARGUMENT, "this step needs '%s:%d', which is not yet fed",
              value.node->name, value.index);
}

// A node that has run is needed again for what cannot be kept: a reference, a value of TF1 control
// flow, or a control input. That is harmless unless it has state.
static bool check_node(const PartialRun *run, const Endpoints *request, const Node *node,
                       Error *error) {
  if (!is_old_node(run, node)) return fail_unexpected(node, "node", error);
  if (run->nodes[node->id].has_run && node_has(node, OP_STATEFUL) && node->input_count > 0) {
    return FAIL(
        error, CODE_UNIMPLEMENTED,
        "this step would run the stateful '%s' again: join it with the step that first ran it",
        node->name);
  }
  for (int i = 0; i < node->input_count; i++) {
    if (!check_fed(run, request, node->inputs[i], error)) return false;
  }
  return true;
}

static bool choose_nodes(const PartialRun *run, const Endpoints *request, Step *step,
                         Endpoints *endpoints, Error *error) {
  NodeList targets = {0};
  for (int i = 0; i < request->target_count; i++) {
    if (run->nodes[request->targets[i]->id].has_run) continue;
    if (!ARRAY_PUSH(&step->arena, &targets, request->targets[i])) return out_of_memory(error);
  }
  for (int i = 0; i < request->fetches.count; i++) {
    if (!check_fed(run, request, request->fetches.items[i], error)) return false;
    if (!ARRAY_PUSH(&step->arena, &step->fetches, request->fetches.items[i]))
      return out_of_memory(error);
  }
  *endpoints = (Endpoints){
      {step->feeds.items, step->feeds.count}, request->fetches, targets.items, targets.count};
  mutex_lock(&run->graph->lock);
  bool ok = graph_reach(run->graph, endpoints, &step->arena, &step->nodes, error);
  for (int i = 0; ok && i < step->nodes.count; i++)
    ok = check_node(run, request, step->nodes.items[i], error);
  mutex_unlock(&run->graph->lock);
  return ok;
}

static void count_step_uses(PartialRun *run, const Step *step, int change) {
  for (int i = 0; i < step->nodes.count; i++) {
    if (!run->nodes[step->nodes.items[i]->id].has_run)
      count_uses(run, step->nodes.items[i], change);
  }
}

static bool fetch_for_later(const PartialRun *run, Step *step, Error *error) {
  for (int n = 0; n < step->nodes.count; n++) {
    Node *node = step->nodes.items[n];
    for (int i = 0; i < node->output_count && !run->nodes[node->id].may_be_dead; i++) {
      const OutputState *state = state_of(run, node_output(node, i));
      if (state->is_feed || state->value || node->facts[i].is_ref ||
          (state->users_left <= 0 && !state->is_awaited))
        continue;
      if (!ARRAY_PUSH(&step->arena, &step->fetches, node_output(node, i)))
        return out_of_memory(error);
    }
  }
  return true;
}

static bool keep(PartialRun *run, Value value, const Tensor *tensor, Error *error) {
  Tensor *kept = ARENA_NEW(&run->arena, Tensor, 1);
  if (!kept) return out_of_memory(error);
  if (!tensor_keep(kept, tensor, NULL, error)) return false;
  if (!tensor_give_to(kept, &run->arena) || !ARRAY_PUSH(&run->arena, &run->known, value))
    return out_of_memory(error);
  state_of(run, value)->value = kept;
  return true;
}

// The step's own feeds come first among its feeds, and its own fetches among its fetches.
static bool run_step(PartialRun *run, const Endpoints *request, Step *step, Endpoints *endpoints,
                     Tensor *fetches, Error *error) {
  if (!fetch_for_later(run, step, error)) return false;
  endpoints->fetches = (Values){step->fetches.items, step->fetches.count};
  Tensor *results = ARENA_NEW(&step->arena, Tensor, step->fetches.count);
  if (!results) return out_of_memory(error);
  if (!session_run_once(run->session, endpoints, step->values.items, results, error)) return false;
  bool ok = true;
  for (int i = 0; ok && i < request->feeds.count; i++)
    ok = keep(run, step->feeds.items[i], step->values.items[i], error);
  for (int i = request->fetches.count; ok && i < step->fetches.count; i++)
    ok = keep(run, step->fetches.items[i], &results[i], error);
  for (int i = 0; i < step->fetches.count; i++) {
    if (ok && i < request->fetches.count) {
      fetches[i] = results[i];
    } else {
      tensor_release(&results[i]);
    }
  }
  return ok;
}

bool partial_run_step(PartialRun *run, const Endpoints *request, const Tensor *const *feeds,
                      Tensor *fetches, Error *error) {
  Step step = {0};
  Endpoints endpoints;
  bool ok = check_request(run, request, error);
  for (int i = 0; ok && i < request->feeds.count; i++)
    ok = add_feed(&step, request->feeds.items[i], feeds[i], error);
  for (int i = 0; ok && i < run->known.count; i++)
    ok = add_feed(&step, run->known.items[i], state_of(run, run->known.items[i])->value, error);
  if (ok && choose_nodes(run, request, &step, &endpoints, error)) {
    count_step_uses(run, &step, -1);
    await_all(run, request, false);
    ok = run_step(run, request, &step, &endpoints, fetches, error);
    if (!ok) {
      count_step_uses(run, &step, 1);
      await_all(run, request, true);
    }
    for (int i = 0; ok && i < step.nodes.count; i++)
      run->nodes[step.nodes.items[i]->id].has_run = true;
  } else {
    ok = false;
  }
  arena_free(&step.arena);
  return ok;
}
