// Lists an HDF5 file's groups and datasets, and reads their attributes.
#include "formats/expansion.h"
#include "formats/hdf5/structure.h"

// Real files spend about their own size.
enum { ALLOWANCE_FOR_A_BYTE = 8, LEAST_ALLOWANCE = 1 << 20 };

bool looks_like_hdf5(Bytes contents) {
  return contents.size >= 4 && memcmp(contents.data, "\x89HDF", 4) == 0;
}

typedef struct {
  uint64_t address;
  const char *path;  // The first that led to it.
  Hdf5Object object;
} Found;

typedef struct {
  Hdf5File *file;
  Array(Found *) found;
  Map by_address;
  const char *group;  // The path of the one that is being listed.
  Bytes names;        // Its local heap.
} Listing;

static void add_path(Listing *listing, const char *path, uint64_t address) {
  Hdf5File *file = listing->file;
  Found *found = map_get(&listing->by_address, (Bytes){(const char *)&address, sizeof address});
  if (!found) {
    found = arena_copy(file->arena, &(Found){.address = address, .path = path}, sizeof(Found));
    if (!hdf5_allocated(file, found && ARRAY_PUSH(file->arena, &listing->found, found) &&
                                  map_put(&listing->by_address, file->arena,
                                          (Bytes){(char *)&found->address, sizeof address}, found)))
      return;
  }
  hdf5_allocated(file, map_put(&file->objects, file->arena, bytes_of(path), &found->object));
}

static void add_link(Listing *listing, Bytes name, bool is_hard, uint64_t address) {
  Hdf5File *file = listing->file;
  const char *path = hdf5_keep_text(file, name);
  if (!same_text(listing->group, ".") && hdf5_spend(file, strlen(listing->group) + name.size))
    path = arena_format(file->arena, "%s/%s", listing->group, path);
  const bool is_listed = path && ARRAY_PUSH(file->arena, &file->paths, path);
  hdf5_allocated(file, is_listed);
  if (!is_listed) return;
  if (is_hard) {
    add_path(listing, path, address);
  } else {
    HDF5_FAIL(file, CODE_INVALID_ARGUMENT,
              "'%s' in the HDF5 file is a link to another place, which is not followed", path);
  }
}

static void read_link(Listing *listing, Cursor link) {
  enum { HAS_ORDER = 0x04, HAS_KIND = 0x08, HAS_CHARSET = 0x10 };
  cursor_take(&link, 1);
  const uint64_t flags = cursor_number(&link, 1);
  const bool is_hard = !(flags & HAS_KIND) || cursor_number(&link, 1) == 0;
  cursor_take(&link, (flags & HAS_ORDER ? 8U : 0) + (flags & HAS_CHARSET ? 1U : 0));
  const Bytes name = cursor_take(&link, cursor_number(&link, 1U << (flags & 3))).rest;
  add_link(listing, name, is_hard, is_hard ? cursor_number(&link, 8) : 0);
}

static Bytes up_to_nul(Bytes bytes) { return (Bytes){bytes.data, strnlen(bytes.data, bytes.size)}; }

static void read_symbols(void *context, Cursor key, uint64_t address) {
  enum { ENTRY_SIZE = 40, SOFT_LINK = 2 };
  Listing *listing = context;
  Cursor node = cursor_at(key.file, address, "SNOD");
  cursor_take(&node, 2);
  for (uint64_t left = cursor_number(&node, 2); left && hdf5_spend(key.file, ENTRY_SIZE); left--) {
    Cursor entry = cursor_take(&node, ENTRY_SIZE), name = {key.file, listing->names};
    cursor_take(&name, cursor_number(&entry, 8));
    const uint64_t header = cursor_number(&entry, 8);
    add_link(listing, up_to_nul(name.rest), cursor_number(&entry, 4) != SOFT_LINK, header);
  }
}

static void read_symbol_table(Listing *listing, Cursor table) {
  const uint64_t tree = cursor_number(&table, 8);
  Cursor heap = cursor_at(table.file, cursor_number(&table, 8), "HEAP");
  cursor_take(&heap, 4);
  const uint64_t size = cursor_number(&heap, 8);
  cursor_take(&heap, 8);
  Cursor names = cursor_at(table.file, cursor_number(&heap, 8), "");
  listing->names = cursor_take(&names, size).rest;
  hdf5_visit_leaves(table.file, tree, 8, read_symbols, listing);
}

// Gives the address of the root group.
static uint64_t read_superblock(Hdf5File *file) {
  Cursor cursor = cursor_at(file, 0, "\x89HDF\r\n\x1a\n");
  const uint64_t version = cursor_number(&cursor, 1);
  const bool is_old = version < 2;
  cursor_take(&cursor, is_old ? 4 : 0);
  hdf5_expect(file, version <= 3 && cursor_number(&cursor, 2) == 0x0808);  // Sizes of numbers.
  cursor_take(&cursor, is_old ? 9 + 4 * version : 1);
  cursor_take(&cursor, 16);
  hdf5_expect(file, cursor_number(&cursor, 8) <= file->contents.size);
  cursor_take(&cursor, is_old ? 16 : 0);
  return cursor_number(&cursor, 8);
}

Hdf5File *hdf5_open(Bytes contents, Arena *arena, Error *error) {
  Hdf5File *file = ARENA_NEW(arena, Hdf5File, 1);
  if (!file) return out_of_memory(error), NULL;
  *file = (Hdf5File){.contents = contents,
                     .arena = arena,
                     .allowance = ALLOWANCE_FOR_A_BYTE * contents.size + LEAST_ALLOWANCE,
                     .expansion = expansion_allowance(contents.size),
                     .error = error};
  Listing listing = {.file = file};
  add_path(&listing, ".", read_superblock(file));
  for (int i = 0; i < listing.found.count && !file->has_failed; i++) {
    Hdf5Object *object = &listing.found.items[i]->object;
    hdf5_read_object(file, listing.found.items[i]->address, object);
    listing.group = listing.found.items[i]->path;
    for (int m = 0; m < object->count; m++) {
      const HeaderMessage *message = &object->items[m];
      if (message->type == MESSAGE_LINK) read_link(&listing, message->body);
      if (message->type == MESSAGE_SYMBOL_TABLE) read_symbol_table(&listing, message->body);
    }
  }
  return file->has_failed ? NULL : file;
}

const Texts *hdf5_paths(const Hdf5File *file) { return &file->paths; }

const Hdf5Object *hdf5_begin(Hdf5File *file, const char *path, Error *error) {
  file->error = error;
  file->has_failed = false;
  const Hdf5Object *object = map_get(&file->objects, bytes_of(path));
  return hdf5_expect(file, object) ? object : NULL;
}

static void read_texts(Cursor datatype, int64_t count, Cursor data, Texts *texts) {
  enum { FIXED_TEXT = 3, VARYING = 9 };
  Hdf5File *file = data.file;
  const uint64_t kind = cursor_number(&datatype, 4) & 0x0f, size = cursor_number(&datatype, 4);
  for (int64_t i = 0; i < count && hdf5_expect(file, kind == FIXED_TEXT || kind == VARYING); i++) {
    Cursor item = cursor_take(&data, size);
    if (kind == VARYING) {
      const uint64_t length = cursor_number(&item, 4), collection = cursor_number(&item, 8);
      if (length) item.rest = hdf5_heap_item(file, collection, cursor_number(&item, 4));
      item = cursor_take(&item, length);
    }
    const char *text = hdf5_keep_text(file, up_to_nul(item.rest));
    hdf5_allocated(file, ARRAY_PUSH(file->arena, texts, text));
  }
}

// False if the attribute is another.
static bool read_attribute(Cursor body, const char *name, Texts *texts) {
  const uint64_t version = cursor_number(&body, 2) & 0xff;
  Cursor sizes = cursor_take(&body, version < 3 ? 6 : 7), parts[3];  // Its name, type and shape.
  for (int i = 0; i < 3; i++) {
    const uint64_t size = cursor_number(&sizes, 2);
    parts[i] = cursor_take(&body, size);
    cursor_take(&body, version == 1 ? -size % 8 : 0);
  }
  if (!bytes_equal(parts[0].rest, (Bytes){name, strlen(name) + 1})) return false;
  const Shape shape = hdf5_read_shape(parts[2]);
  read_texts(parts[1], shape_count(&shape), body, texts);
  return true;
}

bool hdf5_read_texts(Hdf5File *file, const char *path, const char *attribute, Texts *texts,
                     Error *error) {
  const Hdf5Object *object = hdf5_begin(file, path, error);
  for (int i = 0; object && i < object->count && hdf5_spend(file, 1); i++) {
    const HeaderMessage *message = &object->items[i];
    if (message->type == MESSAGE_ATTRIBUTE && read_attribute(message->body, attribute, texts))
      break;
  }
  return !file->has_failed;
}
