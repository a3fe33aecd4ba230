// A short run of each fuzz target: damage gives an error or a result. FIRST_SEED in the environment
// picks other damage.
#include "support/test.h"

#include <stdlib.h>

#include "base/memory_control.h"
#include "mutate.h"
#include "target.h"

// Most seeds are accepted, and damage to them must be refused now and then, but not always.
static void check_target(const FuzzTarget *target, int trials, int least_percent_accepted) {
  mem_set_budget(FUZZ_MEMORY_BUDGET);
  Seeds seeds = {0};
  target->add_seeds(&seeds);
  const int count = seeds.inputs.count;
  int accepted = 0, survived = 0;
  for (int i = 0; i < count; i++) accepted += target->run(seeds.inputs.items[i]);
  assert_in_range(100 * accepted, count * least_percent_accepted, 100 * count);
  const char *given = getenv("FIRST_SEED");
  const uint64_t first = given ? strtoull(given, NULL, 10) : 0;
  for (uint64_t seed = first; seed < first + trials; seed++) {
    Text damaged = {0};
    mutate(seeds.inputs.items[seed % count], seed, NULL, &damaged);
    survived += target->run((Bytes){damaged.data, damaged.size});
    text_free(&damaged);
  }
  assert_in_range(survived, 1, trials - 1);
  arena_free(&seeds.arena);
}

static void graphs_survive_damage(void **state) { check_target(&graphs_target, 1000, 80); }
static void saved_models_survive_damage(void **state) {
  check_target(&saved_models_target, 600, 100);
}
static void keras_files_survive_damage(void **state) { check_target(&keras_target, 600, 60); }
static void inputs_survive_damage(void **state) { check_target(&inputs_target, 8000, 80); }
static void ops_survive_any_shape(void **state) { check_target(&ops_target, 10000, 20); }
static void ops_survive_being_stopped(void **state) { check_target(&stops_target, 500, 20); }

TEST_MAIN(cmocka_unit_test(graphs_survive_damage), cmocka_unit_test(saved_models_survive_damage),
          cmocka_unit_test(keras_files_survive_damage), cmocka_unit_test(inputs_survive_damage),
          cmocka_unit_test(ops_survive_any_shape), cmocka_unit_test(ops_survive_being_stopped))
