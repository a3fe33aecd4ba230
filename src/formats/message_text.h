// Protocol buffers in text form: .pbtxt files.
#pragma once

#include "formats/message.h"

// The descriptor of a GraphDef or of a SavedModel, if the text starts as one does. Otherwise NULL.
const ProtobufCMessageDescriptor *message_text_kind(Bytes text);

// Gives the binary form, in the arena. Fields that the schema lacks are left out. Malformed text
// fails with CODE_INVALID_ARGUMENT, and the message gives the line.
bool message_from_text(const ProtobufCMessageDescriptor *descriptor, Bytes text, Arena *arena,
                       Bytes *binary, Error *error);
