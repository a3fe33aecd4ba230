// Stacks the samples of sources into batches.
#include <inttypes.h>

#include "base/macros.h"
#include "cli/input/inputs.h"
#include "tensor/string_element.h"

enum { BYTES_IN_BATCH = 1 << 20 };

void feed_fit(Feed *feed, const Port *port) {
  Shape *shape = &feed->sample->shape;
  const int64_t count = shape_count(shape);
  feed->is_unbatched = port->shape.rank == 0;
  if (shape->rank != 1) return;
  if (port->shape.rank == UNKNOWN) {
    shape->rank = count != 1;
    return;
  }
  Shape fitted = {0};
  int64_t known = 1;
  for (int i = 1; i < port->shape.rank; i++) known *= MAX(port->shape.dims[i], 1);
  for (int i = 1; i < port->shape.rank; i++) {
    fitted.dims[fitted.rank++] = port->shape.dims[i] < 0 ? count / known : port->shape.dims[i];
  }
  if (shape_check_size(&fitted, &(Error){0}) && shape_count(&fitted) == count) *shape = fitted;
}

static bool blame_source(const Source *source, Error *error) {
  error_add_context(error, "%s", source->path);
  return false;
}

static bool read_samples(Inputs *inputs, Error *error) {
  const Source *first = inputs->sources.items[0];
  for (int i = 0; i < inputs->sources.count; i++) {
    Source *source = inputs->sources.items[i];
    if (!source->read(source, error)) return blame_source(source, error);
    if (source->has_ended && !inputs->total) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "%s has no rows of values", source->path);
    }
    if (source->has_ended == first->has_ended) continue;
    return FAIL(error, CODE_INVALID_ARGUMENT, "%s ends after sample %" PRId64 ", but %s goes on",
                (first->has_ended ? first : source)->path, inputs->total,
                (first->has_ended ? source : first)->path);
  }
  inputs->has_sample = !first->has_ended;
  return true;
}

static int64_t choose_capacity(Inputs *inputs) {
  int64_t capacity = ROWS_IN_BATCH, fixed = 0;
  for (int i = 0; i < inputs->sources.count; i++) {
    capacity = MIN(capacity, inputs->sources.items[i]->batch_size);
  }
  for (int f = 0; f < inputs->feeds.count; f++) {
    const Feed *feed = inputs->feeds.items[f];
    const Shape *shape = &inputs->signature->inputs.items[feed->place].shape;
    const int64_t fitting = BYTES_IN_BATCH / MAX((int64_t)tensor_size(feed->sample), 1);
    capacity = MIN(capacity, fitting);
    inputs->is_unbatched |= feed->is_unbatched;
    if (shape->rank > 0 && shape->dims[0] > 0) fixed = shape->dims[0];
  }
  const int asked = inputs->command->arguments.batch;
  return inputs->is_unbatched ? 1 : fixed ? fixed : asked ? asked : MAX(capacity, 1);
}

static bool start_batch(Inputs *inputs, int64_t capacity, Error *error) {
  for (int f = 0; f < inputs->feeds.count; f++) {
    const Feed *feed = inputs->feeds.items[f];
    Shape shape = feed->is_unbatched ? (Shape){0} : SHAPE(capacity);
    for (int i = 0; i < feed->sample->shape.rank; i++) {
      if (!shape_append(&shape, feed->sample->shape.dims[i], error)) return false;
    }
    tensor_release(&inputs->tensors[feed->place]);
    if (!tensor_create(&inputs->tensors[feed->place], feed->sample->type, &shape, error)) {
      return false;
    }
  }
  tensor_release(inputs->captions);
  return !inputs->captioned || tensor_create(inputs->captions, DT_STRING, &SHAPE(capacity), error);
}

static bool samples_fit_batch(const Inputs *inputs) {
  for (int f = 0; f < inputs->feeds.count; f++) {
    const Feed *feed = inputs->feeds.items[f];
    const Shape *batch = &inputs->tensors[feed->place].shape, *sample = &feed->sample->shape;
    if (batch->rank != sample->rank + 1 ||
        memcmp(batch->dims + 1, sample->dims, (size_t)sample->rank * sizeof(int64_t)) != 0) {
      return false;
    }
  }
  return true;
}

static bool add_samples(Inputs *inputs) {
  for (int f = 0; f < inputs->feeds.count; f++) {
    const Feed *feed = inputs->feeds.items[f];
    const Tensor *sample = feed->sample;
    char *batch = inputs->tensors[feed->place].data;
    if (!elements_assign(sample->type, batch + (size_t)inputs->sample_count * tensor_size(sample),
                         sample->data, tensor_count(sample))) {
      return false;
    }
  }
  const char *caption = inputs->captioned ? inputs->captioned->caption : NULL;
  String *captions = inputs->captions->data;
  if (caption && !string_set(&captions[inputs->sample_count], bytes_of(caption))) return false;
  inputs->has_sample = false;
  inputs->sample_count++;
  inputs->total++;
  return true;
}

bool inputs_next_batch(Inputs *inputs) {
  Error *error = &inputs->command->error;
  inputs->sample_count = 0;
  for (int64_t capacity = 1; inputs->sample_count < capacity;) {
    if (!inputs->has_sample && !read_samples(inputs, error)) return false;
    if (!inputs->has_sample || (inputs->sample_count && !samples_fit_batch(inputs))) break;
    if (!inputs->sample_count) {
      capacity = choose_capacity(inputs);
      if (!start_batch(inputs, capacity, error)) return false;
    }
    if (!add_samples(inputs)) return out_of_memory(error);
  }
  inputs->captions->shape = SHAPE(inputs->sample_count);
  for (int f = 0; f < inputs->feeds.count; f++) {
    const Feed *feed = inputs->feeds.items[f];
    if (!feed->is_unbatched) inputs->tensors[feed->place].shape.dims[0] = inputs->sample_count;
  }
  for (int i = 0; i < inputs->sources.count; i++) {
    const Source *source = inputs->sources.items[i];
    if (source->check && !source->check(source, error)) return blame_source(source, error);
  }
  return true;
}
