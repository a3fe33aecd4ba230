// The rules by which optimizers change a variable and its slots, each in one pass and in place.
#pragma once

#include "tensor/dtype.h"

// x is the variable, g its gradient, and a, b and c the slots. Capitals are coefficients. Each rule
// starts with x -= x * SHRINKAGE.
typedef enum {
  RULE_DESCENT,   // x -= RATE g
  RULE_MOMENTUM,  // a = MOMENTUM a + GAIN g; x -= RATE a + DIRECT_RATE g
  RULE_ADAM,      // a and b follow g and g^2; x -= (RATE a + DIRECT_RATE g) / (b^.5 + EPSILON)
  RULE_AMSGRAD,   // The same over c, the largest b so far.
  RULE_ADAMAX,    // a follows g; b = max(RHO b, |g|); x -= RATE a / (b + EPSILON)
  RULE_ADAGRAD,   // a += RHO_REST g^2; x -= RATE g / ((a + ROOT_EPSILON)^.5 + EPSILON)
  RULE_ADADELTA,  // a follows g^2, and b the squares of the steps.
  RULE_RMSPROP,   // a follows g^2; x -= RATE g / (a + ROOT_EPSILON)^.5
  RULE_RMSPROP_MOMENTUM,  // b gathers those steps.
  RULE_RMSPROP_CENTERED,  // a follows g, b follows g^2, and c gathers the steps.
  RULE_FTRL,              // a sums g^2, and b is the linear term.
  RULE_PROXIMAL_DESCENT,
  RULE_PROXIMAL_ADAGRAD,
  RULE_DUAL_AVERAGING,  // a sums g, and b sums g^2.
  RULE_ADD_SIGN,        // a follows g; x -= RATE g (BASE + SIGN_DECAY sign(g) sign(a))
  RULE_POWER_SIGN,      // a follows g; x -= RATE g exp(BASE SIGN_DECAY sign(g) sign(a))
} UpdateRule;

typedef enum {
  COEFFICIENT_RATE,
  COEFFICIENT_DIRECT_RATE,
  COEFFICIENT_SHRINKAGE,
  COEFFICIENT_MOMENTUM,
  COEFFICIENT_GAIN,      // The share of g in a mean that follows it.
  COEFFICIENT_RHO,       // The share of the past in a mean of squares...
  COEFFICIENT_RHO_REST,  // ...and that of the present.
  COEFFICIENT_EPSILON,
  COEFFICIENT_ROOT_EPSILON,
  COEFFICIENT_L1,
  COEFFICIENT_L2,
  COEFFICIENT_L2_SHRINKAGE,
  COEFFICIENT_POWER,  // Of FTRL's sum of squares: usually 0.5.
  COEFFICIENT_BASE,
  COEFFICIENT_SIGN_DECAY,
  COEFFICIENT_COUNT,
} Coefficient;

enum { MOST_UPDATED = 4 };

// How many arrays the rule changes: the variable and its slots.
static inline int rule_array_count(UpdateRule rule) {
  switch (rule) {
    case RULE_DESCENT:
    case RULE_PROXIMAL_DESCENT: return 1;
    case RULE_MOMENTUM:
    case RULE_ADAGRAD:
    case RULE_RMSPROP:
    case RULE_PROXIMAL_ADAGRAD:
    case RULE_ADD_SIGN:
    case RULE_POWER_SIGN: return 2;
    case RULE_AMSGRAD:
    case RULE_RMSPROP_CENTERED: return 4;
    default: return 3;
  }
}

typedef struct {
  UpdateRule rule;
  double coefficients[COEFFICIENT_COUNT];
  DType type;                  // One of the four floats.
  void *arrays[MOST_UPDATED];  // None overlaps another, or the gradient.
} Update;

// Updates `count` elements of the arrays, from element `start` on.
void update_elements(const Update *update, int64_t start, const void *gradient, int64_t count);
