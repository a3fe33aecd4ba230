// What a function's handle holds.
#pragma once

#include "api/call.h"
#include "builder/body.h"

typedef struct {
  Object object;
  Library *library;  // Has the function and all that it calls.
  const Function *function;
  Canvas *canvas;  // What it was recorded on, or NULL if it was read from a node.
} SharedFunction;

// Adds a reference to the library, and to the canvas if there is one.
beck_function give_function(Call *call, Library *library, const Function *function, Canvas *canvas);
