// The update rules over floats, each as a loop of its own.
#include "kernels/simd/simd.h"

typedef float Real;
#define REAL_MATH(name) name##f
#define EACH FOR_EACH_LANE
#include "kernels/update_rules.h"

#define CASE(rule) \
  case rule: sweep(rule, true, update, start, gradient, count); break

void SIMD_NAME(update_floats)(const Update *update, int64_t start, const void *gradient,
                              int64_t count) {
  if (update->rule == RULE_FTRL && update->coefficients[COEFFICIENT_POWER] != 0.5) {
    sweep(RULE_FTRL, false, update, start, gradient, count);
    return;
  }
  switch (update->rule) {
    CASE(RULE_DESCENT);
    CASE(RULE_MOMENTUM);
    CASE(RULE_ADAM);
    CASE(RULE_AMSGRAD);
    CASE(RULE_ADAMAX);
    CASE(RULE_ADAGRAD);
    CASE(RULE_ADADELTA);
    CASE(RULE_RMSPROP);
    CASE(RULE_RMSPROP_MOMENTUM);
    CASE(RULE_RMSPROP_CENTERED);
    CASE(RULE_FTRL);
    CASE(RULE_PROXIMAL_DESCENT);
    CASE(RULE_PROXIMAL_ADAGRAD);
    CASE(RULE_DUAL_AVERAGING);
    CASE(RULE_ADD_SIGN);
    CASE(RULE_POWER_SIGN);
  }
}
