// What a model's handle holds.
#pragma once

#include "api/call.h"
#include "models/model.h"

// The slot's `part` is the signature that the handle calls, or NULL if there is no default.
typedef struct {
  Object object;
  Model *model;
} SharedModel;

Model *pin_model(Call *call, beck_model model);
const Signature *pin_signature(Call *call, beck_model model);
