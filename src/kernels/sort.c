// A merge sort, and a heap that keeps the best of a row.
#include "kernels/sort.h"

#include "base/macros.h"
#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/order.h"
#include "kernels/strided.h"

SIMD_DECLARE(const OrderKernels, order_kernels);

enum { SIFT_CYCLES = 100 };
enum { STRETCH = CYCLES_BETWEEN_LOOKS / 16 };  // Elements between two looks.

static bool is_better(Candidate a, Candidate b) {
  return (a.key > b.key) | ((a.key == b.key) & (a.index < b.index));
}

// Puts the candidate at or below `slot`, in a heap with the worst on top.
static void sift_down(Candidate *heap, int64_t count, int64_t slot, Candidate candidate) {
  for (int64_t child = 2 * slot + 1; child < count; slot = child, child = 2 * slot + 1) {
    if (child + 1 < count) child += is_better(heap[child], heap[child + 1]);
    if (!is_better(candidate, heap[child])) break;
    heap[slot] = heap[child];
  }
  heap[slot] = candidate;
}

bool sort_candidates(Candidate *candidates, Candidate *spare, int64_t count) {
  Candidate *from = candidates, *to = spare;
  for (int64_t run = 1; run < count; run *= 2) {
    for (int64_t start = 0; start < count; start += 2 * run) {
      if (start % STRETCH == 0 && count > STRETCH && must_stop()) return false;
      const int64_t middle = MIN(start + run, count), end = MIN(middle + run, count);
      int64_t left = start, right = middle, out = start;
      while (left < middle && right < end) {
        const bool takes_right = is_better(from[right], from[left]);
        to[out++] = from[takes_right ? right : left];
        right += takes_right;
        left += !takes_right;
      }
      while (left < middle) to[out++] = from[left++];
      while (right < end) to[out++] = from[right++];
    }
    Candidate *const merged = to;
    to = from;
    from = merged;
  }
  if (from != candidates) memcpy(candidates, from, (size_t)count * sizeof *from);
  return true;
}

static size_t worker_scratch_size(const TopK *problem) {
  return align_to_cache_line((size_t)problem->k * 2 * sizeof(Candidate));
}

static int worker_count(const TopK *problem, int threads) {
  return problem->rows > 1 ? threads : 1;
}

size_t top_k_scratch_size(const TopK *problem, int threads) {
  return (size_t)worker_count(problem, threads) * worker_scratch_size(problem);
}

// Leaves the best k at the start of `heap`, which has room for 2k. It is built from the first k + 1
// elements, because that gives the unsorted order that TensorFlow gives. False when stopped.
static bool select_row(const TopK *problem, Candidate *heap, const char *row) {
  const int64_t k = problem->k, width = problem->width;
  const float *floats = problem->type == DT_FLOAT ? (const float *)row : NULL;
  uint64_t keys[ORDER_TILE];
  Pace pace = {0};
  for (int64_t i = 0; i < width; i++) {
    if (floats && i > k) {
      i += SIMD_SELECT(order_kernels)->count_up_to(floats + i, width - i, floats[heap->index]);
      if (i == width) break;
    } else if (!floats && i % ORDER_TILE == 0) {
      order_keys(problem->type, keys, row + (size_t)i * dtype_size(problem->type),
                 MIN(ORDER_TILE, width - i));
    }
    const Candidate next = {floats ? order_key_of_real(floats[i]) : keys[i % ORDER_TILE], i};
    if (i > k) {
      if (next.key <= heap->key) continue;
      if (!keeps_going(&pace, SIFT_CYCLES)) return false;
      sift_down(heap, k, 0, next);
      continue;
    }
    if ((i + 1) % STRETCH == 0 && must_stop()) return false;
    heap[i] = next;
    if (i < k) continue;
    for (int64_t slot = k / 2; slot >= 0; slot--) sift_down(heap, k + 1, slot, heap[slot]);
    sift_down(heap, k, 0, heap[k]);
  }
  return (!problem->is_sorted && k < width) || sort_candidates(heap, heap + k, k);
}

static int64_t row_cost(const TopK *problem) { return problem->width + SIFT_CYCLES * problem->k; }

typedef struct {
  const TopK *problem;
  char *values, *indices, *scratch;
  const char *input;
} TopKJob;

static void top_k_range(void *context, int64_t begin, int64_t end, int worker) {
  const TopKJob *job = context;
  const TopK *problem = job->problem;
  const int64_t size = (int64_t)dtype_size(problem->type), k = problem->k;
  Candidate *best = (Candidate *)(job->scratch + (size_t)worker * worker_scratch_size(problem));
  int64_t *indices = (int64_t *)(best + k);
  Pace pace = {0};
  for (int64_t row = begin; row < end && keeps_going(&pace, row_cost(problem)); row++) {
    const char *input = job->input + row * problem->width * size;
    if (!select_row(problem, best, input)) return;
    for (int64_t i = 0; i < k; i++) {
      indices[i] = best[i].index;
      move_bytes(job->values + (row * k + i) * size, input + best[i].index * size, size);
    }
    convert_elements(problem->index_type,
                     job->indices + (size_t)(row * k) * dtype_size(problem->index_type), DT_INT64,
                     indices, k);
  }
}

void top_k(const TopK *problem, void *values, void *indices, const void *input, void *scratch,
           int threads) {
  if (problem->k == 0) return;
  TopKJob job = {problem, values, indices, scratch, input};
  parallel_ranges(worker_count(problem, threads), problem->rows, row_cost(problem), top_k_range,
                  &job);
}
