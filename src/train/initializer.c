// Keras's initializers, and its regularizers' settings.
#include "train/initializer.h"

#include <math.h>

#include "kernels/random.h"
#include "train/settings.h"

typedef struct Initializer Initializer;

typedef struct {
  const Initializer *kind;
  Attrs settings;
  uint64_t seed;
  const Shape *shape;
  float *values;
  int64_t count;
} Filling;

struct Initializer {
  KindHead head;
  bool (*fill)(const Filling *job, Error *error);
  double number;  // A constant's value, or the scale of a variance.
  const char *mode;
  Distribution distribution;
};

static bool fill_constant(const Filling *job, Error *error) {
  (void)error;
  const float value = job->settings.count ? job->settings.items[0].real : (float)job->kind->number;
  for (int64_t i = 0; i < job->count; i++) job->values[i] = value;
  return true;
}

static void draw(const Filling *job, Distribution distribution, double scale, double offset) {
  const Attr *given = attrs_find(job->settings, "seed");
  const uint64_t seed = given->integer < 0 ? job->seed : (uint64_t)given->integer;
  const Draw numbers = {
      .philox = philox_from_seed(seed, 0), .distribution = distribution, .type = DT_FLOAT};
  random_fill(&numbers, job->values, job->count, 1);
  for (int64_t i = 0; i < job->count; i++)
    job->values[i] = (float)(job->values[i] * scale + offset);
}

static bool fill_random(const Filling *job, Error *error) {
  (void)error;
  const double first = job->settings.items[0].real, second = job->settings.items[1].real;
  const Distribution distribution = job->kind->distribution;
  draw(job, distribution, distribution == RANDOM_UNIFORM ? second - first : second, first);
  return true;
}

static void draw_scaled(const Filling *job, double scale, const char *mode,
                        Distribution distribution) {
  const Shape *shape = job->shape;
  const int rank = shape->rank;
  const double field = (double)shape_product(shape, 0, rank - 2);
  const double fan_in = rank ? field * (double)shape->dims[MAX(rank - 2, 0)] : 1;
  const double fan_out = rank ? field * (double)shape->dims[rank - 1] : 1;
  const double fan = same_text(mode, "fan_in")    ? fan_in
                     : same_text(mode, "fan_out") ? fan_out
                                                  : (fan_in + fan_out) / 2;
  const double deviation = sqrt(scale / fmax(1, fan)), limit = sqrt(3) * deviation;
  const double truncated_deviation = 0.87962566103423978;  // Of a normal that is cut at two.
  switch (distribution) {
    case RANDOM_UNIFORM: draw(job, distribution, 2 * limit, -limit); break;
    case RANDOM_NORMAL: draw(job, distribution, deviation, 0); break;
    default: draw(job, distribution, deviation / truncated_deviation, 0);
  }
}

static bool fill_preset(const Filling *job, Error *error) {
  (void)error;
  draw_scaled(job, job->kind->number, job->kind->mode, job->kind->distribution);
  return true;
}

static bool fill_scaled(const Filling *job, Error *error) {
  if (!setting_check_range(job->settings, "scale", 0, INFINITY, error)) return false;
  const char *name = setting_text(job->settings, "distribution");
  draw_scaled(job, setting_real(job->settings, "scale"), setting_text(job->settings, "mode"),
              same_text(name, "uniform")              ? RANDOM_UNIFORM
              : same_text(name, "untruncated_normal") ? RANDOM_NORMAL
                                                      : RANDOM_TRUNCATED_NORMAL);
  return true;
}

static double dot(const float *a, const float *b, int64_t length, int64_t step) {
  double sum = 0;
  for (int64_t i = 0; i < length; i++) sum += (double)a[i * step] * b[i * step];
  return sum;
}

// Gram-Schmidt on the rows or the columns of a normal matrix, whichever are fewer.
static bool fill_orthogonal(const Filling *job, Error *error) {
  const int rank = job->shape->rank;
  if (rank < 2) return FAIL(error, CODE_INVALID_ARGUMENT, "an orthogonal weight needs two axes");
  draw(job, RANDOM_NORMAL, 1, 0);
  const int64_t rows = shape_product(job->shape, 0, rank - 1), columns = job->shape->dims[rank - 1];
  const int64_t length = MAX(rows, columns);
  const int64_t step = rows > columns ? columns : 1, spacing = rows > columns ? 1 : columns;
  for (int64_t v = 0; v < MIN(rows, columns); v++) {
    float *vector = job->values + v * spacing;
    for (const float *done = job->values; done < vector; done += spacing) {
      const float share = (float)dot(vector, done, length, step);
      for (int64_t i = 0; i < length; i++) vector[i * step] -= share * done[i * step];
    }
    const float norm = (float)sqrt(dot(vector, vector, length, step));
    for (int64_t i = 0; i < length; i++) vector[i * step] /= norm;
  }
  for (int64_t i = 0; i < job->count; i++) job->values[i] *= job->settings.items[0].real;
  return true;
}

static bool fill_identity(const Filling *job, Error *error) {
  if (job->shape->rank != 2)
    return FAIL(error, CODE_INVALID_ARGUMENT, "an identity needs two axes");
  const int64_t columns = job->shape->dims[1];
  for (int64_t i = 0; i < job->count; i++) {
    job->values[i] = i / columns == i % columns ? job->settings.items[0].real : 0;
  }
  return true;
}

#define SEED "seed: int = -1"
#define BOUNDS "minval: float = -0.05; maxval: float = 0.05; " SEED
#define MOMENTS "mean: float = 0; stddev: float = 0.05; " SEED

static const Initializer initializers[] = {
    {{"zeros", ""}, fill_constant, .number = 0},
    {{"ones", ""}, fill_constant, .number = 1},
    {{"constant", "value: float = 0"}, .fill = fill_constant},
    {{"random_uniform", BOUNDS}, fill_random, .distribution = RANDOM_UNIFORM},
    {{"uniform", BOUNDS}, fill_random, .distribution = RANDOM_UNIFORM},
    {{"random_normal", MOMENTS}, fill_random, .distribution = RANDOM_NORMAL},
    {{"normal", MOMENTS}, fill_random, .distribution = RANDOM_NORMAL},
    {{"truncated_normal", MOMENTS}, fill_random, .distribution = RANDOM_TRUNCATED_NORMAL},
    {{"glorot_uniform", SEED}, fill_preset, 1, "fan_avg", RANDOM_UNIFORM},
    {{"glorot_normal", SEED}, fill_preset, 1, "fan_avg", RANDOM_TRUNCATED_NORMAL},
    {{"he_uniform", SEED}, fill_preset, 2, "fan_in", RANDOM_UNIFORM},
    {{"he_normal", SEED}, fill_preset, 2, "fan_in", RANDOM_TRUNCATED_NORMAL},
    {{"lecun_uniform", SEED}, fill_preset, 1, "fan_in", RANDOM_UNIFORM},
    {{"lecun_normal", SEED}, fill_preset, 1, "fan_in", RANDOM_TRUNCATED_NORMAL},
    {{"variance_scaling",
      "scale: float = 1; mode: {'fan_in', 'fan_out', 'fan_avg'} = 'fan_in'; distribution: "
      "{'truncated_normal', 'normal', 'untruncated_normal', 'uniform'} = "
      "'truncated_normal'; " SEED},
     .fill = fill_scaled},
    {{"orthogonal", "gain: float = 1; " SEED}, .fill = fill_orthogonal},
    {{"identity", "gain: float = 1"}, .fill = fill_identity},
};

bool initializer_run(const char *text, const Shape *shape, uint64_t seed, Tensor *value,
                     Error *error) {
  Arena arena = {0};
  Filling job = {.seed = seed, .shape = shape};
  job.kind = KIND_READ(initializers, "initializer", text, &job.settings, &arena, error);
  bool ok = job.kind && tensor_create(value, DT_FLOAT, shape, error);
  if (ok) {
    job.values = value->data;
    job.count = tensor_count(value);
    ok = job.kind->fill(&job, error);
    if (!ok) tensor_release(value);
  }
  arena_free(&arena);
  return ok;
}

static const KindHead regularizers[] = {{"l1", "l1: float = 0.01"},
                                        {"l2", "l2: float = 0.01"},
                                        {"l1_l2", "l1: float = 0; l2: float = 0"}};

bool penalty_read(const char *text, double *l1, double *l2, Error *error) {
  Arena arena = {0};
  Attrs settings = NO_ATTRS;
  const bool ok = !*text || KIND_READ(regularizers, "regularizer", text, &settings, &arena, error);
  *l1 = ok && attrs_find(settings, "l1") ? setting_real(settings, "l1") : 0;
  *l2 = ok && attrs_find(settings, "l2") ? setting_real(settings, "l2") : 0;
  arena_free(&arena);
  return ok;
}

Term term_penalty(Term x, double l1, double l2) {
  const Term absolute = term_real(x->sheet, l1), squared = term_real(x->sheet, l2);
  const Term flat = MATH("Reshape(x, [-1])", x);
  if (l1 == 0) return MATH("Sum(Square(flat), 0) * squared", flat, squared);
  if (l2 == 0) return MATH("Sum(Abs(flat), 0) * absolute", flat, absolute);
  return MATH("Sum(Abs(flat), 0) * absolute + Sum(Square(flat), 0) * squared", flat, absolute,
              squared);
}
