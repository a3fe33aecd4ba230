// Importing and each pass stop midway through a large graph, and leave all usable.
#include "base/interrupt.h"
#include "base/macros.h"
#include "base/memory.h"
#include "graph/export.h"
#include "graph/import.h"
#include "optimize/inline.h"
#include "optimize/passes.h"
#include "optimize/spread.h"
#include "support/graphs.h"

enum { NODES = 3000 };

static const _Atomic uint64_t cancellations = 1;
static const Interrupt due = {.cancellations = &cancellations};
static Error error;

static Value long_chain(void) {
  Graph *graph = test_graph();
  Value x = add_placeholder(graph, DT_FLOAT, SHAPE(2));
  for (int i = 0; i < NODES; i++) x = add_op(graph, "Neg", VALUES(x), NO_ATTRS);
  return x;
}

static void an_import_stops(void **state) {
  Bytes bytes;
  assert_ok(graph_export(long_chain().node->graph, false, &bytes, &error), &error);
  Graph *graph = test_graph();
  current_interrupt = &due;
  const bool ok = graph_import(graph, bytes, NULL, NULL, &error);
  current_interrupt = NULL;
  assert_fails(ok, &error, CODE_CANCELLED, "cancelled");
  assert_int_equal(graph->nodes.count, 0);
  assert_ok(graph_import(graph, bytes, NULL, NULL, &error), &error);
  assert_int_equal(graph->nodes.count, NODES + 1);
  mem_free((void *)bytes.data);
}

static bool spread(Graph *graph, Error *problem) { return spread_work(graph, 2, problem); }

static void passes_stop(void **state) {
  const Value end = long_chain();
  const Graph *source = end.node->graph;
  const Endpoints endpoints = {.feeds = VALUES(node_output(source->nodes.items[0], 0)),
                               .fetches = VALUES(end)};
  Graph *graph = inline_graph(source, &endpoints, &error);
  assert_ok(graph, &error);
  const Pass passes[] = {simplify,       merge_duplicates, fuse_layers,
                         fuse_pointwise, drop_unread_rows, spread};
  for (int i = 0; i < COUNT_OF(passes); i++) {
    current_interrupt = &due;
    const bool ok = passes[i](graph, &error);
    current_interrupt = NULL;
    assert_fails(ok, &error, CODE_CANCELLED, "cancelled");
  }
  graph_release(graph);
}

TEST_MAIN(cmocka_unit_test(an_import_stops), cmocka_unit_test(passes_stop))
