// Walks HDF5's B-trees and heaps.
#include "formats/hdf5/structure.h"

// Far more than any tree needs.
enum { DEEPEST_TREE = 12 };

// Each node must lie lower than its parent.
static void visit_node(Hdf5File *file, uint64_t address, uint64_t parent_level, size_t key_size,
                       LeafVisitor visit, void *context) {
  Cursor node = cursor_at(file, address, "TREE");
  cursor_take(&node, 1);
  const uint64_t level = cursor_number(&node, 1), count = cursor_number(&node, 2);
  cursor_take(&node, 16);  // Its siblings.
  for (uint64_t i = 0; i < count && hdf5_expect(file, level < parent_level); i++) {
    const Cursor key = cursor_take(&node, key_size);
    const uint64_t child = cursor_number(&node, 8);
    if (level) {
      visit_node(file, child, level, key_size, visit, context);
    } else {
      visit(context, key, child);
    }
  }
}

void hdf5_visit_leaves(Hdf5File *file, uint64_t address, size_t key_size, LeafVisitor visit,
                       void *context) {
  visit_node(file, address, DEEPEST_TREE, key_size, visit, context);
}

typedef Array(Cursor) TreeRecords;

// A version 2 B-tree. A node's pointers give the number of records in each child and below it, in
// as few bytes as can hold the most that there could be.
typedef struct {
  Hdf5File *file;
  uint64_t record_size, count_size;
  uint64_t total_sizes[DEEPEST_TREE];  // By the child's depth.
  TreeRecords records;
} Tree;

static uint64_t bytes_to_hold(uint64_t number) {
  return (uint64_t)(63 - __builtin_clzll(number | 1)) / 8 + 1;
}

static void add_records(Tree *tree, uint64_t address, uint64_t depth, uint64_t count) {
  Hdf5File *file = tree->file;
  Cursor node = cursor_at(file, address, depth ? "BTIN" : "BTLF");
  cursor_take(&node, 2);
  for (uint64_t i = 0; i < count && hdf5_spend(file, sizeof(Cursor)); i++) {
    hdf5_allocated(file,
                   ARRAY_PUSH(file->arena, &tree->records, cursor_take(&node, tree->record_size)));
  }
  for (uint64_t i = 0; depth && i <= count && !file->has_failed; i++) {
    const uint64_t child = cursor_number(&node, 8);
    add_records(tree, child, depth - 1, cursor_number(&node, tree->count_size));
    cursor_take(&node, tree->total_sizes[depth - 1]);
  }
}

static TreeRecords list_records(Hdf5File *file, uint64_t address) {
  enum { NODE_OVERHEAD = 10 };
  Cursor header = cursor_at(file, address, "BTHD");
  cursor_take(&header, 2);
  const uint64_t room = cursor_number(&header, 4) - NODE_OVERHEAD;
  Tree tree = {.file = file, .record_size = cursor_number(&header, 2)};
  const uint64_t depth = cursor_number(&header, 2);
  cursor_take(&header, 2);
  const uint64_t root = cursor_number(&header, 8), count = cursor_number(&header, 2);
  if (!count || !tree.record_size || !hdf5_expect(file, depth < DEEPEST_TREE)) return tree.records;
  uint64_t most_below = room / tree.record_size;
  tree.count_size = bytes_to_hold(most_below);
  for (uint64_t d = 1; d < depth; d++) {
    const uint64_t pointer_size = 8 + tree.count_size + tree.total_sizes[d - 1];
    const uint64_t most = (room - pointer_size) / (tree.record_size + pointer_size);
    most_below = (most + 1) * most_below + most;
    tree.total_sizes[d] = bytes_to_hold(most_below);
  }
  add_records(&tree, root, depth, count);
  return tree.records;
}

// Its blocks lie in a table whose rows double in size from the third on. A block larger than
// `largest_block` is such a table again.
typedef struct {
  Hdf5File *file;
  uint64_t id_size, offset_size;
  uint64_t width, first_block, largest_block, root;
  bool has_table;
  TreeRecords large_items;  // Which lie outside the blocks.
} FractalHeap;

static FractalHeap read_heap(Hdf5File *file, uint64_t address) {
  Cursor header = cursor_at(file, address, "FRHP");
  cursor_take(&header, 1);
  FractalHeap heap = {.file = file, .id_size = cursor_number(&header, 2)};
  hdf5_expect(file, cursor_number(&header, 2) == 0);  // It has no filters.
  cursor_take(&header, 13);
  const uint64_t large_items = cursor_number(&header, 8);
  if (large_items != NO_ADDRESS) heap.large_items = list_records(file, large_items);
  cursor_take(&header, 80);  // Its statistics.
  heap.width = cursor_number(&header, 2);
  heap.first_block = cursor_number(&header, 8);
  heap.largest_block = cursor_number(&header, 8);
  heap.offset_size = (cursor_number(&header, 2) + 7) / 8;
  cursor_take(&header, 2);
  heap.root = cursor_number(&header, 8);
  heap.has_table = cursor_number(&header, 2);
  hdf5_expect(file, heap.width && heap.first_block && heap.offset_size <= 5);
  return heap;
}

static Cursor find_in_blocks(const FractalHeap *heap, uint64_t offset) {
  uint64_t address = heap->root;
  for (bool is_table = heap->has_table; is_table && !heap->file->has_failed;) {
    uint64_t row = 0, block = heap->first_block;
    for (; offset / block >= heap->width; block <<= ++row > 1) offset -= block * heap->width;
    Cursor table = cursor_at(heap->file, address, "FHIB");
    cursor_take(&table, 9 + heap->offset_size + 8 * (row * heap->width + offset / block));
    address = cursor_number(&table, 8);
    offset %= block;
    is_table = block > heap->largest_block;
  }
  Cursor item = cursor_at(heap->file, address, "");
  cursor_take(&item, offset);
  return item;
}

static Cursor find_item(const FractalHeap *heap, Cursor id) {
  enum { IS_LARGE = 0x10 };
  Hdf5File *file = heap->file;
  if (cursor_number(&id, 1) != IS_LARGE) {
    Cursor item = find_in_blocks(heap, cursor_number(&id, heap->offset_size));
    return cursor_take(&item, cursor_number(&id, id.rest.size));
  }
  const uint64_t key = cursor_number(&id, id.rest.size);
  for (int i = 0; i < heap->large_items.count && hdf5_spend(file, 1); i++) {
    Cursor record = heap->large_items.items[i];
    const uint64_t address = cursor_number(&record, 8), size = cursor_number(&record, 8);
    if (cursor_number(&record, 8) != key) continue;
    Cursor item = cursor_at(file, address, "");
    return cursor_take(&item, size);
  }
  hdf5_expect(file, false);
  return id;
}

void hdf5_add_dense_messages(Hdf5File *file, uint64_t heap_address, uint64_t tree, MessageType type,
                             Hdf5Object *object) {
  const FractalHeap heap = read_heap(file, heap_address);
  const TreeRecords records = list_records(file, tree);
  for (int i = 0; i < records.count && !file->has_failed; i++) {
    Cursor record = records.items[i];
    if (type == MESSAGE_LINK) cursor_take(&record, 4);  // The name's hash.
    const HeaderMessage message = {type, find_item(&heap, cursor_take(&record, heap.id_size))};
    hdf5_allocated(file, ARRAY_PUSH(file->arena, object, message));
  }
}

typedef struct {
  uint64_t key[2];  // The collection's address, and the index in it.
  Bytes contents;
} HeapItem;

// Index 0 is the free space at the end.
static void list_collection(Hdf5File *file, uint64_t address) {
  enum { HEAD_SIZE = 16 };
  Cursor head = cursor_at(file, address, "GCOL\1");
  cursor_take(&head, 3);
  Cursor rest = cursor_take(&head, cursor_number(&head, 8) - HEAD_SIZE);
  while (rest.rest.size >= HEAD_SIZE && hdf5_spend(file, sizeof(HeapItem))) {
    const uint64_t index = cursor_number(&rest, 2);
    if (!index) return;
    cursor_take(&rest, 6);
    const uint64_t size = cursor_number(&rest, 8);
    const HeapItem found = {{address, index}, cursor_take(&rest, size).rest};
    cursor_take(&rest, -size % 8);
    HeapItem *item = arena_copy(file->arena, &found, sizeof found);
    hdf5_allocated(file, item && map_put(&file->heap_items, file->arena,
                                         (Bytes){(const char *)item->key, sizeof item->key}, item));
  }
}

Bytes hdf5_heap_item(Hdf5File *file, uint64_t collection, uint64_t index) {
  const uint64_t numbers[] = {collection, index};
  const Bytes key = {(const char *)numbers, sizeof numbers};
  if (!map_get(&file->heap_items, key)) list_collection(file, collection);
  const HeapItem *item = map_get(&file->heap_items, key);
  return hdf5_expect(file, item) && item ? item->contents : bytes_of("");
}
