// The overlaps of one box with many. Stops, and gives true, at one that is above the limit.
#include "kernels/image/suppress.h"
#include "kernels/simd/lanes.h"

bool SIMD_NAME(measure_overlaps)(float *overlaps, const float *box, const float *planes,
                                 int64_t plane_size, int64_t count, float limit) {
  enum { BLOCK = 64 };
  const Vec zero = {0}, top = vec_splat(box[0]), left = vec_splat(box[1]);
  const Vec bottom = vec_splat(box[2]), right = vec_splat(box[3]), area = vec_splat(box[4]);
  for (int64_t first = 0; first < count; first += BLOCK) {
    Vec hits = zero;
    FOR_EACH_VECTOR(MIN(BLOCK, count - first), {
      const float *others = planes + first + i;
      const Vec height = vec_min(vec_load_some(others + 2 * plane_size, lanes), bottom) -
                         vec_max(vec_load_some(others, lanes), top);
      const Vec width = vec_min(vec_load_some(others + 3 * plane_size, lanes), right) -
                        vec_max(vec_load_some(others + plane_size, lanes), left);
      const Vec shared = vec_max(height, zero) * vec_max(width, zero);
      const Vec total = area + vec_load_some(others + 4 * plane_size, lanes);
      const Vec overlap = vec_select(shared > zero, shared / (total - shared), zero);
      vec_store_some(overlaps + first + i, overlap, lanes);
      hits += vec_select(overlap > limit, vec_splat(1), zero);
    });
    if (vec_sum(hits) > 0) return true;
  }
  return false;
}
