// The parts of the libtensorflow engine, as one kind.
#include "runtime/libtensorflow/engine.h"

#include "runtime/libtensorflow/eager.h"
#include "runtime/libtensorflow/library.h"
#include "runtime/libtensorflow/ops.h"
#include "runtime/libtensorflow/session.h"

static const EngineKind kind = {.find_op = tf_find_op,
                                .pack_ops = tf_pack_ops,
                                .load_ops = tf_load_ops,
                                .create_builder = tf_builder_create,
                                .create_program = tf_program_create,
                                .list_devices = tf_session_list_devices,
                                .cancel = tf_session_cancel,
                                .open_session = tf_session_open,
                                .close_session = tf_session_close,
                                .drop_files = tf_session_drop_files,
                                .share_variables = tf_session_share_variables};

const EngineKind *libtensorflow_kind(const char *path, Error *error) {
  return tf_load(path, error) && tf_index_ops(error) ? &kind : NULL;
}
