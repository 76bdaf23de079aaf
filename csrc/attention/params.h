#pragma once

#include "common/matrix.h"

namespace edgekit {

// A stage of attention blocks, in float32. `channels`, `hidden` and `head` are multiples of 16.
struct AttentionParams {
  const float* input;  // batch × height × width × channels
  float* output;       // the same
  float* workspace;    // of `attention_workspace` floats
  // For each block: qkv, proj, fc1 and fc2, each in panels and followed by its bias; the two
  // residual scales; StarReLU's scale and bias, padded to 16; and an outsider's key and value.
  const float* weights;
  int batch, height, width, channels, hidden, blocks;
  int head;       // channels in a head
  int pool;       // keys and values are means over squares of this side
  bool gelu;      // in place of StarReLU
  int outsiders;  // tokens that pad each image, and are attended to
  Arithmetic arithmetic;
};

// What lies between two attentions on a GPU, in 16 bits: the end of one block, and the start of the
// next. Their weights are as above, with the matrices in tensor-core fragments.
struct AttentionStepParams {
  const void* input;     // tokens × channels
  const void* attended;  // the same, for `ending`
  void* output;          // the same, from `ending`; it may be the input
  void* queries;         // the same, from `next`
  void* memory;          // tokens × 2·channels: the keys and values from `next`
  const void* ending;    // a block's weights, or null
  const void* next;      // likewise
  int64_t tokens;
  int channels, hidden;
  Precision precision;
};

constexpr int kGpuHead = 32;  // channels

// The attention itself on a GPU, in 16 bits.
struct AttendParams {
  const void* queries;  // batch × height × width × channels
  const void* memory;   // batch × height × width × 2·channels: keys, then values
  void* attended;       // as the queries
  int batch, height, width, channels;
  int pool;
  Precision precision;
};

template <class T>
struct Linear {
  const T *weights, *bias;
  int depth, columns;
};

template <class T>
struct AttentionBlock {
  Linear<T> qkv, proj, fc1, fc2;
  const T *scale1, *scale2, *star, *outsider;
  const T* end;  // where the next block's weights start
};

template <class T>
inline __attribute__((always_inline)) AttentionBlock<T> attention_block(
    const T* weights, int channels, int hidden, Arithmetic arithmetic = Arithmetic::kFloat32) {
  const auto take = [&](int64_t count) __attribute__((always_inline)) {
    const T* start = weights;
    weights += count;
    return start;
  };
  const auto linear = [&](int depth, int columns) __attribute__((always_inline)) {
    return Linear<T>{take(matrix_size(arithmetic, depth, columns)), take(columns), depth, columns};
  };
  AttentionBlock<T> block;
  block.qkv = linear(channels, 3 * channels);
  block.proj = linear(channels, channels);
  block.fc1 = linear(channels, hidden);
  block.fc2 = linear(hidden, channels);
  block.scale1 = take(channels);
  block.scale2 = take(channels);
  block.star = take(16);
  block.outsider = take(2 * channels);
  block.end = weights;
  return block;
}

// Room for one image's queries, keys and values, and for the last two again as matrices.
EDGEKIT_INLINE int64_t attention_workspace(int64_t tokens, int channels) {
  return (3 * tokens + 2 * (tokens + kPanel) + 1) * channels;
}

void attend_cuda(const AttendParams&, int device, void* stream);
void attention_step_cuda(const AttentionStepParams&, int device, void* stream);

}  // namespace edgekit
