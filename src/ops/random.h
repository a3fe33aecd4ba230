// The state of the random ops.
#pragma once

#include "graph/resources.h"

// Has each seeded op give its numbers again from the first.
void random_streams_restart(Resources *resources);
