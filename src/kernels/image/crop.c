// Crops and resizes with resize's kernels.
#include "kernels/image/crop.h"

#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/image/resize_simd.h"
#include "kernels/strided.h"
#include "kernels/window.h"

SIMD_DECLARE(const ResizeKernels, resize_kernels);

// `ends` points to the box's first coordinate on this axis. False outside the image.
static bool sample_at(const Crop *crop, const ResizeAxis *axis, const float *ends, int64_t output,
                      Sample *sample) {
  const float last = (float)(axis->input - 1);
  const float step = (ends[2] - ends[0]) * last / (float)MAX(axis->output - 1, 1);
  const float position = axis->output > 1 ? fmaf(ends[0], last, (float)output * step)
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

// A worker's share of the scratch.
typedef struct {
  Sample *columns, *pairs;  // In a row of the image, and in `floats`.
  char *picked;             // The two pixels of each column, from one row.
  float *floats, *upper, *lower;
} Workspace;

static size_t worker_size(const Crop *crop) {
  return align_to_cache_line(2 * (size_t)crop->width.output * sizeof(Sample) +
                             10 * (size_t)row_room(crop) * sizeof(float));
}

static Workspace workspace_at(const Crop *crop, void *scratch, int worker) {
  Sample *columns = (Sample *)((char *)scratch + (size_t)worker * worker_size(crop));
  float *rows = (float *)(columns + 2 * crop->width.output);
  const int64_t room = row_room(crop);
  return (Workspace){columns,         columns + crop->width.output,
                     (char *)rows,    rows + 4 * room,
                     rows + 8 * room, rows + 9 * room};
}

// Converts the low pixel of each column, and with a `count` of 2 the high one after it.
static void pick_pixels(const Crop *crop, const Workspace *work, float *target, const void *images,
                        int64_t row, Span inside, int count) {
  const int64_t element_size = (int64_t)dtype_size(crop->type),
                size = crop->channels * element_size;
  const char *source = (const char *)images + row * element_size;
  char *next = work->picked;
  for (int64_t x = inside.begin; x < inside.end; x++, next += count * size) {
    move_bytes(next, source + work->columns[x].low * size, size);
    if (count == 2) move_bytes(next + size, source + work->columns[x].high * size, size);
  }
  convert_elements(DT_FLOAT, target, crop->type, work->picked,
                   (inside.end - inside.begin) * count * crop->channels);
}

static void interpolate_row(const Crop *crop, const Workspace *work, float *target,
                            const void *images, int64_t row, Span inside) {
  const ResizeKernels *kernels = SIMD_SELECT(resize_kernels);
  const int64_t count = inside.end - inside.begin;
  if (crop->type == DT_FLOAT) {
    kernels->sample_row(target, (const float *)images + row, work->columns + inside.begin,
                        (ResizeAxis){crop->width.input, count}, crop->channels);
    return;
  }
  pick_pixels(crop, work, work->floats, images, row, inside, 2);
  for (int64_t i = 0; i < count; i++)
    work->pairs[i] = (Sample){2 * i, 2 * i + 1, work->columns[inside.begin + i].fraction};
  kernels->sample_row(target, work->floats, work->pairs, (ResizeAxis){2 * count, count},
                      crop->channels);
}

size_t crop_scratch_size(const Crop *crop, int threads) {
  return MIN(worker_size(crop), (size_t)1 << 50) * (size_t)threads;
}

typedef struct {
  const Crop *crop;
  const void *images;
  float *crops;
  char *scratch;
} Job;

static void crop_boxes(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const Crop *crop = job->crop;
  const Workspace work = workspace_at(crop, job->scratch, worker);
  const int64_t length = crop->width.output * crop->channels;
  for (int64_t box = begin; box < end; box++) {
    const Span inside = sample_columns(crop, box, work.columns);
    const int64_t count = (inside.end - inside.begin) * crop->channels;
    for (int64_t y = 0; y < crop->height.output; y++) {
      float *target = job->crops + (box * crop->height.output + y) * length;
      Sample row;
      const bool is_inside = sample_row(crop, box, y, &row);
      if (!is_inside || count < length)
        fill_elements(target, &crop->outside, sizeof(float), length, 1);
      if (!is_inside) continue;
      target += inside.begin * crop->channels;
      if (crop->method == RESIZE_NEAREST) {
        pick_pixels(crop, &work, target, job->images, row.low, inside, 1);
        continue;
      }
      interpolate_row(crop, &work, work.upper, job->images, row.low, inside);
      interpolate_row(crop, &work, work.lower, job->images, row.high, inside);
      SIMD_SELECT(resize_kernels)->blend_rows(target, work.upper, work.lower, row.fraction, count);
    }
  }
}

void crop_and_resize(const Crop *crop, const void *images, float *crops, void *scratch,
                     int threads) {
  Job job = {crop, images, crops, scratch};
  const int64_t cost = crop->height.output * crop->width.output * (6 + crop->channels / 2);
  parallel_ranges(threads, crop->box_count, cost, crop_boxes, &job);
}

void crop_image_gradient(const Crop *crop, const float *crops_gradient, void *images_gradient,
                         void *scratch) {
  const int64_t channels = crop->channels, size = (int64_t)dtype_size(crop->type);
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
            ->add_shares(crop->type == DT_DOUBLE, (char *)images_gradient + at * size,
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

void crop_boxes_gradient(const Crop *crop, const float *crops_gradient, const void *images,
                         float *boxes_gradient, void *scratch) {
  const int64_t channels = crop->channels;
  const Workspace work = workspace_at(crop, scratch, 0);
  float *top = work.floats, *bottom = top + 2 * row_room(crop);
  Sample *columns = work.columns, row;
  for (int64_t box = 0; box < crop->box_count; box++) {
    const Span inside = sample_columns(crop, box, columns);
    for (int64_t y = 0; y < crop->height.output;
         y++, crops_gradient += crop->width.output * channels) {
      if (!sample_row(crop, box, y, &row)) continue;
      pick_pixels(crop, &work, top, images, row.low, inside, 2);
      pick_pixels(crop, &work, bottom, images, row.high, inside, 2);
      for (int64_t x = inside.begin; x < inside.end; x++) {
        const float across = columns[x].fraction;
        float down_slope = 0, across_slope = 0;
        for (int64_t c = 0; c < channels; c++) {
          const int64_t left = 2 * (x - inside.begin) * channels + c, right = left + channels;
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
