#pragma once

#include "common/portable.h"

namespace edgekit {

// A stage of attention blocks, in float32. `channels`, `hidden` and `head` are multiples of 16.
struct AttentionParams {
  const float* input;  // batch × height × width × channels
  float* output;       // the same
  float* workspace;    // of `attention_workspace` floats
  // For each block: qkv, proj, fc1 and fc2, each in panels and followed by its bias; the two
  // residual scales; and StarReLU's scale and bias, padded to 16.
  const float* weights;
  int batch, height, width, channels, hidden, blocks;
  int head;   // channels in a head
  int pool;   // keys and values are means over squares of this side
  bool gelu;  // in place of StarReLU
};

// Room for one image's queries, keys and values, and for the last two again as panels.
EDGEKIT_INLINE int64_t attention_workspace(int64_t tokens, int channels) {
  return (3 * tokens + 2 * (tokens + 15)) * channels;
}

}  // namespace edgekit
