// χ² = Σ (g − h)² / (g + h) / 2N, for the label counts g and h of two half-discs of N pixels.
//
// Lanes are the pixels of a row, a byte each, and their counts slide down a tile, one bin at a
// time. A load and a comparison find a bin's label under one tap for all of them. A bin that no
// disc of the row holds adds nothing and is passed over, which in a photo is most bins. g + h is
// the whole disc for every orientation, so one reciprocal serves them all.
#include "common/simd.h"
#include "common/threads.h"
#include "halfdisc/taps.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kTileWidth = 4 * kLanes;
constexpr int kTileHeight = 96;  // at most
constexpr int kRows = 4;         // that share the reading of the taps
constexpr int kLabels = 256;
static_assert(kTileWidth + 2 * kMaxRadius <= kTileStride);

using Bytes = Vector<uint8_t, kTileWidth>;
using Shorts = Vector<int16_t, kTileWidth / 2>;
using Words = Vector<uint32_t, kLanes>;

// A row of a tile in floats. Pixel 4i + j is lane i of part j.
struct Row {
  Floats parts[4];
};

// A row of a tile in 16 bits.
struct Counts {
  Shorts even, odd;

  EDGEKIT_INLINE void add(Bytes change) {
    even += Shorts(Vector<uint16_t, kTileWidth / 2>(change) << 8) >> 8;
    odd += Shorts(change) >> 8;
  }
  EDGEKIT_INLINE Counts operator+(const Counts& other) const {
    return {even + other.even, odd + other.odd};
  }
  EDGEKIT_INLINE Counts operator-(const Counts& other) const {
    return {even - other.even, odd - other.odd};
  }
  // The counts times 2¹⁶.
  EDGEKIT_INLINE Row scaled() const {
    const auto floats = [](Words words) EDGEKIT_LAMBDA {
      return __builtin_convertvector(Vector<int32_t, kLanes>(words), Floats);
    };
    constexpr uint32_t kHighHalf = 0xffff0000;
    return {floats(Words(even) << 16), floats(Words(odd) << 16), floats(Words(even) & kHighHalf),
            floats(Words(odd) & kHighHalf)};
  }
};

// −1 where the label is the bin's, and 0 elsewhere.
EDGEKIT_INLINE Bytes matches(const uint8_t* labels, Bytes bin) {
  return Bytes(load<Bytes>(labels) == bin);
}

EDGEKIT_INLINE bool is_zero(Shorts shorts) {
  const auto parts = Vector<uint64_t, kLanes / 2>(shorts);
  uint64_t any = 0;
  EDGEKIT_UNROLL for (int i = 0; i < kLanes / 2; ++i) any |= parts[i];
  return !any;
}

EDGEKIT_INLINE void add_change(const Change& change, const uint8_t* centre, Bytes bin,
                               Bytes (&sums)[kRows]) {
  for (const int* tap = change.entering.begin; tap != change.entering.end; ++tap)
    EDGEKIT_UNROLL for (int y = 0; y < kRows; ++y) {
      sums[y] -= matches(centre + *tap + y * kTileStride, bin);
    }
  for (const int* tap = change.leaving.begin; tap != change.leaving.end; ++tap)
    EDGEKIT_UNROLL for (int y = 0; y < kRows; ++y) {
      sums[y] += matches(centre + *tap + y * kTileStride, bin);
    }
}

Counts count_in_full(Taps taps, const uint8_t* centre, Bytes bin) {
  Counts counts{};
  for (const int* tap = taps.begin; tap != taps.end;) {
    Bytes some{};
    for (const int* end = tap + smaller<ptrdiff_t>(taps.end - tap, 127); tap != end; ++tap)
      some -= matches(centre + *tap, bin);
    counts.add(some);
  }
  return counts;
}

// A bin's state has, for each disc, each orientation's first half and then the whole.
void start_bin(const HalfdiscParams& p, const DiscTaps* discs, const uint8_t* centre, Bytes bin,
               Counts* state) {
  const int n = p.orientations;
  for (int r = 0; r < p.radii; ++r, state += n + 1) {
    Counts before[2 * kMaxOrientations + 1];
    before[0] = Counts{};
    for (int w = 0; w < 2 * n; ++w)
      before[w + 1] = before[w] + count_in_full(discs[r].wedge[w], centre, bin);
    for (int k = 0; k < n; ++k) state[k] = before[k + n] - before[k];
    state[n] = before[2 * n];
  }
}

// Moves over the rows from `centre` down, and adds the bin's terms to `sums`: planes × kRows.
void advance_bin(const HalfdiscParams& p, const DiscTaps* discs, const uint8_t* centre, Bytes bin,
                 Counts* state, Row* sums) {
  const int n = p.orientations;
  Bytes crossed[kMaxOrientations][kRows];
  bool nested = false;  // whether a smaller disc has filled `crossed`
  for (int r = 0; r < p.radii; ++r, state += n + 1) {
    const DiscTaps& disc = discs[r];
    // rim[w] is the change at the rim of the wedges before w.
    Bytes rim[2 * kMaxOrientations + 1][kRows];
    Bytes changes[kRows] = {};
    for (int w = 0;; ++w) {
      EDGEKIT_UNROLL for (int y = 0; y < kRows; ++y) rim[w][y] = changes[y];
      if (w >= 2 * n) break;
      add_change(disc.rim[w], centre, bin, changes);
    }

    Counts wholes[kRows];
    Counts whole = state[n];
    Shorts held = whole.even | whole.odd;
    EDGEKIT_UNROLL for (int y = 0; y < kRows; ++y) {
      whole.add(changes[y]);
      wholes[y] = whole;
      held |= whole.even | whole.odd;
    }
    state[n] = whole;
    if (is_zero(held)) continue;

    Row reciprocals[kRows];
    EDGEKIT_UNROLL for (int y = 0; y < kRows; ++y) {
      const Row total = wholes[y].scaled();
      EDGEKIT_UNROLL for (int j = 0; j < 4; ++j) {
        reciprocals[y].parts[j] = 1 / larger(total.parts[j], 1 + Floats{});
      }
    }
    for (int k = 0; k < n; ++k) {
      EDGEKIT_UNROLL for (int y = 0; y < kRows; ++y) changes[y] = nested ? crossed[k][y] : Bytes{};
      add_change(disc.crossing[k], centre, bin, changes);
      Row* plane = sums + (disc.index * n + k) * kRows;
      Counts half = state[k];
      EDGEKIT_UNROLL for (int y = 0; y < kRows; ++y) {
        crossed[k][y] = changes[y];
        half.add(changes[y] + rim[k + n][y] - rim[k][y]);
        const Row difference = (half + half - wholes[y]).scaled();
        EDGEKIT_UNROLL for (int j = 0; j < 4; ++j) {
          const Floats d = difference.parts[j];
          plane[y].parts[j] += d * d * reciprocals[y].parts[j];
        }
      }
      state[k] = half;
    }
    nested = true;
  }
}

struct Tile {
  int64_t image;
  int top, left, height, width;
};

// The tile's labels, with a border of `reach` and one more row above: a slide starts a row early.
void copy_labels(const HalfdiscParams& p, const Tile& tile, int rows, uint8_t* to) {
  const int first = tile.left - p.reach;
  const int length = kTileWidth + 2 * p.reach;
  const int begin = larger(-first, 0);
  const int end = smaller(length, p.width - first);
  for (int y = 0; y < rows; ++y, to += kTileStride) {
    const int row = reflect_101(tile.top - p.reach - 1 + y, p.height);
    const uint8_t* from = p.labels + (tile.image * p.height + row) * p.width;
    for (int x = 0; x < begin; ++x) to[x] = from[reflect_101(first + x, p.width)];
    __builtin_memcpy(to + begin, from + first + begin, end - begin);
    for (int x = end; x < length; ++x) to[x] = from[reflect_101(first + x, p.width)];
  }
}

EDGEKIT_INLINE void write_row(const Row& row, int width, float* __restrict to) {
  for (int i = 0; i < width / 4; ++i)
    EDGEKIT_UNROLL for (int j = 0; j < 4; ++j) to[4 * i + j] = row.parts[j][i];
  for (int x = width / 4 * 4; x < width; ++x) to[x] = row.parts[x % 4][x / 4];
}

// Row y of the tile, from the sums of its planes, which lie kRows apart.
void finish_row(const HalfdiscParams& p, const DiscTaps* discs, const Tile& tile, int y,
                const Row* sums) {
  const int planes = p.radii * p.orientations;
  const int64_t area = int64_t(p.height) * p.width;
  const int64_t pixel = int64_t(tile.top + y) * p.width + tile.left;
  const auto write = [&](const Row& row, int64_t plane) EDGEKIT_LAMBDA {
    float* to = p.output + plane * area + pixel;
    if (tile.width == kTileWidth) return write_row(row, kTileWidth, to);
    write_row(row, tile.width, to);
  };
  Row reduced{};
  for (int r = 0; r < p.radii; ++r) {
    const float scale = 0x1p-17f / float(discs[r].half_area);
    for (int k = 0; k < p.orientations; ++k) {
      const int plane = discs[r].index * p.orientations + k;
      Row row;
      EDGEKIT_UNROLL for (int j = 0; j < 4; ++j) {
        row.parts[j] = smaller(sums[plane * kRows].parts[j] * scale, 1 + Floats{});
        reduced.parts[j] = reduce(p, reduced.parts[j], row.parts[j]);
      }
      if (p.reduction == Reduction::kNone) write(row, tile.image * planes + plane);
    }
  }
  if (p.reduction != Reduction::kNone) write(reduced, tile.image);
}

// A tile's rows are too short for the processor to see them coming.
EDGEKIT_INLINE void prefetch_rows(const HalfdiscParams& p, const Tile& tile, int first) {
  constexpr int kLine = 16;
  const int planes = p.reduction == Reduction::kNone ? p.radii * p.orientations : 1;
  for (int64_t plane = tile.image * planes; plane < (tile.image + 1) * planes; ++plane)
    for (int y = first; y < first + kRows; ++y)
      for (int x = 0; x <= kTileWidth; x += kLine)
        __builtin_prefetch(p.output + (plane * p.height + tile.top + y) * p.width + tile.left + x);
}

void slide_tile(const HalfdiscParams& p, const DiscTaps* discs, const Tile& tile) {
  const int window = 2 * p.reach + 1;
  const int rows = ceil_div(tile.height, kRows) * kRows + window;
  const int state_size = p.radii * (p.orientations + 1);
  const int sum_count = p.radii * p.orientations * kRows;
  const size_t state_bytes = sizeof(Counts) * state_size * p.bins;
  const size_t label_bytes = size_t(rows) * kTileStride;
  auto* labels =
      static_cast<uint8_t*>(scratch(label_bytes + state_bytes + sizeof(Row) * sum_count));
  auto* states = reinterpret_cast<Counts*>(labels + label_bytes);
  auto* sums = reinterpret_cast<Row*>(labels + label_bytes + state_bytes);
  copy_labels(p, tile, rows, labels);

  // For each label, 1 + the last row that has it, of those read so far.
  int16_t ends[kLabels] = {};
  int rows_read = 0;
  const auto read_rows = [&](int count) {
    for (; rows_read < count; ++rows_read)
      for (int x = 0; x < tile.width + 2 * p.reach; ++x)
        ends[labels[rows_read * kTileStride + x]] = int16_t(rows_read + 1);
  };

  const uint8_t* above = labels + p.reach * kTileStride + p.reach;
  read_rows(window);
  __builtin_memset(states, 0, state_bytes);
  for (int bin = 0; bin < p.bins; ++bin)
    if (ends[bin]) start_bin(p, discs, above, uint8_t(bin) + Bytes{}, states + bin * state_size);

  for (int y = 0; y < tile.height; y += kRows) {
    prefetch_rows(p, tile, y);
    read_rows(y + window + kRows);
    __builtin_memset(sums, 0, sizeof(Row) * sum_count);
    const uint8_t* centre = above + (y + 1) * kTileStride;
    for (int bin = 0; bin < p.bins; ++bin)
      if (ends[bin] > y)
        advance_bin(p, discs, centre, uint8_t(bin) + Bytes{}, states + bin * state_size, sums);
    for (int i = 0; i < smaller(kRows, tile.height - y); ++i)
      finish_row(p, discs, tile, y + i, sums + i);
  }
}

}  // namespace

void halfdisc(const HalfdiscParams& p, int threads) {
  const DiscTaps* discs = plan_taps(p);
  const int across = ceil_div(p.width, kTileWidth);
  const int height = ceil_div(p.height, ceil_div(p.height, kTileHeight) * kRows) * kRows;
  const int down = ceil_div(p.height, height);
  parallel_for(int64_t(p.batch) * down * across, threads, [&](int64_t task) {
    const int top = task / across % down * height;
    const int left = task % across * kTileWidth;
    slide_tile(p, discs,
               Tile{.image = task / across / down,
                    .top = top,
                    .left = left,
                    .height = smaller(height, p.height - top),
                    .width = smaller(kTileWidth, p.width - left)});
  });
}

}  // namespace edgekit::EDGEKIT_ISA
