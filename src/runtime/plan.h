// A plan: the steps that run an optimized graph, and where each value lives. It never changes, and
// any number of frames run it at once.
#pragma once

#include "graph/graph.h"

typedef struct Plan Plan;

enum { NONE = -1 };

typedef enum {
  PLACE_CONSTANT,
  PLACE_ARENA,   // `offset` bytes into the arena.
  PLACE_RESULT,  // `offset` bytes into the memory of result `result`.
  PLACE_RUN,     // Wherever the run finds it: a parameter, or an output that may have storage.
} Place;

// One for each output of each node.
typedef struct {
  const Tensor *planned;  // Its type, and its shape as far as that is known.
  Place place;
  int result;
  size_t offset;
} Slot;

typedef Array(int) SlotList;

typedef enum {
  STEP_FIXED,    // Inferred when planned, so it only runs.
  STEP_VIEW,     // Points its outputs into an input whose address only a run knows.
  STEP_DYNAMIC,  // Is inferred anew in each run, because shapes or values were not known.
} StepKind;

typedef struct {
  StepKind kind;
  const Node *node;
  OpCall call;  // Without the pointers into a frame.
  const int *inputs;
  int first_output;
  size_t scratch_offset, bodies_offset;  // In the arena.
  Plan **bodies;
  // How many threads run the bodies at once, each in an arena of its own. 0 for most ops, whose
  // bodies run on the caller's thread and may use the others.
  int workers;
  size_t worker_arena_size;
  SlotList last_uses;  // The slots of PLACE_RUN to release afterwards.
} Step;

typedef struct {
  int slot;
  bool is_in_place;  // Steps write it straight into its memory, so it is not copied.
} PlanResult;

struct Plan {
  Array(Slot) slots;  // The parameters come first.
  Array(Step) steps;
  PlanResult *results;
  int parameter_count, result_count;
  bool has_open_parameters;  // Whose shapes may differ from run to run.
  SlotList result_slots;     // Those of PLACE_RESULT.
  SlotList last_uses;        // Of PLACE_RUN, to release at the end.
  size_t arena_size;         // With room for the bodies' plans.
};

// The plan lives in the graph's arena.
Plan *plan_graph(Graph *graph, int threads, Error *error);
