// Ready-made options, and the settings of parts of TensorFlow that Beck has no need of.
#include "compat/internal.h"
#include "formats/message.h"
#include "formats/varint.h"

// Beck's schemas lack these fields, since it never reads them.
static void append_number(Text *message, uint32_t field, int64_t value) {
  put_varint(message, field << 3);
  put_varint(message, (uint64_t)value);
}

static void append_and_free(Text *message, uint32_t field, Text *part) {
  message_append_field(message, field, (Bytes){part->data, part->size});
  message->failed |= part->failed;
  text_free(part);
}

TF_Buffer *TF_CreateConfig(unsigned char uses_xla, unsigned char gpu_memory_grows,
                           unsigned cpu_count) {
  enum { DEVICE_COUNT = 1, INTER_OP_THREADS = 5, GPU_OPTIONS = 6, GRAPH_OPTIONS = 10 };
  enum { KEY = 1, VALUE = 2, ALLOW_GROWTH = 4, OPTIMIZER_OPTIONS = 3, GLOBAL_JIT_LEVEL = 5 };
  Text config = {0}, part = {0}, optimizer = {0};
  message_append_field(&part, KEY, bytes_of("CPU"));
  append_number(&part, VALUE, cpu_count);
  append_and_free(&config, DEVICE_COUNT, &part);
  append_number(&config, INTER_OP_THREADS, 1);
  if (gpu_memory_grows) append_number(&part, ALLOW_GROWTH, true);
  append_and_free(&config, GPU_OPTIONS, &part);
  append_number(&optimizer, GLOBAL_JIT_LEVEL, uses_xla ? 1 : -1);
  append_and_free(&part, OPTIMIZER_OPTIONS, &optimizer);
  append_and_free(&config, GRAPH_OPTIONS, &part);
  return buffer_of_text(&config);
}

TF_Buffer *TF_CreateRunOptions(unsigned char traces) {
  enum { TRACE_LEVEL = 1, FULL_TRACE = 3 };
  Text options = {0};
  if (traces) append_number(&options, TRACE_LEVEL, FULL_TRACE);
  return buffer_of_text(&options);
}

// Beck always fuses, and never compiles.
void TF_EnableXLACompilation(TF_SessionOptions *options, unsigned char enable) {
  (void)options, (void)enable;
}

void TF_SetXlaAutoJitMode(const char *mode) { (void)mode; }

void TF_SetXlaMinClusterSize(int size) { (void)size; }

unsigned char TF_GetXlaAutoJitEnabled(void) { return false; }

unsigned char TF_SetTfXlaCpuGlobalJit(unsigned char enable) { return (void)enable, false; }

unsigned char TF_SetXlaEnableLazyCompilation(unsigned char enable) { return (void)enable, false; }

// There is nothing to set up.
void TF_InitMain(const char *usage, const int *count, char **const *arguments) {
  (void)usage, (void)count, (void)arguments;
}

// Beck keeps no full types, and every op that it has infers its shapes.
void TF_SetFullType(TF_Graph *graph, TF_Operation *node, const TF_Buffer *full_type) {
  (void)graph, (void)node, (void)full_type;
}

void TF_SetRequireShapeInferenceFns(TF_Graph *graph, bool require) { (void)graph, (void)require; }
