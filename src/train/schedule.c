// Keras's schedules for the learning rate.
#include "train/schedule.h"

#include "train/settings.h"

typedef struct {
  KindHead head;
  Term (*compute)(Attrs settings, Term rate, Term step);
} Schedule;

static Term number(Attrs settings, const char *name, Term like) {
  const Attr *setting = attrs_find(settings, name);
  const double value = setting->kind == ATTR_INT ? (double)setting->integer : setting->real;
  return term_cast(term_real(like->sheet, value), DT_FLOAT);
}

static Term periods_of(Attrs settings, Term step) {
  const Term periods = OP("RealDiv", step, number(settings, "decay_steps", step));
  return setting_flag(settings, "staircase") ? OP("Floor", periods) : periods;
}

static Term exponential(Attrs settings, Term rate, Term step) {
  const Term decay = number(settings, "decay_rate", step), periods = periods_of(settings, step);
  return MATH("rate * Pow(decay, periods)", rate, decay, periods);
}

static Term inverse_time(Attrs settings, Term rate, Term step) {
  const Term decay = number(settings, "decay_rate", step), periods = periods_of(settings, step);
  return MATH("rate / (1 + decay * periods)", rate, decay, periods);
}

static Term polynomial(Attrs settings, Term rate, Term step) {
  const Term end = number(settings, "end_learning_rate", step),
             power = number(settings, "power", step);
  const Term length = number(settings, "decay_steps", step);
  const Term done =
      MATH(setting_flag(settings, "cycle") ? "step / (length * Maximum(Ceil(step / length), 1))"
                                           : "Minimum(step, length) / length",
           step, length);
  return MATH("(rate - end) * Pow(1 - done, power) + end", rate, end, done, power);
}

// Falls from `height` to 0 as `done` goes from 0 to 1, and is then lifted by "alpha".
static Term cosine_share(Attrs settings, Term done, Term height) {
  const Term alpha = number(settings, "alpha", done);
  return MATH("(1 - alpha) * height * 0.5 * (1 + Cos(done * 3.141592653589793)) + alpha", alpha,
              height, done);
}

static Term cosine(Attrs settings, Term rate, Term step) {
  const bool warms_up = setting_real(settings, "warmup_target") >= 0;
  const Term peak = warms_up ? number(settings, "warmup_target", step) : rate;
  const Term warmup = warms_up ? number(settings, "warmup_steps", step) : term_real(step->sheet, 0);
  const Term length = number(settings, "decay_steps", step);
  const Term share =
      cosine_share(settings, MATH("Minimum(step - warmup, length) / length", step, warmup, length),
                   term_real(step->sheet, 1));
  return MATH(
      "SelectV2(step < warmup, (peak - rate) * DivNoNan(step, warmup) + rate, peak * share)", step,
      warmup, peak, rate, share);
}

static Term cosine_restarts(Attrs settings, Term rate, Term step) {
  const Term growth = number(settings, "t_mul", step), fading = number(settings, "m_mul", step);
  const Term time = OP("RealDiv", step, number(settings, "first_decay_steps", step));
  const bool grows = setting_real(settings, "t_mul") != 1;
  const Term restarts = MATH(
      grows ? "Floor(Log(1 - time * (1 - growth)) / Log(growth))" : "Floor(time)", time, growth);
  const Term length = OP("Pow", growth, restarts);
  const Term done =
      MATH(grows ? "(time - (1 - length) / (1 - growth)) / length" : "time - restarts", time,
           length, growth, restarts);
  return OP("Mul", rate, cosine_share(settings, done, OP("Pow", fading, restarts)));
}

static Term piecewise(Attrs settings, Term rate, Term step) {
  const Attr *boundaries = attrs_find(settings, "boundaries"),
             *values = attrs_find(settings, "values");
  rate = term_cast(term_real(step->sheet, values->reals[0]), DT_FLOAT);
  for (int i = 0; i < boundaries->count; i++) {
    const Term boundary = term_real(step->sheet, boundaries->reals[i]);
    const Term next = term_real(step->sheet, values->reals[i + 1]);
    rate = MATH("SelectV2(step > boundary, next, rate)", step, boundary, next, rate);
  }
  return rate;
}

#define DECAY "decay_steps: int >= 1; decay_rate: float; staircase: bool = false"

static const Schedule schedules[] = {
    {{"exponential_decay", DECAY}, exponential},
    {{"inverse_time_decay", DECAY}, inverse_time},
    {{"polynomial_decay",
      "decay_steps: int >= 1; end_learning_rate: float = 0.0001; power: float = 1; cycle: bool = "
      "false"},
     polynomial},
    {{"cosine_decay",
      "decay_steps: int >= 1; alpha: float = 0; warmup_target: float = -1; warmup_steps: int >= 0 "
      "= 0"},
     cosine},
    {{"cosine_decay_restarts",
      "first_decay_steps: int >= 1; t_mul: float = 2; m_mul: float = 1; alpha: float = 0"},
     cosine_restarts},
    {{"piecewise_constant_decay", "boundaries: list(float); values: list(float)"}, piecewise},
};

static const Schedule *read_schedule(const char *text, Attrs *settings, Arena *arena,
                                     Error *error) {
  const Schedule *kind = KIND_READ(schedules, "schedule", text, settings, arena, error);
  if (!kind || kind->compute != piecewise ||
      settings->items[1].count == settings->items[0].count + 1) {
    return kind;
  }
  error_set(error, CODE_INVALID_ARGUMENT, "%s needs one more value than boundaries",
            kind->head.name);
  return NULL;
}

bool schedule_check(const char *text, Error *error) {
  Arena arena = {0};
  Attrs settings;
  const bool is_valid = read_schedule(text, &settings, &arena, error);
  arena_free(&arena);
  return is_valid;
}

Term schedule_rate(const char *text, Term rate, Term step) {
  Sheet *sheet = rate->sheet;
  Attrs settings;
  const Schedule *kind =
      sheet->has_failed ? NULL : read_schedule(text, &settings, &sheet->arena, sheet->error);
  return kind ? kind->compute(settings, rate, step) : (sheet_check(sheet, false), &sheet->failure);
}
