// Compressed data, through zlib, which is loaded on first use.
#pragma once

#include "base/arena.h"

// Whether the bytes begin as a gzip file does, or as a zlib stream does.
bool looks_like_gzip(Bytes bytes);
bool looks_like_zlib(Bytes bytes);

// Takes either, and also several in a row. The result is in the arena, and expansion.h limits it.
bool gzip_expand(Bytes packed, Arena *arena, Bytes *expanded, Error *error);
