// The passes that run for each set of input shapes. pipeline.c gives their order.
#pragma once

#include "optimize/rewrite.h"

typedef bool (*Pass)(Graph *graph, Error *error);

bool drop_repeats(Graph *graph, Error *error);
bool simplify(Graph *graph, Error *error);
bool merge_duplicates(Graph *graph, Error *error);
bool dilate_convolutions(Graph *graph, Error *error);
bool shorten_gradients(Graph *graph, Error *error);
bool fuse_layers(Graph *graph, Error *error);
bool hoist_strides(Graph *graph, Error *error);
bool absorb_concats(Graph *graph, Error *error);
bool fuse_bottlenecks(Graph *graph, Error *error);
bool respell(Graph *graph, Error *error);
bool recognise_activations(Graph *graph, Error *error);
bool lower_einsums(Graph *graph, Error *error);
bool recognise_normalizations(Graph *graph, Error *error);
bool fuse_attention(Graph *graph, Error *error);
bool merge_turns(Graph *graph, Error *error);
bool drop_unread_rows(Graph *graph, Error *error);
bool fuse_gates(Graph *graph, Error *error);
bool fuse_pointwise(Graph *graph, Error *error);

// Runs them all.
bool optimize_graph(Graph *graph, Error *error);

// Turns counted loops over lists into _Scan, and moves work out of them.
bool convert_loops_to_scans(Graph *graph, Error *error);
