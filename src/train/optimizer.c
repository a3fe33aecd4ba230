// Keras's optimizers: each picks a rule of kernels/update.h, and works out its coefficients.
#include "train/optimizer.h"

#include <math.h>

#include "base/memory.h"
#include "kernels/update.h"
#include "ops/registry.h"
#include "train/schedule.h"
#include "train/settings.h"

typedef struct {
  Optimizer *optimizer;
  Attrs settings;
  Forward *forward;
  Term rate;
  Term step;                  // From 1.
  Term k[COEFFICIENT_COUNT];  // NULL stands for 0.
} Step;

#define K(name) step->k[COEFFICIENT_##name]

typedef struct {
  UpdateRule rule;
  const char *slots[MOST_UPDATED - 1];
} Layout;

typedef struct {
  KindHead head;
  void (*set_coefficients)(Step *step);
  Layout layout;
} OptimizerKind;

typedef struct {
  const Variable *variable;
  Weight *slots[MOST_UPDATED - 1];
} Slots;

struct Optimizer {
  Object object;
  Mutex lock;  // Of the arena, the lists and the map.
  Arena arena;
  const OptimizerKind *kind;
  Attrs settings;
  Layout layout;
  WeightList state, trained;
  Weight *iterations, *rate;
  Weight *momentum_product;  // Nadam's.
  Map slots_by_variable;
};

static Term constant(const Step *step, double value) {
  return term_cast(term_real(step->forward->sheet, value), DT_FLOAT);
}

static Term setting(const Step *step, const char *name) {
  return constant(step, setting_real(step->settings, name));
}

static Term rest_of(const Step *step, const char *name) {
  return constant(step, 1 - setting_real(step->settings, name));
}

// 1 - beta^step
static Term correction(const Step *step, const char *name) {
  const Term beta = setting(step, name), count = step->step;
  return MATH("1 - Pow(beta, count)", beta, count);
}

static void sgd(Step *step) {
  if (step->optimizer->layout.rule == RULE_DESCENT) return;
  const bool looks_ahead = setting_flag(step->settings, "nesterov");
  K(MOMENTUM) = setting(step, "momentum");
  K(GAIN) = OP("Neg", step->rate);
  K(RATE) = looks_ahead ? OP("Neg", K(MOMENTUM)) : constant(step, -1);
  K(DIRECT_RATE) = looks_ahead ? step->rate : NULL;
}

static void set_betas(Step *step) {
  K(GAIN) = rest_of(step, "beta_1");
  K(RHO) = setting(step, "beta_2");
  K(RHO_REST) = rest_of(step, "beta_2");
  K(EPSILON) = setting(step, "epsilon");
}

static void adam(Step *step) {
  const Term rate = step->rate, first = correction(step, "beta_1"),
             second = correction(step, "beta_2");
  set_betas(step);
  K(RATE) = MATH("rate * Sqrt(second) / first", rate, second, first);
}

static void adamax(Step *step) {
  set_betas(step);
  K(RATE) = OP("RealDiv", step->rate, correction(step, "beta_1"));
}

// The second moment's correction moves from under the root into the other coefficients.
static void nadam(Step *step) {
  const Term beta = setting(step, "beta_1"), count = step->step, rate = step->rate;
  const Term now = MATH("beta * (1 - 0.5 * Pow(0.96, count))", beta, count);
  const Term next = MATH("beta * (1 - 0.5 * Pow(0.96, count + 1))", beta, count);
  Weight *kept = step->optimizer->momentum_product;
  const Term product = OP("Mul", forward_read(step->forward, kept), now);
  const Term root = OP("Sqrt", correction(step, "beta_2"));
  forward_assign(step->forward, kept, product);
  set_betas(step);
  K(GAIN) = OP("Sub", constant(step, 1), beta);  // Here Keras subtracts in float32.
  K(RHO_REST) = OP("Sub", constant(step, 1), K(RHO));
  K(EPSILON) = OP("Mul", K(EPSILON), root);
  K(RATE) = MATH("rate * root * next / (1 - product * next)", rate, root, next, product);
  K(DIRECT_RATE) = MATH("rate * root * (1 - now) / (1 - product)", rate, root, now, product);
}

static void adagrad(Step *step) {
  K(RHO_REST) = constant(step, 1);
  K(ROOT_EPSILON) = setting(step, "epsilon");
}

static void adadelta(Step *step) {
  K(RHO) = setting(step, "rho");
  K(RHO_REST) = rest_of(step, "rho");
  K(ROOT_EPSILON) = setting(step, "epsilon");
}

static void rmsprop(Step *step) {
  adadelta(step);
  K(MOMENTUM) = setting(step, "momentum");
}

static void ftrl(Step *step) {
  const Term l2 = setting(step, "l2_regularization_strength"), beta = setting(step, "beta"),
             rate = step->rate;
  K(DIRECT_RATE) = constant(step, 1);
  K(L1) = setting(step, "l1_regularization_strength");
  K(L2) = MATH("l2 + beta / (2 * rate)", l2, beta, rate);
  K(L2_SHRINKAGE) = setting(step, "l2_shrinkage_regularization_strength");
  K(POWER) = OP("Neg", setting(step, "learning_rate_power"));
}

#define SETTINGS(rate, own, decay)                                            \
  "learning_rate: float = " #rate "; " own "; weight_decay: float = " #decay  \
  "; clipnorm: float = 0; clipvalue: float = 0; global_clipnorm: float = 0; " \
  "schedule: string = ''"
#define EPSILON "epsilon: float = 1e-7"
#define BETAS "beta_1: float = 0.9; beta_2: float = 0.999; " EPSILON
#define FIRST_SUM "initial_accumulator_value: float = 0.1; "

static const OptimizerKind kinds[] = {
    {{"SGD", SETTINGS(0.01, "momentum: float = 0; nesterov: bool = false", 0)},
     sgd,
     {RULE_MOMENTUM, {"momentum"}}},
    {{"Adam", SETTINGS(0.001, BETAS "; amsgrad: bool = false", 0)},
     adam,
     {RULE_ADAM, {"momentum", "velocity", "velocity_hat"}}},
    {{"AdamW", SETTINGS(0.001, BETAS "; amsgrad: bool = false", 0.004)},
     adam,
     {RULE_ADAM, {"momentum", "velocity", "velocity_hat"}}},
    {{"Adamax", SETTINGS(0.001, BETAS, 0)}, adamax, {RULE_ADAMAX, {"momentum", "norm"}}},
    {{"Nadam", SETTINGS(0.001, BETAS, 0)}, nadam, {RULE_ADAM, {"momentum", "velocity"}}},
    {{"Adagrad", SETTINGS(0.001, FIRST_SUM EPSILON, 0)}, adagrad, {RULE_ADAGRAD, {"accumulator"}}},
    {{"Adadelta", SETTINGS(0.001, "rho: float = 0.95; " EPSILON, 0)},
     adadelta,
     {RULE_ADADELTA, {"accumulated_grad", "accumulated_delta_var"}}},
    {{"RMSprop",
      SETTINGS(0.001, "rho: float = 0.9; momentum: float = 0; " EPSILON "; centered: bool = false",
               0)},
     rmsprop,
     {RULE_RMSPROP_MOMENTUM, {"velocity", "momentum"}}},
    {{"Ftrl", SETTINGS(0.001,
                       "learning_rate_power: float = -0.5; " FIRST_SUM
                       "l1_regularization_strength: float = 0; l2_regularization_strength: float = "
                       "0; l2_shrinkage_regularization_strength: float = 0; beta: float = 0",
                       0)},
     ftrl,
     {RULE_FTRL, {"accumulator", "linear"}}},
};

static bool has_flag(Attrs settings, const char *name) {
  return attrs_find(settings, name) && setting_flag(settings, name);
}

static Layout choose_layout(const OptimizerKind *kind, Attrs settings) {
  Layout layout = kind->layout;
  if (has_flag(settings, "centered")) {
    return (Layout){RULE_RMSPROP_CENTERED, {"average_gradient", "velocity", "momentum"}};
  }
  if (has_flag(settings, "amsgrad")) layout.rule = RULE_AMSGRAD;
  if (attrs_find(settings, "momentum") && setting_real(settings, "momentum") == 0) {
    layout.rule = layout.rule == RULE_MOMENTUM ? RULE_DESCENT : RULE_RMSPROP;
  }
  return layout;
}

static bool check_settings(Attrs settings, Error *error) {
  for (const Attr *item = settings.items; item < settings.items + settings.count; item++) {
    const bool is_share =
        strstr(" momentum rho beta_1 beta_2", item->name) && !same_text(item->name, "beta");
    const bool is_power = same_text(item->name, "learning_rate_power");
    if (item->kind == ATTR_FLOAT &&
        !setting_check_range(settings, item->name, is_power ? -INFINITY : 0,
                             is_power   ? 0
                             : is_share ? 1
                                        : INFINITY,
                             error)) {
      return false;
    }
  }
  if ((setting_real(settings, "clipnorm") > 0) + (setting_real(settings, "clipvalue") > 0) +
          (setting_real(settings, "global_clipnorm") > 0) >
      1) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "only one of clipnorm, clipvalue and global_clipnorm may be set");
  }
  const char *schedule = setting_text(settings, "schedule");
  return !*schedule || schedule_check(schedule, error);
}

// Borrowed from the optimizer's state. `name` is NULL when memory has run out.
static Weight *add_state(Optimizer *optimizer, const char *name, DType type, const Shape *shape,
                         double value, Error *error) {
  if (!name) return out_of_memory(error), NULL;
  Weight *weight = weight_create_zeros(name, type, shape, WEIGHT_STATE, error);
  if (!object_give_to((Object *)weight, &optimizer->arena, error)) return NULL;
  for (int64_t i = 0; value != 0 && i < shape_count(shape); i++) {
    tensor_set_real(&weight->variable->value, i, value);
  }
  return weights_add(&optimizer->state, weight, &optimizer->arena, error) ? weight : NULL;
}

static void destroy(Object *object) {
  mutex_destroy(&((Optimizer *)object)->lock);
  arena_free(&((Optimizer *)object)->arena);
  mem_free(object);
}

static const ObjectKind optimizer_kind = {"optimizer", .destroy = destroy};

static bool set_up(Optimizer *self, const char *text, Attrs given, Error *error) {
  const char *name;
  if (!settings_parse(text, &name, &given, &self->arena, error)) return false;
  self->kind = KIND_FIND(kinds, "optimizer", name, error);
  if (!self->kind ||
      !settings_bind(name, self->kind->head.declaration, given, &self->settings, &self->arena,
                     error) ||
      !check_settings(self->settings, error)) {
    return false;
  }
  self->layout = choose_layout(self->kind, self->settings);
  const Shape scalar = {0};
  const double rate = setting_real(self->settings, "learning_rate");
  return (self->iterations =
              add_state(self, "optimizer/iterations", DT_INT64, &scalar, 0, error)) &&
         (self->rate =
              add_state(self, "optimizer/learning_rate", DT_FLOAT, &scalar, rate, error)) &&
         (self->kind->set_coefficients != nadam ||
          (self->momentum_product =
               add_state(self, "optimizer/u_product", DT_FLOAT, &scalar, 1, error)));
}

Optimizer *optimizer_create(const char *kind, Attrs given, Error *error) {
  Optimizer *optimizer = MEM_NEW(Optimizer, 1);
  if (!optimizer) return out_of_memory(error), NULL;
  object_init(&optimizer->object, &optimizer_kind);
  mutex_init(&optimizer->lock);
  if (set_up(optimizer, kind, given, error)) return optimizer;
  destroy(&optimizer->object);
  return NULL;
}

const WeightList *optimizer_state(const Optimizer *optimizer) { return &optimizer->state; }
Weight *optimizer_rate(const Optimizer *optimizer) { return optimizer->rate; }

int64_t optimizer_iterations(const Optimizer *optimizer) {
  Variable *variable = optimizer->iterations->variable;
  mutex_lock(&variable->lock);
  const int64_t count = tensor_int(&variable->value, 0);
  mutex_unlock(&variable->lock);
  return count;
}

static const Slots *find_or_make_slots(Optimizer *optimizer, Weight *weight, Error *error) {
  Arena *arena = &optimizer->arena;
  Slots *entry = map_get(&optimizer->slots_by_variable,
                         (Bytes){(char *)&weight->variable, sizeof(Variable *)});
  if (entry) return entry;
  if (!dtype_in(weight->type, DTYPES_FLOAT)) {
    error_set(error, CODE_INVALID_ARGUMENT,
              "variable '%s' holds %s, but only floats can be trained", weight->name,
              dtype_name(weight->type));
    return NULL;
  }
  entry = ARENA_NEW(arena, Slots, 1);
  if (!entry) return out_of_memory(error), NULL;
  if (!weights_add(&optimizer->trained, weight, arena, error)) return NULL;
  entry->variable = weight->variable;
  const Attr *first_sum = attrs_find(optimizer->settings, "initial_accumulator_value");
  for (int i = 0; i < rule_array_count(optimizer->layout.rule) - 1; i++) {
    const char *name =
        arena_format(arena, "optimizer/%s/%s", weight->name, optimizer->layout.slots[i]);
    entry->slots[i] = add_state(optimizer, name, weight->type, &weight->shape,
                                first_sum && !i ? first_sum->real : 0, error);
    if (!entry->slots[i]) return NULL;
  }
  const Bytes key = {(const char *)&entry->variable, sizeof(Variable *)};
  return map_put(&optimizer->slots_by_variable, arena, key, entry) || out_of_memory(error) ? entry
                                                                                           : NULL;
}

static const Slots *slots_of(Optimizer *optimizer, Weight *weight, Error *error) {
  mutex_lock(&optimizer->lock);
  const Slots *slots = find_or_make_slots(optimizer, weight, error);
  mutex_unlock(&optimizer->lock);
  return slots;
}

Weight *optimizer_find_in_graph(Optimizer *optimizer, Value handle) {
  Weight *found = NULL;
  mutex_lock(&optimizer->lock);
  for (int i = 0; !found && i < optimizer->trained.count; i++) {
    Weight *weight = optimizer->trained.items[i];
    if (value_equal(weight->original->in_graph.value, handle)) found = weight;
  }
  mutex_unlock(&optimizer->lock);
  return found;
}

bool optimizer_prepare(Optimizer *optimizer, Weight *weight, Error *error) {
  return slots_of(optimizer, weight, error);
}

// Rows without a gradient stay as they are only under these rules.
static bool keeps_sparse(const Optimizer *optimizer) {
  const UpdateRule rule = optimizer->layout.rule;
  return (rule == RULE_DESCENT || rule == RULE_ADAGRAD) &&
         setting_real(optimizer->settings, "weight_decay") == 0;
}

static bool clips(Attrs settings) {
  return setting_real(settings, "clipnorm") + setting_real(settings, "clipvalue") +
             setting_real(settings, "global_clipnorm") >
         0;
}

static Gradient usable_gradient(const Optimizer *optimizer, Gradient gradient, Term handle) {
  if (!gradient.indices) return gradient;
  if (!keeps_sparse(optimizer)) return (Gradient){.values = gradient_dense(gradient, handle)};
  if (optimizer->layout.rule == RULE_DESCENT && !clips(optimizer->settings)) return gradient;
  const Term values = gradient.values, rows = OP("Unique", gradient.indices),
             places = term_output(rows, 1);
  return (Gradient){MATH("UnsortedSegmentSum(values, places, size(rows))", values, places, rows),
                    rows};
}

static Term squared_norm(Term values) {
  return term_cast(MATH("Sum(Square(Reshape(values, [-1])), 0)", values), DT_FLOAT);
}

static void clip(const Step *step, Gradient *gradients, int count) {
  const bool by_value = setting_real(step->settings, "clipvalue") > 0;
  const bool together = setting_real(step->settings, "global_clipnorm") > 0;
  const Term limit = setting(step, by_value   ? "clipvalue"
                                   : together ? "global_clipnorm"
                                              : "clipnorm");
  Term total = constant(step, 0);
  for (int i = 0; together && i < count; i++)
    total = OP("AddV2", total, squared_norm(gradients[i].values));
  for (int i = 0; i < count; i++) {
    const Term g = gradients[i].values, squares = together || by_value ? total : squared_norm(g);
    gradients[i].values =
        by_value ? MATH("Minimum(Maximum(g, cast(-limit, g)), cast(limit, g))", g, limit)
                 : MATH("g * cast(limit / Maximum(Sqrt(squares), limit), g)", g, limit, squares);
  }
}

static Term pack_coefficients(Step *step) {
  const Optimizer *optimizer = step->optimizer;
  const Term done = term_cast(forward_read(step->forward, optimizer->iterations), DT_FLOAT);
  const char *schedule = setting_text(step->settings, "schedule");
  step->step = MATH("done + 1", done);
  step->rate = forward_read(step->forward, optimizer->rate);
  if (*schedule) step->rate = schedule_rate(schedule, step->rate, done);
  K(RATE) = step->rate;
  if (setting_real(step->settings, "weight_decay") > 0) {
    K(SHRINKAGE) = OP("Mul", step->rate, setting(step, "weight_decay"));
  }
  optimizer->kind->set_coefficients(step);
  const Term zero = constant(step, 0);
  for (int i = 0; i < COEFFICIENT_COUNT; i++) step->k[i] = step->k[i] ? step->k[i] : zero;
  return term_op("Pack", (Terms){step->k, COEFFICIENT_COUNT}, NO_ATTRS);
}

static void update(Optimizer *optimizer, Forward *forward, Weight *weight, Term coefficients,
                   Gradient gradient) {
  Sheet *sheet = forward->sheet;
  const Slots *slots = sheet->has_failed ? NULL : slots_of(optimizer, weight, sheet->error);
  if (!sheet_check(sheet, slots) || !slots) return;
  Term inputs[MOST_UPDATED + 3] = {forward_handle(forward, weight)};
  int count = 1;
  for (; count < rule_array_count(optimizer->layout.rule); count++) {
    inputs[count] = forward_handle(forward, slots->slots[count - 1]);
  }
  inputs[count++] = coefficients;
  inputs[count++] = gradient.values;
  if (gradient.indices) inputs[count++] = gradient.indices;
  const OpDef *def = op_find_any(bytes_of(gradient.indices ? "_SparseUpdate" : "_Update"));
  if (!sheet_check(sheet, def || out_of_memory(sheet->error))) return;
  forward_add_effect(forward,
                     term_apply_def(sheet, def, (Terms){inputs, count},
                                    ATTRS(int_attr("rule", optimizer->layout.rule)), NULL));
}

static void check_gradient(Sheet *sheet, const Weight *weight, Gradient gradient) {
  const Tensor *values = term_tensor(gradient.values);
  if (values->type == weight->type &&
      (gradient.indices || shapes_compatible(&values->shape, &weight->shape)))
    return;
  (void)SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT,
                   "variable '%s' is %s %s, but its gradient is %s %s", weight->name,
                   dtype_name(weight->type), shape_text(&weight->shape).text,
                   dtype_name(values->type), shape_text(&values->shape).text);
}

void optimizer_apply(Optimizer *optimizer, Forward *forward, Weight *const *weights,
                     const Gradient *gradients, int count) {
  Gradient *usable = SHEET_NEW(forward->sheet, Gradient, count);
  if (!usable) return;
  for (int i = 0; i < count; i++) {
    check_gradient(forward->sheet, weights[i], gradients[i]);
    usable[i] = usable_gradient(optimizer, gradients[i], forward_handle(forward, weights[i]));
  }
  Step step = {.optimizer = optimizer, .settings = optimizer->settings, .forward = forward};
  if (clips(step.settings)) clip(&step, usable, count);
  const Term coefficients = pack_coefficients(&step);
  for (int i = 0; i < count; i++) update(optimizer, forward, weights[i], coefficients, usable[i]);
  const Term done = forward_read(forward, optimizer->iterations);
  forward_assign(forward, optimizer->iterations, MATH("done + 1", done));
  forward_commit(forward);
}
