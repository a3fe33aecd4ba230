// Where a model's time goes.
#include "cli/profile.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"

// Workers take their steps side by side, so each counts for its share of the time.
static int64_t share_of_time(const TracedStep *step) {
  return (step->end - step->start) / step->workers;
}

static int compare_times(const void *first, const void *second) {
  const Cost *a = *(Cost *const *)first, *b = *(Cost *const *)second;
  return (a->time < b->time) - (a->time > b->time);
}

static bool add_cost(Arena *arena, Costs *costs, Bytes key, const TracedStep *step, int64_t time) {
  Cost *cost = map_get(&costs->by_key, key);
  if (!cost) {
    cost = ARENA_NEW(arena, Cost, 1);
    key.data = arena_text(arena, key);
    if (!cost || !key.data) return false;
    *cost = (Cost){arena_text(arena, bytes_of(step->name)), arena_text(arena, bytes_of(step->type)),
                   .shape = step->shape};
    if (!cost->name || !cost->type || !map_put(&costs->by_key, arena, key, cost) ||
        !ARRAY_PUSH(arena, &costs->costs, cost)) {
      return false;
    }
  }
  cost->time += time;
  cost->flops += step->flops;
  cost->bytes += step->bytes;
  cost->calls++;
  return true;
}

bool profile_add(Command *command, Profile *profile, Trace *trace) {
  const TracedStep *steps = trace->steps.items;
  const int count = trace->steps.count;
  for (int i = 0; i < count; i++) {
    const TracedStep *step = &steps[i];
    int64_t time = share_of_time(step);
    for (int j = i + 1; j < count && steps[j].depth > step->depth; j++) {
      if (steps[j].depth == step->depth + 1) time -= share_of_time(&steps[j]);
    }
    // Steps of different functions may have the same name.
    const char *key = arena_format(&trace->arena, "%s %s %s", step->type,
                                   shape_text(&step->shape).text, step->name);
    if (!key || !add_cost(&command->arena, &profile->steps, bytes_of(key), step, time) ||
        !add_cost(&command->arena, &profile->types, bytes_of(step->type), step, time)) {
      return out_of_memory(&command->error);
    }
    profile->time += time;
  }
  profile->runs++;
  return true;
}

double profile_floor(Profile *profile, Machine *machine) {
  double total = 0;
  for (int i = 0; i < profile->steps.costs.count; i++) {
    Cost *step = profile->steps.costs.items[i];
    const double computing = (double)step->flops / machine_flops(machine);
    const double moving = (double)step->calls * reading_time(machine, step->bytes / step->calls);
    step->floor = MAX(computing, moving);
    Cost *type = map_get(&profile->types.by_key, bytes_of(step->type));
    type->floor += step->floor;
    total += step->floor;
  }
  return total / (double)profile->runs;
}

static void print_figures(const Profile *profile, const Cost *cost) {
  const double runs = (double)profile->runs;
  printf("  %9s %5.1f%% %6.0f", duration_text((double)cost->time / runs).text,
         100 * (double)cost->time / (double)MAX(profile->time, 1), (double)cost->calls / runs);
  if (cost->flops && cost->time) {
    printf(" %8.1f", (double)cost->flops / (double)cost->time);
  } else {
    printf(" %8s", "");
  }
  const double time = (double)MAX(cost->time, 1);
  printf(" %6.1f %6.0f%%", (double)cost->bytes / time, 100 * cost->floor / time);
}

static void start_table(const char *title, Costs *costs) {
  qsort(costs->costs.items, (size_t)costs->costs.count, sizeof(Cost *), compare_times);
  printf("\n%s\n  %9s %6s %6s %8s %6s %7s", title, "time", "share", "calls", "GFLOP/s", "GB/s",
         "of peak");
}

void profile_print(Command *command, Profile *profile, int most_steps) {
  if (!profile->steps.costs.count) return;
  start_table("Slowest steps, per run", &profile->steps);
  Cost *const *steps = profile->steps.costs.items;
  const int shown = MIN(most_steps, profile->steps.costs.count);
  int type_width = 2, shape_width = 6;
  for (int i = 0; i < shown; i++) {
    type_width = MAX(type_width, (int)strlen(steps[i]->type));
    shape_width = MAX(shape_width, (int)strlen(shape_text(&steps[i]->shape).text));
  }
  printf("  %-*s  %-*s  node\n", type_width, "op", shape_width, "output");
  for (int i = 0; i < shown; i++) {
    print_figures(profile, steps[i]);
    printf("  %-*s  %-*s  %s\n", type_width, printable(command, steps[i]->type), shape_width,
           shape_text(&steps[i]->shape).text, printable(command, steps[i]->name));
  }
  if (shown < profile->steps.costs.count) {
    printf("  and %d more; --top N lists N\n", profile->steps.costs.count - shown);
  }
  start_table("By op, per run", &profile->types);
  puts("  op");
  for (int i = 0; i < profile->types.costs.count; i++) {
    print_figures(profile, profile->types.costs.items[i]);
    printf("  %s\n", printable(command, profile->types.costs.items[i]->type));
  }
}
