// Files as samples: images, sounds, and the bytes of anything.
#include <inttypes.h>
#include <math.h>

#include "base/macros.h"
#include "cli/input/source.h"
#include "formats/image.h"
#include "formats/wav.h"
#include "graph/uses.h"
#include "tensor/number.h"
#include "tensor/string_element.h"

typedef struct {
  Source source;
  Feed feed;
  Command *command;
  const Port *port;
  Names paths;
  int next;
} FileSource;

bool is_media(Bytes contents) {
  return image_format(contents) != IMAGE_UNKNOWN || looks_like_wav(contents);
}

static bool is_channel_count(int64_t dim) { return dim == 1 || dim == 3 || dim == 4; }

// The [height, width, channels] that the input asks for, as far as it says.
static Shape wanted_image(const Shape *input) {
  const int64_t *dims = input->dims;
  if (input->rank == 4) return SHAPE(dims[1], dims[2], dims[3]);
  if (input->rank == 3) return is_channel_count(dims[2]) ? *input : SHAPE(dims[1], dims[2], 1);
  return SHAPE(UNKNOWN, UNKNOWN, input->rank == UNKNOWN ? UNKNOWN : 1);
}

static bool resize(Command *command, Tensor *image, const Shape *wanted) {
  const int64_t *dims = image->shape.dims;
  int32_t size[2];
  for (int i = 0; i < 2; i++) size[i] = (int32_t)(wanted->dims[i] < 0 ? dims[i] : wanted->dims[i]);
  if (size[0] == dims[0] && size[1] == dims[1]) return true;
  if (!command->arguments.wants_resize) {
    return FAIL(&command->error, CODE_INVALID_ARGUMENT,
                "the image is %" PRId64 " by %" PRId64
                " pixels, but the model takes %d by %d: --resize stretches it",
                dims[1], dims[0], size[1], size[0]);
  }
  const Tensor batch = {image->type, image->data, NULL, SHAPE(1, dims[0], dims[1], dims[2])};
  Tensor resized;
  if (!command_op(command, "ResizeBilinear", &batch, &(Tensor){DT_INT32, size, NULL, SHAPE(2)},
                  ATTRS(bool_attr("half_pixel_centers", true)), &resized, 1)) {
    return false;
  }
  resized.shape = SHAPE(size[0], size[1], dims[2]);
  tensor_release(image);
  *image = resized;
  return true;
}

// Each element becomes element * scale + offset, rounded if the type is an integer's.
static bool rescale(const Tensor *source, double scale, double offset, DType type, Tensor *sample,
                    Error *error) {
  if (!tensor_create(sample, type, &source->shape, error)) return false;
  const bool is_whole = dtype_in(type, DTYPES_INTEGER);
  for (int64_t i = 0, count = tensor_count(source); i < count; i++) {
    const double value = tensor_real(source, i) * scale + offset;
    const Number number = {NUMBER_REAL, .real = is_whole ? rint(value) : value};
    if (!tensor_set_number(sample, i, number, error)) return false;
  }
  return true;
}

static bool read_image(FileSource *files, Bytes contents, Tensor *image, Error *error) {
  const Port *port = files->port;
  const double *range = files->command->arguments.pixel_range;
  const bool has_range = range[0] != range[1];
  const Shape wanted = wanted_image(&port->shape);
  const int64_t channels = wanted.dims[2];
  if (port->shape.rank > 4 || (channels != UNKNOWN && !is_channel_count(channels))) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "input '%s' has the shape %s, but an image's is [height,width,channels]",
                port->name, shape_text(&port->shape).text);
  }
  if (!has_range && port->type != DT_UINT8) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "input '%s' is %s, and a model does not record what black and white were in "
                "training: give --pixels 0..255, 0..1 or -1..1",
                port->name, dtype_name(port->type));
  }
  const DecodeOptions options = {.channels = channels == UNKNOWN ? 0 : (int)channels};
  Tensor *sample = files->feed.sample;
  if (!image_decode(contents, &options, image, error) || !resize(files->command, image, &wanted) ||
      !rescale(image, has_range ? (range[1] - range[0]) / 255 : 1, range[0], port->type, sample,
               error)) {
    return false;
  }
  if (port->shape.rank == 3) {
    files->feed.is_unbatched = is_channel_count(port->shape.dims[2]);
    if (!files->feed.is_unbatched) sample->shape.rank = 2;
  } else if (port->shape.rank == 2) {
    sample->shape = SHAPE(tensor_count(sample));
  }
  return true;
}

static bool read_sound(FileSource *files, Bytes contents, Tensor *audio, Error *error) {
  const Port *port = files->port;
  const int wanted_rate = files->command->arguments.sample_rate;
  int32_t rate;
  if (!wav_decode(contents, audio, &rate, error)) return false;
  if (!wanted_rate) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "it has %d samples a second, and a model does not record its own rate: if that is "
                "the same, give --rate %d",
                rate, rate);
  }
  if (rate != wanted_rate) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "it has %d samples a second: resample it to %d", rate,
                wanted_rate);
  }
  if (port->type != DT_INT16 && !dtype_in(port->type, DTYPES_FLOAT)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "input '%s' is %s, but sound is floats or int16",
                port->name, dtype_name(port->type));
  }
  Tensor *sample = files->feed.sample;
  if (!rescale(audio, port->type == DT_INT16 ? 32768 : 1, 0, port->type, sample, error))
    return false;
  const int rank = port->shape.rank;
  const int64_t channels = audio->shape.dims[1];
  const bool has_channels = rank == 3 || (rank == 2 && port->shape.dims[1] == channels);
  files->feed.is_unbatched = rank == 1 || (rank == 2 && has_channels);
  if (has_channels) return true;
  sample->shape.rank = 1;
  return channels == 1 ||
         FAIL(error, CODE_INVALID_ARGUMENT,
              "it has %" PRId64 " channels, but input '%s' takes mono", channels, port->name);
}

// Old graphs leave an input's shape open, even where it goes to a decoder that takes one file.
static bool goes_to_decoder(const Model *model, const Port *port, bool *is_decoded, Error *error) {
  Value value;
  Uses uses;
  if (!graph_find_value(model_graph(model), port->tensor_name, &value, error)) return false;
  if (!node_uses(value.node, &uses)) return out_of_memory(error);
  static const char *const decoders[] = {"DecodeWav",        "DecodeImage", "DecodeJpeg",
                                         "DecodePng",        "DecodeGif",   "DecodeBmp",
                                         "DecodeAndCropJpeg"};
  for (int i = 0; i < uses.count; i++) {
    for (int j = 0; j < COUNT_OF(decoders); j++)
      *is_decoded |= node_is(uses.items[i].user, decoders[j]);
  }
  return true;
}

static bool read_contents(FileSource *files, Bytes contents, Error *error) {
  Tensor *sample = files->feed.sample;
  tensor_release(sample);
  if (files->port->type == DT_STRING) {
    if (!tensor_create(sample, DT_STRING, &SHAPE(1), error)) return false;
    feed_fit(&files->feed, files->port);
    return (string_set(sample->data, contents) || out_of_memory(error)) &&
           goes_to_decoder(files->command->model, files->port, &files->feed.is_unbatched, error);
  }
  Tensor decoded = {0};
  const bool is_read =
      (looks_like_wav(contents) ? read_sound : read_image)(files, contents, &decoded, error);
  tensor_release(&decoded);
  return is_read;
}

static bool read_file(Source *source, Error *error) {
  FileSource *files = (FileSource *)source;
  source->has_ended = files->next == files->paths.count;
  if (source->has_ended) return true;
  source->caption = source->path = files->paths.items[files->next++];
  source->progress = (double)files->next / files->paths.count;
  Arena arena = {0};
  Bytes contents;
  const bool is_read = file_read_all(source->path, &arena, &contents, error) &&
                       read_contents(files, contents, error);
  arena_free(&arena);
  return is_read;
}

Source *file_source(Command *command, int place, const Port *port, Names paths) {
  FileSource *files = ARENA_NEW(&command->arena, FileSource, 1);
  Tensor *sample = command_tensors(command, 1);
  if (!files || !sample) {
    out_of_memory(&command->error);
    return NULL;
  }
  *files = (FileSource){.source = {read_file, NULL, paths.items[0], &files->feed, 1, FILES_IN_BATCH,
                                   .caption_name = "file"},
                        .feed = {.place = place, .sample = sample},
                        .command = command,
                        .port = port,
                        .paths = paths};
  return &files->source;
}
