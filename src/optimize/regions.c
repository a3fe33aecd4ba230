// A node runs where all its inputs exist, which is the innermost of their regions. Switch and Enter
// lead into a region, and Merge and Exit out of one.
#include "optimize/regions.h"

#include "base/interrupt.h"
#include "optimize/bodies.h"

typedef struct {
  Regions *regions;
  Map branches, loops;
  Arena *arena;
  Error *error;
} Finder;

bool is_frame_op(const Node *node, const char *type) {
  const bool is_ref = node->type[0] == 'R' && node->type[1] == 'e' && node->type[2] == 'f';
  return node->def && same_text(node->type + (is_ref ? 3 : 0), type);
}

static bool is_fed(const Regions *regions, Value value) {
  const bool *fed = regions->placements[value.node->id].is_fed;
  return fed && fed[value.index];
}

static Region *skip_required(Region *region) {
  while (region->is_required) region = region->parent;
  return region;
}

Region *region_of(Regions *regions, Value value) {
  const Placement *placement = &regions->placements[value.node->id];
  if (is_fed(regions, value) || !placement->region) return &regions->root;
  return skip_required(placement->branches[0] ? placement->branches[value.index]
                                              : placement->region);
}

Region *region_of_node(const Regions *regions, const Node *node) {
  Region *region = regions->placements[node->id].region;
  return region ? skip_required(region) : NULL;
}

bool region_is_within(const Region *inner, const Region *outer) {
  while (inner && inner != outer) inner = inner->parent;
  return inner;
}

static Placement *placement_of(const Finder *finder, const Node *node) {
  return &finder->regions->placements[node->id];
}

static bool irregular(const Finder *finder, const Node *node, const char *problem) {
  return FAIL(finder->error, CODE_UNIMPLEMENTED,
              "%s '%s' %s; Beck runs branches and loops that nest as tf.cond and tf.while_loop do",
              node->type, node->name, problem);
}

static bool is_loop(const Region *region) { return region->parent && !region->opposite; }

static bool narrow(const Finder *finder, const Node *node, Region **region, Region *other) {
  if (region_is_within(other, *region)) *region = other;
  return region_is_within(*region, other) ||
         irregular(finder, node, "has inputs from different branches or loops");
}

// A ControlTrigger runs whichever branches were taken.
static bool narrow_by_controls(const Finder *finder, const Node *node, Region **region) {
  for (int i = 0; i < node->control_count; i++) {
    Placement *control = placement_of(finder, node->controls[i]);
    Region *other = control->region;
    for (; other && other->opposite && node_is(node, "ControlTrigger"); other = other->parent) {
      control->is_awaited = true;
    }
    if (other && !narrow(finder, node, region, other)) return false;
  }
  return true;
}

static Region *new_regions(const Finder *finder, Region *parent, int count) {
  int depth = 0;
  for (const Region *above = parent; above; above = above->parent) depth++;
  if (depth > DEEPEST_NESTING) {
    error_set(finder->error, CODE_INVALID_ARGUMENT,
              "branches and loops nest deeper than the limit of %d", DEEPEST_NESTING);
    return NULL;
  }
  Region *made = ARENA_NEW(finder->arena, Region, count);
  for (int i = 0; made && i < count; i++) made[i].parent = parent;
  if (!made) out_of_memory(finder->error);
  return made;
}

static Value skip_identities(const Finder *finder, Value value) {
  while (is_frame_op(value.node, "Identity") && !is_fed(finder->regions, value)) {
    value = value.node->inputs[0];
  }
  return value;
}

static bool place_switch(Finder *finder, const Node *node, Placement *placement) {
  const Value predicate = skip_identities(finder, node->inputs[1]);
  if (node_is(predicate.node, "LoopCond")) return true;
  const uintptr_t words[] = {(uintptr_t)placement->region, (uintptr_t)predicate.node,
                             (uintptr_t)predicate.index};
  Region *pair = map_get(&finder->branches, (Bytes){(const char *)words, sizeof words});
  if (!pair) {
    if (!(pair = new_regions(finder, placement->region, 2))) return false;
    const Bytes key = {ARENA_COPY(finder->arena, words, 3), sizeof words};
    if (!key.data || !map_put(&finder->branches, finder->arena, key, pair)) {
      return out_of_memory(finder->error);
    }
  }
  for (int side = 0; side < 2; side++) {
    pair[side].predicate = predicate;
    pair[side].opposite = &pair[!side];
    pair[side].is_true = side;
    placement->branches[side] = &pair[side];
  }
  // Gradients switch a value again on the predicate that it already depends on.
  for (const Region *above = placement->region; above; above = above->parent) {
    if (value_equal(above->predicate, predicate)) {
      placement->branches[above->is_true] = placement->region;
    }
  }
  return true;
}

static bool place_enter(Finder *finder, const Node *node, Placement *placement) {
  const Bytes name = node_attr(node, "frame_name")->string;
  Region *outside = placement->region, *loop = map_get(&finder->loops, name);
  if (!loop) {
    if (!(loop = new_regions(finder, outside, 1))) return false;
    loop->construct = ARENA_NEW(finder->arena, Construct, 1);
    if (!loop->construct || !map_put(&finder->loops, finder->arena, name, loop)) {
      return out_of_memory(finder->error);
    }
    *loop->construct = (Construct){{loop, loop}, .is_loop = true};
  }
  placement->region = loop;
  if (region_is_within(outside, loop)) return irregular(finder, node, "enters its own loop");
  return narrow(finder, node, &loop->parent, outside);
}

static bool join(const Finder *finder, Node *merge, Construct *construct, int chosen) {
  Placement *placement = placement_of(finder, merge);
  placement->construct = construct;
  placement->place = construct->merges.count;
  placement->chosen = chosen;
  return ARRAY_PUSH(finder->arena, &construct->merges, merge) || out_of_memory(finder->error);
}

static bool start_construct(const Finder *finder, Region *branch) {
  Region *then = branch->is_true ? branch : branch->opposite;
  then->construct = ARENA_COPY(finder->arena, &((Construct){.regions = {then, then->opposite}}), 1);
  return then->construct || out_of_memory(finder->error);
}

// Merges on one predicate share a construct until something uses one of them. So a construct never
// depends on itself, though one predicate may serve many in a row.
static bool join_branches(const Finder *finder, Node *merge, Region *first) {
  const Construct *last = branch_construct(first);
  if ((!last || last->is_used) && !start_construct(finder, first)) return false;
  placement_of(finder, merge)->region = first->parent;
  return join(finder, merge, branch_construct(first), first->is_true ? 0 : 1);
}

static bool place_merge(const Finder *finder, Node *node, Placement *placement) {
  for (int i = 0; i < node->input_count; i++) {
    if (!is_frame_op(node->inputs[i].node, "NextIteration")) continue;
    const bool has_start = node->input_count == 2 && is_frame_op(node->inputs[!i].node, "Enter");
    if (has_start) placement->region = region_of(finder->regions, node->inputs[!i]);
    return has_start && is_loop(placement->region)
               ? join(finder, node, placement->region->construct, !i)
               : irregular(finder, node, "does not join an Enter and a NextIteration");
  }
  Region *first = region_of(finder->regions, node->inputs[0]);
  if (node->input_count == 2 && first->opposite == region_of(finder->regions, node->inputs[1])) {
    return join_branches(finder, node, first);
  }
  // Any input will do that exists whenever another does.
  placement->region = first;
  for (int i = 1; i < node->input_count; i++) {
    Region *other = region_of(finder->regions, node->inputs[i]);
    if (region_is_within(other, placement->region)) continue;
    if (!region_is_within(placement->region, other)) {
      return irregular(finder, node, "does not join the two sides of one predicate");
    }
    placement->region = other;
    placement->chosen = i;
  }
  return true;
}

static bool place_exit(const Finder *finder, const Node *node, Placement *placement) {
  const Value input = skip_identities(finder, node->inputs[0]);
  const Placement *state =
      is_frame_op(input.node, "Switch") && input.index == 0
          ? placement_of(finder, skip_identities(finder, input.node->inputs[0]).node)
          : NULL;
  if (!state || !state->construct || state->construct != placement->region->construct ||
      !is_loop(placement->region)) {
    return irregular(finder, node, "does not give one of its loop's variables");
  }
  placement->construct = state->construct;
  placement->place = state->place;
  placement->region = placement->region->parent;
  return true;
}

static void note_use(const Finder *finder, const Node *source, int index) {
  Placement *placement = placement_of(finder, source);
  placement->is_index_used |= index == 1;
  if (placement->construct) placement->construct->is_used = true;
}

static bool place_node(Finder *finder, Node *node) {
  for (int i = 0; i < node->input_count; i++) {
    if (!node->inputs[i].node) return irregular(finder, node, "has an input that is not connected");
    note_use(finder, node->inputs[i].node, node->inputs[i].index);
    placement_of(finder, node->inputs[i].node)->is_read = true;
  }
  for (int i = 0; i < node->control_count; i++) note_use(finder, node->controls[i], 0);
  Placement *placement = placement_of(finder, node);
  if (is_frame_op(node, "Merge")) return place_merge(finder, node, placement);
  Region *region = &finder->regions->root;
  for (int i = 0; i < node->input_count; i++) {
    if (!narrow(finder, node, &region, region_of(finder->regions, node->inputs[i]))) return false;
  }
  if (!narrow_by_controls(finder, node, &region)) return false;
  placement->region = region;
  if (is_frame_op(node, "Switch")) return place_switch(finder, node, placement);
  if (is_frame_op(node, "Enter")) return place_enter(finder, node, placement);
  if (is_frame_op(node, "Exit")) return place_exit(finder, node, placement);
  if (!node_is(node, "LoopCond")) return true;
  if (!is_loop(region) || region->construct->condition) {
    return irregular(finder, node, "is not the one condition of a loop");
  }
  region->construct->condition = node;
  return true;
}

// No Merge leads to such a node, as to the pushes of a loop's gradient, so its branches must.
static bool await_in_branches(const Finder *finder, Node *node) {
  const Placement *placement = placement_of(finder, node);
  if (!placement->is_awaited || placement->is_read) return true;
  for (Region *branch = placement->region; branch->opposite; branch = branch->parent) {
    if (!branch_construct(branch) && !start_construct(finder, branch)) return false;
    if (!ARRAY_PUSH(finder->arena, &branch->awaited, node)) return out_of_memory(finder->error);
  }
  return true;
}

bool regions_find(Regions *regions, const Graph *graph, const Endpoints *endpoints,
                  const NodeList *needed, Arena *arena, Error *error) {
  *regions = (Regions){.placements = ARENA_NEW(arena, Placement, graph->nodes.count)};
  if (!regions->placements) return out_of_memory(error);
  Finder finder = {.regions = regions, .arena = arena, .error = error};
  for (int i = 0; i < endpoints->feeds.count; i++) {
    const Value feed = endpoints->feeds.items[i];
    bool **fed = &placement_of(&finder, feed.node)->is_fed;
    if (!*fed) *fed = ARENA_NEW(arena, bool, feed.node->output_count);
    if (!*fed) return out_of_memory(error);
    (*fed)[feed.index] = true;
  }
  for (int i = 0; i < needed->count; i++) {
    if (!may_go_on(error) || !place_node(&finder, needed->items[i])) return false;
  }
  for (int i = 0; i < needed->count; i++) {
    if (!await_in_branches(&finder, needed->items[i])) return false;
  }
  for (int i = 0; i < endpoints->fetches.count; i++) {
    const Value fetch = endpoints->fetches.items[i];
    note_use(&finder, fetch.node, fetch.index);
    for (Region *region; (region = region_of(regions, fetch))->opposite;) {
      region->is_required = true;
      if (!ARRAY_PUSH(arena, &regions->required, region)) return out_of_memory(error);
    }
  }
  return true;
}
