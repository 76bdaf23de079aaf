#pragma once

#include "common/portable.h"

namespace edgekit {

struct OpponentParams {
  Strided pixels;       // batch × 3 × height × width, uint8 or float32
  const float* matrix;  // 3 × 3, from RGB
  float* output;        // batch × 3 × out_height × out_width, which is at least the image's size
  int batch, height, width;
  int out_height, out_width;
  bool bytes;
};

constexpr int kTextonFeatures = 5;

struct CueLabelsParams {
  const float* planes;      // batch × 3 × height × width
  const float* finer;       // batch × derivatives × 2·height × 2·width
  const float* dictionary;  // textons × kTextonFeatures
  uint8_t* labels;          // batch × 4 × height × width
  int batch, height, width;
  int derivatives;
  int features[kTextonFeatures];  // which of the derivatives a texton is made from
  int textons, bins;
  float colour_knee, feature_knee;
};

void opponent_cuda(const OpponentParams&, int device, void* stream);
void cue_labels_cuda(const CueLabelsParams&, int device, void* stream);

}  // namespace edgekit
