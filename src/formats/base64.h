// Base64, which carries bytes that are not text.
#pragma once

#include "base/text.h"

void base64_encode(Bytes bytes, Text *encoded);

// Takes the standard and the URL-safe alphabet, with or without padding. False if it is neither.
bool base64_decode(Bytes encoded, Text *bytes);
