// Ops that make one step of an optimizer. Each has a spelling for handles and one for TF1
// references. A sparse one updates the rows that it is given, in their order.
#include <inttypes.h>
#include <math.h>

#include "base/macros.h"
#include "base/parallel.h"
#include "kernels/update.h"
#include "ops/family.h"
#include "ops/state/handle.h"

// An op's variant is its rule, or one of these.
enum { KERAS_MOMENTUM = -1, GIVEN_RULE = -2 };

enum { MOST_SCALARS = 6 };

typedef struct {
  UpdateRule rule;
  int gradient, indices;  // Inputs. The indices are 0 for a dense gradient.
  int scalars[MOST_SCALARS], scalar_count;
  bool looks_ahead, keeps_slots, scales_linear_term;
} Params;

static bool check_gradient(OpCall *call, const Params *params, Shape whole) {
  const Shape *gradient = input_shape(call, params->gradient);
  if (params->indices) {
    Shape indices;
    if (!input_of_rank(call, params->indices, 1, &indices)) return false;
    REQUIRE(call, whole.rank != 0, "a sparse update needs a variable with rows");
    if (whole.rank > 0) whole.dims[0] = indices.dims[0];
  }
  REQUIRE(call, shapes_compatible(&whole, gradient), "the gradient has shape %s, but must have %s",
          shape_text(gradient).text, shape_text(&whole).text);
  return true;
}

static bool infer_apply(OpCall *call) {
  Params *params = NEW_PARAMS(call, Params);
  const int variant = op_variant(call);
  params->rule = variant == GIVEN_RULE       ? (UpdateRule)op_attr(call, "rule")->integer
                 : variant == KERAS_MOMENTUM ? RULE_MOMENTUM
                                             : (UpdateRule)variant;
  params->looks_ahead = op_flag(call, "use_nesterov");
  params->keeps_slots = op_attr(call, "update_slots") && !op_flag(call, "update_slots");
  params->scales_linear_term = op_flag(call, "multiply_linear_by_lr");
  for (int i = rule_array_count(params->rule); i < call->input_count; i++) {
    const char *name = arg_at(call->def->inputs, call->attrs, i)->name;
    if (same_text(name, "grad") || same_text(name, "delta")) {
      params->gradient = i;
    } else if (same_text(name, "indices")) {
      params->indices = i;
    } else if (variant != GIVEN_RULE) {
      REQUIRE(call, input_shape(call, i)->rank <= 0, "'%s' must be a scalar, but has shape %s",
              name, shape_text(input_shape(call, i)).text);
      params->scalars[params->scalar_count++] = i;
    }
  }
  const DType type = call->inputs[params->gradient]->type;
  REQUIRE(call, dtype_in(type, DTYPES_FLOAT), "variables of type %s cannot be updated",
          dtype_name(type));
  const Shape shape = variable_input_shape(call);
  if (call->output_count) output_variable(call, type, &shape);
  return check_gradient(call, params, shape);
}

#define K(name) k[COEFFICIENT_##name]

// `given` has beta1_power, beta2_power, lr, beta1, beta2 and epsilon.
static void read_adam(const double *given, bool looks_ahead, double *k) {
  const double rate = given[2] * sqrt(1 - given[1]) / (1 - given[0]);
  K(GAIN) = 1 - given[3];
  K(RHO_REST) = 1 - given[4];
  K(EPSILON) = given[5];
  K(RATE) = looks_ahead ? rate * given[3] : rate;
  K(DIRECT_RATE) = looks_ahead ? rate * K(GAIN) : 0;
}

// `given` has lr, l1, l2, perhaps l2_shrinkage, and lr_power.
static void read_ftrl(const double *given, const Params *params, double *k) {
  const double scale = params->scales_linear_term ? given[0] : 1;
  K(RATE) = params->scales_linear_term ? 1 : given[0];
  K(DIRECT_RATE) = scale;
  K(L1) = given[1] * scale;
  K(L2) = given[2] * scale;
  K(L2_SHRINKAGE) = params->scalar_count == 5 ? given[3] : 0;
  K(POWER) = -given[params->scalar_count - 1];
}

// The scalars come in the order of the op's inputs, where the rate is mostly first.
static void read_coefficients(const OpCall *call, const Params *params, double *k) {
  double given[MOST_SCALARS] = {0};
  for (int i = 0; i < params->scalar_count; i++)
    given[i] = tensor_real(call->inputs[params->scalars[i]], 0);
  K(RATE) = given[0];
  switch (params->rule) {
    case RULE_MOMENTUM: {
      const bool holds_steps = op_variant(call) == KERAS_MOMENTUM;  // And not gradients.
      K(MOMENTUM) = given[1];
      K(GAIN) = holds_steps ? -given[0] : 1;
      K(RATE) = (holds_steps ? -1 : given[0]) * (params->looks_ahead ? given[1] : 1);
      K(DIRECT_RATE) = params->looks_ahead ? given[0] : 0;
      break;
    }
    case RULE_ADAM:
    case RULE_AMSGRAD: read_adam(given, params->looks_ahead, k); break;
    case RULE_ADAMAX:
      K(RATE) = given[1] / (1 - given[0]);
      K(GAIN) = 1 - given[2];
      K(RHO) = given[3];
      K(EPSILON) = given[4];
      break;
    case RULE_ADAGRAD:
      K(RHO_REST) = !params->keeps_slots;
      K(EPSILON) = given[1];
      break;
    case RULE_ADADELTA:
    case RULE_RMSPROP_MOMENTUM:
    case RULE_RMSPROP_CENTERED:
      K(RHO) = given[1];
      K(RHO_REST) = 1 - given[1];
      K(MOMENTUM) = given[2];
      K(ROOT_EPSILON) = given[params->scalar_count - 1];
      break;
    case RULE_FTRL: read_ftrl(given, params, k); break;
    case RULE_ADD_SIGN:
    case RULE_POWER_SIGN:
      K(BASE) = given[1];
      K(SIGN_DECAY) = given[2];
      K(GAIN) = 1 - given[3];
      break;
    default: {
      const double steps = params->rule == RULE_DUAL_AVERAGING ? given[3] : 1;
      K(L1) = fmax(given[1], 0) * steps;
      K(L2) = given[2] * steps;
    }
  }
}

typedef struct {
  Update update;
  const char *gradient;
} Sweep;

static void update_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Sweep *job = context;
  update_elements(&job->update, begin, job->gradient + (size_t)begin * dtype_size(job->update.type),
                  end - begin);
}

static bool update_rows(OpCall *call, const Sweep *job, const Shape *shape, const Tensor *indices) {
  const int64_t count = tensor_count(indices), width = shape_product(shape, 1, shape->rank);
  for (int64_t i = 0; i < count; i++) {
    const int64_t row = tensor_int(indices, i);
    REQUIRE(call, row >= 0 && row < shape->dims[0], "index %" PRId64 " is not in [0, %" PRId64 ")",
            row, shape->dims[0]);
  }
  const size_t row_size = (size_t)width * dtype_size(job->update.type);
  for (int64_t i = 0; i < count; i++) {
    update_elements(&job->update, tensor_int(indices, i) * width,
                    job->gradient + (size_t)i * row_size, width);
  }
  return true;
}

static bool update_values(OpCall *call, Variable *const *variables, int count) {
  const Params *params = call->params;
  const Shape *shape = &variables[0]->value.shape;
  Sweep job = {{.rule = params->rule, .type = variables[0]->value.type},
               call->inputs[params->gradient]->data};
  for (int i = 0; i < count; i++) {
    REQUIRE(call, shape_equal(&variables[i]->value.shape, shape),
            "the variable has shape %s, but a slot has %s", shape_text(shape).text,
            shape_text(&variables[i]->value.shape).text);
    job.update.arrays[i] = variables[i]->value.data;
  }
  if (!check_gradient(call, params, *shape)) return false;
  if (op_variant(call) == GIVEN_RULE) {
    const float *given = call->inputs[count]->data;
    for (int i = 0; i < COEFFICIENT_COUNT; i++) job.update.coefficients[i] = given[i];
  } else {
    read_coefficients(call, params, job.update.coefficients);
  }
  if (params->indices) return update_rows(call, &job, shape, call->inputs[params->indices]);
  parallel_ranges(call->threads, shape_count(shape), 1, update_range, &job);
  return true;
}

// The variables are locked in the order of their addresses, so that no two steps wait for each
// other.
static bool run_apply(OpCall *call) {
  const Params *params = call->params;
  const int count = rule_array_count(params->rule);
  Variable *variables[MOST_UPDATED];
  int order[MOST_UPDATED];
  for (int i = 0; i < count; i++) {
    Variable *variable = variables[i] =
        variable_input_at(call, i, call->inputs[params->gradient]->type);
    if (!variable) return false;
    int place = i;
    for (; place > 0 && (uintptr_t)variables[order[place - 1]] >= (uintptr_t)variable; place--) {
      REQUIRE(call, variables[order[place - 1]] != variable, "variable '%s' is given twice",
              variable->name);
      order[place] = order[place - 1];
    }
    order[place] = i;
  }
  int locked = 0;
  while (locked < count && variable_begin_update(variables[order[locked]], call->error)) locked++;
  const bool ok = locked == count && update_values(call, variables, count);
  while (locked) variable_end_update(variables[order[--locked]]);
  return ok && pass_variable_on(call);
}

#define APPLY(signature, attrs, summary, rule)                                          \
  {                                                                                     \
    signature, attrs, summary, .infer = infer_apply, .run = run_apply,                  \
                               .flags = OP_HAS_EFFECT | OP_ANY_RANK | OP_MAKES_OUTPUTS, \
                               .variant = (rule)                                        \
  }

#define SLOTS_0(type, ...) "(var: " type
#define SLOTS_1(type, a) SLOTS_0(type, a) ", " a ": " type
#define SLOTS_2(type, a, b) SLOTS_1(type, a) ", " b ": " type
#define SLOTS_3(type, a, b, c) SLOTS_2(type, a, b) ", " c ": " type

#define LOCKING "; use_locking: bool = false"
#define DENSE_ATTRS(more) "T: numbertype" LOCKING more
#define SPARSE_ATTRS(more) "T: numbertype; Tindices: {int32, int64}" LOCKING more

#define FOR_HANDLES(name, rule, rest, attrs, summary, SLOTS, ...) \
  APPLY("Resource" name SLOTS("resource", __VA_ARGS__) ", " rest ") -> ()", attrs, summary, rule)

#define FOR_BOTH(name, rule, rest, attrs, summary, SLOTS, ...)                       \
  FOR_HANDLES(name, rule, rest, attrs, summary, SLOTS, __VA_ARGS__),                 \
      APPLY(name SLOTS("Ref(T)", __VA_ARGS__) ", " rest ") -> (out: Ref(T))", attrs, \
            "Resource" name " for references.", rule)

// The inputs `before` and `after` stand around the gradient.
#define DENSE(SPELLINGS, name, rule, before, after, attrs, ...)             \
  SPELLINGS("Apply" name, rule, before "grad: T" after, DENSE_ATTRS(attrs), \
            "Makes one step of " name ".", __VA_ARGS__)
#define SPARSE(SPELLINGS, name, rule, before, after, attrs, ...)                 \
  SPELLINGS("SparseApply" name, rule, before "grad: T, indices: Tindices" after, \
            SPARSE_ATTRS(attrs), "Makes one step of " name " for some rows.", __VA_ARGS__)
#define DENSE_AND_SPARSE(...) DENSE(__VA_ARGS__), SPARSE(__VA_ARGS__)

#define NESTEROV "; use_nesterov: bool = false"
#define UPDATE_SLOTS "; update_slots: bool = true"
#define BY_RATE "; multiply_linear_by_lr: bool = false"
#define BETAS "lr: T, beta1: T, beta2: T, epsilon: T, "
#define RMS "lr: T, rho: T, momentum: T, epsilon: T, "

static const Op ops[] = {
    FOR_BOTH("ApplyGradientDescent", RULE_DESCENT, "alpha: T, delta: T", DENSE_ATTRS(""),
             "Subtracts alpha * delta from a variable.", SLOTS_0, ""),
    FOR_BOTH("ApplyProximalGradientDescent", RULE_PROXIMAL_DESCENT,
             "alpha: T, l1: T, l2: T, delta: T", DENSE_ATTRS(""),
             "Makes one step of ProximalGradientDescent.", SLOTS_0, ""),
    SPARSE(FOR_BOTH, "ProximalGradientDescent", RULE_PROXIMAL_DESCENT, "alpha: T, l1: T, l2: T, ",
           "", "", SLOTS_0, ""),
    DENSE_AND_SPARSE(FOR_BOTH, "Momentum", RULE_MOMENTUM, "lr: T, ", ", momentum: T", NESTEROV,
                     SLOTS_1, "accum"),
    DENSE_AND_SPARSE(FOR_HANDLES, "KerasMomentum", KERAS_MOMENTUM, "lr: T, ", ", momentum: T",
                     NESTEROV, SLOTS_1, "accum"),
    DENSE(FOR_BOTH, "Adam", RULE_ADAM, "beta1_power: T, beta2_power: T, " BETAS, "", NESTEROV,
          SLOTS_2, "m", "v"),
    DENSE(FOR_HANDLES, "AdamWithAmsgrad", RULE_AMSGRAD, "beta1_power: T, beta2_power: T, " BETAS,
          "", "", SLOTS_3, "m", "v", "vhat"),
    DENSE(FOR_BOTH, "AdaMax", RULE_ADAMAX, "beta1_power: T, " BETAS, "", "", SLOTS_2, "m", "v"),
    DENSE_AND_SPARSE(FOR_BOTH, "Adagrad", RULE_ADAGRAD, "lr: T, ", "", UPDATE_SLOTS, SLOTS_1,
                     "accum"),
    DENSE_AND_SPARSE(FOR_BOTH, "AdagradV2", RULE_ADAGRAD, "lr: T, epsilon: T, ", "", UPDATE_SLOTS,
                     SLOTS_1, "accum"),
    DENSE_AND_SPARSE(FOR_BOTH, "ProximalAdagrad", RULE_PROXIMAL_ADAGRAD, "lr: T, l1: T, l2: T, ",
                     "", "", SLOTS_1, "accum"),
    DENSE_AND_SPARSE(FOR_BOTH, "AdagradDA", RULE_DUAL_AVERAGING, "",
                     ", lr: T, l1: T, l2: T, global_step: int64", "", SLOTS_2,
                     "gradient_accumulator", "gradient_squared_accumulator"),
    DENSE_AND_SPARSE(FOR_BOTH, "Adadelta", RULE_ADADELTA, "lr: T, rho: T, epsilon: T, ", "", "",
                     SLOTS_2, "accum", "accum_update"),
    DENSE_AND_SPARSE(FOR_BOTH, "RMSProp", RULE_RMSPROP_MOMENTUM, RMS, "", "", SLOTS_2, "ms", "mom"),
    DENSE_AND_SPARSE(FOR_BOTH, "CenteredRMSProp", RULE_RMSPROP_CENTERED, RMS, "", "", SLOTS_3, "mg",
                     "ms", "mom"),
    DENSE_AND_SPARSE(FOR_BOTH, "Ftrl", RULE_FTRL, "", ", lr: T, l1: T, l2: T, lr_power: T", BY_RATE,
                     SLOTS_2, "accum", "linear"),
    DENSE_AND_SPARSE(FOR_BOTH, "FtrlV2", RULE_FTRL, "",
                     ", lr: T, l1: T, l2: T, l2_shrinkage: T, lr_power: T", BY_RATE, SLOTS_2,
                     "accum", "linear"),
    DENSE(FOR_BOTH, "AddSign", RULE_ADD_SIGN, "lr: T, alpha: T, sign_decay: T, beta: T, ", "", "",
          SLOTS_1, "m"),
    DENSE(FOR_BOTH, "PowerSign", RULE_POWER_SIGN, "lr: T, logbase: T, sign_decay: T, beta: T, ", "",
          "", SLOTS_1, "m"),
    APPLY("_Update(variables: N * resource, coefficients: float, grad: T) -> ()",
          "N: int; T: floats; rule: int", "Applies a rule of kernels/update.h.", GIVEN_RULE),
    APPLY("_SparseUpdate(variables: N * resource, coefficients: float, grad: T, indices: Tindices) "
          "-> ()",
          "N: int; T: floats; Tindices: {int32, int64}; rule: int", "_Update for some rows.",
          GIVEN_RULE),
};
OP_FAMILY(apply, ops);
