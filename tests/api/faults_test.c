// Loads and saves while each allocation and each call to the file system fails in turn, and saves
// whose process is killed at each step.
#include <stdio.h>
#include <sys/wait.h>

#include "api/checks.h"
#include "support/files.h"
#include "support/mishaps.h"

#define assert_that(condition, s)                                                                \
  do {                                                                                           \
    if (!(condition))                                                                            \
      FAIL_TEST("mishap %d at turn %ld: not %s (%s)", (int)mishap.kind, mishap.turn, #condition, \
                beck_error_message(s));                                                          \
  } while (0)

static const beck_model_options alone = {.threads = 1};
static beck_scope open_alone(void) { return beck_scope_open(&(beck_scope_options){.threads = 1}); }

static bool is_fitting_error(beck_scope s) {
  const char *message = beck_error_message(s);
  switch (mishap.kind) {
    case MISHAP_NO_MEMORY: return beck_error_code(s) == BECK_RESOURCE_EXHAUSTED;
    case MISHAP_CANCEL: return beck_error_code(s) == BECK_CANCELLED;
    case MISHAP_SHORT: return false;
    default: return strstr(message, strerror(EIO)) || strstr(message, "not a readable file");
  }
}

// Gives whether the work succeeded. It must leave no memory and no open file behind.
static bool attempt(void (*work)(beck_scope s), MishapKind kind, long turn) {
  const long bytes = mishap.bytes_in_use;
  const int files = count_entries("/proc/self/fd");
  const beck_scope s = mishap.scope = open_alone();
  mishap_begin(kind, turn);
  work(s);
  const bool has_struck = mishap_end(), succeeds = !beck_failed(s);
  assert_that(succeeds || (has_struck && is_fitting_error(s)), s);
  beck_scope_close(s);
  assert_that(mishap.bytes_in_use == bytes && count_entries("/proc/self/fd") == files, s);
  return succeeds;
}

static void expect(beck_scope s, bool is_right) {
  if (!is_right) beck_fail(s, BECK_INTERNAL, "a wrong result");
}

static void load_saved_model(beck_scope s) {
  expect(s, classify(s, beck_model_load(s, DIGITS "/model", &alone), DIGITS "/seven.npy") == 7);
}

static void load_model_with_assets(beck_scope s) {
  expect(s, beck_model_output_count(s, beck_model_load(s, FIXTURES "/sessions", &alone)) == 2);
}

static void load_frozen_graph(beck_scope s) {
  const beck_model_options options = {1, .outputs = (const char *[]){"steps"}, .output_count = 1};
  const beck_model loops = beck_model_load(s, FIXTURES "/frames.pb", &options);
  expect(s, beck_tensor_int(s, beck_model_call(s, loops, beck_int(s, 3)), 2) == 7);
}

static void load_keras_files(beck_scope s) {
  beck_model_load(s, FIXTURES "/keras_files/convnet_3.keras", &alone);
  beck_model_load(s, FIXTURES "/keras_files/convnet_2.15.h5", &alone);
}

static void loads_outlast_every_mishap(void **state) {
  void (*const loads[])(beck_scope) = {load_saved_model, load_model_with_assets, load_frozen_graph,
                                       load_keras_files};
  static const MishapKind kinds[] = {MISHAP_FAIL_ONCE, MISHAP_FAIL_ON, MISHAP_SHORT, MISHAP_CANCEL};
  for (int i = 0; i < COUNT_OF(loads); i++) {
    for (int k = 0; k < COUNT_OF(kinds); k++) {
      long turn = 0;
      do {
        attempt(loads[i], kinds[k], turn);
        turn += kinds[k] == MISHAP_CANCEL ? 1 + turn / 8 : 1;
      } while (mishap.has_struck);
      assert_true(turn > 1);
    }
  }
}

static void a_load_from_memory_touches_no_file(void **state) {
  const beck_scope s = scope_of(state);
  beck_file files[] = {{"saved_model.pb", NULL, 0},
                       {"variables/variables.index", NULL, 0},
                       {"variables/variables.data-00000-of-00001", NULL, 0}};
  for (int i = 0; i < COUNT_OF(files); i++) {
    const Bytes contents = read_whole(path_join(test_arena(), DIGITS "/model", files[i].path));
    files[i] = (beck_file){files[i].path, contents.data, contents.size};
  }
  mishap_begin(MISHAP_FAIL_ON, 0);
  const beck_model model = beck_model_load_files(s, BECK_ALL(files), &alone);
  assert_false(mishap_end());
  assert_int_equal(classify(s, model, DIGITS "/seven.npy"), 7);
}

// A save writes the earlier version, 1, or the later one, 2. Reading gives the version.
typedef struct {
  void (*write)(beck_scope s);
  int (*read)(beck_scope s);
} Save;

static int version;
static const char *folder, *path, *note;

// Gives its version for an input of one. The bias is there so that a mixture of two would show.
static beck_network versioned_network(beck_scope s, int units) {
  const beck_network network =
      beck_sequential(s, BECK_SHAPE(-1, 1), BECK_LAYERS(beck_layer_dense(s, units, NULL)), 1);
  const beck_tensor half = beck_scalar(s, version / 2.0);
  beck_variable_assign(s, beck_network_variable(s, network, "dense/kernel"),
                       beck_fill(s, BECK_INTS(s, 1, units), half));
  beck_variable_assign(s, beck_network_variable(s, network, "dense/bias"),
                       beck_fill(s, BECK_INTS(s, units), half));
  return network;
}

static beck_tensor one(beck_scope s) { return beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 1)); }

static void write_checkpoint(beck_scope s) {
  beck_network_save_weights(s, versioned_network(s, 1), path);
}

static int read_checkpoint(beck_scope s) {
  const beck_network network = versioned_network(s, 1);
  beck_network_restore_weights(s, network, path);
  return (int)beck_tensor_int(s, beck_predict(s, network, one(s)), 0);
}

// As TensorFlow's savers do: a shard in a folder of its own, and then a merge.
static void write_with_ops(beck_scope s) {
  const beck_tensor shard = beck_string(s, note), shards = beck_expand_dims(s, shard, 0);
  const beck_tensor names = beck_tensor_from_texts(s, BECK_SHAPE(2), (const char *[]){"v", ""}, 2);
  beck_tensor parts[2];
  beck_split(s, 0, names, BECK_ALL(parts));
  beck_apply(s, "SaveV2", BECK_LIST(shard, parts[0], parts[1], beck_int(s, version)), NULL, 0, NULL,
             0);
  beck_apply(s, "MergeV2Checkpoints", BECK_LIST(shards, beck_string(s, path)), NULL, 0, NULL, 0);
}

static int read_with_ops(beck_scope s) {
  const beck_tensor name = beck_expand_dims(s, beck_string(s, "v"), 0);
  const beck_tensor whole = beck_expand_dims(s, beck_string(s, ""), 0);
  beck_tensor value;
  beck_apply(s, "RestoreV2", BECK_LIST(beck_string(s, path), name, whole),
             BECK_ATTRS(beck_types_attr("dtypes", (beck_type[]){BECK_INT32}, 1)), &value, 1);
  return (int)beck_tensor_int(s, value, 0);
}

static void write_new_weights(beck_scope s) { beck_network_save(s, versioned_network(s, 1), path); }

static void write_new_model(beck_scope s) {
  beck_network_save(s, versioned_network(s, version), path);
}

static int read_model(beck_scope s) {
  return (int)beck_tensor_int(s, beck_model_call(s, beck_model_load(s, path, &alone), one(s)), 0);
}

static void write_loaded_model(beck_scope s) {
  const beck_model model = beck_model_load(s, FIXTURES "/sessions", &alone);
  beck_variable_assign(s, beck_model_variable(s, model, "table/part_1"),
                       beck_fill(s, BECK_INTS(s, 2, 2), beck_scalar(s, version)));
  beck_model_save(s, model, path);
}

static int read_loaded_model(beck_scope s) {
  const beck_variable part =
      beck_model_variable(s, beck_model_load(s, path, &alone), "table/part_1");
  return (int)beck_tensor_int(s, beck_variable_read(s, part), 3);
}

static void write_tensor(beck_scope s) { beck_tensor_save(s, beck_int(s, version), path); }
static int read_tensor(beck_scope s) {
  return (int)beck_tensor_int(s, beck_tensor_load(s, path), 0);
}

static void write_records(beck_scope s) {
  beck_records_save(s, beck_fill(s, BECK_INTS(s, version), beck_string(s, "record")), path);
}

static int read_records(beck_scope s) {
  return (int)beck_tensor_count(s, beck_records_load(s, &path, 1));
}

static void write_event(beck_scope s) { beck_log_scalar(s, folder, "loss", version, 0.5); }

// Each save adds a record to the one that starts the file.
static int read_events(beck_scope s) {
  Arena arena = {0};
  FolderNames names = {0};
  assert_true(folder_list(folder, &arena, &names) && names.count == 1);
  const char *file = path_join(&arena, folder, names.items[0]);
  const int64_t count = beck_tensor_count(s, beck_records_load(s, &file, 1));
  arena_free(&arena);
  return (int)MIN(count - 1, 2);
}

static int version_on_disk(const Save *save) {
  const beck_scope s = open_alone();
  const int found = save->read(s);
  assert_that(!beck_failed(s), s);
  beck_scope_close(s);
  return found;
}

static void save_calmly(const Save *save, int wanted) {
  const beck_scope s = open_alone();
  version = wanted;
  save->write(s);
  assert_that(!beck_failed(s), s);
  beck_scope_close(s);
}

static bool survives_killing(void (*work)(beck_scope s), long turn) {
  mishap.kind = MISHAP_KILL;
  mishap.turn = turn;
  const pid_t child = fork();
  if (!child) {
    const beck_scope s = open_alone();
    mishap_begin(MISHAP_KILL, turn);
    work(s);
    _exit(beck_failed(s));
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  mishap.has_struck = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  mishap.counts[MISHAP_KILL] += mishap.has_struck;
  assert_true(mishap.has_struck || !status);
  return !status;
}

static void check_save_under(const Save *save, MishapKind kind) {
  const bool is_model = save->read == read_model;
  long turn = 0;
  do {
    path_remove_all(folder);
    assert_true(folder_create(folder, &(Error){0}));
    save_calmly(save, 1);
    if (is_model) write_whole(note, bytes_of("mine"));
    const int entries = count_entries(folder);
    version = 2;
    const bool is_saved = kind == MISHAP_KILL ? survives_killing(save->write, turn)
                                              : attempt(save->write, kind, turn);
    const int found = version_on_disk(save);
    assert_that(found == 2 || (found == 1 && !is_saved), mishap.scope);
    // What a mishap leaves is no obstacle to the next save, which tidies it up.
    save_calmly(save, 2);
    assert_that(version_on_disk(save) == 2, mishap.scope);
    assert_that(!is_model || path_kind(note) == PATH_FILE, mishap.scope);
    assert_that(kind == MISHAP_KILL || kind == MISHAP_FAIL_ON || count_entries(folder) == entries,
                mishap.scope);
    turn++;
  } while (mishap.has_struck);
  assert_true(turn > 1);
}

static void check_save(void (*write)(beck_scope s), int (*read)(beck_scope s)) {
  folder = scratch_path("saves");
  path = scratch_path("saves/saved");
  note = scratch_path(read == read_model ? "saves/saved/logs/note" : "shards/part");
  static const MishapKind kinds[] = {MISHAP_NO_MEMORY, MISHAP_FAIL_ONCE, MISHAP_FAIL_ON,
                                     MISHAP_SHORT, MISHAP_KILL};
  for (int k = 0; k < COUNT_OF(kinds); k++) check_save_under(&(Save){write, read}, kinds[k]);
}

static void a_checkpoint_stays_whole(void **state) {
  check_save(write_checkpoint, read_checkpoint);
  check_save(write_with_ops, read_with_ops);
}

static void a_saved_model_stays_whole(void **state) {
  check_save(write_new_weights, read_model);
  check_save(write_new_model, read_model);
  check_save(write_loaded_model, read_loaded_model);
}

static void a_save_that_is_stopped_leaves_nothing_new(void **state) {
  folder = scratch_path("stopped");
  path = scratch_path("stopped/saved");
  assert_true(folder_create(scratch_path("empty"), &(Error){0}));
  const Save save = {write_new_model, read_model};
  for (int earlier = 0; earlier < 2; earlier++) {
    long turn = 0, stops = 0;
    do {
      path_remove_all(folder);
      assert_true(folder_create(folder, &(Error){0}));
      if (earlier) save_calmly(&save, 1);
      version = 2;
      const bool is_saved = attempt(save.write, MISHAP_CANCEL, turn++);
      const bool has_model = path_kind(path) != PATH_MISSING;
      assert_int_equal(count_entries(folder) - count_entries(scratch_path("empty")), has_model);
      const int found = has_model ? version_on_disk(&save) : 0;
      assert_true(found == 2 || (found == earlier && !is_saved));
      stops += found != 2;
    } while (mishap.has_struck);
    assert_true(stops > turn / 2);
  }
}

static void tensors_records_and_events_stay_whole(void **state) {
  check_save(write_tensor, read_tensor);
  check_save(write_records, read_records);
  check_save(write_event, read_events);
}

// Each attempt meets objects that are new, and the same ones must then work.
static void check_objects_outlast(bool (*use)(beck_scope s, uint64_t *id)) {
  for (MishapKind kind = MISHAP_NO_MEMORY; kind <= MISHAP_CANCEL; kind++) {
    long turn = 0;
    do {
      const beck_scope s = mishap.scope = open_alone();
      uint64_t id = 0;
      use(s, &id);
      mishap_begin(kind, turn++);
      const bool is_right = use(s, &id);
      mishap_end();
      assert_that(beck_failed(s) ? is_fitting_error(s) : is_right, s);
      beck_error_clear(s);
      assert_that(use(s, &id), s);
      beck_scope_close(s);
    } while (mishap.has_struck);
    assert_true(turn > 10);
  }
}

// These make the object when they have none, and otherwise use it.
static bool use_model(beck_scope s, uint64_t *id) {
  if (!*id) return (*id = beck_model_load(s, FIXTURES "/convolutions", &alone).id);
  const beck_tensor x = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 1, 1, 1));
  return beck_tensor_real(s, beck_model_call(s, (beck_model){*id}, x), 0) == 5;
}

// One step takes both weights from a half to a quarter, and the next ones leave them there.
static bool use_trainer(beck_scope s, uint64_t *id) {
  if (!*id) {
    version = 1;
    const beck_optimizer optimizer = beck_optimizer_create(s, "SGD(0.25)");
    return (*id = beck_trainer_create(s, versioned_network(s, 1), optimizer, "mse", NULL).id);
  }
  const beck_samples samples = {.x = one(s), .y = beck_mul(s, one(s), beck_scalar(s, 0.5))};
  beck_fit(s, (beck_trainer){*id}, samples, NULL);
  const beck_scores scores = beck_evaluate(s, (beck_trainer){*id}, samples, 0);
  return scores.count && scores.items[0].value == 0;
}

static void a_model_and_a_trainer_work_after_a_failed_call(void **state) {
  check_objects_outlast(use_model);
  check_objects_outlast(use_trainer);
}

TEST_MAIN(cmocka_unit_test(loads_outlast_every_mishap), SCOPED(a_load_from_memory_touches_no_file),
          cmocka_unit_test(a_checkpoint_stays_whole), cmocka_unit_test(a_saved_model_stays_whole),
          cmocka_unit_test(a_save_that_is_stopped_leaves_nothing_new),
          cmocka_unit_test(tensors_records_and_events_stay_whole),
          cmocka_unit_test(a_model_and_a_trainer_work_after_a_failed_call))
