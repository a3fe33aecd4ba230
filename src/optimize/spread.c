// Finds stretches of nodes that can run part by part, and decides how to divide them. In order of
// preference, threads take:
//
//   different samples or rows, through the whole stretch;
//   different scans, where those do not depend on one another;
//   different stages of a stretch through scans, each a few turns behind the one before.
#include "optimize/spread.h"

#include <math.h>

#include "base/macros.h"
#include "optimize/cost.h"
#include "optimize/stretch.h"

enum {
  LEAST_GAIN = MEETING_CYCLES,
  LONGEST_GAP = 256,     // Of nodes in a row that a stretch passes over.
  MOST_EDGES = 4096,     // Of a stretch. Building one takes time that grows faster than they do.
  NEAREST_FEEDERS = 16,  // How far before a scan, in nodes, its stage may begin.
  SEED_AXES = 3,
  ROW_STEP = 6,  // Products are fastest with a multiple of this many rows.
};

// Parts are as small as they can be while their fixed costs stay within this share of the work.
#define FIXED_SHARE 0.02

typedef struct {
  Rewriter rewriter;
  Arena arena;
  int threads, count;
  // By node id.
  Cost *costs;
  int *last_users;
  bool *is_tried;
  NodeCuts *cuts;  // Of the present stretch.
  Cut *hints;      // How it cuts output 0 of a node that lies outside it.
  NodeList stretch;
} Spreader;

static Node *node_at(const Spreader *spreader, int id) {
  return spreader->rewriter.graph->nodes.items[id];
}

static void clear_stretch(Spreader *spreader) {
  for (int n = 0; n < spreader->stretch.count; n++) {
    const Node *node = spreader->stretch.items[n];
    spreader->cuts[node->id] = (NodeCuts){0};
    for (int i = 0; i < node->input_count; i++)
      spreader->hints[node->inputs[i].node->id] = (Cut){0};
  }
  spreader->stretch.count = 0;
}

static bool join(Spreader *spreader, const Cutter *cutter, Node *node, int lead, Cut cut) {
  if (spreader->is_tried[node->id] || !cut_node(cutter, spreader->cuts, node, lead, cut)) {
    return false;
  }
  spreader->stretch.items[spreader->stretch.count++] = node;
  for (int i = 0; i < node->input_count; i++) {
    const Value input = node->inputs[i];
    if (input.index == 0 && !value_is_constant(input)) {
      spreader->hints[input.node->id] = spreader->cuts[node->id].inputs[i];
    }
  }
  return true;
}

// The stretch ends before the first node that needs it but cannot join it.
static void grow_stretch(Spreader *spreader, const Cutter *cutter, Node *seed, int lead, int axis) {
  clear_stretch(spreader);
  int edges = seed->input_count + seed->output_count;
  if (edges > MOST_EDGES || !join(spreader, cutter, seed, lead, sliced_along(axis, 1))) return;
  for (int n = seed->id + 1, gap = 0; n < spreader->count && gap < LONGEST_GAP; n++) {
    Node *node = node_at(spreader, n);
    if (edges + node->input_count + node->output_count > MOST_EDGES) return;
    Cut cut;
    const int inside = find_cut_input(spreader->cuts, node, &cut);
    if (inside >= 0 && !join(spreader, cutter, node, inside, cut)) return;
    for (int i = 0; i < node->input_count && !spreader->cuts[n].outputs; i++) {
      const Value input = node->inputs[i];
      if (input.index == 0) join(spreader, cutter, node, i, spreader->hints[input.node->id]);
    }
    if (spreader->cuts[n].outputs) edges += node->input_count + node->output_count;
    gap = spreader->cuts[n].outputs ? 0 : gap + 1;
  }
}

static bool carries(const Spreader *spreader, const Node *node) {
  return node_is(node, "_Scan") && !spreader->cuts[node->id].body;
}

static Cost cost_of(const Spreader *spreader, int begin, int end) {
  Cost sum = {0};
  for (int n = begin; n < end; n++) {
    const Node *node = spreader->stretch.items[n];
    Cost cost = spreader->costs[node->id];
    if (carries(spreader, node)) cost = (Cost){cost.work + cost.fixed, 0, cost.shared};
    cost_add(&sum, cost, 1);
  }
  return sum;
}

static double part_time(Cost cost, const Division *division) {
  return cost.work * (double)division->part_units / (double)division->units + cost.fixed;
}

// Both give the time that the stretch then takes.
static double divide_into_parts(const Spreader *spreader, Division *division) {
  const int count = spreader->stretch.count, threads = spreader->threads;
  const Cost cost = cost_of(spreader, 0, count);
  const int64_t units = division->units;
  const double affordable = FIXED_SHARE * cost.work / (cost.fixed * threads + 1);
  const int64_t rounds = (int64_t)MAX(MIN(affordable, (double)units), 1);
  int64_t size = divide_up(units, rounds * threads);
  if (rounds >= 8 && size > ROW_STEP) size = round_up(size, ROW_STEP);
  const int64_t parts = divide_up(units, size);
  *division = (Division){units, size, (int)MIN(threads, parts), 1, {count}, false};
  if (parts < 2) return INFINITY;
  // The shorter, last part counts as a full one unless it has a round to itself.
  const double share =
      (double)(parts % threads == 1 || threads == 1 ? units - (parts - 1) * size : size);
  const double last_round = cost.work * share / (double)units + cost.fixed;
  return (double)(divide_up(parts, threads) - 1) * part_time(cost, division) + last_round +
         MEETING_CYCLES;
}

static double divide_into_stages(const Spreader *spreader, Division *division) {
  const int count = spreader->stretch.count, most = MIN(spreader->threads, MOST_STAGES);
  const double work = cost_of(spreader, 0, count).work;
  // Longer parts leave stages idle at the ends, and shorter ones make them meet more often.
  division->part_units = round_up((int64_t)sqrt((double)division->units), ROW_STEP);
  division->is_staggered = true;
  double done = 0, ended = 0;
  for (int n = 0; n < count; n++) {
    const double own = cost_of(spreader, n, n + 1).work;
    const int ends = division->stage_count + 1;
    if (ends < most && done > ended && own > 0 && done + own / 2 > work * ends / most) {
      division->stage_ends[division->stage_count++] = n;
      ended = done;
    }
    done += own;
  }
  division->stage_ends[division->stage_count++] = count;
  division->workers = division->stage_count;
  if (division->stage_count < 2 || division->part_units >= division->units) return INFINITY;
  double slowest = 0, all = 0;
  for (int s = 0, begin = 0; s < division->stage_count; begin = division->stage_ends[s++]) {
    const double time =
        part_time(cost_of(spreader, begin, division->stage_ends[s]), division) + MEETING_CYCLES;
    slowest = MAX(slowest, time);
    all += time;
  }
  return all + slowest * ((double)division->units / (double)division->part_units - 1);
}

// Gives the cycles that are gained by cutting input `lead` of the seed along this axis.
static double try_axis(Spreader *spreader, Node *seed, int lead, int axis, bool in_stages,
                       Division *division) {
  *division = (Division){.units = value_shape(seed->inputs[lead])->dims[axis]};
  const Cutter cutter = {&spreader->rewriter, &spreader->arena, division->units, in_stages};
  grow_stretch(spreader, &cutter, seed, lead, axis);
  int steps = 0, scans = 0;
  for (int n = 0; n < spreader->stretch.count; n++) {
    steps += spreader->costs[spreader->stretch.items[n]->id].work > 0;
    scans += node_is(spreader->stretch.items[n], "_Scan");
  }
  if (!scans && (in_stages || steps < 2)) return -INFINITY;
  const double time = (in_stages ? divide_into_stages : divide_into_parts)(spreader, division);
  return cost_of(spreader, 0, spreader->stretch.count).shared - time;
}

static void spread_from(Spreader *spreader, Node *seed, bool in_stages) {
  int lead = 0;
  while (lead < seed->input_count && value_is_constant(seed->inputs[lead])) lead++;
  if (lead == seed->input_count || spreader->is_tried[seed->id] ||
      !rewriter_goes_on(&spreader->rewriter)) {
    return;
  }
  const Shape *shape = value_shape(seed->inputs[lead]);
  Division division;
  int best = -1;
  double best_gain = -INFINITY;
  for (int axis = 0; axis < MIN(shape->rank, SEED_AXES); axis++) {
    if (shape->dims[axis] < 2) continue;
    const double gain = try_axis(spreader, seed, lead, axis, in_stages, &division);
    if (gain > best_gain || (best < 0 && spreader->stretch.count)) {
      best = axis;
      best_gain = gain;
    }
  }
  if (best < 0) return;
  try_axis(spreader, seed, lead, best, in_stages, &division);
  if (best_gain > LEAST_GAIN && !spreader->rewriter.failed) {
    replace_stretch(&spreader->rewriter, &spreader->stretch, spreader->cuts, spreader->last_users,
                    &division);
  }
  for (int n = 0; n < spreader->stretch.count; n++) {
    spreader->is_tried[spreader->stretch.items[n]->id] = true;
  }
}

static void spread_parts(Spreader *spreader) {
  for (int n = 0; n < spreader->count; n++) spread_from(spreader, node_at(spreader, n), false);
}

static void spread_stages(Spreader *spreader) {
  for (int n = 0; n < spreader->count; n++) spread_from(spreader, node_at(spreader, n), true);
}

// The stages have one part each.
static void run_together(Spreader *spreader, Division *division) {
  double slowest = 0;
  for (int s = 0, begin = 0; s < division->stage_count; begin = division->stage_ends[s++]) {
    slowest = MAX(slowest, part_time(cost_of(spreader, begin, division->stage_ends[s]), division));
  }
  const double shared = cost_of(spreader, 0, spreader->stretch.count).shared;
  division->workers = division->stage_count;
  if (division->workers > 1 && shared - slowest - MEETING_CYCLES > LEAST_GAIN) {
    replace_stretch(&spreader->rewriter, &spreader->stretch, spreader->cuts, spreader->last_users,
                    division);
  }
  clear_stretch(spreader);
  division->stage_count = 0;
}

static bool feeds_only_stretch(const Spreader *spreader, const Node *node) {
  const int user = spreader->last_users[node->id];
  return (node_is(node, "_Dense") || node_is(node, "Reshape") || node_is(node, "ReverseV2")) &&
         node->facts[0].uses == 1 && has_plain_values(node) && !node->facts[0].is_constant &&
         user < spreader->count && spreader->cuts[user].outputs;
}

// A stage is a scan with the product of its inputs, which then stays in that thread's cache.
static void add_stage(Spreader *spreader, Node *scan, Division *division) {
  const Cutter cutter = {&spreader->rewriter, &spreader->arena, 1, false};
  NodeList *stretch = &spreader->stretch;
  const int earliest = stretch->count ? stretch->items[stretch->count - 1]->id + 1 : 0;
  int first = scan->id;
  leave_whole(&cutter, spreader->cuts, scan);
  for (int n = first - 1; n >= MAX(earliest, scan->id - NEAREST_FEEDERS); n--) {
    if (!feeds_only_stretch(spreader, node_at(spreader, n))) continue;
    leave_whole(&cutter, spreader->cuts, node_at(spreader, n));
    first = n;
  }
  for (int n = first; n <= scan->id; n++) {
    if (spreader->cuts[n].outputs) stretch->items[stretch->count++] = node_at(spreader, n);
  }
  division->stage_ends[division->stage_count++] = stretch->count;
}

static void spread_scans(Spreader *spreader) {
  int *last_scans = ARENA_NEW(&spreader->arena, int, spreader->count);  // That each node needs.
  Rewriter *rewriter = &spreader->rewriter;
  if (!rewriter_allocated(rewriter, last_scans)) return;
  Division division = {.units = 1, .part_units = 1};
  for (int n = 0; n < spreader->count && rewriter_goes_on(rewriter); n++) {
    Node *node = node_at(spreader, n);
    for (int i = 0; i < node->input_count; i++) {
      last_scans[n] = MAX(last_scans[n], last_scans[node->inputs[i].node->id]);
    }
    if (!node_is(node, "_Scan") || !has_plain_values(node)) continue;
    if (division.stage_count && (last_scans[n] >= spreader->stretch.items[0]->id ||
                                 division.stage_count == MIN(spreader->threads, MOST_STAGES))) {
      run_together(spreader, &division);
    }
    add_stage(spreader, node, &division);
    last_scans[n] = n;
  }
  if (!rewriter->failed) run_together(spreader, &division);
}

static bool survey(Spreader *spreader, const Graph *graph) {
  Arena *arena = &spreader->arena;
  const int count = spreader->count;
  spreader->costs = ARENA_NEW(arena, Cost, count);
  spreader->last_users = ARENA_NEW(arena, int, count);
  spreader->is_tried = ARENA_NEW(arena, bool, count);
  spreader->cuts = ARENA_NEW(arena, NodeCuts, count);
  spreader->hints = ARENA_NEW(arena, Cut, count);
  spreader->stretch.items = ARENA_NEW(arena, Node *, count);
  if (!spreader->costs || !spreader->last_users || !spreader->is_tried || !spreader->cuts ||
      !spreader->hints || !spreader->stretch.items) {
    return out_of_memory(spreader->rewriter.error);
  }
  for (int n = 0; n < count && rewriter_goes_on(&spreader->rewriter); n++) {
    const Node *node = graph->nodes.items[n];
    spreader->costs[n] = node_cost(node, spreader->threads);
    for (int i = 0; i < node->input_count; i++) spreader->last_users[node->inputs[i].node->id] = n;
  }
  for (int i = 0; i < graph->results.count; i++) {
    spreader->last_users[graph->results.items[i].node->id] = count;
  }
  return true;
}

static bool apply(Graph *graph, int threads, void (*spread)(Spreader *), Error *error) {
  Spreader spreader = {
      {.graph = graph, .error = error}, .threads = threads, .count = graph->nodes.count};
  if (rewriter_check(&spreader.rewriter, survey(&spreader, graph))) spread(&spreader);
  arena_free(&spreader.arena);
  return rewriter_finish(&spreader.rewriter);
}

static bool has_scans(const Graph *graph) {
  for (int n = 0; n < graph->nodes.count; n++) {
    if (node_is(graph->nodes.items[n], "_Scan")) return true;
  }
  return false;
}

bool spread_work(Graph *graph, int threads, Error *error) {
  return apply(graph, threads, spread_parts, error) &&
         (threads == 1 || !has_scans(graph) ||
          (apply(graph, threads, spread_scans, error) &&
           apply(graph, threads, spread_stages, error)));
}
