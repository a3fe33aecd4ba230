// Runs stretches of a graph part by part, so that threads need not meet after each step.
#include "ops/parts.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "ops/family.h"

typedef struct {
  int64_t units, part_units, part_count;
  const Stage *stages;
  const Port *ports;
  int stage_count, workers;
  size_t worker_size;  // Of its scratch: a body's tensors, and then its copies.
} PartsParams;

static int64_t port_count(const Stage *stage) {
  return stage->argument_count + stage->result_count;
}

static size_t tensors_size(const Stage *stage) {
  return align_to_cache_line((size_t)port_count(stage) * sizeof(Tensor));
}

static const Tensor *whole_of(const OpCall *call, const Port *port) {
  return port->tensor < call->input_count ? call->inputs[port->tensor]
                                          : &call->outputs[port->tensor - call->input_count];
}

// Where a part lies in its tensor, in bytes.
typedef struct {
  size_t count, size, offset, stride;
} Runs;

static Runs runs_of(const OpCall *call, const Port *port, int64_t first, int64_t units) {
  const PartsParams *params = call->params;
  const Tensor *whole = whole_of(call, port);
  const size_t size = tensor_size(whole);
  if (port->cut.kind != CUT_SLICED) return (Runs){1, size, 0, size};
  const int64_t inner = shape_product(&whole->shape, (int)port->cut.axis + 1, whole->shape.rank);
  const size_t unit = (size_t)(inner * port->cut.step) * dtype_size(whole->type);
  const size_t stride = unit * (size_t)params->units;
  const int64_t outer = shape_product(&whole->shape, 0, (int)port->cut.axis + 1);
  return (Runs){(size_t)(outer / port->cut.step / params->units), unit * (size_t)units,
                unit * (size_t)first, stride};
}

// A body takes dense tensors, and its results must not overlap its arguments.
static bool needs_copy(const Port *port, Runs runs, bool is_argument) {
  return runs.count > 1 || (is_argument && port->cut.kind == CUT_CARRIED);
}

static bool infer_parts(OpCall *call) {
  for (int i = 0; i < call->output_count; i++) {
    call->outputs[i].shape = op_attr(call, "shapes")->shapes[i];
  }
  const Attr *stages = op_attr(call, "stages");
  PartsParams *params = NEW_PARAMS(call, PartsParams);
  *params = (PartsParams){.units = op_attr(call, "units")->integer,
                          .part_units = op_attr(call, "part_units")->integer,
                          .stages = (const Stage *)stages->integers,
                          .ports = (const Port *)op_attr(call, "ports")->integers,
                          .stage_count = stages->count / (int)(sizeof(Stage) / sizeof(int64_t)),
                          .workers = (int)op_attr(call, "workers")->integer};
  params->part_count = divide_up(params->units, params->part_units);
  const Port *port = params->ports;
  for (const Stage *stage = params->stages; stage < params->stages + params->stage_count; stage++) {
    size_t size = tensors_size(stage);
    for (int i = 0; i < port_count(stage); i++, port++) {
      const Runs runs = runs_of(call, port, 0, params->part_units);
      if (needs_copy(port, runs, i < stage->argument_count)) {
        size += align_to_cache_line(runs.count * runs.size);
      }
    }
    params->worker_size = MAX(params->worker_size, size);
  }
  call->scratch_size = params->worker_size * (size_t)params->workers;
  return true;
}

typedef struct {
  OpCall *call;
  int64_t round;
  atomic_bool has_failed;
} Job;

static void copy_runs(char *target, size_t target_stride, const char *source, size_t source_stride,
                      Runs runs) {
  for (size_t i = 0; i < runs.count; i++) {
    memcpy(target + i * target_stride, source + i * source_stride, runs.size);
  }
}

static void run_stage(Job *job, int index, int64_t part, int worker) {
  OpCall *call = job->call;
  const PartsParams *params = call->params;
  if (part < 0 || part >= params->part_count || job->has_failed) return;
  const Stage *stage = &params->stages[index];
  const Port *ports = params->ports;
  for (int i = 0; i < index; i++) ports += port_count(&params->stages[i]);
  const int64_t first = part * params->part_units;
  const int64_t units = MIN(params->part_units, params->units - first);
  char *scratch = (char *)call->scratch + (size_t)worker * params->worker_size;
  Tensor *tensors = (Tensor *)(void *)scratch;
  char *spare = scratch + tensors_size(stage);
  for (int i = 0; i < port_count(stage); i++) {
    const Port *port = &ports[i];
    const bool is_argument = i < stage->argument_count;
    const bool is_initial = is_argument && port->cut.kind == CUT_CARRIED && part == 0;
    const Tensor *whole = is_initial ? call->inputs[port->initial] : whole_of(call, port);
    const Runs runs = runs_of(call, port, first, units);
    tensors[i] = (Tensor){whole->type, (char *)whole->data + runs.offset, NULL,
                          part_shape(&whole->shape, port->cut, params->units, units)};
    if (!needs_copy(port, runs, is_argument)) continue;
    if (is_argument) copy_runs(spare, runs.size, tensors[i].data, runs.stride, runs);
    tensors[i].data = spare;
    spare += align_to_cache_line(runs.count * runs.size);
  }
  const int lengths = params->units % params->part_units ? 2 : 1;
  const int body = (worker * params->stage_count + index) * lengths + (units < params->part_units);
  if (!call->host->call_body(call, body, tensors, tensors + stage->argument_count)) {
    job->has_failed = true;
    return;
  }
  for (int64_t i = stage->argument_count; i < port_count(stage); i++) {
    const Runs runs = runs_of(call, &ports[i], first, units);
    if (!needs_copy(&ports[i], runs, false)) continue;
    char *target = (char *)whole_of(call, &ports[i])->data + runs.offset;
    copy_runs(target, runs.stride, tensors[i].data, runs.size, runs);
  }
}

static void run_part(void *context, int64_t part, int worker) {
  run_stage(context, 0, part, worker);
}

static void run_stage_of_round(void *context, int64_t index, int worker) {
  Job *job = context;
  const PartsParams *params = job->call->params;
  run_stage(job, (int)index, job->round - params->stages[index].lag, worker);
}

static bool run_parts(OpCall *call) {
  const PartsParams *params = call->params;
  Job job = {call, 0, false};
  if (params->stage_count == 1) {
    parallel_for(params->workers, params->part_count, run_part, &job);
    return !job.has_failed;
  }
  const int64_t rounds = params->part_count + params->stages[params->stage_count - 1].lag;
  for (; job.round < rounds && !job.has_failed; job.round++) {
    parallel_for(params->workers, params->stage_count, run_stage_of_round, &job);
  }
  return !job.has_failed;
}

static const Op ops[] = {
    {"_Parts(inputs: Tin) -> (outputs: Tout)",
     "Tin: list(type); Tout: list(type); shapes: list(shape); units: int >= 1; "
     "part_units: int >= 1; stages: list(int); ports: list(int); workers: int >= 1",
     "Runs its bodies on one part of the inputs after another, on several threads at once.",
     .infer = infer_parts, .run = run_parts, .flags = OP_STATEFUL},
};
OP_FAMILY(parts, ops);
