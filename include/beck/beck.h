// Beck: TensorFlow for C programs. This header includes all the others, and is C99 and C++11.
//
//   beck_scope s = beck_scope_open(NULL);
//   beck_model model = beck_model_load(s, "digits", NULL);
//   beck_tensor scores = beck_model_call(s, model, beck_tensor_load(s, "seven.npy"));
//   beck_print(s, beck_argmax(s, scores, -1));
//   if (beck_failed(s)) fprintf(stderr, "%s\n", beck_error_message(s));
//   beck_scope_close(s);
//
// Three rules hold for every function that takes a scope:
// - The scope owns the handles that it returns. No function takes a handle away from its caller,
//   or keeps a pointer that it was given, unless it says so.
// - If it fails, it leaves the error in the scope, and gives zeroed handles, 0, NULL or "". While
//   the scope has an error it does nothing, and gives the same.
// - One thread at a time uses the scope and those nested in it. All other handles may be used from
//   many threads at once, and any handle may be closed from any thread at any time.
#pragma once

#include <beck/buffer.h>
#include <beck/control.h>
#include <beck/dlpack.h>
#include <beck/engine.h>
#include <beck/gradient.h>
#include <beck/graph.h>
#include <beck/graph_file.h>
#include <beck/host.h>
#include <beck/layer.h>
#include <beck/model.h>
#include <beck/network.h>
#include <beck/op.h>
#include <beck/ops.h>
#include <beck/optimizer.h>
#include <beck/records.h>
#include <beck/saving.h>
#include <beck/scope.h>
#include <beck/session.h>
#include <beck/tensor.h>
#include <beck/train.h>
#include <beck/variable.h>
