#pragma once

namespace edgekit {

// What the kernels take at most.
constexpr int kCombineOrientations = 8;
constexpr int kCombineHidden = 16;
constexpr int kCombineInputs = 32;
constexpr int kCombineBasis = 12;
constexpr int kCombineOutputs = 8;

// Maps are float32 and planar. An oriented map has a plane for each channel and orientation.
struct CombineParams {
  const float* derivatives;  // batch × basis × height × width
  const float* steering;     // filters × orientations × basis
  const float* cues;         // batch × cue_count × orientations × height × width
  const float* coarse;       // batch × handed × orientations × height/2 × width/2
  // hidden × 2·inputs, for the inputs and then their means; inputs = filters + cue_count + handed.
  const float *first, *first_bias;
  const float *second, *second_bias;  // outputs × hidden
  float* output;                      // batch × outputs × orientations × height × width
  int batch, height, width, orientations;
  int basis, filters, cue_count, handed, hidden, outputs;
};

void combine_cuda(const CombineParams&, int device, void* stream);

}  // namespace edgekit
