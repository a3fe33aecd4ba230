// Prefix beam search. Every prefix that was ever in the beam is a node of one tree.
#include "kernels/numeric/beam_search.h"

#include <math.h>

#include "kernels/pointwise/special.h"
#include "kernels/softmax.h"

enum { NONE = -1 };

typedef struct {
  int32_t parent, label, first_child, next_sibling;
  int32_t rank;  // In the beam, or NONE.
} Prefix;

// The scores are logarithms of the chances that the last step was a blank, a label, or either.
typedef struct {
  double blank, labelled, total;
  int32_t prefix;     // With a `label`, the prefix that this one extends.
  int32_t label;      // Or NONE.
  bool is_outdone;    // It will not be in the next beam.
  bool is_abandoned;  // It will not be extended either.
} Path;

struct BeamSearch {
  int32_t classes, width, prefix_count, size, heap_size;
  Path *beam;  // From the best down.
  Path *heap;  // The next beam, with the worst on top.
  Prefix *prefixes;
  int32_t *child_ranks;  // For each label, while a path is extended.
};

size_t beam_search_size(int64_t steps, int64_t classes, int64_t width) {
  return sizeof(BeamSearch) + 2 * (size_t)width * sizeof(Path) +
         (size_t)(steps * width + 1) * sizeof(Prefix) + (size_t)classes * sizeof(int32_t);
}

BeamSearch *beam_search_begin(void *memory, int64_t steps, int64_t classes, int64_t width) {
  BeamSearch *search = memory;
  Path *paths = (Path *)(search + 1);
  Prefix *prefixes = (Prefix *)(paths + 2 * width);
  *search = (BeamSearch){(int32_t)classes,
                         (int32_t)width,
                         1,
                         1,
                         0,
                         paths,
                         paths + width,
                         prefixes,
                         (int32_t *)(prefixes + steps * width + 1)};
  prefixes[0] = (Prefix){NONE, NONE, NONE, NONE, 0};
  paths[0] = (Path){.labelled = -INFINITY, .label = NONE};
  return search;
}

static void replace_worst(BeamSearch *search, Path path) {
  Path *heap = search->heap;
  int64_t at = 0;
  for (int64_t child = 1; child < search->heap_size; at = child, child = 2 * at + 1) {
    child += child + 1 < search->heap_size && heap[child + 1].total < heap[child].total;
    if (heap[child].total >= path.total) break;
    heap[at] = heap[child];
  }
  heap[at] = path;
}

static bool could_enter(const BeamSearch *search, double total) {
  return total > (search->heap_size < search->width ? -INFINITY : search->heap[0].total);
}

static void enter(BeamSearch *search, Path path) {
  Path *heap = search->heap;
  if (search->heap_size == search->width) {
    if (heap[0].label == NONE)
      search->beam[search->prefixes[heap[0].prefix].rank].is_outdone = true;
    replace_worst(search, path);
    return;
  }
  int32_t at = search->heap_size++;
  for (; at > 0 && heap[(at - 1) / 2].total > path.total; at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = path;
}

// A label repeats only across a blank.
static double score_before(const BeamSearch *search, const Path *path, int32_t label) {
  return search->prefixes[path->prefix].label == label ? path->blank : path->total;
}

static void keep(BeamSearch *search, Path path, const double *scores) {
  const Prefix *prefix = &search->prefixes[path.prefix];
  if (prefix->parent != NONE) {
    const int32_t rank = search->prefixes[prefix->parent].rank;
    if (rank != NONE)
      path.labelled =
          log_add(path.labelled, score_before(search, &search->beam[rank], prefix->label));
    path.labelled += scores[prefix->label];
  }
  path.blank = path.total + scores[search->classes - 1];
  path.total = log_add(path.blank, path.labelled);
  enter(search, path);
}

// As in TensorFlow, a path that is already outdone when its parent reaches it ends there.
static void extend(BeamSearch *search, const Path *path, const double *scores) {
  if (path->is_abandoned || !could_enter(search, path->total)) return;
  const Prefix *prefixes = search->prefixes;
  for (int32_t label = 0; label < search->classes; label++) search->child_ranks[label] = NONE;
  for (int32_t child = prefixes[path->prefix].first_child; child != NONE;
       child = prefixes[child].next_sibling) {
    search->child_ranks[prefixes[child].label] = prefixes[child].rank;
  }
  for (int32_t label = 0; label < search->classes - 1; label++) {
    const int32_t rank = search->child_ranks[label];
    const double total = score_before(search, path, label) + scores[label];
    if (rank != NONE) {
      search->beam[rank].is_abandoned = search->beam[rank].is_outdone;
    } else if (could_enter(search, total)) {
      enter(search, (Path){-INFINITY, total, total, path->prefix, label, false, false});
    }
  }
}

static int32_t child_of(BeamSearch *search, int32_t parent, int32_t label) {
  Prefix *prefixes = search->prefixes;
  for (int32_t child = prefixes[parent].first_child; child != NONE;
       child = prefixes[child].next_sibling) {
    if (prefixes[child].label == label) return child;
  }
  prefixes[search->prefix_count] =
      (Prefix){parent, label, NONE, prefixes[parent].first_child, NONE};
  return prefixes[parent].first_child = search->prefix_count++;
}

bool beam_search_step(BeamSearch *search, double *logits, Pace *pace) {
  const int64_t path_cost = 100 + (int64_t)10 * search->classes;
  softmax(DT_DOUBLE, logits, logits, 1, search->classes, true, 1);
  for (int32_t i = 0; i < search->size; i++) keep(search, search->beam[i], logits);
  for (int32_t i = 0; i < search->size; i++) {
    if (!keeps_going(pace, path_cost)) return false;
    extend(search, &search->beam[i], logits);
  }
  for (int32_t i = 0; i < search->size; i++) search->prefixes[search->beam[i].prefix].rank = NONE;
  for (search->size = search->heap_size; search->heap_size > 0;) {
    if (!keeps_going(pace, path_cost)) return false;
    const int32_t rank = --search->heap_size;
    Path *path = &search->beam[rank];
    *path = search->heap[0];
    replace_worst(search, search->heap[rank]);
    if (path->label != NONE) path->prefix = child_of(search, path->prefix, path->label);
    path->label = NONE;
    search->prefixes[path->prefix].rank = rank;
  }
  return true;
}

int64_t beam_search_path_count(const BeamSearch *search) { return search->size; }

int64_t beam_search_path(const BeamSearch *search, int64_t rank, int32_t *labels, double *score) {
  const Prefix *prefixes = search->prefixes;
  int64_t length = 0;
  for (int32_t at = search->beam[rank].prefix; at != 0; at = prefixes[at].parent) length++;
  int32_t *next = labels + length;
  for (int32_t at = search->beam[rank].prefix; at != 0; at = prefixes[at].parent)
    *--next = prefixes[at].label;
  *score = search->beam[rank].total;
  return length;
}
