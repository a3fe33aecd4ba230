// The files that a loaded model may reach on its own: it reads those in its folder, and reads and
// writes those that the caller allows. Symbolic links and ".." are followed first.
#pragma once

#include "base/error.h"

// Borrows its texts. A zeroed one allows only what the variable BECK_ALLOWED_PATHS lists.
typedef struct Fence {
  const char *folder;  // May be NULL.
  // The model is one file among others, perhaps in a home folder. Then only the files beside it
  // that are not hidden, and the folders "assets" and "variables", count as its own.
  bool shares_folder;
  const char *allowed;  // Files and folders, with colons between them. May be NULL.
} Fence;

// Both fail with CODE_PERMISSION_DENIED, whether or not the file exists, and name the way out.
bool fence_check_read(const Fence *fence, const char *path, Error *error);
bool fence_check_write(const Fence *fence, const char *path, Error *error);
