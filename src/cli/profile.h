// Where a model's time goes.
#pragma once

#include "cli/command.h"
#include "cli/machine.h"

typedef struct {
  const char *name, *type;
  Shape shape;
  // Over all runs. Time leaves out that of the steps inside this one.
  int64_t time, flops, bytes, calls;
  double floor;  // The least time that the machine allows.
} Cost;

typedef struct {
  Array(Cost *) costs;
  Map by_key;
} Costs;

// A zeroed one is empty. It lives in the command's arena.
typedef struct {
  Costs steps, types;
  int64_t runs, time;
} Profile;

// Adds one run. Takes scratch memory from the trace's arena.
bool profile_add(Command *command, Profile *profile, Trace *trace);

// Sets the floors, once all runs are added, and gives that of one run.
double profile_floor(Profile *profile, Machine *machine);

// Prints the slowest steps, and totals by op type.
void profile_print(Command *command, Profile *profile, int most_steps);

bool trace_save(const Trace *trace, const char *path, Error *error);
