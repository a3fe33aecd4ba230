// A frame: one caller's tensors and op calls for a plan.
#pragma once

#include "base/interrupt.h"
#include "runtime/plan.h"
#include "runtime/trace.h"

// What all the frames of one caller share.
typedef struct {
  OpHost host;  // With frame_call_body. First, so that an op's call leads back to its run.
  Interrupt interrupt;
  bool ends_once_it_writes;  // See RunOptions.
  Trace *trace;              // May be NULL.
  int depth;
  Error error;
} Run;

typedef struct Frame Frame;

// The bytes that a frame takes, with the plan's arena.
size_t frame_size(const Plan *plan);

// Lays a frame out in `memory`, which starts on a cache line. Between runs it owns nothing.
Frame *frame_create(const Plan *plan, Run *run, void *memory);

// Sets a parameter for the next run. The frame takes over `storage`, which may be NULL.
void frame_feed(Frame *frame, int parameter, const Tensor *value, Storage *storage);

// A result that comes with data is filled. The others get storage, which constants and variables
// may share, or none on failure. An error is left in the Run.
bool frame_run(Frame *frame, Tensor *results);

// Whether the result came with data in the last run.
bool frame_had_buffer(const Frame *frame, int result);

// A node with a `workers` attribute has each body once for each worker, and may call them at once:
// worker w's body b is number w * (count of bodies) + b.
bool frame_call_body(OpCall *call, int body, Tensor *arguments, Tensor *results);
