// The hash functions that trained models depend on. Their results never change.
#pragma once

#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"

typedef uint64_t (*Fingerprint)(const char *data, size_t size);

// FarmHash's Fingerprint64, or NULL when its library is missing.
Fingerprint farmhash_load(Error *error);

// Combines two fingerprints as TensorFlow's feature crosses do.
uint64_t fingerprint_join(uint64_t first, uint64_t second);

// MurmurHash64A with TensorFlow's seed.
uint64_t murmur_hash(Bytes bytes);

// SipHash-2-4.
uint64_t sip_hash(const int64_t key[2], Bytes bytes);
