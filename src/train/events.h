// Event files, which TensorBoard reads. A process adds to one file in each folder. Thread-safe.
#pragma once

#include "train/trainer.h"

// Makes the folder if need be. The scalars are in the file when this returns.
bool events_add_scalars(const char *folder, int64_t step, const Score *scalars, int count,
                        Error *error);

// Adds each epoch's scores to the folders "train" and "validation" within this one, which it
// borrows. The step is the optimizer's count, so a resumed run goes on where the last one ended.
FitListener events_listener(const char *folder);
