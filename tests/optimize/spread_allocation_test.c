// Fails each allocation in turn while stretches are planned, run and traced.
#include "runtime/session.h"
#include "support/allocator.h"
#include "support/loops.h"
#include "support/sketch.h"

enum { TURNS = 31, UNITS = 112 };

// Gives whether it ran, and then checks that it did so in parts.
static bool try_run(const Endpoints *endpoints) {
  Error error;
  Session *session = session_create(graph, &(SessionOptions){.threads = 2}, &error);
  Program *program = session ? session_program(session, endpoints, &error) : NULL;
  Tensor result = {0};
  Trace trace = {0};
  const bool ok =
      program && program_run(program, feeds, &result, &(RunOptions){.trace = &trace}, &error);
  if (!ok) assert_int_equal(error.code, CODE_RESOURCE_EXHAUSTED);
  bool has_workers = false;
  for (int i = 0; i < trace.steps.count; i++) has_workers |= trace.steps.items[i].workers == 2;
  assert_true(has_workers || !ok);
  tensor_release(&result);
  arena_free(&trace.arena);
  session_destroy(session);
  return ok;
}

static void nothing_leaks_whichever_allocation_fails(void **state) {
  const Tensor *weights = random_tensor(DT_FLOAT, SHAPE(UNITS, UNITS));
  for (int kind = 0; kind < 3; kind++) {
    begin();
    const Value x = INPUT(TURNS, kind == 2 ? 3 : 1, UNITS), limit = add_int(graph, TURNS);
    const Value first = add_recurrence(graph, x, limit, weights, weights);
    const Value source = kind == 1 ? OP("Reshape", first, LIST(TURNS, 1, UNITS)) : OP("Neg", x);
    const Value sum = OP("Sub", first, add_recurrence(graph, source, limit, weights, weights));
    const Value last = OP("StridedSlice", sum, LIST(-1), LIST(TURNS), LIST(1));
    const Endpoints endpoints = {.feeds = VALUES(x), .fetches = VALUES(kind == 0 ? last : sum)};
    assert_true(try_run(&endpoints));
    const long bytes = bytes_in_use, start = allocations;
    assert_true(try_run(&endpoints));
    for (long i = 0, count = allocations - start; i < count; i++) {
      doomed = allocations + i;
      try_run(&endpoints);
      doomed = -1;
      assert_int_equal(bytes_in_use, bytes);
    }
  }
}

TEST_MAIN(cmocka_unit_test(nothing_leaks_whichever_allocation_fails))
