// The values in a table's cells.
#pragma once

#include "tensor/tensor.h"

// What a table has shown of how it writes numbers.
typedef struct {
  char mark;           // The decimal one: '.', ',' or 0 while there has been none.
  bool is_stated;      // By the user.
  bool is_proven;      // By a number that has one reading only, unlike 1,234.
  bool doubts_points;  // Whether 1.234 has two readings too.
  char first_use[48];  // The first number with a mark.
} Notation;

// Sets an element of a real, bool or string tensor.
bool cell_read(const char *cell, Notation *notation, const Tensor *tensor, int64_t index,
               Error *error);

// Fails if the numbers so far leave it open whether their mark is the decimal one.
bool notation_check(const Notation *notation, Error *error);

// Whether this is meant as a number, a list or a missing value, and so is not a column's name.
bool cell_is_value(const char *cell);
