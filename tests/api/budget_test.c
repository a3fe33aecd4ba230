// The memory budget.
#include "api/checks.h"

enum { MEGABYTE = 1 << 20 };

static beck_tensor megabytes(beck_scope s, int count) {
  return beck_fill(s, BECK_INTS(s, count, MEGABYTE / 4), beck_scalar(s, 1));
}

// This test comes first, so that all is counted.
static void the_count_follows_what_is_held(void **state) {
  beck_set_memory_budget(0);
  const beck_scope s = beck_scope_open(NULL);
  megabytes(s, 8);
  assert_in_range(beck_memory_in_use(), 8 * MEGABYTE, 11 * MEGABYTE);
  assert_int_equal(classify(s, beck_model_load(s, DIGITS "/model", NULL), DIGITS "/two.npy"), 2);
  beck_scope_close(s);
  assert_int_equal(beck_memory_in_use(), 0);
}

static void what_is_closed_makes_room_again(void **state) {
  const beck_scope s = scope_of(state);
  beck_set_memory_budget(20L * MEGABYTE);
  const beck_tensor first = megabytes(s, 12);
  assert_fine(s);
  megabytes(s, 14);
  assert_error(s, BECK_RESOURCE_EXHAUSTED, "the memory budget is 20971520 bytes");
  beck_close(first);
  assert_true(dense_is_right(s, dense_model(s, 1024, 1024, 1), 2, 1));
  megabytes(s, 14);
  assert_error(s, BECK_RESOURCE_EXHAUSTED, "budget");
  beck_set_memory_budget(0);
  megabytes(s, 14);
}

static void a_model_runs_smaller_inputs_after_one_that_was_too_large(void **state) {
  const beck_scope s = scope_of(state);
  const beck_model model = dense_model(s, 1, 4096, 0);
  beck_set_memory_budget(8L * MEGABYTE);
  for (int i = 0; i < 3; i++) {
    assert_false(dense_is_right(s, model, 1024, 1));
    assert_error(s, BECK_RESOURCE_EXHAUSTED, "budget");
    assert_true(dense_is_right(s, model, 200 + 50 * i, i));
  }
  beck_set_memory_budget(0);
}

static void a_load_fails_cleanly_under_every_budget_that_is_too_small(void **state) {
  const beck_scope s = scope_of(state);
  classify(s, dense_model(s, 1, 1, 1), DIGITS "/two.npy");  // The scope makes what it keeps.
  beck_error_clear(s);
  int refusals = 0;
  for (size_t room = 1;; room += 1 + room / 4, refusals++) {
    const beck_scope trial = beck_scope_nest(s);
    const size_t before = beck_memory_in_use();
    beck_set_memory_budget(before + room);
    const int64_t digit =
        classify(trial, beck_model_load(trial, DIGITS "/model", NULL), DIGITS "/two.npy");
    beck_scope_close(trial);
    if (digit == 2) break;
    assert_error(s, BECK_RESOURCE_EXHAUSTED, "the memory budget");
    assert_in_range(beck_memory_in_use(), 0, before + MEGABYTE / 8);
  }
  beck_set_memory_budget(0);
  assert_true(refusals > 40);
}

TEST_MAIN(cmocka_unit_test(the_count_follows_what_is_held), SCOPED(what_is_closed_makes_room_again),
          SCOPED(a_model_runs_smaller_inputs_after_one_that_was_too_large),
          SCOPED(a_load_fails_cleanly_under_every_budget_that_is_too_small))
