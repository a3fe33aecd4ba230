// Sessions and programs on libtensorflow: see EngineKind.
#pragma once

#include "runtime/engine.h"

bool tf_session_open(SessionCore *core, Error *error);
void tf_session_close(SessionCore *core);
void tf_session_drop_files(SessionCore *core);
bool tf_session_list_devices(SessionCore *core, Arena *arena, DeviceNames *names, Error *error);
bool tf_session_share_variables(SessionCore *core, bool begins, Error *error);

// TensorFlow stops a run only by closing its session. So the variables are taken out, and the next
// run starts a new one. A session with any other state is left open, and its runs fail at their
// end.
void tf_session_cancel(SessionCore *core);

Program *tf_program_create(SessionCore *core, const Endpoints *endpoints, Error *error);
