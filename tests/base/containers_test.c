// Arenas, arrays, maps, text, errors and CPU quotas.
#include "support/test.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/cpu.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

static char cleanup_order[4];

static void note_cleanup(void *letter) { cleanup_order[strlen(cleanup_order)] = *(char *)letter; }

static void an_arena_runs_cleanups_last_first(void **state) {
  int64_t buffer[4];
  Arena arena = arena_over(buffer, sizeof buffer);
  assert_ptr_equal(arena_alloc(&arena, 1, 5), buffer);
  assert_true(arena_defer(&arena, note_cleanup, "a") && arena_defer(&arena, note_cleanup, "b"));
  assert_string_equal(arena_format(&arena, "%s-%d", "x", 12), "x-12");
  assert_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
  arena_free(&arena);
  assert_string_equal(cleanup_order, "ba");
}

static void arrays_and_maps_keep_what_they_are_given(void **state) {
  Arena arena = {0};
  Array(char *) keys = {0};
  Map map = {0};
  for (int i = 0; i < 5000; i++) {
    assert_true(ARRAY_PUSH(&arena, &keys, arena_format(&arena, "key%d", i)));
    assert_true(map_put(&map, &arena, bytes_of(keys.items[i]), keys.items[i]));
  }
  assert_true(map_put(&map, &arena, bytes_of("key7"), NULL));
  for (int i = 0; i < keys.count; i++) {
    assert_ptr_equal(map_get(&map, bytes_of(keys.items[i])), i == 7 ? NULL : keys.items[i]);
  }
  assert_null(map_get(&map, bytes_of("")));
  arena_free(&arena);
}

static void hashes_tell_where_bytes_are_split(void **state) {
  Hash a = {0}, b = {0};
  hash_add_bytes(&a, "ab", 2);
  hash_add_bytes(&a, "\0c", 2);
  hash_add_bytes(&b, "ab\0", 3);
  hash_add_bytes(&b, "c", 1);
  assert_false(hash_equal(a, b));
}

static void text_grows(void **state) {
  Text text = {0};
  for (int i = 0; i < 100; i++) text_format(&text, "%03d", i);
  text_append(&text, bytes_of("!"));
  assert_int_equal(text.size, 301);
  assert_string_equal(text.data + 294, "098099!");
  text_free(&text);
}

static void context_never_pushes_out_the_cause(void **state) {
  Error error;
  error_set(&error, CODE_NOT_FOUND, "the cause");
  error_add_context(&error, "step %d", 1);
  assert_string_equal(error.message, "step 1: the cause");
  for (int i = 0; i < 1000; i++) error_add_context(&error, "step %d", i);
  assert_contains(error.message, "step 1: the cause");
}

static void write_limit(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  fclose(file);
}

#define GROUPS BUILD_DIR "/tests/groups"

static void the_tightest_quota_above_a_group_holds(void **state) {
  mkdir(GROUPS, 0700);
  mkdir(GROUPS "/pod", 0700);
  mkdir(GROUPS "/pod/box", 0700);
  mkdir(GROUPS "/old", 0700);
  write_limit(GROUPS "/cpu.max", "max 100000\n");
  write_limit(GROUPS "/pod/cpu.max", "150000 100000\n");
  write_limit(GROUPS "/pod/box/cpu.max", "800000 100000\n");
  write_limit(GROUPS "/old/cpu.cfs_quota_us", "300000\n");
  write_limit(GROUPS "/old/cpu.cfs_period_us", "100000\n");
  assert_int_equal(cpu_quota(GROUPS, "/"), INT_MAX);
  assert_int_equal(cpu_quota(GROUPS, "/pod/box"), 2);
  assert_int_equal(cpu_quota(GROUPS "/pod/box", "/not/visible"), 8);
  assert_int_equal(cpu_quota(GROUPS, "/old"), 3);
}

TEST_MAIN(cmocka_unit_test(an_arena_runs_cleanups_last_first),
          cmocka_unit_test(arrays_and_maps_keep_what_they_are_given),
          cmocka_unit_test(hashes_tell_where_bytes_are_split), cmocka_unit_test(text_grows),
          cmocka_unit_test(context_never_pushes_out_the_cause),
          cmocka_unit_test(the_tightest_quota_above_a_group_holds))
