// softmax(q kᵀ / √head) v on a CPU, as two products of the matrix kernel.
#pragma once

#include "attention/params.h"
#include "common/layers.h"

namespace edgekit::EDGEKIT_ISA {

// In int8 most of a row's probabilities lie below one level, and rounding would drop them all.
// Adding these first rounds each up about as often as it deserves.
constexpr float kDither[kPanel] = {
    -15 / 32.f, 1 / 32.f, -7 / 32.f, 9 / 32.f,  -11 / 32.f, 5 / 32.f, -3 / 32.f, 13 / 32.f,
    -13 / 32.f, 3 / 32.f, -5 / 32.f, 11 / 32.f, -9 / 32.f,  7 / 32.f, -1 / 32.f, 15 / 32.f};
constexpr Grid kLevelGrid{0, 1};

struct Heads {
  static constexpr int kQueries = 24;  // at a time, so that their scores stay in the cache

  const AttentionParams& p;
  const int64_t tokens = int64_t(p.height) * p.width;
  const int across = ceil_div(p.width, p.pool);
  const int own_keys = ceil_div(p.height, p.pool) * across;
  // All the outsiders are alike, so one key stands for them.
  const int keys = own_keys + (p.outsiders > 0);
  const int padded = ceil_div(keys, kPanel) * kPanel;
  const int count = p.channels / p.head;
  float* const qkv = p.workspace;

  // One head of one image. Keys and values are stored less a typical one, which rounds better. That
  // leaves the softmax as it is, and `typical_value` is added back to the result.
  struct Memory {
    float *keys, *values, *typical_value;
  };

  Memory memory(int64_t image, int head) const {
    const int64_t keys_size = matrix_size(p.arithmetic, p.head, padded);
    const int64_t values_size = matrix_size(p.arithmetic, padded, p.head);
    float* start = qkv + p.batch * tokens * 3 * p.channels;
    start += (image * count + head) * (keys_size + values_size + p.head);
    return {start, start + keys_size, start + keys_size + values_size};
  }

  // A head's part of a key or a value, which starts at `channel` of a token's keys and values.
  // Padding repeats the last key, so it never changes a row's maximum.
  void gather(int64_t image, const float* outsider, int key, int channel, float* out) const {
    key = smaller(key, keys - 1);
    const ptrdiff_t stride = 3 * p.channels;
    const float* map = qkv + image * tokens * stride + p.channels + channel;
    if (key == own_keys || p.pool == 1) {
      const float* from = key == own_keys ? outsider + channel : map + key * stride;
      for (int j = 0; j < p.head; j += kLanes) store(out + j, load(from + j));
      return;
    }
    const int top = key / across * p.pool;
    const int left = key % across * p.pool;
    const int rows = smaller(p.pool, p.height - top);
    const int columns = smaller(p.pool, p.width - left);
    for (int j = 0; j < p.head; j += kLanes) {
      Floats total{};
      for (int y = top; y < top + rows; ++y)
        for (int x = left; x < left + columns; ++x)
          total += load(map + (int64_t(y) * p.width + x) * stride + j);
      store(out + j, total * (1.0f / (rows * columns)));
    }
  }

  // The mean of a few keys or values, evenly spaced.
  void find_typical(int64_t image, int channel, float* one, float* mean) const {
    constexpr int kSamples = 16;
    for (int j = 0; j < p.head; j += kLanes) store(mean + j, Floats{});
    for (int i = 0; i < kSamples; ++i) {
      gather(image, nullptr, int64_t(2 * i + 1) * own_keys / (2 * kSamples), channel, one);
      for (int j = 0; j < p.head; j += kLanes)
        store(mean + j, load(mean + j) + load(one + j) * (1.0f / kSamples));
    }
  }

  void arrange_keys(int64_t image, int head, const float* outsider) const {
    float* one = static_cast<float*>(scratch(sizeof(float) * p.head * (2 + kPanel)));
    float* typical = one + p.head;
    float* panel = typical + p.head;
    const int channel = head * p.head;
    float* out = memory(image, head).keys;
    find_typical(image, channel, one, typical);
    for (int first = 0; first < padded; first += kPanel) {
      for (int i = 0; i < kPanel; ++i) {
        gather(image, outsider, first + i, channel, one);
        for (int j = 0; j < p.head; ++j) panel[j * kPanel + i] = one[j] - typical[j];
      }
      narrow_panel(p.arithmetic, panel, p.head, spreads_keys(), out);
      out += matrix_size(p.arithmetic, p.head, kPanel);
    }
  }

  void arrange_values(int64_t image, int head, const float* outsider) const {
    float* one = static_cast<float*>(scratch(sizeof(float) * p.head * (1 + size_t(padded))));
    float* panels = one + p.head;
    const int channel = p.channels + head * p.head;
    const Memory out = memory(image, head);
    find_typical(image, channel, one, out.typical_value);
    for (int key = 0; key < padded; ++key) {
      gather(image, outsider, key, channel, one);
      for (int j = 0; j < p.head; j += kLanes) {
        float* to = panels + (int64_t(j / kPanel) * padded + key) * kPanel + j % kPanel;
        store(to, load(one + j) - load(out.typical_value + j));
      }
    }
    for (int j = 0; j < p.head; j += kPanel)
      narrow_panel(p.arithmetic, panels + int64_t(j) * padded, padded, false,
                   out.values + matrix_size(p.arithmetic, padded, j));
  }

  bool spreads_keys() const { return p.arithmetic == Arithmetic::kInt8 && p.head % 64 == 0; }

  // Lays out the keys and values that `qkv` holds.
  void arrange(const float* outsider, int threads) const {
    parallel_for(int64_t(p.batch) * count * 2, threads, [&](int64_t task) {
      const int64_t image = task / 2 / count;
      const int head = task / 2 % count;
      task % 2 ? arrange_values(image, head, outsider) : arrange_keys(image, head, outsider);
    });
  }

  // Turns a row of scores into weights of up to kLevels, and returns their sum.
  template <bool Rounded>
  float soften(float* row) const {
    const float scale = 1 / root(float(p.head));
    if (p.outsiders) row[own_keys] += logf(p.outsiders) / scale;
    Floats peaks[2] = {load(row), load(row)};
    for (int j = 0; j < padded; j += kPanel)
      EDGEKIT_UNROLL for (int i = 0; i < kPanel / kLanes; ++i) {
        peaks[i % 2] = larger(peaks[i % 2], load(row + j + i * kLanes));
      }
    const Floats both = larger(peaks[0], peaks[1]);
    float peak = both[0];
    for (int j = 1; j < kLanes; ++j) peak = larger(peak, both[j]);
    for (int j = keys; j < padded; ++j) row[j] = -__builtin_inff();

    Floats total{};
    for (int j = 0; j < padded; j += kPanel)
      EDGEKIT_UNROLL for (int i = 0; i < kPanel; i += kLanes) {
        const Floats gap = load(row + j + i) - peak;
        const Floats weight = Rounded ? rough_power_of_two(gap * (scale * kLog2E), kLevels)
                                      : exponential(gap * scale);
        total += weight;
        store(row + j + i, Rounded ? weight + load(kDither + i) : weight);
      }
    return sum(total);
  }

  size_t scores_size() const { return size_t(2 * kQueries + kSpareRows) * padded; }

  // One head, for a few queries of one image.
  void attend_head(const float* queries, int rows, const Memory& memory, float* scores,
                   float* out) const {
    const Arithmetic arithmetic = p.arithmetic;
    const ptrdiff_t stride = padded;
    const Matrix key_matrix{arithmetic, memory.keys, p.head, padded, spreads_keys()};
    multiply(arithmetic, product_of(queries, rows, 3 * p.channels, key_matrix),
             [=](int i, int c, auto v) EDGEKIT_LAMBDA { store(scores + i * stride + c, v); });

    const int words = words_of(arithmetic, padded);
    float* weights = arithmetic == Arithmetic::kFloat32 ? scores : scores + kQueries * stride;
    float shares[kQueries];
    for (int i = 0; i < rows; ++i) {
      float* row = scores + i * stride;
      shares[i] = 1 / (arithmetic == Arithmetic::kInt8 ? soften<true>(row) : soften<false>(row));
      if (weights != scores)
        narrow_values(arithmetic, row, padded, kLevelGrid, weights + i * words);
    }

    const Product mixing{.input = weights,
                         .rows = rows,
                         .row_stride = words,
                         .depth = words,
                         .weights = memory.values,
                         .columns = p.head,
                         .panel_depth = panel_rows(arithmetic, padded),
                         .grids = &kLevelGrid};
    const ptrdiff_t channels = p.channels;
    multiply(arithmetic, mixing,
             [=, shares = +shares, typical = memory.typical_value]<class V>(int i, int c, V v)
                 EDGEKIT_LAMBDA {
                   store(out + i * channels + c, v * shares[i] + load<V>(typical + c));
                 });
  }

  // Every head, for `rows` tokens from `start` on, which may belong to several images.
  void attend(int64_t start, int rows, float* scores, float* out) const {
    for (int head = 0; head < count; ++head)
      for (int done = 0, step; done < rows; done += step) {
        const int64_t token = start + done;
        step = smaller<int64_t>(smaller(kQueries, rows - done), tokens - token % tokens);
        attend_head(qkv + token * 3 * p.channels + head * p.head, step,
                    memory(token / tokens, head), scores, out + done * p.channels + head * p.head);
      }
  }
};

}  // namespace edgekit::EDGEKIT_ISA
