// Sessions.
#include "base/macros.h"
#include "compat/internal.h"
#include "models/saved_model.h"

TF_SessionOptions *TF_NewSessionOptions(void) { return MEM_NEW(TF_SessionOptions, 1); }

void TF_DeleteSessionOptions(TF_SessionOptions *options) { mem_free(options); }

void TF_SetTarget(TF_SessionOptions *options, const char *target) {
  options->is_remote = target && *target && !same_text(target, "local");
}

void TF_SetConfig(TF_SessionOptions *options, const void *proto, size_t length, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, options && HAS(proto, length), );
  session_config_unpack(&options->config, (Bytes){proto, length}, status);
}

// All but its engine's session, and the options for that.
static TF_Session *begin_session(const TF_SessionOptions *given, SessionOptions *options,
                                 TF_Status *status) {
  error_clear(status);
  if (given && given->is_remote) {
    error_set(status, CODE_NOT_FOUND, "Beck runs sessions in this process: leave the target empty");
    return NULL;
  }
  TF_Session *session = MEM_NEW(TF_Session, 1);
  if (!session) return out_of_memory(status), NULL;
  *options = (SessionOptions){.threads = given ? given->config.threads : 0};
  session->timeout = given ? given->config.timeout : 0;
  return session;
}

static TF_Session *finish_session(TF_Session *session, Graph *graph, Session *engine_session) {
  if (!engine_session) {
    mem_free(session);
    return NULL;
  }
  session->session = engine_session;
  session->graph = graph;
  mutex_init(&session->pending_lock);
  return session;
}

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *given, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, graph, NULL);
  SessionOptions options;
  TF_Session *session = begin_session(given, &options, status);
  return session ? finish_session(session, graph, session_create(graph, &options, status)) : NULL;
}

static bool read_run_options(RunConfig *config, const TF_Buffer *options, TF_Status *status) {
  if (!options) return true;
  REQUIRE_ARGUMENTS(status, buffer_is_whole(options), false);
  return run_config_unpack(config, buffer_bytes(options), status);
}

TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *given,
                                         const TF_Buffer *run_options, const char *folder,
                                         const char *const *tags, int tag_count, TF_Graph *graph,
                                         TF_Buffer *meta_graph_def, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, folder && graph && HAS(tags, tag_count), NULL);
  for (int i = 0; i < tag_count; i++) REQUIRE_ARGUMENTS(status, tags[i], NULL);
  if (TF_GraphNextOperation(graph, &(size_t){0})) {
    error_set(status, CODE_INVALID_ARGUMENT, "a SavedModel needs a new, empty graph");
    return NULL;
  }
  RunConfig unused;
  if (!read_run_options(&unused, run_options, status) ||
      (meta_graph_def && !buffer_check_empty(meta_graph_def, status))) {
    return NULL;
  }
  SessionOptions options;
  TF_Session *session = begin_session(given, &options, status);
  if (!session) return NULL;
  Bytes bytes = {0};
  Session *loaded = saved_model_load(folder, (Names){tags, tag_count}, &options, graph,
                                     meta_graph_def ? &bytes : NULL, status);
  if (loaded && meta_graph_def) buffer_fill(meta_graph_def, bytes, status);
  return finish_session(session, graph, loaded);
}

// A session sees new operations by itself.
void TF_ExtendSession(TF_Session *session, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, session, );
}

void TF_CloseSession(TF_Session *session, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, session, );
  session->is_closed = true;
  session_cancel(session->session);
}

void TF_DeleteSession(TF_Session *session, TF_Status *status) {
  error_clear(status);
  if (!session) return;
  while (session->pending_runs) pending_run_remove(&session->pending_runs);
  mutex_destroy(&session->pending_lock);
  session_destroy(session->session);
  mem_free(session);
}

bool session_check_open(const TF_Session *session, Error *error) {
  return !session->is_closed || FAIL(error, CODE_CANCELLED, "the session has been closed");
}

bool run_check_purpose(const Endpoints *endpoints, Error *error) {
  return endpoints->fetches.count > 0 || endpoints->target_count > 0 ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "a run needs an output to fetch or an operation to run");
}

bool run_begin(const TF_Session *session, const Endpoints *endpoints, TF_Tensor *const *feeds,
               TF_Tensor **results, TF_Status *status) {
  error_clear(status);
  const Values inputs = endpoints->feeds, outputs = endpoints->fetches;
  for (int i = 0; results && i < outputs.count; i++) results[i] = NULL;
  if (!session || !HAS(inputs.items && feeds, inputs.count) ||
      !HAS(outputs.items && results, outputs.count) ||
      !HAS(endpoints->targets, endpoints->target_count)) {
    return FAIL(status, CODE_INVALID_ARGUMENT, "a run got a NULL argument or a negative count");
  }
  for (int i = 0; i < inputs.count; i++) {
    if (!feeds[i]) return FAIL(status, CODE_INVALID_ARGUMENT, "input tensor %d is NULL", i);
  }
  return session_check_open(session, status);
}

void results_drop(TF_Tensor **results, int count) {
  for (int i = 0; i < count; i++) {
    TF_DeleteTensor(results[i]);
    results[i] = NULL;
  }
}

bool results_hand_over(Tensor *fetches, TF_Tensor **results, int count, Error *error) {
  bool ok = true;
  for (int i = 0; i < count; i++) {
    results[i] = tensor_hand_over(&fetches[i], error);
    ok &= results[i] != NULL;
  }
  if (!ok) results_drop(results, count);
  return ok;
}

static bool run_program(Program *program, TF_Tensor *const *feeds, TF_Tensor **results, int count,
                        const RunOptions *options, Error *error) {
  Tensor buffer[8], *fetches = count <= COUNT_OF(buffer) ? buffer : MEM_NEW(Tensor, count);
  if (!fetches) return out_of_memory(error);
  for (int i = 0; i < count; i++) fetches[i].data = fetches[i].storage = NULL;
  const bool ok = program_run(program, (const Tensor *const *)feeds, fetches, options, error) &&
                  results_hand_over(fetches, results, count, error);
  if (fetches != buffer) mem_free(fetches);
  return ok;
}

void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *inputs,
                   TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                   TF_Tensor **output_values, int output_count, TF_Operation *const *targets,
                   int target_count, TF_Buffer *run_metadata, TF_Status *status) {
  const Endpoints endpoints = {
      {inputs, input_count}, {outputs, output_count}, targets, target_count};
  RunConfig config = {0};
  if (!run_begin(session, &endpoints, input_values, output_values, status) ||
      !read_run_options(&config, run_options, status) ||
      (run_metadata && !buffer_check_empty(run_metadata, status))) {
    return;
  }
  if (!run_check_purpose(&endpoints, status)) return;
  Program *program = session_program(session->session, &endpoints, status);
  if (!program) return;
  Trace trace = {0};
  const RunOptions options = {.timeout = config.timeout ? config.timeout : session->timeout,
                              .trace = config.traces && run_metadata ? &trace : NULL};
  const bool ran =
      run_program(program, input_values, output_values, output_count, &options, status);
  if (!run_metadata) return;
  Bytes bytes;
  const bool is_filled =
      ran && (options.trace
                  ? trace_pack(&trace, &bytes, status) && buffer_fill(run_metadata, bytes, status)
                  : buffer_fill_copy(run_metadata, bytes_of(""), status));
  if (!is_filled) results_drop(output_values, output_count);
  arena_free(&trace.arena);
}

unsigned char TF_TryEvaluateConstant(TF_Graph *graph, TF_Output output, TF_Tensor **result,
                                     TF_Status *status) {
  REQUIRE_ARGUMENTS(status, result, false);
  *result = NULL;
  if (!output_check(graph, output, status) || !value_is_constant(output)) return false;
  if (value_tensor(output)->data) {
    *result = tensor_hand_over_copy(value_tensor(output), status);
    return *result != NULL;
  }
  Session *session = session_create(graph, &(SessionOptions){.threads = 1}, status);
  Tensor value = {0};
  if (session &&
      session_run_once(session, &(Endpoints){.fetches = {&output, 1}}, NULL, &value, status)) {
    *result = tensor_hand_over(&value, status);
  }
  session_destroy(session);
  return *result != NULL;
}
