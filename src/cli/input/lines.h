// UTF-8 text files, a line at a time, in bounded memory.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"

enum { LONGEST_LINE = 16 << 20 };

typedef struct {
  FILE *file;
  int64_t size, consumed;  // In bytes. A pipe's size is 0.
  int64_t number;          // Of the last line that was read, from 1.
  Text line;
  Bytes unread;
  bool follows_return;
  char block[1 << 16];
} Lines;

// The file is closed when the arena is freed.
Lines *lines_open(const char *path, Arena *arena, Error *error);

// Gives the next line, without its LF, CRLF or CR and with a NUL after it. It lasts until the
// next call. At the end, its data is NULL.
bool lines_next(Lines *lines, Bytes *line, Error *error);

// The same, without blank lines and the spaces around a line, and refusing what is not UTF-8.
bool lines_next_text(Lines *lines, Bytes *line, Error *error);

// Drops a UTF-8 byte-order mark, and refuses that of UTF-16.
bool skip_byte_order_mark(Bytes *text, Error *error);

bool check_utf8(Bytes text, Error *error);

// Whether they differ only in ASCII letter case, spaces and punctuation, as "Trip Miles" does from
// "trip_miles".
bool same_name(const char *first, const char *second);
