// Reads the headers of HDF5's groups and datasets.
#include "formats/hdf5/structure.h"

// The flags of a version 2 header, of a message, and of link or attribute info.
enum { ORDERS_MESSAGES = 0x04, HAS_THRESHOLDS = 0x10, HAS_TIMES = 0x20 };
enum { IS_SHARED = 0x02 };
enum { TRACKS_ORDER = 0x01 };

typedef struct {
  bool is_old;
  uint64_t flags;
} Header;

// Gives the first block of messages.
static Cursor read_header(Hdf5File *file, uint64_t address, Header *header) {
  Cursor cursor = cursor_at(file, address, "");
  *header = (Header){.is_old = cursor_number(&cursor, 1) == 1};
  if (header->is_old) {
    cursor_take(&cursor, 7);
    const uint64_t size = cursor_number(&cursor, 4);
    cursor_take(&cursor, 4);
    return cursor_take(&cursor, size);
  }
  cursor = cursor_at(file, address, "OHDR\2");
  const uint64_t flags = header->flags = cursor_number(&cursor, 1);
  cursor_take(&cursor, (flags & HAS_TIMES ? 16U : 0) + (flags & HAS_THRESHOLDS ? 4U : 0));
  return cursor_take(&cursor, cursor_number(&cursor, 1U << (flags & 3)));
}

// A block may end in a gap that is too small for a message.
static void add_block(Cursor block, const Header *header, Hdf5Object *object) {
  Hdf5File *file = block.file;
  const size_t head_size = header->is_old ? 8 : header->flags & ORDERS_MESSAGES ? 6 : 4;
  while (block.rest.size >= head_size && hdf5_spend(file, sizeof(HeaderMessage))) {
    Cursor head = cursor_take(&block, head_size);
    const MessageType type = (MessageType)cursor_number(&head, header->is_old ? 2 : 1);
    const HeaderMessage message = {type, cursor_take(&block, cursor_number(&head, 2))};
    if (cursor_number(&head, 1) & IS_SHARED) {
      HDF5_FAIL(file, CODE_UNIMPLEMENTED,
                "the HDF5 file has shared types or attributes, which Keras does not write");
    }
    hdf5_allocated(file, ARRAY_PUSH(file->arena, object, message));
  }
}

static Cursor continuation(Cursor body, const Header *header) {
  enum { SIGNATURE_AND_CHECKSUM = 8 };
  Cursor block = cursor_at(body.file, cursor_number(&body, 8), header->is_old ? "" : "OCHK");
  return cursor_take(&block,
                     cursor_number(&body, 8) - (header->is_old ? 0 : SIGNATURE_AND_CHECKSUM));
}

static void add_dense(Cursor info, size_t order_size, MessageType type, Hdf5Object *object) {
  cursor_take(&info, 1);
  if (cursor_number(&info, 1) & TRACKS_ORDER) cursor_take(&info, order_size);
  const uint64_t heap = cursor_number(&info, 8), tree = cursor_number(&info, 8);
  if (heap != NO_ADDRESS) hdf5_add_dense_messages(info.file, heap, tree, type, object);
}

void hdf5_read_object(Hdf5File *file, uint64_t address, Hdf5Object *object) {
  Header header;
  const Cursor first = read_header(file, address, &header);
  add_block(first, &header, object);
  for (int i = 0; i < object->count && !file->has_failed; i++) {
    const Cursor body = object->items[i].body;
    switch (object->items[i].type) {
      case MESSAGE_CONTINUATION: add_block(continuation(body, &header), &header, object); break;
      case MESSAGE_LINK_INFO: add_dense(body, 8, MESSAGE_LINK, object); break;
      case MESSAGE_ATTRIBUTE_INFO: add_dense(body, 2, MESSAGE_ATTRIBUTE, object); break;
      default: break;
    }
  }
}

Cursor hdf5_find_message(Hdf5File *file, const Hdf5Object *object, MessageType type) {
  for (int i = 0; i < object->count && hdf5_spend(file, 1); i++) {
    if (object->items[i].type == type) return object->items[i].body;
  }
  return (Cursor){.file = file};
}

Shape hdf5_read_shape(Cursor dataspace) {
  enum { HOLDS_NOTHING = 2 };
  const uint64_t version = cursor_number(&dataspace, 1), rank = cursor_number(&dataspace, 1);
  cursor_take(&dataspace, version == 1 ? 6 : 1);
  if (version > 1 && cursor_number(&dataspace, 1) == HOLDS_NOTHING) return SHAPE(0);
  Shape shape = {.rank = hdf5_expect(dataspace.file, rank <= MAX_RANK) ? (int)rank : 0};
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = (int64_t)cursor_number(&dataspace, 8);
  return hdf5_expect(dataspace.file,
                     shape_is_known(&shape) && shape_check_size(&shape, &(Error){0}))
             ? shape
             : SHAPE(0);
}
