// Fuzz targets. libFuzzer drives them for `make fuzz`, and tests/fuzz briefly, from a seed.
//
// All but `ops` and `stops` take a protocol buffer whose fields are the parts of the input, so that
// a part can change its length, and the mutator can reach inside those that are messages
// themselves.
#pragma once

#include "base/array.h"
#include "base/macros.h"
#include "formats/message.h"

typedef struct {
  Arena arena;
  Array(Bytes) inputs;
} Seeds;

typedef struct {
  const char *name;
  bool (*run)(Bytes input);  // Whether the input was accepted.
  void (*add_seeds)(Seeds *seeds);
} FuzzTarget;

extern const FuzzTarget graphs_target, saved_models_target, keras_target, inputs_target;
extern const FuzzTarget ops_target, stops_target;

// While it is set, the clock moves by one nanosecond each time that it is read, and not otherwise.
extern bool clock_counts_looks;

// Damage asks for huge tensors, which would take long to fill.
enum { FUZZ_MEMORY_BUDGET = 16 << 20 };

// Aborts with the message. Targets use it for a broken promise, and when they cannot go on.
_Noreturn void give_up(const char *message);

// Gives `ok`, after checking that a failure comes with a code and a message. Clears the error.
bool is_accepted(bool ok, Error *error);

// A copy of exactly its size, so that the sanitizer sees a read past its end. Empty if absent.
Bytes input_part(Bytes input, uint32_t number, Arena *arena);

// The parts get the numbers 1, 2 and so on. Empty ones are left out.
void seeds_add_parts(Seeds *seeds, const Bytes *parts, int count);
#define SEEDS_ADD(seeds, ...) \
  seeds_add_parts(seeds, (Bytes[]){__VA_ARGS__}, COUNT_OF(((Bytes[]){__VA_ARGS__})))

// Moves the text into the seeds' arena.
Bytes seeds_keep(Seeds *seeds, Text *text);

// A file of tests/fixtures. Empty if there is none.
Bytes seeds_fixture(Seeds *seeds, const char *folder, const char *name);

// Writes a file in a folder that is removed when the program ends, and gives its path.
const char *write_scratch(const char *name, Bytes contents, Arena *arena);
