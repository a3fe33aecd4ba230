// Classifies images of digits, and draws each beside the model's answer.
//
//   digits MODEL IMAGE.npy...
#include <beck/beck.h>
#include <math.h>
#include <stdio.h>

enum { SIDE = 28, DIGITS = 10, BAR_WIDTH = 20 };

// A character is about twice as tall as it is wide, so each stands for two rows of pixels.
static void draw_row(const float *pixels, int line) {
  static const char shades[] = " .:-=+*#%@";
  for (int x = 0; x < SIDE; x++) {
    const float ink = (pixels[2 * line * SIDE + x] + pixels[(2 * line + 1) * SIDE + x]) / 2;
    putchar(shades[ink >= 1 ? 9 : ink > 0 ? (int)(ink * 10) : 0]);
  }
}

static void classify(beck_scope s, beck_model model, const char *path) {
  beck_tensor image = beck_tensor_load(s, path);
  beck_tensor scores = beck_model_call(s, model, image);
  const int digit = (int)beck_tensor_int(s, beck_argmax(s, scores, -1), 0);
  float pixels[SIDE * SIDE], chances[DIGITS];
  beck_tensor_read(s, image, BECK_FLOAT32, pixels, sizeof pixels);
  beck_tensor_read(s, scores, BECK_FLOAT32, chances, sizeof chances);
  if (beck_failed(s)) return;

  printf("%s is a %d\n", path, digit);
  for (int line = 0; line < SIDE / 2; line++) {
    draw_row(pixels, line);
    const int row = line - 2;
    if (row >= 0 && row < DIGITS) {
      printf("  %d %5.1f%% %.*s", row, 100 * chances[row], (int)lroundf(chances[row] * BAR_WIDTH),
             "####################");
    }
    putchar('\n');
  }
}

int main(int count, char **arguments) {
  if (count < 3) {
    fputs("usage: digits MODEL IMAGE.npy...\n", stderr);
    return 2;
  }
  beck_scope s = beck_scope_open(NULL);
  beck_model model = beck_model_load(s, arguments[1], NULL);
  for (int i = 2; i < count; i++) {
    beck_scope step = beck_scope_nest(s);  // Frees each image before the next is read.
    classify(step, model, arguments[i]);
    beck_scope_close(step);
  }
  const bool failed = beck_failed(s);
  if (failed) fprintf(stderr, "digits: %s\n", beck_error_message(s));
  beck_scope_close(s);
  return failed;
}
