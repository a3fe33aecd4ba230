// How a node that does its work part by part is spelled.
//
// The op is `_Parts`. Its work has `units`, such as samples, rows or turns, and a part is
// `part_units` of them or, at the end, fewer. Each of its stages has a body for a full part and, if
// there is a shorter one, a second body for that.
//
// The parts of a lone stage run side by side. If there are more stages, those run side by side
// instead, and each takes its parts in order. Only then can a value be carried.
#pragma once

#include "graph/attr.h"

typedef enum {
  CUT_WHOLE,    // Each part has all of the value.
  CUT_SLICED,   // Each part has the indexes of `axis` that belong to its units.
  CUT_CARRIED,  // Each part makes all of it anew from that of the part before.
} CutKind;

// These three are made of int64_t, since lists of them are attributes.
typedef struct {
  int64_t kind;
  int64_t axis;
  int64_t step;  // A unit has `step` indexes in a row. The axis may list all units many times.
} Cut;

// An argument or a result of a body.
typedef struct {
  Cut cut;
  int64_t tensor;   // Counts through the node's inputs, and then its outputs.
  int64_t initial;  // Of a carried argument: the input that the first part gets.
} Port;

// Its ports follow those of the stage before: the arguments, and then the results.
typedef struct {
  int64_t argument_count, result_count;
  int64_t lag;  // In parts, behind the first stage.
} Stage;

#define RECORDS_ATTR(name, items, count) \
  ints_attr(name, (const int64_t *)(items), (count) * (int)(sizeof *(items) / sizeof(int64_t)))

static inline Shape part_shape(const Shape *whole, Cut cut, int64_t units, int64_t part_units) {
  Shape shape = *whole;
  if (cut.kind == CUT_SLICED) shape.dims[cut.axis] = shape.dims[cut.axis] / units * part_units;
  return shape;
}
