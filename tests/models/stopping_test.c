// Work on whole models ends once its time is up, also where no op runs.
#include "support/files.h"

#include "base/interrupt.h"
#include "models/export.h"
#include "models/frozen.h"
#include "models/keras/keras.h"
#include "models/transform/transform.h"

#define KERAS_FILE FIXTURES "/keras_files/convnet_3.keras"

static const _Atomic uint64_t no_cancellations;
static const Interrupt overdue = {.cancellations = &no_cancellations, .deadline = 1};

#define assert_stops(succeeded)                           \
  do {                                                    \
    current_interrupt = &overdue;                         \
    const bool went_on = (succeeded);                     \
    current_interrupt = NULL;                             \
    assert_false(went_on);                                \
    assert_int_equal(error.code, CODE_DEADLINE_EXCEEDED); \
  } while (0)

static void loading_freezing_and_exporting_stop(void **state) {
  Error error;
  const Bytes file = read_whole(KERAS_FILE);
  assert_stops(keras_read(file, &error));
  Model *model = model_load(KERAS_FILE, NULL, &error);
  assert_ok(model, &error);
  assert_stops(signature_freeze(model, model_signature_at(model, 0), &error));
  const NamedTrainable signature = {"serving_default", model_network(model)};
  assert_stops(saved_model_export(&signature, 1, scratch_path("exported"), &error));
  assert_int_equal(path_kind(scratch_path("exported")), PATH_MISSING);
  model_destroy(model);
}

static void a_transform_that_ignores_errors_stops(void **state) {
  Error error;
  const Bytes graph_def = read_whole(FIXTURES "/frames.pb");
  assert_stops(graph_def_transform(graph_def, "", "", "remove_device(ignore_errors=true)",
                                   &(Bytes){0}, &error));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(loading_freezing_and_exporting_stop),
                                     cmocka_unit_test(a_transform_that_ignores_errors_stops)};
  return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
