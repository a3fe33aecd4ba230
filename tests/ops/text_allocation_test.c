// What the ops on text, tables and sparse tensors do when memory runs out.
#include "ops/registry.h"
#include "runtime/eager.h"
#include "support/ops.h"

#include "support/allocator.h"

#define WORDS STRINGS(SHAPE(2), "a first string that is too long to be kept in place", "b")
#define ONE(text) STRINGS(SCALAR, text)

// Fails each allocation in turn.
static void assert_survives(const char *type, Tensors inputs, Attrs attrs) {
  const EagerOp op = {.def = op_find(bytes_of(type)),
                      .attrs = attrs,
                      .inputs = inputs.items,
                      .input_count = inputs.count};
  for (long spared = 0;; spared++) {
    Error error;
    const long bytes_before = bytes_in_use;
    Eager *eager = eager_create(1, &error);
    assert_ok(eager, &error);
    Tensor outputs[8] = {0};
    int count = 8;
    doomed = allocations + spared;
    const bool ok = eager_execute(eager, &op, outputs, &count, &error),
               was_hit = allocations > doomed;
    doomed = -1;
    for (int i = 0; ok && i < count; i++) tensor_release(&outputs[i]);
    eager_destroy(eager);
    assert_int_equal(bytes_in_use, bytes_before);
    if (!was_hit) assert_ok(ok, &error);
    if (!was_hit) return;
    if (!ok) assert_int_equal(error.code, CODE_RESOURCE_EXHAUSTED);
  }
}

static void string_ops_fail_cleanly(void **state) {
  assert_survives("StringSplitV2", TENSORS(WORDS, ONE("first")), NO_ATTRS);
  assert_survives("RegexReplace", TENSORS(WORDS, ONE("(a)"), ONE("\\1\\1")), NO_ATTRS);
  assert_survives("StringUpper", TENSORS(WORDS), NO_ATTRS);
  assert_survives("EncodeBase64", TENSORS(WORDS), NO_ATTRS);
  assert_survives("StringFormat", TENSORS(WORDS), NO_ATTRS);
  assert_survives("SerializeTensor", TENSORS(WORDS), NO_ATTRS);
  assert_survives("UnsortedSegmentJoin", TENSORS(WORDS, INTS(SHAPE(2), 1, 1), INTS(SCALAR, 2)),
                  NO_ATTRS);
  assert_survives("DecodeCSV", TENSORS(ONE("\"a field in quotes that is rather long\""), ONE("")),
                  NO_ATTRS);
  assert_survives("AnonymousMutableDenseHashTable", TENSORS(ONE(""), ONE("-")),
                  ATTRS(type_attr("value_dtype", DT_FLOAT)));
}

static void sparse_ops_fail_cleanly(void **state) {
  const Tensor *indices = LONGS(SHAPE(2, 1), 2, 0), *shape = LONGS(SHAPE(1), 3);
  assert_survives("SparseFillEmptyRows", TENSORS(indices, WORDS, shape, ONE("")), NO_ATTRS);
  assert_survives("SparseConcat", TENSORS(indices, indices, WORDS, WORDS, shape, shape),
                  ATTRS(int_attr("concat_dim", 0), int_attr("N", 2)));
  assert_survives("RaggedTensorToSparse", TENSORS(LONGS(SHAPE(2), 0, 2), WORDS), NO_ATTRS);
}

TEST_MAIN(cmocka_unit_test(string_ops_fail_cleanly), cmocka_unit_test(sparse_ops_fail_cleanly))
