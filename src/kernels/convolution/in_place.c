// Packs each band of rows by itself, which leaves a block for each band and panel. Transposing the
// grid of blocks, cycle by cycle, then joins the blocks of each panel.
#include "kernels/convolution/in_place.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/matmul/block.h"

enum { FEWEST_BAND_ROWS = 8, MOST_BAND_ROWS = 64, FEWEST_FOR_THREADS = 1 << 15 };

typedef struct {
  FilterLayout band;
  int64_t bands, panels, row_floats;  // The last is for one row of a block.
  size_t worker_size;
  float *filter;
  const float *scale;
  char *scratch;
  int slices;  // Of each block's rows: a thread moves its own.
} Job;

static bool plan(Job *job, const FilterLayout *layout) {
  const int64_t rows = layout->taps * layout->group_channels, width = block_kernels()->panel_width;
  int64_t band_rows = MOST_BAND_ROWS;
  while (rows % band_rows) band_rows--;
  *job = (Job){{1, band_rows, layout->filters, 1, false},
               .bands = rows / band_rows,
               .panels = layout->filters / width,
               .row_floats = width};
  const size_t band_size = (size_t)packed_filter_size(&job->band) * sizeof(float);
  job->worker_size = align_to_cache_line(band_size + (size_t)(job->bands * job->panels));
  return !layout->is_transposed && layout->groups == 1 && layout->filters % width == 0 &&
         band_rows >= FEWEST_BAND_ROWS;
}

size_t in_place_scratch_size(const FilterLayout *layout, int threads) {
  Job job;
  return plan(&job, layout) ? job.worker_size * (size_t)threads : 0;
}

// The last band brings what follows the weights too.
static void pack_band(void *context, int64_t index, int worker) {
  const Job *job = context;
  const int64_t count = job->band.group_channels * job->band.filters;
  float *band = job->filter + index * count;
  float *packed = (float *)(job->scratch + (size_t)worker * job->worker_size);
  pack_filter(packed, &job->band, band, job->scale, 1);
  const int64_t kept = index + 1 < job->bands ? count : packed_filter_size(&job->band);
  memcpy(band, packed, (size_t)kept * sizeof(float));
}

static void transpose_slice(void *context, int64_t slice, int worker) {
  const Job *job = context;
  const int64_t rows = job->band.group_channels, count = job->bands * job->panels;
  const int64_t first_row = rows * slice / job->slices, stride = rows * job->row_floats;
  const size_t size =
      (size_t)((rows * (slice + 1) / job->slices - first_row) * job->row_floats) * sizeof(float);
  float *blocks = job->filter + first_row * job->row_floats;
  char *held = job->scratch + (size_t)worker * job->worker_size;
  bool *is_placed = memset(held + size, 0, (size_t)count);
  for (int64_t start = 0; start < count; start++) {
    if (is_placed[start]) continue;
    memcpy(held, blocks + start * stride, size);
    for (int64_t place = start, source; !is_placed[place]; place = source) {
      source = place % job->bands * job->panels + place / job->bands;
      memcpy(blocks + place * stride, source == start ? (float *)held : blocks + source * stride,
             size);
      is_placed[place] = true;
    }
  }
}

void pack_filter_in_place(float *filter, const FilterLayout *layout, const float *scale,
                          void *scratch, int threads) {
  Job job;
  plan(&job, layout);
  job.filter = filter;
  job.scale = scale;
  job.scratch = scratch;
  if (packed_filter_size(layout) < FEWEST_FOR_THREADS) threads = 1;
  job.slices = (int)MIN(threads, job.band.group_channels / FEWEST_BAND_ROWS);
  parallel_for(threads, job.bands, pack_band, &job);
  parallel_for(threads, job.slices, transpose_slice, &job);
}
