// Graphs that no exporter writes, of the kinds that the fuzzers have found.
#include "support/files.h"

#include "base/macros.h"
#include "models/model.h"

#define FORMAT(...) arena_format(test_arena(), __VA_ARGS__)
#define INPUT "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"

static Error error;

static bool runs(const char *text) {
  Model *model = model_load_bytes(bytes_of(text), NULL, &error);
  const bool ok = model && signature_prepare(model_signature_at(model, 0), NULL, &error);
  model_destroy(model);
  return ok;
}

// A constant of an unknown type leaves the node unchecked, so it lacks what its op must have.
static void an_unsupported_node_is_not_taken_for_its_op(void **state) {
  static const char *const types[] = {"If",       "While", "Case", "PartitionedCall",
                                      "Identity", "Merge"};
  static const char odd[] = "attr { key: 'odd' value { tensor { dtype: 77 } } }";
  for (int i = 0; i < COUNT_OF(types); i++) {
    assert_fails(runs(FORMAT(INPUT "node { name: 'n' op: '%s' %s }"
                                   "node { name: 'y' op: 'AddV2' input: ['x', 'n'] }",
                             types[i], odd)),
                 &error, CODE_UNIMPLEMENTED, types[i]);
  }
  write_whole(scratch_path("odd/saved_model.pbtxt"),
              bytes_of(FORMAT(
                  "meta_graphs { graph_def { node { name: 'v' op: 'VarHandleOp' %s } } }", odd)));
  Model *model = model_load(scratch_path("odd"), NULL, &error);
  assert_ok(model, &error);
  model_destroy(model);
}

TEST_MAIN(cmocka_unit_test(an_unsupported_node_is_not_taken_for_its_op))
