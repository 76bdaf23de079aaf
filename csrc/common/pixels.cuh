// For kernels that give each pixel a thread.
#pragma once

#include "common/cuda.cuh"

namespace edgekit {

constexpr int kPixelThreads = 128;

// A block takes part of one row, which spares its threads a 64-bit division.
struct PixelOfThread {
  int64_t image;
  int64_t index;  // in the batch
  int y, x;
  bool inside;

  __device__ PixelOfThread(int height, int width) {
    const unsigned parts = ceil_div(width, kPixelThreads);
    const unsigned row = blockIdx.x / parts;
    image = row / height;
    y = row % height;
    x = blockIdx.x % parts * kPixelThreads + threadIdx.x;
    index = int64_t(row) * width + x;
    inside = x < width;
  }
};

template <class Params>
void launch_on_pixels(void (*kernel)(Params), int batch, int height, int width, int device,
                      void* stream, const Params& params) {
  const int64_t blocks = int64_t(batch) * height * ceil_div(width, kPixelThreads);
  launch(kernel, blocks, kPixelThreads, 0, device, stream, params);
}

__device__ __forceinline__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// A value of batch × channels × height × width pixels, which are uint8 or float32.
__device__ __forceinline__ float sample(const Strided& pixels, bool bytes, int64_t image,
                                        int channel, int y, int x) {
  const int64_t at = image * pixels.strides[0] + channel * pixels.strides[1] +
                     y * pixels.strides[2] + x * pixels.strides[3];
  return bytes ? static_cast<const uint8_t*>(pixels.data)[at]
               : static_cast<const float*>(pixels.data)[at];
}

}  // namespace edgekit
