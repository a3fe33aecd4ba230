// Reads a signature's inputs from the command line.
#pragma once

#include "cli/command.h"

// One tensor for each input. Those that were not given have no data. NULL after an error.
Tensor *read_inputs(Command *command, const Signature *signature);

// Splits "NAME=VALUE", or takes all of `word` as the value of the signature's only input. Gives
// the input's place, or -1 after an error.
int find_named_input(Command *command, const Signature *signature, const char *word,
                     const char **value);
