// Searches of float32 by order.
#include "kernels/order.h"
#include "kernels/simd/lanes.h"
#include "kernels/simd/rows.h"

ALWAYS_INLINE bool any_lane(VecInt mask) {
  return vec_largest_lane((Vec)(mask & 0x40000000))[0] > 0;
}

// Finds the block that holds the answer by its largest element, and only then looks for the index.
ALWAYS_INLINE int64_t search_row(const float *row, int64_t length, float sign) {
  enum { BLOCK = 256 };
  const Vec lowest = vec_splat(-INFINITY);
  float best = -INFINITY;
  int64_t best_start = 0;
  for (int64_t start = 0; start < length; start += BLOCK) {
    const float largest = row_largest(row + start, MIN(BLOCK, length - start), sign)[0];
    best_start = largest > best ? start : best_start;
    best = MAX(largest, best);
  }
  if (best == -INFINITY) return 0;
  const Vec lane_numbers = __builtin_convertvector(vec_lane_numbers(), Vec);
  Vec minus_index = lowest;
  FOR_EACH_VECTOR(MIN(BLOCK, length - best_start), {
    const Vec x = vec_pad(vec_load_some(row + best_start + i, lanes) * sign, lanes, lowest);
    minus_index = vec_max(minus_index, vec_select(x == best, (float)-i - lane_numbers, lowest));
  });
  return best_start - (int64_t)vec_largest_lane(minus_index)[0];
}

// The best so far in each lane.
typedef struct {
  Vec values;
  VecInt indices;
} Leaders;

ALWAYS_INLINE Leaders no_leaders(void) { return (Leaders){.values = vec_splat(-INFINITY)}; }

ALWAYS_INLINE void challenge(Leaders *leaders, Vec x, int32_t index) {
  const VecInt wins = x > leaders->values;
  leaders->values = vec_max(x, leaders->values);
  leaders->indices = (wins & index) | (~wins & leaders->indices);
}

// Short rows get a lane each.
static void search_rows(int64_t *indices, const float *input, int64_t count, int64_t length,
                        float sign) {
  enum { LONGEST_SHORT_ROW = 48 };
  if (length <= LONGEST_SHORT_ROW) {
    FOR_EACH_VECTOR(count, {
      Leaders leaders = no_leaders();
      for (int32_t j = 0; j < length; j++) {
        challenge(&leaders, vec_load_strided(input + i * length + j, length, lanes) * sign, j);
      }
      for (int64_t lane = 0; lane < lanes; lane++) indices[i + lane] = leaders.indices[lane];
    });
    return;
  }
  for (int64_t i = 0; i < count; i++, input += length) {
    indices[i] = sign > 0 ? search_row(input, length, 1) : search_row(input, length, -1);
  }
}

static void search_columns(int64_t *indices, const float *input, int64_t length, int64_t stride,
                           int64_t width, float sign) {
  Leaders leaders[ORDER_TILE / LANES];
  for (int64_t i = 0; i < width; i += LANES) leaders[i / LANES] = no_leaders();
  for (int32_t row = 0; row < length; row++, input += stride) {
    FOR_EACH_VECTOR(width,
                    challenge(&leaders[i / LANES], vec_load_some(input + i, lanes) * sign, row));
  }
  for (int64_t i = 0; i < width; i++) indices[i] = leaders[i / LANES].indices[i % LANES];
}

static int64_t count_up_to(const float *row, int64_t length, float limit) {
  int64_t i = 0;
  for (; i + 2 * (int64_t)LANES <= length; i += 2 * (int64_t)LANES) {
    if (any_lane(~((vec_load(row + i) <= limit) & (vec_load(row + i + LANES) <= limit)))) break;
  }
  while (i < length && row[i] <= limit) i++;
  return i;
}

const OrderKernels SIMD_NAME(order_kernels) = {search_rows, search_columns, count_up_to};
