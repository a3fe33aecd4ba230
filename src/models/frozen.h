// A signature as a graph that stands alone.
#pragma once

#include "models/model.h"

// Calls are inlined and variables become constants. Inputs and outputs are nodes with the
// signature's names. Fails if the signature changes a variable or uses another resource.
Graph *signature_freeze(const Model *model, const Signature *signature, Error *error);
