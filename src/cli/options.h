// The options of all subcommands. `letters` choose those of one, from the table in options.c.
#pragma once

#include "cli/command.h"

// A line of help for each.
void options_print(const char *letters);

// Fills in the command's arguments. `words` start with the subcommand's name. Only a subcommand
// that `takes_inputs` may have operands after the model.
bool options_parse(Command *command, const char *letters, bool takes_inputs, int count,
                   char **words);
