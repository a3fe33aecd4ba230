// GIF files, through giflib. As in TensorFlow, each frame is drawn over the one before, on black.
#include <gif_lib.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/shared_library.h"
#include "formats/image/codec.h"

// clang-format off
#define FUNCTIONS(X) \
  X(DGifOpen) X(DGifCloseFile) X(DGifGetRecordType) X(DGifGetImageDesc) X(DGifGetLine) \
  X(DGifGetExtension) X(DGifGetExtensionNext) X(DGifExtensionToGCB) X(GifErrorString)
// clang-format on
SHARED_LIBRARY("libgif.so.7", FUNCTIONS)

typedef struct {
  GifFileType *file;
  GraphicsControlBlock control;  // Of the next frame.
  int64_t frames, height, width;
  uint8_t *canvas;  // The latest frame, and then room for one row's indexes.
  Text pixels;      // All frames so far.
  Error *error;
  Pace pace;
} Animation;

static int read_bytes(GifFileType *file, GifByteType *target, int wanted) {
  Bytes *unread = file->UserData;
  const size_t size = MIN((size_t)wanted, unread->size);
  memcpy(target, unread->data, size);
  *unread = (Bytes){unread->data + size, unread->size - size};
  return (int)size;
}

static bool fail(int code, Error *error) {
  if (code == D_GIF_ERR_NOT_ENOUGH_MEM) return out_of_memory(error);
  const char *reason =
      code == D_GIF_ERR_READ_FAILED ? "the file is cut short" : lib.GifErrorString(code);
  return BAD_IMAGE(error, "the GIF image is not valid: %s", reason ? reason : "it is damaged");
}

static bool check(const Animation *animation, int status) {
  return status == GIF_OK || fail(animation->file->Error, animation->error);
}

static bool read_extension(Animation *animation) {
  int code;
  GifByteType *block;
  if (!check(animation, lib.DGifGetExtension(animation->file, &code, &block))) return false;
  if (block && code == GRAPHICS_EXT_FUNC_CODE)
    lib.DGifExtensionToGCB(block[0], block + 1, &animation->control);
  while (block) {
    if (!check(animation, lib.DGifGetExtensionNext(animation->file, &block))) return false;
  }
  return true;
}

static size_t frame_size(const Animation *animation) {
  return (size_t)(3 * animation->height * animation->width);
}

static bool draw_row(Animation *animation, const ColorMapObject *palette, int64_t y) {
  const GifImageDesc *place = &animation->file->Image;
  uint8_t *indexes = animation->canvas + frame_size(animation);
  if (!may_go_on_after(&animation->pace, 20 * (int64_t)place->Width, animation->error) ||
      !check(animation, lib.DGifGetLine(animation->file, indexes, place->Width)))
    return false;
  const int64_t visible =
      y < animation->height ? MIN(place->Width, animation->width - place->Left) : 0;
  for (int64_t x = 0; x < visible; x++) {
    if (indexes[x] == animation->control.TransparentColor) continue;
    if (indexes[x] >= palette->ColorCount)
      return BAD_IMAGE(animation->error, "the GIF image uses a color that it does not define");
    memcpy(animation->canvas + 3 * (y * animation->width + place->Left + x),
           &palette->Colors[indexes[x]], 3);
  }
  return true;
}

static bool read_frame(Animation *animation) {
  // The first row and the step of each interlaced pass, and then of a plain image.
  static const int passes[][2] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}, {0, 1}};
  GifFileType *file = animation->file;
  const GifImageDesc *place = &file->Image;
  if (!check(animation, lib.DGifGetImageDesc(file))) return false;
  if (animation->frames++ == 0) {
    animation->height = MAX(file->SHeight, place->Top + place->Height);
    animation->width = MAX(file->SWidth, place->Left + place->Width);
  }
  if (!check_image_size(animation->frames, animation->height, animation->width, animation->error) ||
      !check_image_size(animation->frames, place->Height, place->Width, animation->error)) {
    return false;
  }
  if (!animation->canvas) animation->canvas = MEM_NEW(uint8_t, frame_size(animation) + UINT16_MAX);
  if (!animation->canvas) return out_of_memory(animation->error);
  const ColorMapObject *palette = place->ColorMap ? place->ColorMap : file->SColorMap;
  if (!palette) return fail(D_GIF_ERR_NO_COLOR_MAP, animation->error);
  for (int pass = place->Interlace ? 0 : 4; pass < (place->Interlace ? 4 : 5); pass++) {
    for (int y = passes[pass][0]; y < place->Height; y += passes[pass][1]) {
      if (!draw_row(animation, palette, place->Top + y)) return false;
    }
  }
  animation->control.TransparentColor = NO_TRANSPARENT_COLOR;
  text_append(&animation->pixels, (Bytes){(const char *)animation->canvas, frame_size(animation)});
  return animation->pixels.failed ? out_of_memory(animation->error) : may_go_on(animation->error);
}

static bool read_frames(Animation *animation, bool keeps_frames, Tensor *image) {
  for (GifRecordType record; keeps_frames || animation->frames == 0;) {
    if (!check(animation, lib.DGifGetRecordType(animation->file, &record))) return false;
    if (record == TERMINATE_RECORD_TYPE) break;
    if (!(record == IMAGE_DESC_RECORD_TYPE ? read_frame : read_extension)(animation)) return false;
  }
  if (!animation->pixels.data) return fail(D_GIF_ERR_NO_IMAG_DSCR, animation->error);
  const Shape shape = keeps_frames
                          ? SHAPE(animation->frames, animation->height, animation->width, 3)
                          : SHAPE(animation->height, animation->width, 3);
  if (!tensor_create(image, DT_UINT8, &shape, animation->error)) return false;
  memcpy(image->data, animation->pixels.data, animation->pixels.size);
  return true;
}

bool gif_decode(Bytes contents, const DecodeOptions *options, Tensor *image, Error *error) {
  if (options->channels != 0 && options->channels != 3) {
    return BAD_IMAGE(error, "a GIF image decodes to 3 channels, and not to %d", options->channels);
  }
  if (!lib_load(error)) return false;
  int code = 0;
  Animation animation = {.file = lib.DGifOpen(&contents, read_bytes, &code),
                         .control.TransparentColor = NO_TRANSPARENT_COLOR,
                         .error = error};
  if (!animation.file) return fail(code, error);
  const bool ok = read_frames(&animation, options->keeps_frames, image);
  lib.DGifCloseFile(animation.file, &code);
  mem_free(animation.canvas);
  text_free(&animation.pixels);
  return ok;
}
