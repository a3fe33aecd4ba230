// Placing temporaries.
#include "support/test.h"

#include "base/hash.h"
#include "base/macros.h"
#include "runtime/memory_plan.h"

static void a_chain_needs_room_for_two(void **state) {
  Block blocks[10];
  for (int i = 0; i < 10; i++) blocks[i] = (Block){1000, i, i + 1, 0};
  size_t size;
  Error error;
  assert_ok(place_blocks(blocks, 10, 10, &size, &error), &error);
  assert_int_equal(size, 2 * 1024);
}

static void blocks_that_live_together_never_overlap(void **state) {
  enum { COUNT = 600, STEPS = 200 };
  Block blocks[COUNT];
  Hash random = {0};
  for (int i = 0; i < COUNT; i++) {
    hash_add_word(&random, 0);
    const int first = i * STEPS / COUNT, last = first + (int)(random.high % 20);
    blocks[i] = (Block){random.low % 5000, first, MIN(last, STEPS), 0};
  }
  size_t size;
  Error error;
  assert_ok(place_blocks(blocks, COUNT, STEPS, &size, &error), &error);
  for (const Block *a = blocks; a < blocks + COUNT; a++) {
    assert_true(a->offset % 64 == 0 && a->offset + a->size <= size);
    for (const Block *b = a + 1; b < blocks + COUNT && b->first_step <= a->last_step; b++) {
      assert_true(a->offset + a->size <= b->offset || b->offset + b->size <= a->offset ||
                  !a->size || !b->size);
    }
  }
}

TEST_MAIN(cmocka_unit_test(a_chain_needs_room_for_two),
          cmocka_unit_test(blocks_that_live_together_never_overlap))
