// TensorFlow 1's loops, which are cycles of nodes between Enter and Exit.
#pragma once

#include "autodiff/history.h"

// Replaces the steps of each outermost loop by one. False when out of memory.
bool history_close_frames(History *history, Arena *arena);
