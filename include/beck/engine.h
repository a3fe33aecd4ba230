// Engines. Beck runs on its native engine unless the options of a scope, a model or a session say
// otherwise. All three have these fields:
//
//   engine    "native", "libtensorflow" for the real library as the dynamic linker finds it, or a
//             path to that library. NULL stands for the scope's engine.
//   config    A serialized ConfigProto. The native engine heeds its threads, and a session's
//             time-out.
//
// Those of scopes and models also have:
//
//   device    Where ops that ask for no device run, such as "GPU:0". It must be one that
//             beck_devices lists. NULL leaves that to the engine.
//
// Handles, lifetimes and errors are the same on both engines, and tensors pass between them. But on
// libtensorflow, a model is confined to no folder and keeps to no memory budget.
#pragma once

#include <beck/types.h>

// Adds the custom ops of a shared library that was built for libtensorflow, for the whole process.
// The scope's engine must be that one. The library's code runs with all the program's rights.
BECK_API void beck_op_library_load(beck_scope scope, const char *path);

// A vector of strings such as "/job:localhost/replica:0/task:0/device:CPU:0": the devices of the
// scope's engine, and those of a session, which may be a whole cluster's.
BECK_API beck_tensor beck_devices(beck_scope scope);
BECK_API beck_tensor beck_session_devices(beck_scope scope, beck_session session);
