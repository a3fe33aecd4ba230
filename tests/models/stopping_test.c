// Work on whole models ends once its time is up, also where no op runs.
#include "support/files.h"

#include "models/export.h"
#include "models/frozen.h"
#include "models/keras/keras.h"
#include "models/transform/transform.h"
#include "support/interrupts.h"

#define KERAS_FILE FIXTURES "/keras_files/convnet_3.keras"

static void loading_freezing_and_exporting_stop(void **state) {
  Error error;
  const Bytes file = read_whole(KERAS_FILE);
  assert_overdue_fails(keras_read(file, &error), &error);
  Model *model = model_load(KERAS_FILE, NULL, &error);
  assert_ok(model, &error);
  assert_overdue_fails(signature_freeze(model, model_signature_at(model, 0), &error), &error);
  const NamedTrainable signature = {"serving_default", model_network(model)};
  assert_overdue_fails(saved_model_export(&signature, 1, scratch_path("exported"), &error), &error);
  assert_int_equal(path_kind(scratch_path("exported")), PATH_MISSING);
  model_destroy(model);
}

static void a_transform_that_ignores_errors_stops(void **state) {
  Error error;
  const Bytes graph_def = read_whole(FIXTURES "/frames.pb");
  assert_overdue_fails(graph_def_transform(graph_def, "", "", "remove_device(ignore_errors=true)",
                                           &(Bytes){0}, &error),
                       &error);
}

TEST_MAIN(cmocka_unit_test(loading_freezing_and_exporting_stop),
          cmocka_unit_test(a_transform_that_ignores_errors_stops))
