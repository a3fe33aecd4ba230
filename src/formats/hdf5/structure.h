// The structures that an HDF5 file is made of, for the files of this folder.
//
// The first failure sticks to the file. From then on every number reads as 0 and every run of bytes
// as empty, so loops end by themselves and one check serves many reads.
#pragma once

#include "base/map.h"
#include "base/pace.h"
#include "formats/hdf5_file.h"

struct Hdf5File {
  Bytes contents;
  Arena *arena;
  Texts paths;
  Map objects;         // By path.
  Map heap_items;      // Of the global heap, by their collection's address and their index.
  uint64_t allowance;  // See hdf5_spend.
  uint64_t expansion;  // What compressed chunks may still give.
  Error *error;        // The current call's.
  Pace pace;
  bool has_failed;
};

#define NO_ADDRESS UINT64_MAX

// Gives false. Only the first failure sets the error.
#define HDF5_FAIL(file, ...) \
  ((file)->has_failed ? false : ((file)->has_failed = true, FAIL((file)->error, __VA_ARGS__)))

// Both give whether all is still well.
bool hdf5_expect(Hdf5File *file, bool holds);
bool hdf5_allocated(Hdf5File *file, bool has_memory);

// Structures point to each other, so a small file could spell a circle or an endless tree. Whatever
// is visited or copied is paid for from an allowance of a few times the file's size. This also
// heeds the interrupt.
bool hdf5_spend(Hdf5File *file, uint64_t bytes);

typedef struct {
  Hdf5File *file;
  Bytes rest;
} Cursor;

// Up to the end of the file. The signature, unless it is "", must come first and is passed.
Cursor cursor_at(Hdf5File *file, uint64_t address, const char *signature);

Cursor cursor_take(Cursor *cursor, uint64_t size);
uint64_t cursor_number(Cursor *cursor, uint64_t size);  // Of up to 8 bytes.

// A NUL-terminated copy, in the file's arena. "" after a failure.
const char *hdf5_keep_text(Hdf5File *file, Bytes text);

typedef enum {
  MESSAGE_DATASPACE = 0x01,
  MESSAGE_LINK_INFO = 0x02,
  MESSAGE_DATATYPE = 0x03,
  MESSAGE_LINK = 0x06,
  MESSAGE_EXTERNAL_FILES = 0x07,
  MESSAGE_LAYOUT = 0x08,
  MESSAGE_FILTERS = 0x0b,
  MESSAGE_ATTRIBUTE = 0x0c,
  MESSAGE_CONTINUATION = 0x10,
  MESSAGE_SYMBOL_TABLE = 0x11,
  MESSAGE_ATTRIBUTE_INFO = 0x15,
} MessageType;

typedef struct {
  MessageType type;
  Cursor body;
} HeaderMessage;

// A group or a dataset: the messages of its header, with the links and attributes that did not fit.
typedef Array(HeaderMessage) Hdf5Object;

void hdf5_read_object(Hdf5File *file, uint64_t address, Hdf5Object *object);

// Its data is NULL if the object has no message of the type.
Cursor hdf5_find_message(Hdf5File *file, const Hdf5Object *object, MessageType type);

// Starts a call on the object at a path. NULL after a failure.
const Hdf5Object *hdf5_begin(Hdf5File *file, const char *path, Error *error);

// A dataspace that holds nothing gives [0].
Shape hdf5_read_shape(Cursor dataspace);

// Visits the leaves of a version 1 B-tree, each with the key before it.
typedef void (*LeafVisitor)(void *context, Cursor key, uint64_t address);
void hdf5_visit_leaves(Hdf5File *file, uint64_t address, size_t key_size, LeafVisitor visit,
                       void *context);

// Adds the links or attributes that lie in a fractal heap, by a version 2 B-tree of their names.
void hdf5_add_dense_messages(Hdf5File *file, uint64_t heap_address, uint64_t tree, MessageType type,
                             Hdf5Object *object);

// An item of the global heap, where texts of varying length lie.
Bytes hdf5_heap_item(Hdf5File *file, uint64_t collection, uint64_t index);
