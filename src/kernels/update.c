// The update rules over each type of float.
#include "kernels/convert.h"
#include "kernels/dispatch.h"

typedef double Real;
#define REAL_MATH(name) name
#define EACH(count) for (int64_t i = 0; i < (count); i++)
#include "kernels/update_rules.h"

SIMD_DECLARE(__typeof__(update_elements), update_floats);

static void update_halves(const Update *update, int64_t start, const uint16_t *gradient,
                          int64_t count) {
  enum { TILE = 256 };
  float tiles[MOST_UPDATED][TILE], gradient_tile[TILE];
  const int used = rule_array_count(update->rule);
  Update widened = *update;
  for (int64_t done = 0; done < count; done += TILE) {
    const int64_t length = MIN(TILE, count - done);
    convert_elements(DT_FLOAT, gradient_tile, update->type, gradient + done, length);
    for (int i = 0; i < used; i++) {
      widened.arrays[i] = tiles[i];
      convert_elements(DT_FLOAT, tiles[i], update->type,
                       (uint16_t *)update->arrays[i] + start + done, length);
    }
    SIMD_SELECT(update_floats)(&widened, 0, gradient_tile, length);
    for (int i = 0; i < used; i++) {
      convert_elements(update->type, (uint16_t *)update->arrays[i] + start + done, DT_FLOAT,
                       tiles[i], length);
    }
  }
}

void update_elements(const Update *update, int64_t start, const void *gradient, int64_t count) {
  switch (update->type) {
    case DT_FLOAT: SIMD_SELECT(update_floats)(update, start, gradient, count); break;
    case DT_DOUBLE: sweep(update->rule, false, update, start, gradient, count); break;
    default: update_halves(update, start, gradient, count);
  }
}
