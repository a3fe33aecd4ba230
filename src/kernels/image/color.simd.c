// Converts between RGB and HSV, a tile of doubles at a time.
#include <math.h>

#include "kernels/convert.h"
#include "kernels/image/color.h"
#include "kernels/simd/simd.h"

enum { TILE = 256 };

// The hue is in sixths of the circle. The chroma is the value less the lowest channel.
typedef struct {
  double hue[TILE], chroma[TILE], value[TILE];
} Cone;

static void read_rgb(Cone *cone, const double *pixels, int64_t count) {
  FOR_EACH_LANE(count) {
    const double red = pixels[3 * i], green = pixels[3 * i + 1], blue = pixels[3 * i + 2];
    const double upper = MAX(red, green), lower = MIN(red, green);
    const double value = MAX(upper, blue), chroma = value - MIN(lower, blue);
    const double lead = red == value ? green - blue : green == value ? blue - red : red - green;
    const double sector = red == value ? (lead < 0 ? 6 : 0) : green == value ? 2 : 4;
    cone->hue[i] = chroma > 0 ? sector + lead / chroma : 0;
    cone->chroma[i] = chroma;
    cone->value[i] = value;
  }
}

ALWAYS_INLINE double clamp_to_unit(double x) {
  const double positive = x < 0 ? 0 : x;
  return positive > 1 ? 1 : positive;
}

static void write_rgb(const Cone *cone, double *pixels, int64_t count) {
  FOR_EACH_LANE(count) {
    const double hue = cone->hue[i], chroma = cone->chroma[i], value = cone->value[i];
    pixels[3 * i] = value - chroma * clamp_to_unit(2 - fabs(hue - 3));
    pixels[3 * i + 1] = value - chroma * clamp_to_unit(fabs(hue - 2) - 1);
    pixels[3 * i + 2] = value - chroma * clamp_to_unit(fabs(hue - 4) - 1);
  }
}

static void read_hsv(Cone *cone, const double *pixels, int64_t count) {
  FOR_EACH_LANE(count) {
    cone->hue[i] = 6 * pixels[3 * i];
    cone->chroma[i] = pixels[3 * i + 1] * pixels[3 * i + 2];
    cone->value[i] = pixels[3 * i + 2];
  }
}

ALWAYS_INLINE double saturation_at(const Cone *cone, int64_t i) {
  return cone->value[i] > 0 ? cone->chroma[i] / cone->value[i] : 0;
}

static void write_hsv(const Cone *cone, double *pixels, int64_t count) {
  FOR_EACH_LANE(count) {
    pixels[3 * i] = cone->hue[i] * (1.0 / 6);
    pixels[3 * i + 1] = saturation_at(cone, i);
    pixels[3 * i + 2] = cone->value[i];
  }
}

static void change_tile(ColorChange change, double amount, double *pixels, int64_t count) {
  Cone cone;
  (change == COLOR_HSV_TO_RGB ? read_hsv : read_rgb)(&cone, pixels, count);
  if (change == COLOR_TURN_HUE) {
    const double turn = 6 * (amount - floor(amount));
    FOR_EACH_LANE(count) { cone.hue[i] += cone.hue[i] + turn >= 6 ? turn - 6 : turn; }
  } else if (change == COLOR_SCALE_SATURATION) {
    FOR_EACH_LANE(count) {
      cone.chroma[i] = clamp_to_unit(saturation_at(&cone, i) * amount) * cone.value[i];
    }
  }
  (change == COLOR_RGB_TO_HSV ? write_hsv : write_rgb)(&cone, pixels, count);
}

void SIMD_NAME(change_colors)(ColorChange change, double amount, DType type, void *target,
                              const void *source, int64_t pixels) {
  double tile[3 * TILE];
  for (int64_t first = 0; first < pixels; first += TILE) {
    const int64_t count = MIN(TILE, pixels - first), at = 3 * first * (int64_t)dtype_size(type);
    convert_elements(DT_DOUBLE, tile, type, (const char *)source + at, 3 * count);
    change_tile(change, amount, tile, count);
    convert_elements(type, (char *)target + at, DT_DOUBLE, tile, 3 * count);
  }
}
