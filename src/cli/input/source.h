// Sources give inputs one sample at a time: a table's row, a line of text, or a file of several.
#pragma once

#include "cli/command.h"

// What a source gives to one input.
typedef struct {
  int place;          // Among the signature's inputs.
  Tensor *sample;     // The latest. It has no batch dimension.
  bool is_unbatched;  // Nor has the input, which takes one sample in each run.
} Feed;

typedef struct Source Source;
struct Source {
  // Replaces each feed's sample and the caption, or sets `has_ended`.
  bool (*read)(Source *source, Error *error);
  // Called after each batch, if it is not NULL, to vouch for what has been read.
  bool (*check)(const Source *source, Error *error);
  const char *path;
  Feed *feeds;
  int feed_count;
  int batch_size;  // The most samples in a batch, unless the user says otherwise.
  bool has_ended;
  double progress;  // From 0 to 1, or 0 when unknown.
  // What tells the samples apart in the results, if anything does.
  const char *caption_name, *caption;
};

enum { ROWS_IN_BATCH = 1024, FILES_IN_BATCH = 16 };

// These last until the command ends, and are NULL after an error.

// A CSV or TSV file for the inputs at these places.
Source *table_source(Command *command, const Signature *signature, const int *places, int count,
                     const char *path);

// The lines of a text file, for a string input.
Source *line_source(Command *command, int place, const Port *port, const char *path);

// Images or sounds. A string input gets each file's bytes.
Source *file_source(Command *command, int place, const Port *port, Names paths);

// Whether file_source decodes a file that starts like this.
bool is_media(Bytes contents);

// Gives the feed's sample the shape that the input has after its batch dimension, if their sizes
// agree and the sample is a flat list.
void feed_fit(Feed *feed, const Port *port);
