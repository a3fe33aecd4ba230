// Reads HDF5 files. Nothing outside the given bytes is ever opened.
#include "formats/hdf5_file.h"

#include <hdf5.h>

#include "base/shared_library.h"
#include "base/sync.h"

// Some of the names are macros for a version of the function, and must be expanded first.
#define VERSIONED(X, function) X(function)
// clang-format off
#define FUNCTIONS(X)                                                                              \
  X(H5open) X(H5P_CLS_FILE_ACCESS_ID_g) X(H5Pcreate) X(H5Pset_fapl_core) X(H5Pset_file_image)     \
  X(H5Pset_file_image_callbacks) X(H5Fopen) X(H5Fclose) X(H5Eget_auto2) X(H5Eset_auto2)           \
  VERSIONED(X, H5Lvisit) X(H5Idec_ref) X(H5Aexists_by_name) X(H5Aopen_by_name) X(H5Aget_type)     \
  X(H5Aget_space) X(H5Aread) X(H5Aget_storage_size) X(H5Tget_class) X(H5Tget_size)                \
  X(H5Tis_variable_str) X(H5free_memory) X(H5Sget_simple_extent_npoints)                          \
  X(H5Sget_simple_extent_dims) X(H5Dopen2) X(H5Dget_space) X(H5Dget_create_plist)                 \
  X(H5Pget_external_count) X(H5Pget_layout) X(H5Dread) X(H5T_NATIVE_FLOAT_g)
// clang-format on
SHARED_LIBRARY(HDF5_LIBRARY, FUNCTIONS)

// Not every build of the library is thread-safe.
static Mutex lock = MUTEX_INITIALIZER;

struct Hdf5File {
  hid_t id;
  Arena *arena;
  Texts paths;
  H5E_auto2_t reporter;  // The program's own, which is switched off meanwhile since it prints.
  void *reporter_context;
  Error *error;  // While links are visited.
};

bool looks_like_hdf5(Bytes contents) {
  return contents.size >= 4 && memcmp(contents.data, "\x89HDF", 4) == 0;
}

static void close_file(void *context) {
  const Hdf5File *file = context;
  if (file->id >= 0) lib.H5Fclose(file->id);
  lib.H5Eset_auto2(H5E_DEFAULT, file->reporter, file->reporter_context);
  mutex_unlock(&lock);
}

static bool damaged(Error *error) {
  return FAIL(error, CODE_DATA_LOSS, "the HDF5 file is damaged or cut short");
}

// A positive result stops the visit.
static herr_t list_link(hid_t group, const char *path, const H5L_info_t *link, void *context) {
  (void)group;
  Hdf5File *file = context;
  if (link->type != H5L_TYPE_HARD) {
    return !FAIL(file->error, CODE_INVALID_ARGUMENT,
                 "'%s' in the HDF5 file is a link to another place, which is not followed", path);
  }
  const char *kept = arena_text(file->arena, bytes_of(path));
  return !((kept && ARRAY_PUSH(file->arena, &file->paths, kept)) || out_of_memory(file->error));
}

// These lend the library the caller's bytes wherever it would copy them. H5LTopen_file_image does
// the same, but leaks when the file is damaged.
static void *lend(size_t size, H5FD_file_image_op_t step, void *bytes) {
  (void)size, (void)step;
  return bytes;
}

static void *skip_copy(void *target, const void *source, size_t size, H5FD_file_image_op_t step,
                       void *bytes) {
  (void)source, (void)bytes;
  return lend(size, step, target);
}

static herr_t skip_free(void *image, H5FD_file_image_op_t step, void *bytes) {
  (void)image, (void)step, (void)bytes;
  return 0;
}

static void *share_context(void *bytes) { return bytes; }
static herr_t keep_context(void *bytes) { return skip_free(NULL, H5FD_FILE_IMAGE_OP_NO_OP, bytes); }

static hid_t open_image(Bytes contents) {
  void *bytes = (void *)contents.data;
  H5FD_file_image_callbacks_t lending = {lend,          skip_copy,    NULL, skip_free,
                                         share_context, keep_context, bytes};
  const hid_t access = lib.H5open() < 0 ? -1 : lib.H5Pcreate(*lib.H5P_CLS_FILE_ACCESS_ID_g);
  const bool is_set = lib.H5Pset_fapl_core(access, 1 << 16, false) >= 0 &&
                      lib.H5Pset_file_image_callbacks(access, &lending) >= 0 &&
                      lib.H5Pset_file_image(access, bytes, contents.size) >= 0;
  // No file may have the name. H5F_ACC_RDONLY is 0, but its macro calls the library.
  const hid_t id = is_set ? lib.H5Fopen("/dev/null/image", 0, access) : -1;
  lib.H5Idec_ref(access);
  return id;
}

Hdf5File *hdf5_open(Bytes contents, Arena *arena, Error *error) {
  if (!lib_load(error)) return NULL;
  Hdf5File *file = ARENA_NEW(arena, Hdf5File, 1);
  if (!file) return out_of_memory(error), NULL;
  *file = (Hdf5File){.arena = arena, .error = error};
  mutex_lock(&lock);
  lib.H5Eget_auto2(H5E_DEFAULT, &file->reporter, &file->reporter_context);
  lib.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  file->id = open_image(contents);
  if (!arena_defer(arena, close_file, file)) return out_of_memory(error), NULL;
  const herr_t outcome =
      file->id < 0 ? -1 : lib.H5Lvisit(file->id, H5_INDEX_NAME, H5_ITER_NATIVE, list_link, file);
  if (outcome < 0) damaged(error);
  return outcome ? NULL : file;
}

const Texts *hdf5_paths(const Hdf5File *file) { return &file->paths; }

static void close_all(const hid_t *ids, int count) {
  for (int i = 0; i < count; i++) {
    if (ids[i] >= 0) lib.H5Idec_ref(ids[i]);
  }
}

// The text ends at a NUL, or else after `size` bytes.
static bool append_text(Arena *arena, Texts *texts, const char *text, size_t size) {
  const char *kept = arena_text(arena, (Bytes){text, size});
  return kept && ARRAY_PUSH(arena, texts, kept);
}

static bool read_texts(Arena *arena, hid_t attribute, hid_t type, hssize_t count, Texts *texts,
                       Error *error) {
  if (count == 0) return true;
  const bool varies = lib.H5Tis_variable_str(type) > 0;
  const size_t size = varies ? sizeof(char *) : lib.H5Tget_size(type);
  if (count < 0 || lib.H5Tget_class(type) != H5T_STRING ||
      (hsize_t)count > lib.H5Aget_storage_size(attribute)) {
    return damaged(error);
  }
  void *items = arena_alloc(arena, (size_t)count, size);
  if (!items) return out_of_memory(error);
  if (lib.H5Aread(attribute, type, items) < 0) return damaged(error);
  bool ok = true;
  for (size_t i = 0; i < (size_t)count; i++) {
    char *text = varies ? ((char **)items)[i] : (char *)items + i * size;
    ok = ok && append_text(arena, texts, text ? text : "",
                           !varies ? size
                           : text  ? strlen(text)
                                   : 0);
    if (varies) lib.H5free_memory(text);
  }
  return ok || out_of_memory(error);
}

bool hdf5_read_texts(Hdf5File *file, const char *path, const char *attribute, Texts *texts,
                     Error *error) {
  const htri_t exists = lib.H5Aexists_by_name(file->id, path, attribute, H5P_DEFAULT);
  if (exists <= 0) return exists == 0 || damaged(error);
  const hid_t id = lib.H5Aopen_by_name(file->id, path, attribute, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t type = lib.H5Aget_type(id), space = lib.H5Aget_space(id);
  const bool ok =
      read_texts(file->arena, id, type, lib.H5Sget_simple_extent_npoints(space), texts, error);
  close_all((const hid_t[]){space, type, id}, 3);
  return ok;
}

static bool read_floats(hid_t dataset, hid_t space, hid_t properties, const Tensor *tensor,
                        Error *error) {
  hsize_t dims[H5S_MAX_RANK];
  Shape shape = {.rank = lib.H5Sget_simple_extent_dims(space, dims, NULL)};
  if (shape.rank < 0 || shape.rank > MAX_RANK) return damaged(error);
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = (int64_t)dims[i];
  if (!shape_equal(&shape, &tensor->shape)) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "it has shape %s, but must have %s",
                shape_text(&shape).text, shape_text(&tensor->shape).text);
  }
  if (lib.H5Pget_external_count(properties) || lib.H5Pget_layout(properties) == H5D_VIRTUAL) {
    return FAIL(error, CODE_INVALID_ARGUMENT, "its data is in other files, which are not opened");
  }
  memset(tensor->data, 0, tensor_size(tensor));  // The library skips what was never written.
  return lib.H5Dread(dataset, *lib.H5T_NATIVE_FLOAT_g, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                     tensor->data) >= 0 ||
         FAIL(error, CODE_DATA_LOSS, "it cannot be read as float32 numbers");
}

bool hdf5_read_floats(Hdf5File *file, const char *path, const Tensor *tensor, Error *error) {
  const hid_t dataset = lib.H5Dopen2(file->id, path, H5P_DEFAULT);
  const hid_t space = lib.H5Dget_space(dataset), properties = lib.H5Dget_create_plist(dataset);
  const bool ok = read_floats(dataset, space, properties, tensor, error);
  close_all((const hid_t[]){properties, space, dataset}, 3);
  if (!ok) error_add_context(error, "dataset '%s'", path);
  return ok;
}
