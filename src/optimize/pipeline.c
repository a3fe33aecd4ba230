// The order of the passes.
#include "base/interrupt.h"
#include "base/macros.h"
#include "optimize/passes.h"

static const Pass passes[] = {
    graph_tidy,
    convert_loops_to_scans,
    // Remove what does nothing.
    drop_repeats,
    lower_einsums,
    simplify,
    merge_duplicates,

    // Give each operation one spelling.
    respell,
    dilate_convolutions,

    // Recognise what is written out in several nodes.
    recognise_normalizations,
    fuse_attention,
    recognise_activations,
    merge_turns,

    // Fuse products and convolutions with their neighbours.
    shorten_gradients,
    fuse_layers,
    hoist_strides,
    absorb_concats,
    fuse_bottlenecks,

    // Fuse the element-wise work that is left.
    fuse_gates,
    fuse_pointwise,

    drop_unread_rows,
};

bool optimize_graph(Graph *graph, Error *error) {
  for (int i = 0; i < COUNT_OF(passes); i++) {
    if (!may_go_on(error) || !passes[i](graph, error)) return false;
  }
  return true;
}
