// χ² = Σ (g − h)² / (g + h) / 2N, for the label counts g and h of two half-discs of N pixels.
//
// Counts slide along the row, and lanes are bins. A tile holds each label four times over, so one
// broadcast load and one byte comparison turn it into a one-hot vector: the change in a histogram
// is summed in a register, with no scatter and no dependence on the data. Several pixels go at
// once, and their sums over the bins are transposed into one vector of output. g + h is the whole
// disc for every orientation, so one reciprocal a bin serves them all.
#include <utility>

#include "common/simd.h"
#include "common/threads.h"
#include "halfdisc/taps.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kTileHeight = 16;

// Slides 4·N bins along a row, N pixels at a time.
template <int N>
class Slider {
  using Bytes = Vector<uint8_t, 4 * N>;
  using Shorts = Vector<int16_t, 2 * N>;
  using Words = Vector<uint32_t, N>;
  using Ints = Vector<int32_t, N>;
  using V = Vector<float, N>;

  struct Counts {
    Shorts even, odd;  // bins

    EDGEKIT_INLINE void add(Bytes change) {
      even += Shorts(Vector<uint16_t, 2 * N>(change) << 8) >> 8;
      odd += Shorts(change) >> 8;
    }
    // The counts times 2¹⁶, in an order that is the same for all of them.
    EDGEKIT_INLINE void scaled(V (&out)[4]) const {
      const Words parts[] = {Words(even) << 16, Words(even) & 0xffff0000, Words(odd) << 16,
                             Words(odd) & 0xffff0000};
      EDGEKIT_UNROLL for (int j = 0; j < 4; ++j) out[j] =
          __builtin_convertvector(Ints(parts[j]), V);
    }
  };

  template <size_t... I>
  static EDGEKIT_INLINE V add_pairs(V a, V b, std::index_sequence<I...>) {
    return __builtin_shufflevector(a, b, 2 * I...) + __builtin_shufflevector(a, b, 2 * I + 1 ...);
  }

  // Lane i of the result is the sum of v[i]'s lanes.
  template <int Count>
  static EDGEKIT_INLINE V sum_each(const V* v) {
    if constexpr (Count == 1) {
      return *v;
    } else if constexpr (N == 8 && Count <= 4) {
      // Shuffles within 128-bit halves are the cheap ones.
      const V a = sum_each<Count / 2>(v), b = sum_each<Count / 2>(v + Count / 2);
      return __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +
             __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
    } else if constexpr (N == 8) {
      const V a = sum_each<4>(v), b = sum_each<4>(v + 4);
      return __builtin_shufflevector(a, b, 0, 1, 2, 3, 12, 13, 14, 15) +
             __builtin_shufflevector(a, b, 4, 5, 6, 7, 8, 9, 10, 11);
    } else {
      return add_pairs(sum_each<Count / 2>(v), sum_each<Count / 2>(v + Count / 2),
                       std::make_index_sequence<N>{});
    }
  }

  // −1 in the label's bin, and 0 in the rest. The label is broadcast as a float, because the
  // processor does that as part of the load.
  static EDGEKIT_INLINE Bytes matches(const uint32_t* label, Bytes bins) {
    return Bytes(Bytes(load<float>(label) - V{}) == bins);
  }

  template <int Sign>
  static EDGEKIT_INLINE void count(Taps taps, const uint32_t* centre, Bytes bins,
                                   Bytes (&sums)[N]) {
    for (const int* tap = taps.begin; tap != taps.end; ++tap) {
      const uint32_t* labels = centre + *tap;
      EDGEKIT_UNROLL for (int x = 0; x < N; ++x) {
        const Bytes minus_one_hot = matches(labels + x, bins);
        sums[x] = Sign > 0 ? sums[x] - minus_one_hot : sums[x] + minus_one_hot;
      }
    }
  }

  const HalfdiscParams& p_;
  const DiscTaps* discs_;
  Bytes bins_;
  Counts whole_[kMaxRadii];
  Counts half_[kMaxRadii][kMaxOrientations];

 public:
  // Counts the discs around `centre` in full.
  Slider(const HalfdiscParams& p, const DiscTaps* discs, int first_bin, const uint32_t* centre)
      : p_(p), discs_(discs) {
    uint8_t bins[4 * N];
    for (int b = 0; b < 4 * N; ++b) bins[b] = uint8_t(first_bin + b);
    bins_ = load<Bytes>(bins);
    const int n = p.orientations;
    for (int r = 0; r < p.radii; ++r) {
      Counts wedges[2 * kMaxOrientations];
      Counts half{}, whole{};
      for (int w = 0; w < 2 * n; ++w) {
        Counts wedge{};
        for (const int *tap = discs[r].wedge[w].begin, *end = discs[r].wedge[w].end; tap != end;) {
          Bytes some{};
          for (int i = 0; i < 127 && tap != end; ++i) some -= matches(centre + *tap++, bins_);
          wedge.add(some);
        }
        wedges[w] = wedge;
        whole.even += wedge.even;
        whole.odd += wedge.odd;
        if (w == n - 1) half = whole;
      }
      whole_[r] = whole;
      for (int k = 0; k < n; ++k) {
        half_[r][k] = half;
        half.even += wedges[k + n].even - wedges[k].even;
        half.odd += wedges[k + n].odd - wedges[k].odd;
      }
    }
  }

  // Moves over the N pixels from `centre` on, and adds these bins' terms to their rows of `out`.
  void advance(const uint32_t* centre, float* out, bool first) {
    const int n = p_.orientations;
    const Bytes bins = bins_;
    Bytes crossed[kMaxOrientations][N];
    for (int r = 0; r < p_.radii; ++r) {
      const DiscTaps& disc = discs_[r];
      // rim[w] is the change at the rim of the wedges before w.
      Bytes rim[2 * kMaxOrientations + 1][N];
      Bytes sums[N] = {};
      for (int w = 0;; ++w) {
        EDGEKIT_UNROLL for (int x = 0; x < N; ++x) rim[w][x] = sums[x];
        if (w >= 2 * n) break;
        count<+1>(disc.entering[w], centre, bins, sums);
        count<-1>(disc.leaving[w], centre, bins, sums);
      }

      Counts wholes[N];
      Counts whole = whole_[r];
      V reciprocal[N][4];
      for (int x = 0; x < N; ++x) {
        whole.add(sums[x]);
        wholes[x] = whole;
        V total[4];
        whole.scaled(total);
        EDGEKIT_UNROLL for (int j = 0; j < 4; ++j) reciprocal[x][j] = 1 / larger(total[j], 1 + V{});
      }
      whole_[r] = whole;

      const float scale = 0x1p-17f / float(disc.half_area);
      for (int k = 0; k < n; ++k) {
        EDGEKIT_UNROLL for (int x = 0; x < N; ++x) sums[x] = r ? crossed[k][x] : Bytes{};
        count<+1>(disc.crossing[k], centre, bins, sums);
        EDGEKIT_UNROLL for (int x = 0; x < N; ++x) crossed[k][x] = sums[x];

        Counts half = half_[r][k];
        V terms[N];
        EDGEKIT_UNROLL for (int x = 0; x < N; ++x) {
          half.add(crossed[k][x] + rim[k + n][x] - rim[k][x]);
          V d[4];
          Counts{half.even + half.even - wholes[x].even, half.odd + half.odd - wholes[x].odd}
              .scaled(d);
          terms[x] = d[0] * d[0] * reciprocal[x][0];
          EDGEKIT_UNROLL for (int j = 1; j < 4; ++j) terms[x] += d[j] * d[j] * reciprocal[x][j];
        }
        half_[r][k] = half;
        float* to = out + (disc.index * n + k) * kTileStride;
        store(to, sum_each<N>(terms) * scale + (first ? V{} : load<V>(to)));
      }
    }
  }
};

template <int N>
void slide_row(const HalfdiscParams& p, const DiscTaps* discs, const uint32_t* labels, int width,
               float* out) {
  for (int bin = 0; bin < p.bins; bin += 4 * N) {
    Slider<N> slider(p, discs, bin, labels - 1);
    for (int x = 0; x < width; x += N) slider.advance(labels + x, out + x, bin == 0);
  }
}

void write_row(const HalfdiscParams& p, const float* rows, int64_t image, int64_t pixel,
               int width) {
  const int planes = p.radii * p.orientations;
  const int64_t area = int64_t(p.height) * p.width;
  const auto value = [&](int plane, int x) {
    return smaller(load<NarrowFloats>(rows + plane * kTileStride + x), 1 + NarrowFloats{});
  };
  if (p.reduction == Reduction::kNone) {
    for (int plane = 0; plane < planes; ++plane) {
      float* to = p.output + (image * planes + plane) * area + pixel;
      for (int x = 0; x < width; x += kNarrowLanes) store_some(to + x, value(plane, x), width - x);
    }
    return;
  }
  for (int x = 0; x < width; x += kNarrowLanes) {
    NarrowFloats result{};
    for (int plane = 0; plane < planes; ++plane) result = reduce(p, result, value(plane, x));
    store_some(p.output + image * area + pixel + x, result, width - x);
  }
}

}  // namespace

void halfdisc(const HalfdiscParams& p, int threads) {
  const DiscTaps* discs = plan_taps(p);
  const int across = ceil_div(p.width, kTileWidth), down = ceil_div(p.height, kTileHeight);
  // A row starts one pixel early, with a disc that is counted in full.
  const int reach = p.reach;
  const int margin = reach + 1;
  const int tile_rows = kTileHeight + 2 * reach;
  parallel_for(int64_t(p.batch) * down * across, threads, [&](int64_t task) {
    const int64_t image = task / across / down;
    const int left = task % across * kTileWidth, top = task / across % down * kTileHeight;
    const int width = smaller(kTileWidth, p.width - left);
    const int height = smaller(kTileHeight, p.height - top);
    auto* tile =
        static_cast<uint32_t*>(scratch(4 * kTileStride * (tile_rows + p.radii * p.orientations)));
    auto* rows = reinterpret_cast<float*>(tile + tile_rows * kTileStride);

    const int begin = larger(-margin, -left), end = smaller(width + reach, p.width - left);
    for (int y = 0; y < height + 2 * reach; ++y) {
      const uint8_t* from =
          p.labels + (image * p.height + reflect_101(top + y - reach, p.height)) * p.width;
      uint32_t* to = tile + y * kTileStride + margin;
      for (int x = -margin; x < begin; ++x)
        to[x] = from[reflect_101(left + x, p.width)] * 0x01010101u;
      for (int x = begin; x < end; ++x) to[x] = from[left + x] * 0x01010101u;
      for (int x = end; x < width + reach; ++x)
        to[x] = from[reflect_101(left + x, p.width)] * 0x01010101u;
    }
    for (int y = 0; y < height; ++y) {
      const uint32_t* labels = tile + (y + reach) * kTileStride + margin;
      if (p.bins > 4 * kNarrowLanes)
        slide_row<kLanes>(p, discs, labels, width, rows);
      else
        slide_row<kNarrowLanes>(p, discs, labels, width, rows);
      write_row(p, rows, image, int64_t(top + y) * p.width + left, width);
    }
  });
}

}  // namespace edgekit::EDGEKIT_ISA
