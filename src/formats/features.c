// The features of tf.Example records. Serving parses these for every request, so nothing is built.
#include "formats/features.h"

#include "tensor/string_element.h"

static bool visit_entry(Bytes entry, EntryVisitor visit, void *context) {
  Bytes name = {"", 0}, message = {"", 0};
  for (Record part; entry.size;) {
    if (!take_record(&entry, &part)) return false;
    if (part.number == 1 && part.contents.data) name = part.contents;
    if (part.number == 2 && part.contents.data) message = part.contents;
  }
  return visit(context, name, message);
}

bool record_visit(Bytes record, uint32_t field, EntryVisitor visit, void *context) {
  for (Record map, entry; record.size;) {
    if (!take_record(&record, &map)) return false;
    while (map.number == field && map.contents.size) {
      if (!take_record(&map.contents, &entry) || entry.number != 1 || !entry.contents.data ||
          !visit_entry(entry.contents, visit, context))
        return false;
    }
  }
  return true;
}

// How many values a field of a list holds, or -1. Numbers come packed or one by one.
static int64_t count_values(const Record *field, DType type) {
  const Bytes packed = field->contents;
  if (!packed.data) {
    const ProtobufCWireType single =
        type == DT_FLOAT ? PROTOBUF_C_WIRE_TYPE_32BIT : PROTOBUF_C_WIRE_TYPE_VARINT;
    return type != DT_STRING && field->wire_type == single ? 1 : -1;
  }
  if (type == DT_STRING) return 1;
  if (type == DT_FLOAT)
    return packed.size % sizeof(float) ? -1 : (int64_t)(packed.size / sizeof(float));
  int64_t count = 0;
  uint64_t value;
  for (Bytes rest = packed; rest.size; count++) {
    if (!take_varint(&rest, &value)) return -1;
  }
  return count;
}

bool feature_parse(Bytes message, Feature *feature) {
  static const DType types[] = {DT_INVALID, DT_STRING, DT_FLOAT, DT_INT64};
  *feature = (Feature){0};
  Record field;
  while (message.size) {
    if (!take_record(&message, &field) || field.number > 3 || !field.contents.data) return false;
    *feature = (Feature){field.contents, 0, types[field.number]};
  }
  for (Bytes rest = feature->list; rest.size;) {
    const int64_t count =
        take_record(&rest, &field) && field.number == 1 ? count_values(&field, feature->type) : -1;
    if (count < 0) return false;
    feature->count += count;
  }
  return true;
}

bool feature_read(const Feature *feature, void *elements) {
  char *next = elements;
  Record field;
  for (Bytes rest = feature->list; rest.size && take_record(&rest, &field);) {
    if (feature->type == DT_STRING) {
      if (!string_set((String *)next, field.contents)) return false;
      next += sizeof(String);
    } else if (!field.contents.data) {
      memcpy(next, &field.scalar, dtype_size(feature->type));
      next += dtype_size(feature->type);
    } else if (feature->type == DT_FLOAT) {
      memcpy(next, field.contents.data, field.contents.size);
      next += field.contents.size;
    } else {
      for (; field.contents.size; next += sizeof(uint64_t))
        take_varint(&field.contents, (uint64_t *)next);
    }
  }
  return true;
}
