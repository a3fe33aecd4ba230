// Memory must stay flat under long use. Eight threads run, reload, cancel, train and save for the
// given time. Then come three loops that the tests have only in small.
//
// Usage: soak SECONDS
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/checks.h"
#include "base/process.h"
#include "support/files.h"

enum { MEGABYTE = 1000 * 1000, THREADS = 8, PERIODS = 10, SAMPLES = 25 };

static void check_growth(const char *what, int64_t before, int64_t after, double megabytes) {
  printf("%s: %.1f MB, then %.1f MB\n", what, (double)before / MEGABYTE, (double)after / MEGABYTE);
  assert_true((double)(after - before) < megabytes * MEGABYTE);
}

static void repeat(beck_scope s, const char *what, void (*round)(beck_scope, beck_model, int),
                   beck_model model, int count, int settled, int megabytes) {
  int64_t level = 0;
  for (int i = 1; i <= count; i++) {
    const beck_scope step = beck_scope_nest(s);
    round(step, model, count - i);
    beck_scope_close(step);
    assert_fine(s);
    if (i == settled) level = process_memory();
  }
  check_growth(what, level, process_memory(), megabytes);
}

static const char *large_model;

static void load_and_run(beck_scope s, beck_model none, int rounds_left) {
  const beck_tensor x = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 2500));
  const beck_tensor y = beck_model_call(s, beck_model_load(s, large_model, NULL), x);
  assert_int_equal(beck_tensor_int(s, y, 1999), 2500);
}

static void a_large_model_is_loaded_again_and_again(void **state) {
  const beck_scope s = scope_of(state), making = beck_scope_nest(s);
  const beck_layer dense = beck_layer_create(making, "Dense(2000, kernel_initializer='ones')");
  large_model = scratch_path("large");
  beck_network_save(s, beck_sequential(making, BECK_SHAPE(-1, 2500), &dense, 1, 1), large_model);
  beck_scope_close(making);
  repeat(s, "500 loads of a 20 MB model", load_and_run, (beck_model){0}, 500, 10, 5);
}

static void pass_string(beck_scope s, beck_model model, int rounds_left) {
  static char image[MEGABYTE];
  image[rounds_left] = (char)rounds_left;
  const beck_tensor input =
      beck_tensor_from_strings(s, BECK_SCALAR, &(beck_bytes){image, sizeof image}, 1);
  const beck_bytes output = beck_tensor_string(s, beck_model_call(s, model, input), 0);
  assert_true(output.size == sizeof image && memcmp(output.data, image, sizeof image) == 0);
}

static void large_strings_come_and_go(void **state) {
  const beck_scope s = scope_of(state);
  repeat(s, "10,000 strings of 1 MB", pass_string, string_model(s), 10000, 1, 5);
}

static void convolve(beck_scope s, beck_model model, int rounds_left) {
  const int height = 58 + rounds_left / 50 * 2, width = 60 + rounds_left % 50 * 4;
  const beck_tensor y =
      beck_model_call(s, model, beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, height, width, 3)));
  assert_true(fabs(beck_tensor_real(s, y, (width + 1) * 8L) - 27) < 1e-4);
}

static void images_have_ever_new_sizes(void **state) {
  const beck_scope s = scope_of(state);
  repeat(s, "5,000 sizes of image", convolve, convolution_model(s), 5000, 100, 20);
}

static struct {
  _Atomic uint64_t digits, scopes[THREADS];
  beck_model lasting;
  atomic_long runs, loads, fits, cancels, mistakes;
  atomic_bool is_over;
} soak;

static bool reload_digits(beck_scope s) {
  const beck_model model = beck_model_load(s, DIGITS "/model", NULL);
  beck_detach(s, model);
  beck_close_id(beck_failed(s) ? model.id : atomic_exchange(&soak.digits, model.id));
  return true;
}

static bool load_keras_file(beck_scope s) {
  return beck_model_input_count(
             s, beck_model_load(s, FIXTURES "/keras_files/convnet_3.keras", NULL)) == 1;
}

static bool train_and_save(beck_scope s, const char *folder) {
  const beck_model model = beck_model_load(s, FIXTURES "/convolutions", NULL);
  const beck_tensor x = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(8, 1, 1, 1));
  const beck_trainer trainer = beck_trainer_create(s, beck_model_network(s, model),
                                                   beck_optimizer_create(s, "Adam"), "mse", NULL);
  beck_fit(s, trainer, (beck_samples){.x = x, .y = x}, &(beck_fit_options){.steps = 5});
  beck_model_save(s, model, folder);
  return beck_tensor_real(s, beck_model_call(s, beck_model_load(s, folder, NULL), x), 0) < 5;
}

typedef struct {
  pthread_t thread;
  unsigned seed;
  beck_scope s;
  const char *folder;
} Worker;

static bool take_turn(Worker *worker, beck_scope s) {
  const int draw = rand_r(&worker->seed) % 1000;
  if (draw < 24) {
    soak.loads++;
    return draw < 20 ? reload_digits(s) : load_keras_file(s);
  }
  if (draw < 26) {
    soak.fits++;
    return train_and_save(s, worker->folder);
  }
  if (draw < 34) {
    soak.cancels++;
    beck_scope_cancel((beck_scope){soak.scopes[draw % THREADS]});
  }
  soak.runs++;
  return draw % 2 ? classify(s, (beck_model){soak.digits}, DIGITS "/four.npy") == 4
                  : dense_is_right(s, soak.lasting, 1 + draw / 4, draw % 100);
}

static void *work(void *pointer) {
  Worker *worker = pointer;
  for (const beck_scope s = worker->s; !soak.is_over; beck_error_clear(s)) {
    const beck_scope step = beck_scope_nest(s);
    if (!take_turn(worker, step)) beck_fail(s, BECK_INTERNAL, "a wrong result");
    beck_scope_close(step);
    const beck_code code = beck_error_code(s);
    if (code == BECK_OK || code == BECK_CANCELLED || code == BECK_INVALID_HANDLE) continue;
    soak.mistakes++;
    fprintf(stderr, "%s\n", beck_error_message(s));
  }
  return NULL;
}

static double seconds;

// The least of many samples leaves out what calls hold for a moment.
static void watch_period(int64_t *resident, int64_t *counted) {
  *resident = *counted = INT64_MAX;
  for (int i = 0; i < SAMPLES; i++) {
    usleep((useconds_t)(seconds * 1e6 / PERIODS / SAMPLES));
    const int64_t now_resident = process_memory(), now_counted = (int64_t)beck_memory_in_use();
    if (now_resident < *resident) *resident = now_resident;
    if (now_counted < *counted) *counted = now_counted;
  }
  printf(
      "%ld runs, %ld loads, %ld fits and saves, %ld cancels: %.1f MB resident, %.1f MB allocated\n",
      soak.runs, soak.loads, soak.fits, soak.cancels, (double)*resident / MEGABYTE,
      (double)*counted / MEGABYTE);
  fflush(stdout);
}

static void threads_run_and_reload_models(void **state) {
  const beck_scope s = scope_of(state);
  beck_set_memory_budget(0);  // Starts the count.
  soak.lasting = dense_model(s, 64, 64, 0);
  reload_digits(s);
  Worker workers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    workers[i] = (Worker){.seed = i,
                          .s = beck_scope_open(NULL),
                          .folder = scratch_path((char[]){(char)('a' + i), 0})};
    soak.scopes[i] = workers[i].s.id;
    assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
  }
  int64_t resident[PERIODS], counted[PERIODS];
  for (int i = 0; i < PERIODS; i++) watch_period(&resident[i], &counted[i]);
  soak.is_over = true;
  for (int i = 0; i < THREADS; i++) {
    pthread_join(workers[i].thread, NULL);
    beck_scope_close(workers[i].s);
  }
  beck_close_id(soak.digits);
  assert_int_equal(soak.mistakes, 0);
  check_growth("Resident, in the third tenth and the last", resident[2], resident[PERIODS - 1], 5);
  check_growth("Allocated, likewise", counted[2], counted[PERIODS - 1], 2);
}

int main(int count, char **arguments) {
  seconds = count == 2 ? strtod(arguments[1], NULL) : 0;
  if (!(seconds > 0)) return fputs("Usage: soak SECONDS\n", stderr), 2;
  const struct CMUnitTest tests[] = {
      SCOPED(threads_run_and_reload_models), SCOPED(a_large_model_is_loaded_again_and_again),
      SCOPED(large_strings_come_and_go), SCOPED(images_have_ever_new_sizes)};
  return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
