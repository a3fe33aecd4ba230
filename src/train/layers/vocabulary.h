// Looks tokens up in a layer's vocabulary, with no table, so that the layer has no state to save.
#pragma once

#include "train/layer.h"

// `type` is "int" or "string". A token setting is a list, so that it may be absent.
#define VOCABULARY(type, mask, unknown)                                                          \
  "max_tokens: int >= 0 = 0; num_oov_indices: int >= 0 = 1; mask_token: list(" type ") = [" mask \
  "]; "                                                                                          \
  "oov_token: list(" type ") = [" unknown "]; vocabulary: list(" type                            \
  ") = []; "                                                                                     \
  "vocabulary_size: int >= 0 = 0; pad_to_max_tokens: bool = false; "                             \
  "oov_method: {'floormod', 'farmhash'} = 'floormod'; "

// The int64 index of each token, for a kind with VOCABULARY and an "output_mode". Sets the number
// of indices. Unless the mode is "int", the mask token gets that number, which no encoding shows.
Term layer_look_up(LayerCall *call, Term tokens, int64_t *index_count);
