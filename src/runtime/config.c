// The serialized options of sessions and runs, and what a traced run reports.
#include "runtime/config.h"

#include "base/clock.h"
#include "base/macros.h"
#include "formats/message.h"
#include "proto/config.pb-c.h"

// Leaves room to add the result to the time.
static int64_t nanoseconds(int64_t milliseconds) {
  return milliseconds > 0 ? MIN(milliseconds, INT64_MAX / 2000000) * 1000000 : 0;
}

bool session_config_unpack(SessionConfig *config, Bytes config_proto, Error *error) {
  Pb__ConfigProto room;
  Arena arena = arena_over(&room, sizeof room);
  const Pb__ConfigProto *proto =
      message_unpack(&pb__config_proto__descriptor, config_proto, &arena, error);
  if (proto) {
    *config = (SessionConfig){MAX(proto->intra_op_parallelism_threads, 0),
                              nanoseconds(proto->operation_timeout_in_ms)};
  }
  arena_free(&arena);
  return proto;
}

bool run_config_unpack(RunConfig *config, Bytes run_options, Error *error) {
  Pb__RunOptions room;
  Arena arena = arena_over(&room, sizeof room);
  const Pb__RunOptions *proto =
      message_unpack(&pb__run_options__descriptor, run_options, &arena, error);
  if (proto) {
    *config = (RunConfig){nanoseconds(proto->timeout_in_ms),
                          proto->trace_level != PB__RUN_OPTIONS__TRACE_LEVEL__NO_TRACE};
  }
  arena_free(&arena);
  return proto;
}

static Pb__NodeExecStats **steps_to_proto(const Trace *trace, Arena *arena) {
  const int64_t wall_offset = clock_wall() - clock_now();
  Pb__NodeExecStats **protos =
      message_create_list(&pb__node_exec_stats__descriptor, (size_t)trace->steps.count, arena);
  for (int i = 0; protos && i < trace->steps.count; i++) {
    const TracedStep *step = &trace->steps.items[i];
    Pb__NodeExecStats *proto = protos[i];
    proto->node_name = (char *)step->name;
    proto->timeline_label = arena_format(arena, "%s = %s()", step->name, step->type);
    if (!proto->timeline_label) return NULL;
    proto->all_start_nanos = step->start + wall_offset;
    proto->all_start_micros = proto->all_start_nanos / 1000;
    proto->all_end_rel_nanos = proto->op_end_rel_nanos = step->end - step->start;
    proto->all_end_rel_micros = proto->op_end_rel_micros = proto->all_end_rel_nanos / 1000;
  }
  return protos;
}

bool trace_pack(const Trace *trace, Bytes *run_metadata, Error *error) {
  Arena arena = {0};
  Pb__DeviceStepStats device = PB__DEVICE_STEP_STATS__INIT, *devices = &device;
  device.device = CPU_DEVICE_NAME;
  device.n_node_stats = (size_t)trace->steps.count;
  device.node_stats = steps_to_proto(trace, &arena);
  Pb__StepStats stats = PB__STEP_STATS__INIT;
  stats.n_dev_stats = 1;
  stats.dev_stats = &devices;
  Pb__RunMetadata metadata = PB__RUN_METADATA__INIT;
  metadata.step_stats = &stats;
  const bool ok = message_pack(device.node_stats ? &metadata : NULL, run_metadata, error);
  arena_free(&arena);
  return ok;
}

// A label reads "name = Type(inputs)".
static bool add_step(Trace *trace, const Pb__NodeExecStats *proto, int64_t wall_offset) {
  const char *sign = strstr(proto->timeline_label, " = "), *type = sign ? sign + 3 : "";
  const int64_t start = proto->all_start_nanos - wall_offset;
  const TracedStep step = {.name = arena_text(&trace->arena, bytes_of(proto->node_name)),
                           .type = arena_text(&trace->arena, (Bytes){type, strcspn(type, "(")}),
                           .shape.rank = UNKNOWN,
                           .workers = 1,
                           .start = start,
                           .end = start + proto->all_end_rel_nanos};
  return step.name && step.type && ARRAY_PUSH(&trace->arena, &trace->steps, step);
}

bool trace_unpack(Trace *trace, Bytes run_metadata, Error *error) {
  const int64_t wall_offset = clock_wall() - clock_now();
  Arena arena = {0};
  const Pb__RunMetadata *metadata =
      message_unpack(&pb__run_metadata__descriptor, run_metadata, &arena, error);
  const Pb__StepStats *stats = metadata ? metadata->step_stats : NULL;
  bool ok = metadata;
  for (size_t i = 0; stats && i < stats->n_dev_stats; i++) {
    const Pb__DeviceStepStats *device = stats->dev_stats[i];
    for (size_t j = 0; ok && j < device->n_node_stats; j++)
      ok = add_step(trace, device->node_stats[j], wall_offset) || out_of_memory(error);
  }
  arena_free(&arena);
  return ok;
}
