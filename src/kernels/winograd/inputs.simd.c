// Winograd's transform of the input: down whole lines, which neighbouring tiles share, and then
// across each tile.
#include "kernels/winograd/tiles.h"

ALWAYS_INLINE void transform(Vec *to, const Vec *d) {
  const Vec even_a = scale_add(-B * B, d[2], d[4]), odd_a = scale_add(-B * B, d[1], d[3]);
  const Vec even_b = scale_add(-A * A, d[2], d[4]), odd_b = scale_add(-A * A, d[1], d[3]);
  to[0] = scale_add(-A * A, scale_add(-B * B, d[0], d[2]), even_a);
  to[1] = scale_add(A, odd_a, even_a);
  to[2] = scale_add(-A, odd_a, even_a);
  to[3] = scale_add(B, odd_b, even_b);
  to[4] = scale_add(-B, odd_b, even_b);
  to[5] = scale_add(-A * A, odd_a, scale_add(-B * B, d[3], d[5]));
}

// Both take `count` floats, and give lanes that are not finite where one of those is not.
static Vec transform_down(float *target, int64_t stride, const float *const *sources,
                          int64_t count) {
  const float *lines[POINTS];
  UNROLLED for (int y = 0; y < POINTS; y++) lines[y] = sources[y];
  Vec total = {0};
  FOR_EACH_VECTOR(count, {
    Vec from[POINTS], to[POINTS];
    UNROLLED for (int y = 0; y < POINTS; y++) from[y] = vec_load_some(lines[y] + i, lanes);
    transform(to, from);
    total += to[0] + to[POINTS - 1];
    UNROLLED for (int y = 0; y < POINTS; y++) vec_store_some(target + y * stride + i, to[y], lanes);
  });
  return total;
}

static Vec copy_line(float *target, const float *source, int64_t count) {
  Vec total = {0};
  FOR_EACH_VECTOR(count, {
    const Vec values = vec_load_some(source + i, lanes);
    total += values;
    vec_store_some(target + i, values, lanes);
  });
  return total;
}

// Neighbouring tiles, and the plane of one part of the source that they read.
typedef struct {
  int64_t first, count;
  const float *plane;  // NULL in the padding.
  int64_t channels;
} Run;

// Fills work->lines, whose last is all zeros.
static Vec fill_lines(const Work *work, const Run *run) {
  const Winograd *plan = work->plan;
  const WindowAxis *height = &plan->window.height, *width = &plan->window.width;
  const Tile *tile = &work->tiles[run->first];
  const int64_t stride = plan->line_stride, channels = run->channels;
  const int64_t left = tile->across.position - width->padding;
  const int64_t pixels = run->count * plan->across.outputs + width->size - 1;
  const Span inside = span_inside(left, width->dilation, pixels, width->input);
  const size_t pixel_size = (size_t)channels * sizeof(float);
  for (int64_t y = 0; y < plan->down.points; y++) {
    float *line = work->lines + y * stride;
    if (inside.begin > 0) memset(line, 0, (size_t)inside.begin * pixel_size);
    if (inside.end < pixels)
      memset(line + inside.end * channels, 0, (size_t)(pixels - inside.end) * pixel_size);
  }
  Vec total = {0};
  const int64_t step = width->dilation == 1 ? inside.end - inside.begin : 1;
  for (int64_t i = inside.begin; i < inside.end; i += step) {
    const float *sources[POINTS];
    for (int64_t point = 0; point < POINTS; point++) {
      const int64_t y = tile->down.position - height->padding + point * height->dilation;
      sources[point] = run->plane && y >= 0 && y < height->input
                           ? run->plane + (y * width->input + left + i * width->dilation) * channels
                           : work->lines + POINTS * stride;
    }
    float *target = work->lines + i * channels;
    total += plan->down.points == 1 ? copy_line(target, sources[0], step * channels)
                                    : transform_down(target, stride, sources, step * channels);
  }
  return total;
}

// Takes `count` channels of the lines, from `source` on.
static void transform_across(const Winograd *plan, const Run *run, float *target,
                             const float *source, int64_t count) {
  const int64_t point_stride = plan->input_stride, channels = run->channels;
  const int64_t tile_step = plan->across.outputs * channels, row_step = plan->chunk_channels;
  const int64_t tiles = run->count;
  for (int64_t y = 0; y < plan->down.points; y++) {
    const float *pixels = source + y * plan->line_stride;
    float *row = target + y * POINTS * point_stride;
    for (int64_t t = 0; t < tiles; t++, pixels += tile_step, row += row_step) {
      FOR_EACH_VECTOR(count, {
        Vec from[POINTS], to[POINTS];
        int64_t at = i;
        UNROLLED for (int x = 0; x < POINTS; x++, at = step_by(at, channels)) {
          from[x] = vec_load_some(pixels + at, lanes);
        }
        transform(to, from);
        at = i;
        UNROLLED for (int x = 0; x < POINTS; x++, at = step_by(at, point_stride)) {
          vec_store_some(row + at, to[x], lanes);
        }
      });
    }
  }
}

// The part's channels are those from `first_channel` on of the whole source.
static void fill_chunks(const Work *work, const Run *run, int64_t tap, int64_t first_channel) {
  const Winograd *plan = work->plan;
  const int64_t chunk_size = plan->down.points * POINTS * plan->input_stride;
  float *rows = work->inputs + tap * plan->chunks * chunk_size + run->first * plan->chunk_channels;
  for (int64_t start = -first_channel; start < run->channels;
       start += plan->chunk_channels, rows += chunk_size) {
    const int64_t begin = MAX(start, 0), end = MIN(start + plan->chunk_channels, run->channels);
    if (begin < end)
      transform_across(plan, run, rows + begin - start, work->lines + begin, end - begin);
  }
}

static Vec transform_run(const Work *work, Run run) {
  const Window *window = &work->plan->window;
  const WindowAxis *depth = &window->depth;
  const int64_t plane = work->tiles[run.first].plane, image = plane / depth->output;
  Vec total = {0};
  for (int64_t tap = 0; tap < depth->size; tap++) {
    const int64_t z = window_origin(depth, plane % depth->output) + tap * depth->dilation;
    int64_t channel = 0;
    for (const ConvSource *part = work->operands->sources; channel < window->channels; part++) {
      const int64_t plane_size = window->height.input * window->width.input * part->channels;
      run.channels = part->channels;
      run.plane =
          z >= 0 && z < depth->input ? part->data + (image * depth->input + z) * plane_size : NULL;
      total += fill_lines(work, &run);
      fill_chunks(work, &run, tap, channel);
      channel += part->channels;
    }
  }
  return total;
}

static bool continues(const Winograd *plan, const Tile *before, const Tile *tile) {
  return tile->plane == before->plane && tile->down.position == before->down.position &&
         tile->across.position ==
             before->across.position + plan->across.outputs * plan->window.width.dilation;
}

bool SIMD_NAME(winograd_transform_inputs)(const Work *work) {
  const Winograd *plan = work->plan;
  memset(work->lines + POINTS * plan->line_stride, 0, (size_t)plan->line_stride * sizeof(float));
  Vec total = {0};
  for (int64_t first = 0, end = 1; first < work->tile_count; first = end++) {
    while (end < MIN(work->tile_count, first + plan->run_tiles) &&
           continues(plan, &work->tiles[end - 1], &work->tiles[end])) {
      end++;
    }
    total += transform_run(work, (Run){first, .count = end - first});
  }
  return !vec_nonzero_bits(total * 0);
}
