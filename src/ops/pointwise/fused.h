// `_Pointwise`, a chain of formulas as one op.
//
// `steps` has STEP_FIELD_COUNT integers for each ChainStep, and `constants` one number. For each
// input, `first_columns` has where its slice starts, or WHOLE_INPUT.
#pragma once

enum {
  STEP_OPERATION,
  STEP_RESULT_TYPE,
  STEP_OUTPUT,
  STEP_OPERANDS,
  STEP_FIELD_COUNT = STEP_OPERANDS + 3
};
enum { WHOLE_INPUT = -1 };
