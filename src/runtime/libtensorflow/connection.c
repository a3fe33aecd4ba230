// One session of TensorFlow's. It is of the kind that takes GraphDefs and names, since Beck holds
// the graph itself, and a TF_Graph would be a second copy with every shape inferred again.
#include "runtime/libtensorflow/connection.h"

#include "base/cpu.h"
#include "proto/config.pb-c.h"
#include "runtime/config.h"
#include "runtime/libtensorflow/tensors.h"

static const int64_t default_cluster_timeout = 30000000000;

static int64_t milliseconds(int64_t nanoseconds) { return (nanoseconds + 500000) / 1000000; }

// TensorFlow takes 0 for no limit.
static int64_t limit_in_milliseconds(int64_t timeout) {
  return timeout > 0 && !milliseconds(timeout) ? 1 : milliseconds(timeout);
}

// Without a limit, TensorFlow waits for ever for a task that is down.
static int64_t cluster_timeout(const EngineSettings *settings) {
  return !*settings->target ? 0 : settings->timeout ? settings->timeout : default_cluster_timeout;
}

// Of two messages end to end, the fields that the second sets win.
bool engine_config(const Engine *engine, int threads, Arena *arena, Bytes *config, Error *error) {
  const EngineSettings *settings = &engine->settings;
  const Bytes given = settings->config;
  const bool is_local = !*settings->target;
  const Pb__ConfigProto *own =
      MESSAGE_OF(Pb__ConfigProto, config_proto,
                 .intra_op_parallelism_threads = is_local && threads != cpu_count() ? threads : 0,
                 .allow_soft_placement = is_local && (!given.size || *settings->device),
                 .operation_timeout_in_ms = limit_in_milliseconds(cluster_timeout(settings)));
  Bytes added;
  if (!message_pack_in(own, arena, &added, error)) return false;
  char *both = arena_alloc_raw(arena, given.size + added.size + 1);
  if (!both) return out_of_memory(error);
  memcpy(both, given.data, given.size);
  memcpy(both + given.size, added.data, added.size);
  *config = (Bytes){both, given.size + added.size};
  return true;
}

static bool check(Connection *connection, const TfStatus *status, int64_t timeout, Error *error) {
  if (tf_check(status, error)) return true;
  const bool is_late = error->code == CODE_DEADLINE_EXCEEDED;
  const double seconds = (double)timeout / 1e9;
  if (!*connection->target) {
    if (is_late && timeout)
      error_set(error, error->code, "the run took longer than its time-out of %g s", seconds);
  } else if (is_late) {
    error_set(error, error->code,
              "the cluster at '%s' did not answer within the time-out of %g s: one of its tasks is "
              "down or cannot be reached, or the work needs longer",
              connection->target, seconds);
  } else if (error->code == CODE_UNAVAILABLE) {
    // The other tasks still serve this connection, whereas a new one would wait for them all.
    error_add_context(error, "a task of the cluster at '%s' is down", connection->target);
  } else if (error->code == CODE_ABORTED) {
    error_add_context(error,
                      "a task of the cluster at '%s' has restarted, so the next call connects anew",
                      connection->target);
    connection->is_lost = true;
  }
  return false;
}

static bool create_session(Connection *connection, Bytes config, Error *error) {
  TF_STATUS;
  void *options = tf.TF_NewSessionOptions();
  tf.TF_SetTarget(options, connection->target);
  tf.TF_SetConfig(options, config.data, config.size, status);
  if (tf_check(status, error)) connection->session = tf.TF_NewDeprecatedSession(options, status);
  tf.TF_DeleteSessionOptions(options);
  return tf_check(status, error);
}

bool connection_open(Connection *connection, const Engine *engine, int threads, Error *error) {
  connection->target = engine->settings.target;
  connection->timeout = cluster_timeout(&engine->settings);
  Arena arena = {0};
  Bytes config;
  const Pb__ConfigProto *proto =
      engine_config(engine, threads, &arena, &config, error)
          ? message_unpack(&pb__config_proto__descriptor, config, &arena, error)
          : NULL;
  connection->keeps_state_apart =
      !*connection->target || (proto && (proto->isolate_session_state || proto->cluster_def.len));
  // A cluster is first reached when it is asked something.
  const bool ok = proto && create_session(connection, config, error) &&
                  (!*connection->target ||
                   connection_list_devices(connection, &arena, &(DeviceNames){0}, error));
  arena_free(&arena);
  return ok;
}

void connection_close(const Connection *connection) {
  TF_STATUS;
  if (connection->session) tf.TF_CloseDeprecatedSession(connection->session, status);
}

void connection_destroy(const Connection *connection) {
  TF_STATUS;
  connection_close(connection);
  tf.TF_DeleteDeprecatedSession(connection->session, status);
}

bool connection_list_devices(Connection *connection, Arena *arena, DeviceNames *names,
                             Error *error) {
  TF_STATUS;
  void *list = tf.TF_DeprecatedSessionListDevices(connection->session, status);
  bool ok = check(connection, status, connection->timeout, error);
  for (int i = 0; ok && i < tf.TF_DeviceListCount(list); i++) {
    const char *name = arena_text(arena, bytes_of(tf.TF_DeviceListName(list, i, status)));
    ok = (name && ARRAY_PUSH(arena, names, name)) || out_of_memory(error);
  }
  tf.TF_DeleteDeviceList(list);
  return ok;
}

bool connection_extend(Connection *connection, Bytes graph_def, Error *error) {
  TF_STATUS;
  tf.TF_ExtendGraph(connection->session, graph_def.data, graph_def.size, status);
  return check(connection, status, connection->timeout, error);
}

static bool run_tensors(Connection *connection, const Request *request, TfTensor **feeds,
                        TfTensor **fetches, RunOptions options, Arena *arena, Error *error) {
  if (!options.timeout) options.timeout = connection->timeout;
  const Pb__RunOptions *proto =
      MESSAGE_OF(Pb__RunOptions, run_options,
                 .trace_level = options.trace ? PB__RUN_OPTIONS__TRACE_LEVEL__SOFTWARE_TRACE
                                              : PB__RUN_OPTIONS__TRACE_LEVEL__NO_TRACE,
                 .timeout_in_ms = limit_in_milliseconds(options.timeout),
                 .inter_op_thread_pool = request->stays_on_thread ? -1 : 0);
  Bytes packed;
  if (!message_pack_in(proto, arena, &packed, error)) return false;
  TF_STATUS;
  TfBuffer *metadata = options.trace ? tf.TF_NewBuffer() : NULL;
  tf.TF_Run(connection->session, &(TfBuffer){packed.data, packed.size, NULL}, request->feeds.items,
            feeds, request->feeds.count, request->fetches.items, fetches, request->fetches.count,
            request->targets.items, request->targets.count, metadata, status);
  const bool ok =
      check(connection, status, options.timeout, error) &&
      (!metadata || trace_unpack(options.trace, (Bytes){metadata->data, metadata->size}, error));
  tf.TF_DeleteBuffer(metadata);
  return ok;
}

// Takes over the given tensors, also after a failure.
static bool take_results(const Request *request, TfTensor **given, Tensor *fetches, bool ok,
                         bool *is_made, Error *error) {
  const Tensor *const *likely = request->likely_results;
  for (int i = 0; i < request->fetches.count; i++) {
    is_made[i] = ok && !fetches[i].data;
    if (ok) {
      ok = tf_tensor_take(&fetches[i], given[i], likely ? &likely[i] : NULL, likely != NULL, error);
      is_made[i] &= ok;
    } else if (given[i]) {
      tf.TF_DeleteTensor(given[i]);
    }
  }
  for (int i = 0; !ok && i < request->fetches.count; i++) {
    if (is_made[i]) tensor_release(&fetches[i]);
  }
  return ok;
}

bool connection_run(Connection *connection, const Request *request, const Tensor *const *feeds,
                    Tensor *fetches, const RunOptions *options, Error *error) {
  if (!request->fetches.count && !request->targets.count) return true;
  void *room[64];
  Arena arena = arena_over((void *)room, sizeof room);
  const int feed_count = request->feeds.count;
  TfTensor **tensors = ARENA_NEW(&arena, TfTensor *, feed_count + request->fetches.count);
  bool *is_made = ARENA_NEW(&arena, bool, request->fetches.count);
  bool ok = (tensors && is_made) || out_of_memory(error);
  if (ok) {
    int lent = 0;
    while (lent < feed_count &&
           (tensors[lent] = tf_tensor_lend(feeds[lent], request->keeps_feeds, error)))
      lent++;
    ok = lent == feed_count && run_tensors(connection, request, tensors, tensors + feed_count,
                                           options ? *options : (RunOptions){0}, &arena, error);
    while (lent) tf.TF_DeleteTensor(tensors[--lent]);
    ok = take_results(request, tensors + feed_count, fetches, ok, is_made, error);
  }
  arena_free(&arena);
  return ok;
}
