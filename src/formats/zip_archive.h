// Zip archives in memory, through libzip, which is loaded on first use.
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef struct ZipArchive ZipArchive;

bool looks_like_zip(Bytes contents);

// The archive borrows `contents`, and is closed when the arena is freed.
ZipArchive *zip_archive_open(Bytes contents, Arena *arena, Error *error);

int64_t zip_archive_count(ZipArchive *archive);
const char *zip_archive_name(ZipArchive *archive, int64_t index);

// Expands a member into the arena, with a NUL after it, and verifies its checksum. Fails with
// CODE_NOT_FOUND if there is none of this name. All members share one limit: see expansion.h.
bool zip_archive_read(ZipArchive *archive, const char *name, Arena *arena, Bytes *contents,
                      Error *error);

// Finds a member that is not compressed where it lies in `whole`, the archive's own bytes, and
// verifies it. False on any failure, which zip_archive_read would explain.
bool zip_archive_view(ZipArchive *archive, Bytes whole, const char *name, Bytes *contents);
