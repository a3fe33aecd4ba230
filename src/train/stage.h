// A private graph over weights that exist already: it is recorded once, and then run as a program.
#pragma once

#include "builder/recorder.h"
#include "runtime/session.h"
#include "train/trainable.h"

// It must not move while it is open. A zeroed one may be closed.
typedef struct {
  Sheet sheet;  // Errors stick to it. Its terms last until the stage is closed.
  Forward forward;
  ValueList feeds;
  Session *session;
  Program *program;
} Stage;

// `error` is used up to stage_finish.
void stage_open(Stage *stage, bool is_training, Error *error);
void stage_close(Stage *stage);

// The same in a graph of the caller's, which nothing else may use meanwhile.
void stage_open_in(Stage *stage, Graph *graph, bool is_training, Error *error);

// A handle for forward_bind. No other weight may have the name.
Term stage_declare(Sheet *sheet, const Weight *weight, const char *name);

// Adds the next feed.
Term stage_feed(Stage *stage, DType type, const Shape *shape);

// Adds a feed for each of the trainable's inputs, and gives its outputs. NULL after an error.
const Signal *stage_apply(Stage *stage, Trainable *trainable);

// Makes the session alone, for a caller that needs no program.
bool stage_start_session(Stage *stage, const SessionOptions *options);

// Makes the program, which also runs the pass's effects.
bool stage_finish(Stage *stage, Terms fetches, const SessionOptions *options);
