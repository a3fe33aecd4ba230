// The ops that write event files. Nothing is buffered, so a program that dies loses no event.
#include "base/clock.h"
#include "base/file_writer.h"
#include "formats/event_file.h"
#include "ops/family.h"
#include "ops/file_access.h"
#include "ops/state/handle.h"
#include "ops/summary/summary.h"
#include "ops/text/elements.h"
#include "tensor/locked_object.h"

enum { WRITER, STEP };

typedef struct {
  LockedObject head;
  Arena arena;
  const char *path;  // NULL unless it is open.
} Writer;

static void destroy_writer(Object *object) {
  arena_free(&((Writer *)object)->arena);
  locked_object_free(object);
}

static const LockedKind writer_kind = {{"summary writer", .destroy = destroy_writer},
                                       sizeof(Writer)};

static bool run_handle(OpCall *call) { return output_shared_object(call, &writer_kind); }

static bool infer_from_scalars(OpCall *call) { return scalar_operands(call, 0, call->input_count); }

static bool infer_histogram(OpCall *call) { return scalar_operands(call, 0, 3); }

static bool infer_tensor(OpCall *call) {
  return scalar_operands(call, 0, 2) && scalar_operands(call, 3, call->input_count);
}

// Calls `act` under the writer's lock.
static bool use_writer(OpCall *call, bool (*act)(OpCall *, Writer *, Pb__Event *),
                       Pb__Event *event) {
  Writer *writer = (Writer *)object_input(call, WRITER, &writer_kind.kind);
  if (!writer) return false;
  mutex_lock(&writer->head.lock);
  const bool ok = act(call, writer, event);
  mutex_unlock(&writer->head.lock);
  return ok;
}

static bool open_file(OpCall *call, Writer *writer, Pb__Event *none) {
  (void)none;
  if (writer->path) return true;
  const Bytes suffix = string_at(call->inputs[4], 0);
  REQUIRE(call, !memchr(suffix.data, '/', suffix.size), "'filename_suffix' cannot hold a '/'");
  arena_free(&writer->arena);
  const char *name = op_path(call, 1, 0, &writer->arena);
  if (!name || !op_may_write(call, name, "")) return false;
  const char *folder = path_absolute(&writer->arena, name, call->error);
  if (!folder) return false;
  const char *path = event_file_path(folder, clock_wall(), suffix, &writer->arena);
  if (!path) return out_of_memory(call->error);
  if (event_file_begin(path, call->error)) writer->path = path;
  return writer->path;
}

// Without an event, this only checks that the writer is open.
static bool append(OpCall *call, Writer *writer, Pb__Event *event) {
  if (!writer->path) {
    return FAIL(call->error, CODE_NOT_FOUND,
                "the summary writer has no file: run CreateSummaryFileWriter first");
  }
  return !event || (event_file_begin(writer->path, call->error) &&
                    event_file_append(writer->path, event, call->error));
}

static bool close_file(OpCall *call, Writer *writer, Pb__Event *none) {
  const bool was_open = append(call, writer, none);
  writer->path = NULL;
  return was_open;
}

static bool run_open(OpCall *call) { return use_writer(call, open_file, NULL); }

static bool run_flush(OpCall *call) { return use_writer(call, append, NULL); }

static bool run_close(OpCall *call) { return use_writer(call, close_file, NULL); }

static bool write_event(OpCall *call, Pb__Event *event) {
  event->step = tensor_int(call->inputs[STEP], 0);
  return use_writer(call, append, event);
}

static bool write_summary(OpCall *call, Bytes summary) {
  return write_event(call, MESSAGE_OF(Pb__Event, event, .summary = bytes_field(summary)));
}

static bool write_values(OpCall *call, Arena *arena) {
  const SummaryKind kind = (SummaryKind)op_variant(call);
  const Tensor *const *inputs = call->inputs;
  const bool tag_is_second = kind == SUMMARY_TENSOR;
  Bytes summary;
  return summary_pack(kind, inputs[2 + tag_is_second], inputs[3 - tag_is_second],
                      inputs[call->input_count - 1], arena, &summary, call->error) &&
         write_summary(call, summary);
}

static bool run_write(OpCall *call) { return run_with_arena(call, write_values); }

static bool run_write_raw(OpCall *call) {
  for (int64_t i = 0; i < tensor_count(call->inputs[2]); i++) {
    const Bytes summary = string_at(call->inputs[2], i);
    REQUIRE(call, message_peek(summary, 1, &(Bytes){0}), "'tensor' must hold serialized summaries");
    if (!write_summary(call, summary)) return false;
  }
  return true;
}

static bool run_write_graph(OpCall *call) {
  return write_event(
      call, MESSAGE_OF(Pb__Event, event, .graph_def = bytes_field(string_at(call->inputs[2], 0))));
}

enum { WRITES = OP_HAS_EFFECT | OP_ANY_RANK };

static const Op ops[] = {
    {"SummaryWriter() -> (writer: resource)", "shared_name: string = ''; container: string = ''",
     "Gives the handle of a summary writer.", .infer = infer_shared_object, .run = run_handle,
     .flags = OP_STATEFUL | OP_MAKES_OUTPUTS},
    {"CreateSummaryFileWriter(writer: resource, logdir: string, max_queue: int32, "
     "flush_millis: int32, filename_suffix: string) -> ()",
     "", "Begins an event file in a folder, unless the writer has one.",
     .infer = infer_from_scalars, .run = run_open, .flags = WRITES | OP_TOUCHES_FILES},
    {"FlushSummaryWriter(writer: resource) -> ()", "",
     "Fails unless the writer is open. Its events are in its file already.",
     .infer = infer_from_scalars, .run = run_flush, .flags = WRITES},
    {"CloseSummaryWriter(writer: resource) -> ()", "", "Ends the writer's event file.",
     .infer = infer_from_scalars, .run = run_close, .flags = WRITES},
    {"WriteScalarSummary(writer: resource, step: int64, tag: string, value: T) -> ()",
     "T: realnumbertype", "Adds a number to an event file.", .infer = infer_from_scalars,
     .run = run_write, .flags = WRITES, .variant = SUMMARY_SCALARS},
    {"WriteHistogramSummary(writer: resource, step: int64, tag: string, values: T) -> ()",
     "T: {realnumbertype, bool} = float", "Adds a histogram of the values to an event file.",
     .infer = infer_histogram, .run = run_write, .flags = WRITES, .variant = SUMMARY_HISTOGRAM},
    {"WriteSummary(writer: resource, step: int64, tensor: T, tag: string, "
     "summary_metadata: string) -> ()",
     "T: type", "Adds a whole tensor to an event file.", .infer = infer_tensor, .run = run_write,
     .flags = WRITES, .variant = SUMMARY_TENSOR},
    {"WriteRawProtoSummary(writer: resource, step: int64, tensor: string) -> ()", "",
     "Adds serialized summaries to an event file.", .infer = infer_tensor, .run = run_write_raw,
     .flags = WRITES},
    {"WriteGraphSummary(writer: resource, step: int64, tensor: string) -> ()", "",
     "Adds a serialized GraphDef to an event file.", .infer = infer_from_scalars,
     .run = run_write_graph, .flags = WRITES},
};
OP_FAMILY(summary_writer, ops);
