// Inputs that come as whole tensors: .npy, .npz and JSON.
#pragma once

#include "cli/input/inputs.h"

// Tells them apart by the contents. `place` is -1 when the input was not named.
bool set_from_contents(const Inputs *inputs, int place, Bytes contents);

// The place of the signature's only input, or -1 with an error that says how to name one.
int only_input(const Signature *signature, Error *error);

// Whether the input has a tensor or a source.
bool is_given(const Inputs *inputs, int place);

// Fails if it has. A `place` of -1 stands for an earlier error.
bool check_not_given(const Inputs *inputs, int place);
