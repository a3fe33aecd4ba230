// The ops with which a graph asks to print, or to fail with a message.
#include <inttypes.h>
#include <stdatomic.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "graph/resources.h"
#include "ops/family.h"
#include "tensor/string_element.h"

static void append_element(Text *text, const Tensor *tensor, int64_t index) {
  if (tensor->type == DT_STRING) {
    text_append(text, string_bytes((const String *)tensor->data + index));
  } else if (dtype_in(tensor->type, DTYPES_FLOAT)) {
    text_format(text, "%g", tensor_real(tensor, index));
  } else if (tensor->type == DT_UINT64) {
    text_format(text, "%" PRIu64, (uint64_t)tensor_int(tensor, index));
  } else if (dtype_in(tensor->type, DTYPES_INTEGER | DTYPE_BIT(DT_BOOL))) {
    text_format(text, "%" PRId64, tensor_int(tensor, index));
  } else {
    text_format(text, "?");
  }
}

// The first elements of each input after the first. A negative `most` shows them all.
static void append_data(Text *text, const OpCall *call, int64_t most) {
  for (int i = 1; i < call->input_count; i++) {
    const int64_t count = tensor_count(call->inputs[i]);
    const int64_t shown = most < 0 ? count : MIN(count, most);
    text_format(text, "%s[", i > 1 ? " " : "");
    for (int64_t j = 0; j < shown; j++) {
      if (j) text_format(text, " ");
      append_element(text, call->inputs[i], j);
    }
    text_format(text, "%s]", shown < count ? "..." : "");
  }
}

static bool infer_assert(OpCall *call) {
  const int64_t most = op_attr(call, "summarize")->integer;
  *NEW_PARAMS(call, int64_t) = most < 0 ? ERROR_MESSAGE_CAPACITY : most;
  Shape scalar;
  return input_of_rank(call, 0, 0, &scalar);
}

static bool run_assert(OpCall *call) {
  if (tensor_int(call->inputs[0], 0)) return true;
  Text data = {0};
  append_data(&data, call, *(const int64_t *)call->params);
  error_set(call->error, CODE_INVALID_ARGUMENT, "assertion failed: %s",
            data.failed ? "" : data.data);
  text_free(&data);
  return false;
}

static bool write_and_free(OpCall *call, Text *line, LogKind kind) {
  const bool ok = !line->failed || out_of_memory(call->error);
  if (ok && line->size) log_write(kind, (Bytes){line->data, line->size});
  text_free(line);
  return ok;
}

typedef struct {
  Bytes message;
  int64_t most_runs, most_elements;
} PrintParams;

typedef struct {
  Object object;
  _Atomic int64_t runs;
} RunCount;

static void destroy_count(Object *count) { mem_free(count); }

static const ObjectKind count_kind = {.name = "count of prints", .destroy = destroy_count};

static Object *make_count(const void *context) {
  (void)context;
  RunCount *count = MEM_NEW(RunCount, 1);
  if (!count) return NULL;
  object_init(&count->object, &count_kind);
  return &count->object;
}

static bool infer_print(OpCall *call) {
  *NEW_PARAMS(call, PrintParams) =
      (PrintParams){op_attr(call, "message")->string, op_attr(call, "first_n")->integer,
                    op_attr(call, "summarize")->integer};
  return infer_same_shape(call);
}

static bool run_print(OpCall *call) {
  const PrintParams *params = call->params;
  if (params->most_runs >= 0) {
    RunCount *count = (RunCount *)resources_get(call->host->resources, &count_kind, "", call->name,
                                                make_count, NULL, call->error);
    if (!count) return false;
    if (count->runs++ >= params->most_runs) {
      return tensor_keep(call->outputs, call->inputs[0], op_pool(call), call->error);
    }
  }
  Text line = {0};
  text_append(&line, params->message);
  append_data(&line, call, params->most_elements);
  text_format(&line, "\n");
  return write_and_free(call, &line, LOG_INFO) &&
         tensor_keep(call->outputs, call->inputs[0], op_pool(call), call->error);
}

typedef struct {
  Bytes end;
  LogKind kind;
} LineParams;

static bool infer_print_line(OpCall *call) {
  const LogKind kind = op_attr_is(call, "output_stream", "stdout")         ? LOG_OUTPUT
                       : op_attr_is(call, "output_stream", "log(warning)") ? LOG_WARNING
                       : op_attr_is(call, "output_stream", "log(error)")   ? LOG_ERROR
                                                                           : LOG_INFO;
  REQUIRE(call,
          kind != LOG_INFO || op_attr_is(call, "output_stream", "stderr") ||
              op_attr_is(call, "output_stream", "log(info)"),
          "'output_stream' must be stdout, stderr, log(info), log(warning) or log(error), not '%s'",
          op_attr(call, "output_stream")->string.data);
  *NEW_PARAMS(call, LineParams) = (LineParams){op_attr(call, "end")->string, kind};
  Shape scalar;
  return input_of_rank(call, 0, 0, &scalar);
}

static bool run_print_line(OpCall *call) {
  const LineParams *params = call->params;
  Text line = {0};
  append_element(&line, call->inputs[0], 0);
  text_append(&line, params->end);
  return write_and_free(call, &line, params->kind);
}

static const Op ops[] = {
    {"Assert(condition: bool, data: T) -> ()", "T: list(type) >= 1; summarize: int = 3",
     "Fails the run, showing the data, unless the condition holds.", .infer = infer_assert,
     .run = run_assert, .flags = OP_HAS_EFFECT},
    {"Print(input: T, data: U) -> (output: T)",
     "T: type; U: list(type) >= 0; message: string = ''; first_n: int = -1; summarize: int = 3",
     "Gives its input, and writes the data to the log.", .infer = infer_print, .run = run_print,
     .flags = OP_HAS_EFFECT | OP_ANY_RANK | OP_MAKES_OUTPUTS},
    {"PrintV2(input: string) -> ()", "output_stream: string = 'stderr'; end: string = '\n'",
     "Writes a string to the log.", .infer = infer_print_line, .run = run_print_line,
     .flags = OP_HAS_EFFECT},
};
OP_FAMILY(print, ops);
