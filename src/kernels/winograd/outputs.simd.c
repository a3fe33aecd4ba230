// Winograd's transform of the sums, and the epilogue. The interpolation's divisors are all here, to
// keep the filter's transform cheap.
#include <stdalign.h>

#include "kernels/winograd/tiles.h"

#define FOR_0 (1 / (A * A * B * B))
#define FOR_A (1 / (2 * A * A * (A * A - B * B)))
#define FOR_B (1 / (2 * B * B * (B * B - A * A)))

enum {
  MOST_OUTPUTS = 4,
  GROUP_FLOATS = 128,  // Of one point, that are transformed together.
  HALF_STRIDE = GROUP_FLOATS + LINE_FLOATS,
};

ALWAYS_INLINE void transform(Vec *to, const float *sums, int64_t stride, Vec bias, int outputs) {
  Vec m[POINTS];
  UNROLLED for (int i = 0; i < POINTS; i++) m[i] = vec_load(sums + i * stride);
  const Vec a[] = {m[1] + m[2], m[1] - m[2]}, b[] = {m[3] + m[4], m[3] - m[4]};
  const double for_a[] = {FOR_A, A * FOR_A, A * A * FOR_A, A * A * A * FOR_A};
  const double for_b[] = {FOR_B, B * FOR_B, B * B * FOR_B, B * B * B * FOR_B};
  UNROLLED for (int i = 0; i < outputs; i++) {
    const Vec edge = i == 0 ? scale_add(FOR_0, m[0], bias) : i == outputs - 1 ? m[5] + bias : bias;
    to[i] = scale_add(for_a[i], a[i % 2], scale_add(for_b[i], b[i % 2], edge));
  }
}

// Gives six points for each line of outputs. A single line is its own transform.
ALWAYS_INLINE void transform_down(float *halves, const float *sums, int64_t stride, int64_t count,
                                  int outputs) {
  for (int64_t x = 0; x < POINTS; x++, halves += HALF_STRIDE, sums += stride) {
    for (int64_t i = 0; i < count; i += LANES) {
      Vec to[MOST_OUTPUTS];
      if (outputs == 1) {
        to[0] = vec_load(sums + i);
      } else {
        transform(to, sums + i, POINTS * stride, vec_splat(-0.0F), outputs);
      }
      UNROLLED for (int y = 0; y < outputs; y++) {
        vec_store(halves + WIDE(y) * POINTS * HALF_STRIDE + i, to[y]);
      }
    }
  }
}

// One panel of the outputs, and the points of its lines.
typedef struct {
  float *target;
  const float *residual;
  Activation activation;
  int64_t width, line_stride, pixel_stride;
  Vec bias[PANEL_VECTORS];
} Panel;

// For whole lines of whole vectors, with at most a ReLU.
ALWAYS_INLINE void store_plain_tile(const Panel *panel, const Tile *tile, const float *points,
                                    int64_t first, int outputs) {
  const Vec low = vec_splat(panel->activation.kind == ACTIVATION_RELU ? 0 : -__builtin_inff());
  const int64_t line_stride = panel->line_stride, pixel_stride = panel->pixel_stride;
  const Span lines = tile->down.outputs;
  first += lines.begin * line_stride;
  for (int64_t i = 0; i < panel->width; i += LANES) {
    const Vec bias = panel->bias[i / LANES];
    for (int64_t y = lines.begin, line = first + i; y < lines.end; y++, line += line_stride) {
      Vec to[MOST_OUTPUTS];
      transform(to, points + y * POINTS * HALF_STRIDE + i, HALF_STRIDE, bias, outputs);
      int64_t offset = line;
      UNROLLED for (int x = 0; x < outputs; x++, offset = step_by(offset, pixel_stride)) {
        if (panel->residual) to[x] += vec_load(panel->residual + offset);
        vec_store(panel->target + offset, vec_max(low, to[x]));
      }
    }
  }
}

// `values` has a row of whole vectors for each output that exists.
static void finish_tile(const Panel *panel, const Tile *tile, float *values, int64_t first) {
  const int64_t width = panel->width, padded = round_up(width, LANES);
  int64_t offsets[MOST_OUTPUTS * MOST_OUTPUTS], count = 0;
  for (int64_t y = tile->down.outputs.begin; y < tile->down.outputs.end; y++) {
    for (int64_t x = tile->across.outputs.begin; x < tile->across.outputs.end; x++) {
      offsets[count++] = first + y * panel->line_stride + x * panel->pixel_stride;
    }
  }
  for (int64_t k = 0; panel->residual && k < count; k++) {
    float *row = values + k * padded;
    const float *residual = panel->residual + offsets[k];
    FOR_EACH_VECTOR(width,
                    vec_store(row + i, vec_load(row + i) + vec_load_some(residual + i, lanes)));
  }
  activation_apply(values, count * padded, panel->activation);
  for (int64_t k = 0; k < count; k++) {
    float *target = panel->target + offsets[k];
    FOR_EACH_VECTOR(width, vec_store_some(target + i, vec_load(values + k * padded + i), lanes));
  }
}

ALWAYS_INLINE void store_tile(const Panel *panel, const Tile *tile, const float *points,
                              int64_t first, int outputs) {
  const Span across = tile->across.outputs;
  if (across.end - across.begin == outputs && panel->width % LANES == 0 &&
      (panel->activation.kind == ACTIVATION_NONE || panel->activation.kind == ACTIVATION_RELU)) {
    store_plain_tile(panel, tile, points, first, outputs);
    return;
  }
  alignas(CACHE_LINE) float values[MOST_OUTPUTS * MOST_OUTPUTS * PANEL_WIDTH];
  const int64_t padded = round_up(panel->width, LANES);
  float *line = values;
  for (int64_t y = tile->down.outputs.begin; y < tile->down.outputs.end; y++) {
    for (int64_t i = 0; i < padded; i += LANES) {
      Vec to[MOST_OUTPUTS];
      transform(to, points + y * POINTS * HALF_STRIDE + i, HALF_STRIDE, panel->bias[i / LANES],
                outputs);
      UNROLLED for (int x = 0; x < outputs; x++) {
        if (x >= across.begin && x < across.end)
          vec_store(line + (x - across.begin) * padded + i, to[x]);
      }
    }
    line += (across.end - across.begin) * padded;
  }
  finish_tile(panel, tile, values, first);
}

void SIMD_NAME(winograd_store_panel)(const Work *work, int64_t column, int64_t width) {
  const Winograd *plan = work->plan;
  const WindowAxis *down = &plan->window.height, *across = &plan->window.width;
  const Epilogue epilogue = epilogue_at(work->operands->epilogue, column, column);
  Panel panel = {work->operands->target + column,
                 epilogue.residual,
                 epilogue.activation,
                 width,
                 down->dilation * across->output * plan->filters,
                 .pixel_stride = across->dilation * plan->filters};
  for (int64_t i = 0; epilogue.bias && i < width; i += LANES) {
    panel.bias[i / LANES] = vec_load_some(epilogue.bias + i, MIN(LANES, width - i));
  }
  alignas(CACHE_LINE) float halves[MOST_OUTPUTS * POINTS * HALF_STRIDE];
  const int64_t padded = round_up(width, LANES), group = GROUP_FLOATS / padded;
  for (int64_t begin = 0; begin < work->tile_count; begin += group) {
    const int64_t count = MIN(group, work->tile_count - begin);
    const float *sums = work->sums + begin * padded;
    UNROLLED for (int outputs = 1; outputs <= MOST_OUTPUTS; outputs++) {
      if (plan->down.outputs == outputs)
        transform_down(halves, sums, plan->sum_stride, count * padded, outputs);
    }
    for (int64_t t = 0; t < count; t++) {
      const Tile *tile = &work->tiles[begin + t];
      const int64_t line = tile->plane * down->output + tile->down.position;
      const int64_t first = (line * across->output + tile->across.position) * plan->filters;
      UNROLLED for (int outputs = 2; outputs <= MOST_OUTPUTS; outputs++) {
        if (plan->across.outputs == outputs)
          store_tile(&panel, tile, halves + t * padded, first, outputs);
      }
    }
  }
}
