// Edge NMS. `pixel.h` has the arithmetic of the first pass, and `climb.h` that of the second.
//
// A tile and its halo are copied with their borders reflected, and the planes made from them stay
// in L2. Lanes are neighbours in a row.
#include "common/simd.h"
#include "common/threads.h"
#include "suppression/climb.h"
#include "suppression/params.h"
#include "suppression/pixel.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kTileWidth = 256;
constexpr int kTileHeight = 48;
// The margin keeps a tile's pixels aligned, and takes the vectors that overrun a row.
constexpr int kMargin = 32;
constexpr int kStride = kTileWidth + 2 * kMargin + 16;
constexpr int kPlaneSize = (kTileHeight + 2 * kInputHalo) * kStride;

struct Plane {
  const float* centre;
  int stride = kStride;
  EDGEKIT_INLINE Floats operator()(int dx, int dy) const { return load(centre + dy * stride + dx); }
};

struct Tile {
  int64_t image;
  int left, top, width, height;
};

// Fills a tile and `rows` more above and below. The `columns` more either side are rounded up to
// vectors.
template <class Value>
EDGEKIT_INLINE void fill(float* plane, Tile tile, int columns, int rows, const Value& value) {
  for (int y = -rows; y < tile.height + rows; ++y)
    for (int x = -ceil_div(columns, kLanes) * kLanes; x < tile.width + columns; x += kLanes)
      store(plane + y * kStride + x, value(y * kStride + x));
}

void copy_input(const EdgeNmsParams& p, Tile tile, float* plane) {
  const int begin = larger(-kInputHalo, -tile.left);
  const int end = smaller(tile.width + kInputHalo, p.width - tile.left);
  for (int y = -kInputHalo; y < tile.height + kInputHalo; ++y) {
    const int64_t row = tile.image * p.height + reflect(tile.top + y, p.height);
    const float* from = p.input + row * p.width;
    float* to = plane + y * kStride;
    // Spare lanes get zeros: what another kernel left there may be denormal, which is slow.
    __builtin_memset(to - kMargin, 0, sizeof(float) * kMargin);
    __builtin_memset(to + tile.width, 0, sizeof(float) * kMargin);
    for (int x = -kInputHalo; x < begin; ++x) to[x] = from[reflect(tile.left + x, p.width)];
    __builtin_memcpy(to + begin, from + tile.left + begin, sizeof(float) * (end - begin));
    for (int x = end; x < tile.width + kInputHalo; ++x)
      to[x] = from[reflect(tile.left + x, p.width)];
  }
}

// Zeroes a plane just outside the image, so that nothing there outdoes a line on the border.
void clear_outside(const EdgeNmsParams& p, Tile tile, float* plane) {
  for (int y = -1; y <= tile.height; ++y) {
    float* row = plane + y * kStride;
    if (tile.top + y < 0 || tile.top + y == p.height)
      __builtin_memset(row - 1, 0, sizeof(float) * (tile.width + 2));
    if (tile.left == 0) row[-1] = 0;
    if (tile.left + tile.width == p.width) row[tile.width] = 0;
  }
}

template <bool Bsds>
void suppress_tile(const EdgeNmsParams& p, Tile tile) {
  float* planes = static_cast<float*>(scratch(3 * sizeof(float) * kPlaneSize));
  float* input = planes + kInputHalo * kStride + kMargin;
  float* blur = input + kPlaneSize;
  float* ridge = blur + kPlaneSize;

  copy_input(p, tile, input);
  if (Bsds)
    fill(ridge, tile, kSourceHalo, kSourceHalo,
         [=](int i) EDGEKIT_LAMBDA { return bsds_ridge(Plane{input + i}); });
  float* source = Bsds ? ridge : input;
  float* spare = Bsds ? input : ridge;
  fill(spare, tile, kSourceHalo, kBlurHalo, [=](int i) EDGEKIT_LAMBDA {
    return triangle<Bsds>([=](int d) EDGEKIT_LAMBDA { return load(source + i + d * kStride); });
  });
  fill(blur, tile, kBlurHalo, kBlurHalo, [=](int i) EDGEKIT_LAMBDA {
    return triangle<Bsds>([=](int d) EDGEKIT_LAMBDA { return load(spare + i + d); });
  });
  if (!Bsds) {
    fill(ridge, tile, 1, 1,
         [=](int i) EDGEKIT_LAMBDA { return thin_ridge(load(input + i), Plane{blur + i}); });
    clear_outside(p, tile, ridge);
  }

  Floats lane;
  for (int i = 0; i < kLanes; ++i) lane[i] = float(i);
  for (int y = 0; y < tile.height; ++y) {
    const int row = tile.top + y;
    float* output = p.output + (tile.image * p.height + row) * p.width + tile.left;
    for (int x = 0; x < tile.width; x += kLanes) {
      const int i = y * kStride + x;
      const int column = tile.left + x;
      Floats value;
      if (Bsds) {
        value = bsds_pixel(Plane{ridge + i}, Plane{blur + i}, float(column) + lane,
                           float(p.width - 1 - column) - lane, float(row) - Floats{},
                           float(p.height - 1 - row) - Floats{});
      } else {
        value = thin_pixel(Plane{ridge + i}, Plane{blur + i}, load(input + i));
        if (p.terrain)
          store_some(terrain_at(p, tile.image, column, row), terrain_value(load(ridge + i), value),
                     tile.width - x);
      }
      store_some(output + x, value, tile.width - x);
    }
  }
}

void clear_frame(const EdgeNmsParams& p, int64_t image) {
  __builtin_memset(terrain_at(p, image, -1, -1), 0, sizeof(float) * (p.width + 2));
  __builtin_memset(terrain_at(p, image, -1, p.height), 0, sizeof(float) * (p.width + 2));
  for (int y = 0; y < p.height; ++y) {
    *terrain_at(p, image, -1, y) = 0;
    *terrain_at(p, image, p.width, y) = 0;
  }
}

// Few pixels start a climb, so vectors find them, and only the climbs are scalar.
void close_outlines(const EdgeNmsParams& p, Tile tile) {
  Floats lane_bit;
  for (int i = 0; i < kLanes; ++i) lane_bit[i] = float(1 << i);
  const auto bits_of = [=](auto mask)
                           EDGEKIT_LAMBDA { return unsigned(sum(mask ? lane_bit : Floats{})); };
  const int right = tile.left + tile.width;
  for (int y = tile.top; y < tile.top + tile.height; ++y) {
    const float* input = p.input + (tile.image * p.height + y) * p.width;
    int x = tile.left;
    for (; x + kLanes <= right; x += kLanes) {
      const unsigned strong = bits_of(load(input + x) > kClimbFloor);
      if (!strong) continue;
      const auto starts = find_starts(Plane{terrain_at(p, tile.image, x, y), p.width + 2});
      unsigned bits = strong & bits_of(starts.saddle | starts.crest_end);
      for (; bits; bits &= bits - 1) {
        const int lane = __builtin_ctz(bits);
        climb_from(p, tile.image, x + lane, y,
                   {bool(starts.saddle[lane]), bool(starts.crest_end[lane])});
      }
    }
    for (; x < right; ++x) close_outlines_at(p, tile.image, x, y);
  }
}

void each_tile(const EdgeNmsParams& p, int threads, void (*pass)(const EdgeNmsParams&, Tile)) {
  const int across = ceil_div(p.width, kTileWidth);
  const int down = ceil_div(p.height, kTileHeight);
  parallel_for(int64_t(p.batch) * down * across, threads, [&](int64_t task) {
    const int left = task % across * kTileWidth;
    const int top = task / across % down * kTileHeight;
    pass(p, Tile{.image = task / across / down,
                 .left = left,
                 .top = top,
                 .width = smaller(kTileWidth, p.width - left),
                 .height = smaller(kTileHeight, p.height - top)});
  });
}

}  // namespace

void edge_nms(const EdgeNmsParams& p, int threads) {
  if (p.protocol == NmsProtocol::kBsds) return each_tile(p, threads, suppress_tile<true>);
  if (p.protocol == NmsProtocol::kCrests) return each_tile(p, threads, suppress_tile<false>);
  for (int image = 0; image < p.batch; ++image) clear_frame(p, image);
  each_tile(p, threads, suppress_tile<false>);
  each_tile(p, threads, close_outlines);
}

}  // namespace edgekit::EDGEKIT_ISA
