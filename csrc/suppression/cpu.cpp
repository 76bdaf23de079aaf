// Edge NMS in one pass over the map; `pixel.h` has the arithmetic.
//
// A tile and its halo are copied with their borders reflected, and the planes made from them stay
// in L2. Lanes are neighbours in a row.
#include "common/simd.h"
#include "common/threads.h"
#include "suppression/params.h"
#include "suppression/pixel.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kTileWidth = 256, kTileHeight = 48;
// The margin keeps a tile's pixels aligned, and takes the vectors that overrun a row.
constexpr int kMargin = 32, kStride = kTileWidth + 2 * kMargin + 16;
constexpr int kPlaneSize = (kTileHeight + 2 * kInputHalo) * kStride;

struct Plane {
  const float* centre;
  EDGEKIT_INLINE Floats operator()(int dx, int dy) const {
    return load(centre + dy * kStride + dx);
  }
};

// Fills a tile and `halo` rows above and below; `columns` more either side are rounded up to
// vectors.
template <class Value>
EDGEKIT_INLINE void fill(float* plane, int width, int height, int columns, int halo,
                         const Value& value) {
  for (int y = -halo; y < height + halo; ++y)
    for (int x = -ceil_div(columns, kLanes) * kLanes; x < width + columns; x += kLanes)
      store(plane + y * kStride + x, value(y * kStride + x));
}

template <bool Bsds>
void suppress_tile(const EdgeNmsParams& p, int64_t image, int left, int top) {
  const int width = smaller(kTileWidth, p.width - left),
            height = smaller(kTileHeight, p.height - top);
  float* input =
      static_cast<float*>(scratch(3 * sizeof(float) * kPlaneSize)) + kInputHalo * kStride + kMargin;
  float *blur = input + kPlaneSize, *ridge = blur + kPlaneSize;

  const int begin = larger(-kInputHalo, -left), end = smaller(width + kInputHalo, p.width - left);
  for (int y = -kInputHalo; y < height + kInputHalo; ++y) {
    const float* from = p.input + (image * p.height + reflect(top + y, p.height)) * p.width;
    float* to = input + y * kStride;
    // Spare lanes get zeros: what another kernel left there may be denormal, which is slow.
    __builtin_memset(to - kMargin, 0, sizeof(float) * kMargin);
    __builtin_memset(to + width, 0, sizeof(float) * kMargin);
    for (int x = -kInputHalo; x < begin; ++x) to[x] = from[reflect(left + x, p.width)];
    __builtin_memcpy(to + begin, from + left + begin, sizeof(float) * (end - begin));
    for (int x = end; x < width + kInputHalo; ++x) to[x] = from[reflect(left + x, p.width)];
  }
  if (Bsds)
    fill(ridge, width, height, kSourceHalo, kSourceHalo,
         [=](int i) EDGEKIT_LAMBDA { return bsds_ridge(Plane{input + i}); });
  float *source = Bsds ? ridge : input, *spare = Bsds ? input : ridge;
  fill(spare, width, height, kSourceHalo, kBlurHalo, [=](int i) EDGEKIT_LAMBDA {
    return triangle<Bsds>([=](int d) EDGEKIT_LAMBDA { return load(source + i + d * kStride); });
  });
  fill(blur, width, height, kBlurHalo, kBlurHalo, [=](int i) EDGEKIT_LAMBDA {
    return triangle<Bsds>([=](int d) EDGEKIT_LAMBDA { return load(spare + i + d); });
  });
  if (!Bsds) {
    fill(ridge, width, height, 1, 1,
         [=](int i) EDGEKIT_LAMBDA { return thin_ridge(load(input + i), Plane{blur + i}); });
    // Nothing outside the image outdoes a line on its border.
    for (int y = -1; y <= height; ++y) {
      float* row = ridge + y * kStride;
      if (top + y < 0 || top + y == p.height)
        __builtin_memset(row - 1, 0, sizeof(float) * (width + 2));
      if (left == 0) row[-1] = 0;
      if (left + width == p.width) row[width] = 0;
    }
  }

  Floats lane;
  for (int i = 0; i < kLanes; ++i) lane[i] = float(i);
  const int last_x = p.width - 1 - left, last_y = p.height - 1 - top;
  for (int y = 0; y < height; ++y) {
    float* to = p.output + (image * p.height + top + y) * p.width + left;
    for (int x = 0, i = y * kStride; x < width; x += kLanes, i += kLanes) {
      const Floats value = Bsds
                               ? bsds_pixel(Plane{ridge + i}, Plane{blur + i},
                                            float(left + x) + lane, float(last_x - x) - lane,
                                            float(top + y) - Floats{}, float(last_y - y) - Floats{})
                               : thin_pixel(Plane{ridge + i}, Plane{blur + i}, load(input + i));
      store_some(to + x, value, width - x);
    }
  }
}

}  // namespace

void edge_nms(const EdgeNmsParams& p, int threads) {
  const int across = ceil_div(p.width, kTileWidth), down = ceil_div(p.height, kTileHeight);
  parallel_for(int64_t(p.batch) * down * across, threads, [&](int64_t task) {
    (p.bsds ? suppress_tile<true> : suppress_tile<false>)(p, task / across / down,
                                                          task % across * kTileWidth,
                                                          task / across % down * kTileHeight);
  });
}

}  // namespace edgekit::EDGEKIT_ISA
