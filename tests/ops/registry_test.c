// Every op's declaration is well formed.
#include "support/ops.h"

#include "ops/family.h"
#include "ops/registry.h"

#define FAMILY(name) extern const OpFamily op_family_##name;
#include "op_families.inc"
#undef FAMILY

static int check_family(const OpFamily *family) {
  for (const Op *op = family->ops; op < family->ops + family->count; op++) {
    Error error;
    const OpDef *def = op_parse(op, test_arena(), &error);
    assert_ok(def, &error);
    if (!op->summary) FAIL_TEST("%s has no summary", def->name);
    const OpDef *found = op_find_any(bytes_of(def->name));
    if (!found || found->op.signature != op->signature) FAIL_TEST("%s stands twice", def->name);
  }
  return family->count;
}

static void all_declarations_parse_and_are_found(void **state) {
  int count = 0;
#define FAMILY(name) count += check_family(&op_family_##name);
#include "op_families.inc"  // NOLINT(readability-duplicate-include)
  assert_int_equal(op_count(), count);
  assert_null(op_find(bytes_of("NoSuchOp")));
  assert_null(op_find(bytes_of("")));
  assert_null(op_find(bytes_of("_Scan")));
}

static void declarations_give_arguments_and_defaults(void **state) {
  const Op op = {
      .signature = "Example(x: N * T, y: Ref(int64)) -> (z: types)",
      .attrs =
          "N: int >= 2; T: {floats, int32} = half; types: list(type); rate: float = -1.05e-2; "
          "mode: {'A', 'B'} = 'B'; steps: list(int) = [1, -2]; shape: shape = [-1, 3]"};
  Error error;
  const OpDef *def = op_parse(&op, test_arena(), &error);
  assert_ok(def, &error);
  assert_int_equal(def->inputs[0].count_attr, 0);
  assert_int_equal(def->inputs[0].type_attr, 1);
  assert_true(def->inputs[1].is_ref && def->inputs[1].type == DT_INT64);
  assert_int_equal(def->outputs[0].types_attr, 2);
  assert_int_equal(def->attrs[0].minimum, 2);
  assert_int_equal(def->attrs[1].allowed_types, DTYPES_FLOAT | DTYPE_BIT(DT_INT32));
  assert_int_equal(def->attrs[1].default_value.type, DT_HALF);
  assert_true(def->attrs[3].default_value.real == -1.05e-2F);
  assert_string_equal(def->attrs[4].default_value.string.data, "B");
  assert_int_equal(def->attrs[5].default_value.integers[1], -2);
  assert_string_equal(shape_text(def->attrs[6].default_value.shape).text, "[?,3]");
  assert_fails(op_parse(&(Op){.signature = "Bad(x: T) -> ()"}, test_arena(), &error), &error,
               CODE_INTERNAL, "Bad");
}

TEST_MAIN(cmocka_unit_test(all_declarations_parse_and_are_found),
          cmocka_unit_test(declarations_give_arguments_and_defaults))
