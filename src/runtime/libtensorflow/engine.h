// The engine that runs on the real libtensorflow.
#pragma once

#include "runtime/engine.h"

// Loads the library, unless it is loaded. A NULL path leaves the search to the dynamic linker.
const EngineKind *libtensorflow_kind(const char *path, Error *error);
