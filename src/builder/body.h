// Functions recorded from callbacks.
#pragma once

#include "builder/recorder.h"
#include "graph/function_export.h"

// Code that applies ops through a builder. `outputs` come zeroed, and are the caller's to release.
typedef struct {
  bool (*run)(void *context, Builder *builder, const Operand *const *inputs, Operand *outputs,
              Error *error);
  void *context;
  int input_count, output_count;
} Body;

// What is known of a body's input before it is recorded.
typedef struct {
  DType type;
  Shape shape;
  const Held *held;  // May be NULL.
} Parameter;

// Zeroed operands that the arena releases. NULL after an error.
Operand *operands_create(int count, Arena *arena, Error *error);

// Records the body in a new canvas, which the arena holds. It nests in what `outer` records, if
// anything. `sibling`, unless it is NULL, gives its first captures.
Canvas *body_record(const Builder *outer, Body body, const Parameter *parameters,
                    const Canvas *sibling, Arena *arena, Error *error);

// Captures all that `sibling` has, in its order, so that the two take the same arguments.
bool body_capture_like(Canvas *canvas, const Canvas *sibling, Error *error);

// `inputs` followed by what the canvas captured, in the arena.
const Operand **body_arguments(const Canvas *canvas, const Operand *const *inputs, int count,
                               Arena *arena, Error *error);

// An empty library that the arena holds.
Library *library_in_arena(Arena *arena, Error *error);
