// The inside of a signature, for the files of this folder.
#pragma once

#include "models/model.h"

// What a Signature pointer really points to.
typedef struct {
  Signature signature;
  Graph *graph;
  Session *session;
  _Atomic(Program *) program;
} BoundSignature;

// All the inputs as feeds, and the outputs at these places as fetches. NULL stands for 0, 1, 2...
bool signature_endpoints(const Signature *signature, const int *outputs, int output_count,
                         Arena *arena, Endpoints *endpoints, Error *error);
