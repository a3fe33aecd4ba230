// Crops and resizes with resize's kernels. A worker's scratch holds a Sample for each column of a
// crop, and then two rows.
#include "kernels/image/crop.h"

#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/image/resize_simd.h"
#include "kernels/strided.h"
#include "kernels/window.h"

SIMD_DECLARE(const ResizeKernels, resize_kernels);

// `ends` points to the box's first coordinate on this axis. False outside the image.
static bool sample_at(const Crop *crop, const ResizeAxis *axis, const float *ends, int64_t output,
                      Sample *sample) {
  const float last = (float)(axis->input - 1);
  const float position =
      axis->output > 1 ? fmaf((float)output, (ends[2] - ends[0]) * last / (float)(axis->output - 1),
                              ends[0] * last)
                       : 0.5F * (ends[0] + ends[2]) * last;
  if (!(position >= 0 && position <= last)) return false;
  const float chosen = crop->method == RESIZE_NEAREST ? roundf(position) : position;
  const int64_t low = MIN((int64_t)chosen, axis->input - 1);
  *sample = (Sample){low, MIN(low + (chosen > (float)low), axis->input - 1), chosen - (float)low};
  return true;
}

// Gives the columns that lie inside the image, which are consecutive.
static Span sample_columns(const Crop *crop, int64_t box, Sample *columns) {
  Span inside = {0, 0};
  for (int64_t x = 0; x < crop->width.output; x++) {
    if (!sample_at(crop, &crop->width, crop->boxes + 4 * box + 1, x, &columns[x])) continue;
    if (inside.end == 0) inside.begin = x;
    inside.end = x + 1;
  }
  return inside;
}

// The same for a row, as offsets into the images in elements.
static bool sample_row(const Crop *crop, int64_t box, int64_t y, Sample *row) {
  if (!sample_at(crop, &crop->height, crop->boxes + 4 * box, y, row)) return false;
  const int64_t top = crop->owners[box] * crop->height.input;
  row->low = (top + row->low) * crop->width.input * crop->channels;
  row->high = (top + row->high) * crop->width.input * crop->channels;
  return true;
}

static int64_t row_room(const Crop *crop) {
  return crop->width.output * crop->channels + ROW_SLACK;
}

static size_t worker_size(const Crop *crop) {
  return align_to_cache_line((size_t)crop->width.output * sizeof(Sample) +
                             2 * (size_t)row_room(crop) * sizeof(float));
}

size_t crop_scratch_size(const Crop *crop, int threads) {
  return MIN(worker_size(crop), (size_t)1 << 50) * (size_t)threads;
}

typedef struct {
  const Crop *crop;
  const float *images;
  float *crops;
  char *scratch;
} Job;

static void crop_boxes(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const Crop *crop = job->crop;
  const ResizeKernels *kernels = SIMD_SELECT(resize_kernels);
  const int64_t channels = crop->channels, length = crop->width.output * channels;
  const int64_t size = channels * (int64_t)sizeof(float);
  Sample *columns = (Sample *)(job->scratch + (size_t)worker * worker_size(crop)), row;
  float *upper = (float *)(columns + crop->width.output), *lower = upper + row_room(crop);
  for (int64_t box = begin; box < end; box++) {
    const Span inside = sample_columns(crop, box, columns);
    const ResizeAxis width = {crop->width.input, inside.end - inside.begin};
    for (int64_t y = 0; y < crop->height.output; y++) {
      float *target = job->crops + (box * crop->height.output + y) * length;
      const bool is_inside = sample_row(crop, box, y, &row);
      if (!is_inside || width.output < crop->width.output) {
        fill_elements(target, &crop->outside, sizeof(float), length, 1);
      }
      if (!is_inside) continue;
      if (crop->method == RESIZE_NEAREST) {
        for (int64_t x = inside.begin; x < inside.end; x++) {
          move_bytes((char *)target + x * size,
                     (const char *)(job->images + row.low) + columns[x].low * size, size);
        }
        continue;
      }
      kernels->sample_row(upper, job->images + row.low, columns + inside.begin, width, channels);
      kernels->sample_row(lower, job->images + row.high, columns + inside.begin, width, channels);
      kernels->blend_rows(target + inside.begin * channels, upper, lower, row.fraction,
                          width.output * channels);
    }
  }
}

void crop_and_resize(const Crop *crop, const float *images, float *crops, void *scratch,
                     int threads) {
  Job job = {crop, images, crops, scratch};
  const int64_t cost = crop->height.output * crop->width.output * (6 + crop->channels / 2);
  parallel_ranges(threads, crop->box_count, cost, crop_boxes, &job);
}

void crop_image_gradient(const Crop *crop, const float *crops_gradient, void *images_gradient,
                         bool is_double, void *scratch) {
  const int64_t channels = crop->channels, size = is_double ? 8 : 4;
  const int corners = crop->method == RESIZE_NEAREST ? 1 : 4;
  Sample *columns = scratch, row;
  for (int64_t box = 0; box < crop->box_count; box++) {
    const Span inside = sample_columns(crop, box, columns);
    for (int64_t y = 0; y < crop->height.output;
         y++, crops_gradient += crop->width.output * channels) {
      if (!sample_row(crop, box, y, &row)) continue;
      for (int64_t i = inside.begin * corners; i < inside.end * corners; i++) {
        const bool is_below = i % corners / 2, is_right = i % corners % 2;
        const Sample *x = &columns[i / corners];
        const int64_t at =
            (is_below ? row.high : row.low) + (is_right ? x->high : x->low) * channels;
        SIMD_SELECT(resize_kernels)
            ->add_shares(is_double, (char *)images_gradient + at * size,
                         crops_gradient + i / corners * channels,
                         is_below ? row.fraction : 1 - row.fraction,
                         is_right ? x->fraction : 1 - x->fraction, channels);
      }
    }
  }
}

// Shares a slope along one axis between the box's two ends on it.
static void move_ends(float *ends, const ResizeAxis *axis, int64_t output, float slope) {
  const float share = axis->output > 1 ? (float)output / (float)(axis->output - 1) : 0.5F;
  ends[0] += slope * (1 - share) * (float)(axis->input - 1);
  ends[2] += slope * share * (float)(axis->input - 1);
}

void crop_boxes_gradient(const Crop *crop, const float *crops_gradient, const float *images,
                         float *boxes_gradient, void *scratch) {
  const int64_t channels = crop->channels;
  Sample *columns = scratch, row;
  for (int64_t box = 0; box < crop->box_count; box++) {
    const Span inside = sample_columns(crop, box, columns);
    for (int64_t y = 0; y < crop->height.output;
         y++, crops_gradient += crop->width.output * channels) {
      if (!sample_row(crop, box, y, &row)) continue;
      const float *top = images + row.low, *bottom = images + row.high;
      for (int64_t x = inside.begin; x < inside.end; x++) {
        const float across = columns[x].fraction;
        float down_slope = 0, across_slope = 0;
        for (int64_t c = 0; c < channels; c++) {
          const int64_t left = columns[x].low * channels + c,
                        right = columns[x].high * channels + c;
          const float gradient = crops_gradient[x * channels + c];
          down_slope += gradient * ((1 - across) * (bottom[left] - top[left]) +
                                    across * (bottom[right] - top[right]));
          across_slope += gradient * ((1 - row.fraction) * (top[right] - top[left]) +
                                      row.fraction * (bottom[right] - bottom[left]));
        }
        move_ends(boxes_gradient + 4 * box, &crop->height, y, down_slope);
        move_ends(boxes_gradient + 4 * box + 1, &crop->width, x, across_slope);
      }
    }
  }
}
