// Damaged models give an error or a result. FIRST_SEED in the environment picks other damage.
#include "support/files.h"

#include <stdlib.h>

#include "base/macros.h"
#include "models/model.h"
#include "tensor/number.h"

enum { TRIALS = 150, MOST_PORTS = 16, MOST_ELEMENTS = 1 << 16 };

// Damage can make a loop endless.
static const RunOptions impatient = {.timeout = 50000000};

static bool make_input(const Port *port, Tensor *input) {
  Shape shape = port->shape;
  shape.rank = MAX(shape.rank, 0);
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = shape.dims[i] == UNKNOWN ? 2 : shape.dims[i];
  Error error;
  if (!dtype_is_plain(port->type) || shape_count(&shape) > MOST_ELEMENTS ||
      !tensor_create(input, port->type, &shape, &error)) {
    return false;
  }
  memset(input->data, 0, tensor_size(input));
  return true;
}

static bool runs(const Signature *signature) {
  Tensor inputs[MOST_PORTS] = {0}, outputs[MOST_PORTS] = {0};
  const Tensor *feeds[MOST_PORTS];
  bool ok = signature->inputs.count <= MOST_PORTS && signature->outputs.count <= MOST_PORTS;
  for (int i = 0; ok && i < signature->inputs.count; i++) {
    ok = make_input(&signature->inputs.items[i], &inputs[i]);
    feeds[i] = &inputs[i];
  }
  Error error = {0};
  if (ok && !signature_run(signature, feeds, outputs, &impatient, &error)) {
    assert_true(error.message[0]);
    ok = false;
  }
  for (int i = 0; i < MOST_PORTS; i++) {
    tensor_release(&inputs[i]);
    tensor_release(&outputs[i]);
  }
  return ok;
}

// Whether the model loads and one of its signatures runs. `folder` is NULL for a frozen graph.
static bool works(Bytes graph, const NamedFile *folder, int file_count) {
  Error error = {0};
  Model *model = folder ? model_load_files(&(FileSet){folder, file_count}, NULL, &error)
                        : model_load_bytes(graph, NULL, &error);
  if (!model) {
    assert_true(error.message[0]);
    return false;
  }
  bool ran = false;
  for (int i = 0; i < model_signature_count(model); i++) ran |= runs(model_signature_at(model, i));
  model_destroy(model);
  return ran;
}

static uint64_t below(Hash *random, uint64_t limit) {
  hash_add_word(random, 0);
  return (random->low >> 16) % limit;
}

// In memory of its exact size, so that the sanitizer sees a read past its end. The caller frees it.
static Bytes damaged(Bytes whole, uint64_t seed) {
  Hash random = {0};
  hash_add_word(&random, seed);
  const bool is_cut = below(&random, 10) == 0;
  const size_t size = is_cut ? 1 + below(&random, whole.size - 1) : whole.size;
  unsigned char *copy = malloc(size);
  if (!copy) FAIL_TEST("out of memory");
  memcpy(copy, whole.data, size);
  // Text is passed over mostly, since damage there only makes a name unknown.
  for (int tries = 0; !is_cut; tries++) {
    unsigned char *byte = &copy[below(&random, size)];
    if (tries < 4 && *byte >= '/' && *byte <= 'z') continue;
    *byte ^= 1U << below(&random, 8);
    if (below(&random, 3)) break;
  }
  return (Bytes){(const char *)copy, size};
}

// The first file is the graph.
static void check_damage(NamedFile *files, int count) {
  const Bytes whole = files[0].contents;
  const NamedFile *folder = count > 1 ? files : NULL;
  assert_true(works(whole, folder, count));
  const char *given = getenv("FIRST_SEED");
  const uint64_t first = given ? strtoull(given, NULL, 10) : 0;
  int refused = 0;
  for (uint64_t seed = first; seed < first + TRIALS; seed++) {
    const Bytes graph = files[0].contents = damaged(whole, seed);
    refused += !works(graph, folder, count);
    free((void *)graph.data);
  }
  assert_in_range(refused, 1, TRIALS - 1);
}

static void saved_models_survive_damage(void **state) {
  static const char *const models[] = {"convolutions", "functions", "sessions"};
  for (int m = 0; m < COUNT_OF(models); m++) {
    NamedFile files[] = {{.path = "saved_model.pb"},
                         {.path = "variables/variables.index"},
                         {.path = "variables/variables.data-00000-of-00001"}};
    for (int i = 0; i < COUNT_OF(files); i++) {
      files[i].contents =
          read_whole(arena_format(test_arena(), FIXTURES "/%s/%s", models[m], files[i].path));
    }
    check_damage(files, COUNT_OF(files));
  }
}

static void frozen_graphs_survive_damage(void **state) {
  check_damage(&(NamedFile){"frames.pb", read_whole(FIXTURES "/frames.pb")}, 1);
}

TEST_MAIN(cmocka_unit_test(saved_models_survive_damage),
          cmocka_unit_test(frozen_graphs_survive_damage))
