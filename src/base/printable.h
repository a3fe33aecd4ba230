// Makes bytes from a file safe to show on a terminal.
#pragma once

#include "base/text.h"

// Appends UTF-8 text as it is. Control characters, marks that reorder or break a line, and bytes
// that are not UTF-8 become escapes such as \n and \x1b.
void text_append_printable(Text *text, Bytes bytes);

// The same into a buffer, which is cut between characters if need be. Line ends and tabs stay.
void printable_copy(char *target, size_t capacity, const char *text);

// As the first, between double quotes, with quotes and backslashes escaped too.
void text_append_quoted(Text *text, Bytes bytes);
