// Ops that decode and encode image files. Any decoder takes any format, since files are often
// named wrongly.
#include "formats/image.h"
#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/family.h"
#include "ops/numeric/contents.h"

// What a decoder gives.
typedef enum { PICTURE, FRAMES, AS_STORED } Decoded;

static bool read_jpeg_options(OpCall *call, DecodeOptions *options) {
  const int64_t ratio = op_attr(call, "ratio")->integer;
  REQUIRE(call, ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8,
          "ratio must be 1, 2, 4 or 8, but is %" PRId64, ratio);
  options->shrink = (int)ratio;
  options->is_accurate = op_attr_is(call, "dct_method", "INTEGER_ACCURATE");
  options->repeats_chroma = !op_flag(call, "fancy_upscaling");
  options->accepts_cut_file = op_flag(call, "try_recover_truncated");
  options->lost_fraction = 1 - op_attr(call, "acceptable_fraction")->real;
  REQUIRE(call,
          options->is_accurate || op_attr_is(call, "dct_method", "") ||
              op_attr_is(call, "dct_method", "INTEGER_FAST"),
          "dct_method must be empty, INTEGER_FAST or INTEGER_ACCURATE");
  return true;
}

static bool infer_decode(OpCall *call) {
  const Attr *given = op_attr(call, "channels");
  const int64_t channels = given ? given->integer : 3;
  REQUIRE(call, channels >= 0 && channels <= 4 && channels != 2,
          "channels must be 0, 1, 3 or 4, but is %" PRId64, channels);
  DecodeOptions *options = NEW_PARAMS(call, DecodeOptions);
  options->type = call->outputs[0].type;
  options->channels = (int)channels;
  options->keeps_frames = op_variant(call) != AS_STORED || op_flag(call, "expand_animations");
  if (op_attr(call, "ratio") && !read_jpeg_options(call, options)) return false;
  Shape *shape = &call->outputs[0].shape;
  if (op_variant(call) == FRAMES) {
    *shape = SHAPE(UNKNOWN, UNKNOWN, UNKNOWN, 3);
  } else if (op_variant(call) == PICTURE || !options->keeps_frames) {
    *shape = SHAPE(UNKNOWN, UNKNOWN, channels ? channels : UNKNOWN);
  }
  REQUIRE(call, call->input_count == 1 || shapes_compatible(input_shape(call, 1), &SHAPE(4)),
          "crop_window must have shape [4], but has %s", shape_text(input_shape(call, 1)).text);
  return operand_of_rank(call, 0, 0, NULL);
}

// The window is the top, the left, the height and the width.
static bool output_window(OpCall *call, const Tensor *image) {
  const int32_t *window = call->inputs[1]->data;
  Region source, target;
  region_init(&source, &image->shape);
  for (int axis = 0; axis < 2; axis++) {
    const int64_t begin = window[axis], length = window[axis + 2];
    REQUIRE(call, begin >= 0 && length > 0 && begin + length <= image->shape.dims[axis],
            "crop_window [%d, %d, %d, %d] does not fit an image of shape %s", window[0], window[1],
            window[2], window[3], shape_text(&image->shape).text);
    region_narrow(&source, axis, begin, length, 1);
  }
  if (!output_allocate(call, 0, &source.shape)) return false;
  region_init(&target, &source.shape);
  region_copy(call->outputs, &target, image->data, &source, call->threads);
  return true;
}

static bool output_image(OpCall *call, Tensor *image) {
  if (op_variant(call) == PICTURE && image->shape.rank == 4) {
    REQUIRE(call, image->shape.dims[0] == 1,
            "the image has %" PRId64 " frames: use DecodeGif or DecodeImage", image->shape.dims[0]);
    shape_remove(&image->shape, 0);
  }
  if (op_variant(call) == FRAMES && image->shape.rank == 3 &&
      !shape_insert(&image->shape, 0, 1, call->error))
    return false;
  if (call->input_count == 2) return output_window(call, image);
  call->outputs[0] = tensor_share(image);
  return true;
}

static bool run_decode(OpCall *call) {
  Tensor image;
  if (!image_decode(input_contents(call), call->params, &image, call->error)) return false;
  const bool ok = output_image(call, &image);
  tensor_release(&image);
  return ok;
}

static bool infer_jpeg_shape(OpCall *call) {
  call->outputs[0].shape = SHAPE(3);
  return operand_of_rank(call, 0, 0, NULL);
}

static bool run_jpeg_shape(OpCall *call) {
  Shape shape;
  if (!jpeg_read_shape(input_contents(call), &shape, call->error)) return false;
  for (int i = 0; i < 3; i++) tensor_set_int(call->outputs, i, shape.dims[i]);
  return true;
}

static bool infer_encode_png(OpCall *call) {
  const int64_t compression = op_attr(call, "compression")->integer;
  REQUIRE(call, compression >= -1 && compression <= 9,
          "compression must be in [-1, 9], but is %" PRId64, compression);
  *NEW_PARAMS(call, int) = (int)compression;
  REQUIRE(call, input_shape(call, 0)->rank >= 3,
          "the images must have rank 3 or more, but have shape %s",
          shape_text(input_shape(call, 0)).text);
  infer_same_shape(call);
  call->outputs[0].shape.rank -= 3;
  return true;
}

static bool run_encode_png(OpCall *call) {
  const Tensor *images = call->inputs[0];
  const int64_t *dims = images->shape.dims + images->shape.rank - 3;
  Tensor image = {.type = images->type, .shape = SHAPE(dims[0], dims[1], dims[2])};
  for (int64_t i = 0; i < tensor_count(call->outputs); i++) {
    Text contents = {0};
    image.data = (char *)images->data + (size_t)i * tensor_size(&image);
    if (!output_contents(call, i, &contents,
                         png_encode(&image, *(const int *)call->params, &contents, call->error)))
      return false;
  }
  return true;
}

static bool read_density(OpCall *call, const char *name, uint16_t *density) {
  const int64_t value = op_attr(call, name)->integer;
  REQUIRE(call, value >= 0 && value <= UINT16_MAX, "%s must be in [0, 65535], but is %" PRId64,
          name, value);
  *density = (uint16_t)value;
  return true;
}

static bool infer_encode_jpeg(OpCall *call) {
  Shape image;
  int64_t quality = call->input_count == 1 ? op_attr(call, "quality")->integer : 0;
  if (!input_of_rank(call, 0, 3, &image) ||
      (call->input_count == 2 && !operand_scalar(call, 1, &quality)))
    return false;
  REQUIRE(call, quality >= 0 && quality <= 100, "quality must be in [0, 100], but is %" PRId64,
          quality);
  const int64_t channels = op_attr_is(call, "format", "rgb")         ? 3
                           : op_attr_is(call, "format", "grayscale") ? 1
                                                                     : UNKNOWN;
  REQUIRE(call, dims_compatible(image.dims[2], channels),
          "the format needs %" PRId64 " channels, but the image has shape %s", channels,
          shape_text(&image).text);
  JpegOptions *options = NEW_PARAMS(call, JpegOptions);
  *options = (JpegOptions){
      .quality = (int)quality, .halves_chroma = true, .x_density = 300, .y_density = 300};
  infer_scalars(call);
  if (call->input_count == 2) return true;
  options->is_progressive = op_flag(call, "progressive");
  options->optimizes_size = op_flag(call, "optimize_size");
  options->halves_chroma = op_flag(call, "chroma_downsampling");
  options->measures_in_cm = op_attr_is(call, "density_unit", "cm");
  options->xmp = op_attr(call, "xmp_metadata")->string;
  return read_density(call, "x_density", &options->x_density) &&
         read_density(call, "y_density", &options->y_density);
}

static bool run_encode_jpeg(OpCall *call) {
  Text contents = {0};
  return output_contents(call, 0, &contents,
                         jpeg_encode(call->inputs[0], call->params, &contents, call->error));
}

#define DECODER(signature, attrs, summary, outcome) \
  { signature, attrs, summary, infer_decode, run_decode, OP_ANY_RANK | OP_MAKES_OUTPUTS, outcome }
#define CHANNELS "channels: int = 0"
#define JPEG_ATTRS                                                                        \
  CHANNELS                                                                                \
  "; ratio: int = 1; fancy_upscaling: bool = true; try_recover_truncated: bool = false; " \
  "acceptable_fraction: float = 1; dct_method: string = ''"

static const Op ops[] = {
    DECODER("DecodePng(contents: string) -> (image: dtype)",
            CHANNELS "; dtype: {uint8, uint16} = uint8",
            "Reads a PNG file as [height, width, channels].", PICTURE),
    DECODER("DecodeJpeg(contents: string) -> (image: uint8)", JPEG_ATTRS,
            "Reads a JPEG file as [height, width, channels].", PICTURE),
    DECODER("DecodeAndCropJpeg(contents: string, crop_window: int32) -> (image: uint8)", JPEG_ATTRS,
            "Reads a part of a JPEG file, given its top, left, height and width.", PICTURE),
    DECODER("DecodeBmp(contents: string) -> (image: uint8)", CHANNELS,
            "Reads a BMP file as [height, width, channels].", PICTURE),
    DECODER("DecodeGif(contents: string) -> (image: uint8)", "",
            "Reads a GIF file as [frames, height, width, 3].", FRAMES),
    DECODER("DecodeImage(contents: string) -> (image: dtype)",
            CHANNELS "; dtype: {uint8, uint16, float} = uint8; expand_animations: bool = true",
            "Reads a PNG, JPEG, GIF or BMP file.", AS_STORED),
    {"ExtractJpegShape(contents: string) -> (image_shape: output_type)",
     "output_type: {int32, int64} = int32", "Gives the height, width and channels of a JPEG file.",
     .infer = infer_jpeg_shape, .run = run_jpeg_shape, .flags = OP_ANY_RANK},
    {"EncodePng(image: T) -> (contents: string)",
     "compression: int = -1; T: {uint8, uint16} = uint8", "Writes images as PNG files.",
     .infer = infer_encode_png, .run = run_encode_png},
    {"EncodeJpeg(image: uint8) -> (contents: string)",
     "format: {'', 'grayscale', 'rgb'} = ''; quality: int = 95; progressive: bool = false; "
     "optimize_size: bool = false; chroma_downsampling: bool = true; density_unit: {'in', 'cm'} = "
     "'in'; "
     "x_density: int = 300; y_density: int = 300; xmp_metadata: string = ''",
     "Writes an image as a JPEG file.", .infer = infer_encode_jpeg, .run = run_encode_jpeg,
     .flags = OP_ANY_RANK},
    {"EncodeJpegVariableQuality(images: uint8, quality: int32) -> (contents: string)", "",
     "Writes an image as a JPEG file, at a quality from 0 to 100.", .infer = infer_encode_jpeg,
     .run = run_encode_jpeg, .flags = OP_ANY_RANK},
};

OP_FAMILY(codecs, ops);
