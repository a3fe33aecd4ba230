// JPEG files, through libjpeg-turbo. It reports errors by longjmp, so each job keeps its state in a
// Job.
#include <setjmp.h>
#include <stdio.h>
// jpeglib.h needs stdio.h first.
#include <jerror.h>
#include <jpeglib.h>

#include "base/macros.h"
#include "base/shared_library.h"
#include "formats/image/codec.h"

// clang-format off
#define FUNCTIONS(X) \
  X(jpeg_std_error) X(jpeg_destroy) X(jpeg_CreateDecompress) X(jpeg_mem_src) X(jpeg_read_header) \
  X(jpeg_start_decompress) X(jpeg_read_scanlines) X(jpeg_CreateCompress) X(jpeg_set_defaults) \
  X(jpeg_set_quality) X(jpeg_simple_progression) X(jpeg_start_compress) X(jpeg_write_m_header) \
  X(jpeg_write_m_byte) X(jpeg_write_scanlines) X(jpeg_finish_compress)
// clang-format on
SHARED_LIBRARY(JPEG_LIB_VERSION >= 80 ? "libjpeg.so.8" : "libjpeg.so.62", FUNCTIONS)

// Each scan of a progressive file passes over the whole image, and may be a few bytes long.
enum { MOST_SCANS = 500, BUFFER_SIZE = 4096 };

typedef struct {
  union {
    struct jpeg_common_struct common;
    struct jpeg_decompress_struct reader;
    struct jpeg_compress_struct writer;
  };
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  struct jpeg_destination_mgr destination;
  Error *error;
  jmp_buf escape;

  Bytes contents;
  const DecodeOptions *decoding;  // NULL reads only the shape.
  Tensor *decoded;

  const JpegOptions *encoding;
  const Tensor *image;
  Text *written;
  JOCTET buffer[BUFFER_SIZE];
} Job;

static void fail(j_common_ptr common) {
  Job *job = (Job *)common;
  char message[JMSG_LENGTH_MAX];
  job->errors.format_message(common, message);
  error_set(
      job->error,
      job->errors.msg_code == JERR_OUT_OF_MEMORY ? CODE_RESOURCE_EXHAUSTED : CODE_INVALID_ARGUMENT,
      "the JPEG image is not valid: %s", message);
  longjmp(job->escape, 1);
}

// The library only warns of a file that is cut short.
static void note_message(j_common_ptr common, int level) {
  (void)level;
  const DecodeOptions *options = ((Job *)common)->decoding;
  if (common->err->msg_code == JWRN_JPEG_EOF && !(options && options->accepts_cut_file))
    fail(common);
}

// The library calls this for each row, or row of blocks, of each pass.
static void watch_progress(j_common_ptr common) {
  Job *job = (Job *)common;
  if (!may_go_on(job->error)) longjmp(job->escape, 1);
  if (!common->is_decompressor || job->reader.input_scan_number <= MOST_SCANS) return;
  error_set(job->error, CODE_INVALID_ARGUMENT, "the JPEG image has more than %d scans", MOST_SCANS);
  longjmp(job->escape, 1);
}

static bool attempt(Job *job, bool (*work)(Job *)) {
  job->common.err = lib.jpeg_std_error(&job->errors);
  job->errors.error_exit = fail;
  job->errors.emit_message = note_message;
  job->progress.progress_monitor = watch_progress;
  if (setjmp(job->escape)) return false;
  return work(job);
}

static bool run_job(Job *job, bool (*work)(Job *)) {
  if (!lib_load(job->error)) return false;
  const bool ok = attempt(job, work);
  lib.jpeg_destroy(&job->common);
  return ok;
}

// Adobe's programs store the inks inverted.
static void convert_inks(const Job *job, JSAMPLE *target, const JSAMPLE *inks) {
  const int flip = job->reader.saw_Adobe_marker ? 0 : UINT8_MAX;
  for (JDIMENSION x = 0; x < job->reader.output_width; x++, inks += 4) {
    int color[3];
    for (int i = 0; i < 3; i++) color[i] = (inks[i] ^ flip) * (inks[3] ^ flip) / UINT8_MAX;
    if (job->decoded->shape.dims[2] == 1) {
      *target++ = (JSAMPLE)((299 * color[0] + 587 * color[1] + 114 * color[2] + 500) / 1000);
    } else {
      for (int i = 0; i < 3; i++) *target++ = (JSAMPLE)color[i];
    }
  }
}

static void read_rows(Job *job) {
  j_decompress_ptr reader = &job->reader;
  const size_t row_size = tensor_size(job->decoded) / reader->output_height;
  JSAMPARRAY inks =
      reader->out_color_space == JCS_CMYK
          ? reader->mem->alloc_sarray(&job->common, JPOOL_IMAGE, 4 * reader->output_width, 1)
          : NULL;
  while (reader->output_scanline < reader->output_height) {
    JSAMPROW row = (JSAMPROW)job->decoded->data + reader->output_scanline * row_size;
    lib.jpeg_read_scanlines(reader, inks ? inks : &row, 1);
    if (inks) convert_inks(job, row, inks[0]);
  }
}

static bool read_image(Job *job) {
  j_decompress_ptr reader = &job->reader;
  const DecodeOptions *options = job->decoding;
  lib.jpeg_CreateDecompress(reader, JPEG_LIB_VERSION, sizeof *reader);
  reader->progress = &job->progress;
  lib.jpeg_mem_src(reader, (const unsigned char *)job->contents.data, job->contents.size);
  lib.jpeg_read_header(reader, TRUE);
  if (!options) return true;
  if (!check_image_size(1, reader->image_height, reader->image_width, job->error)) return false;
  const int channels = options->channels ? options->channels : reader->num_components == 1 ? 1 : 3;
  if (reader->out_color_space != JCS_CMYK)
    reader->out_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  reader->scale_num = 1;
  reader->scale_denom = (unsigned)MAX(options->shrink, 1);
  reader->dct_method = options->is_accurate ? JDCT_ISLOW : JDCT_IFAST;
  reader->do_fancy_upsampling = !options->repeats_chroma;
  lib.jpeg_start_decompress(reader);
  if (!tensor_create(job->decoded, DT_UINT8,
                     &SHAPE(reader->output_height, reader->output_width, channels), job->error)) {
    return false;
  }
  read_rows(job);
  return true;
}

bool jpeg_decode(Bytes contents, const DecodeOptions *options, Tensor *image, Error *error) {
  if (options->channels == 4)
    return BAD_IMAGE(error, "a JPEG image has no alpha: ask for 1 or 3 channels");
  Job job = {.error = error, .contents = contents, .decoding = options, .decoded = image};
  if (run_job(&job, read_image)) return true;
  if (error->code != CODE_INVALID_ARGUMENT) return false;  // Only damage is made up for.
  const size_t height = job.reader.output_height, lost = height - job.reader.output_scanline;
  if (!image->data || (float)lost > options->lost_fraction * (float)height) return false;
  const size_t lost_size = tensor_size(image) / height * lost;
  memset((char *)image->data + tensor_size(image) - lost_size, 0, lost_size);
  error_clear(error);
  return true;
}

bool jpeg_read_shape(Bytes contents, Shape *shape, Error *error) {
  Job job = {.error = error, .contents = contents};
  if (!run_job(&job, read_image)) return false;
  *shape = SHAPE(job.reader.image_height, job.reader.image_width, job.reader.num_components);
  return true;
}

static void offer_buffer(j_compress_ptr writer) {
  writer->dest->next_output_byte = ((Job *)writer)->buffer;
  writer->dest->free_in_buffer = BUFFER_SIZE;
}

static void take_rest(j_compress_ptr writer) {
  Job *job = (Job *)writer;
  text_append(job->written,
              (Bytes){(const char *)job->buffer, BUFFER_SIZE - writer->dest->free_in_buffer});
}

static boolean take_buffer(j_compress_ptr writer) {
  writer->dest->free_in_buffer = 0;  // The library may not have kept it up to date.
  take_rest(writer);
  offer_buffer(writer);
  return TRUE;
}

static void write_xmp(j_compress_ptr writer, Bytes xmp) {
  static const char name[] = "http://ns.adobe.com/xap/1.0/";
  lib.jpeg_write_m_header(writer, JPEG_APP0 + 1, (unsigned)MIN(sizeof name + xmp.size, UINT16_MAX));
  for (size_t i = 0; i < sizeof name; i++) lib.jpeg_write_m_byte(writer, name[i]);
  for (size_t i = 0; i < xmp.size; i++) lib.jpeg_write_m_byte(writer, xmp.data[i]);
}

static bool write_image(Job *job) {
  j_compress_ptr writer = &job->writer;
  const JpegOptions *options = job->encoding;
  const int64_t *dims = job->image->shape.dims;
  lib.jpeg_CreateCompress(writer, JPEG_LIB_VERSION, sizeof *writer);
  job->destination = (struct jpeg_destination_mgr){NULL, 0, offer_buffer, take_buffer, take_rest};
  writer->dest = &job->destination;
  writer->progress = &job->progress;
  writer->image_height = (JDIMENSION)dims[0];
  writer->image_width = (JDIMENSION)dims[1];
  writer->input_components = (int)dims[2];
  writer->in_color_space = dims[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
  lib.jpeg_set_defaults(writer);
  writer->optimize_coding = options->optimizes_size;
  writer->density_unit = options->measures_in_cm ? 2 : 1;
  writer->X_density = options->x_density;
  writer->Y_density = options->y_density;
  lib.jpeg_set_quality(writer, options->quality, TRUE);
  if (options->is_progressive) lib.jpeg_simple_progression(writer);
  if (!options->halves_chroma)
    writer->comp_info[0].h_samp_factor = writer->comp_info[0].v_samp_factor = 1;
  lib.jpeg_start_compress(writer, TRUE);
  if (options->xmp.size) write_xmp(writer, options->xmp);
  for (int64_t y = 0; y < dims[0]; y++) {
    JSAMPROW row = (JSAMPROW)job->image->data + y * dims[1] * dims[2];
    lib.jpeg_write_scanlines(writer, &row, 1);
  }
  lib.jpeg_finish_compress(writer);
  return !job->written->failed || out_of_memory(job->error);
}

bool jpeg_encode(const Tensor *image, const JpegOptions *options, Text *contents, Error *error) {
  const int64_t *dims = image->shape.dims;
  if (dims[2] != 1 && dims[2] != 3)
    return BAD_IMAGE(error, "a JPEG image has 1 or 3 channels, but this one has %" PRId64, dims[2]);
  Job job = {.error = error, .encoding = options, .image = image, .written = contents};
  return check_image_size(1, dims[0], dims[1], error) && run_job(&job, write_image);
}
