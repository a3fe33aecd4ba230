// Snapshots: large float32 values that never change, and so need not be held as they were loaded.
// Once one is packed for the matrix kernel, the packed form stands for it, and a reader has it
// rebuilt, bit for bit. Thread-safe.
//
// In a graph, `_Recall` reads one. Passes see only a constant that has not been computed yet.
#pragma once

#include "graph/op_call.h"
#include "tensor/object.h"

typedef struct Snapshot Snapshot;  // Starts with an Object.

bool suits_snapshot(const Tensor *value);

// Shares the value. With one reference, or NULL when out of memory.
Snapshot *snapshot_create(const Tensor *value);

// A number that no other snapshot has had.
int64_t snapshot_identity(const Snapshot *snapshot);

// Sets the value's data and storage. Fails only for lack of memory.
bool snapshot_read(Snapshot *snapshot, Tensor *value, Error *error);

// Runs a `_PackWeights` whose first input is the snapshot's value, which the caller must release
// unread afterwards. If no one else holds the value, the output takes its place.
bool snapshot_pack(Snapshot *snapshot, OpCall *call);
