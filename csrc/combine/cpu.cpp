// x = [√|steering · derivatives|, cues, coarse resized bilinearly], at each pixel and orientation
// output = second · relu(first · [x, the mean of x over the orientations])
//
// Lanes are pixels. The matrices are too small for the matrix kernel: a few hidden units at a time
// stay in registers from the first layer to the second, and x is never a whole plane.
#include "combine/params.h"
#include "common/resize.h"
#include "common/threads.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kUnits = 8;

// The weights by groups of units, with zeros after the last one.
struct Group {
  Vector<float, kUnits> bias;
  Vector<float, kUnits> own[kCombineInputs], shared[kCombineInputs];
  Vector<float, kUnits> second[kCombineOutputs];
};

// A weight of `steering` that is not 0. Most are.
struct Term {
  int derivative;
  float weight;
};

struct Plan {
  Group groups[kCombineHidden / kUnits] = {};
  Term terms[kCombineInputs * kCombineOrientations][kCombineBasis];
  int term_counts[kCombineInputs * kCombineOrientations] = {};

  explicit Plan(const CombineParams& p) {
    const int inputs = p.filters + p.cue_count + p.handed;
    for (int unit = 0; unit < p.hidden; ++unit) {
      Group& group = groups[unit / kUnits];
      const int lane = unit % kUnits;
      group.bias[lane] = p.first_bias[unit];
      for (int f = 0; f < inputs; ++f) {
        group.own[f][lane] = p.first[unit * 2 * inputs + f];
        group.shared[f][lane] = p.first[(unit * 2 + 1) * inputs + f] / p.orientations;
      }
      for (int i = 0; i < p.outputs; ++i) group.second[i][lane] = p.second[i * p.hidden + unit];
    }
    for (int i = 0; i < p.filters * p.orientations; ++i)
      for (int d = 0; d < p.basis; ++d)
        if (const float weight = p.steering[i * p.basis + d]; weight != 0)
          terms[i][term_counts[i]++] = {d, weight};
  }
};

EDGEKIT_INLINE Floats load_some(const float* from, int count) {
  if (count >= kLanes) return load(from);
  Floats v{};
  for (int i = 0; i < count; ++i) v[i] = from[i];
  return v;
}

// units += weights · x
EDGEKIT_INLINE void add_layer(const Vector<float, kUnits>* weights, const Floats* x, int inputs,
                              Floats (&units)[kUnits]) {
  const float* weight = reinterpret_cast<const float*>(weights);
  for (int f = 0; f < inputs; ++f, weight += kUnits)
    EDGEKIT_UNROLL for (int u = 0; u < kUnits; ++u) units[u] += weight[u] * x[f];
}

// `resized` has a row of `line` floats for each handed plane.
void combine_pixels(const CombineParams& p, const Plan& plan, int64_t image, int y, int left,
                    const float* resized, ptrdiff_t line) {
  const int n = p.orientations;
  const int inputs = p.filters + p.cue_count + p.handed;
  const int count = p.width - left;
  const int64_t area = int64_t(p.height) * p.width;
  const int64_t pixel = int64_t(y) * p.width + left;

  Floats basis[kCombineBasis];
  for (int d = 0; d < p.basis; ++d)
    basis[d] = load_some(p.derivatives + (image * p.basis + d) * area + pixel, count);
  Floats x[kCombineOrientations][kCombineInputs], totals[kCombineInputs];
  int filled = 0;
  const auto fill = [&](int planes, const auto& value) EDGEKIT_LAMBDA {
    for (int plane = 0; plane < planes; ++plane, ++filled) {
      Floats total{};
      for (int k = 0; k < n; ++k) total += x[k][filled] = value(plane * n + k);
      totals[filled] = total;
    }
  };
  fill(p.filters, [&](int i) EDGEKIT_LAMBDA {
    Floats steered{};
    for (int t = 0; t < plan.term_counts[i]; ++t)
      steered += plan.terms[i][t].weight * basis[plan.terms[i][t].derivative];
    return root(magnitude(steered));
  });
  fill(p.cue_count, [&](int i) EDGEKIT_LAMBDA {
    return load_some(p.cues + (image * p.cue_count * n + i) * area + pixel, count);
  });
  fill(p.handed, [&](int i) EDGEKIT_LAMBDA { return load(resized + i * line + left); });

  Floats sums[kCombineOrientations][kCombineOutputs];
  const int groups = ceil_div(p.hidden, kUnits);
  for (int g = 0; g < groups; ++g) {
    const Group& group = plan.groups[g];
    Floats context[kUnits];
    EDGEKIT_UNROLL for (int u = 0; u < kUnits; ++u) context[u] = group.bias[u] - Floats{};
    add_layer(group.shared, totals, inputs, context);
    for (int k = 0; k < n; ++k) {
      Floats units[kUnits];
      EDGEKIT_UNROLL for (int u = 0; u < kUnits; ++u) units[u] = context[u];
      add_layer(group.own, x[k], inputs, units);
      EDGEKIT_UNROLL for (int u = 0; u < kUnits; ++u) units[u] = larger(units[u], Floats{});
      for (int i = 0; i < p.outputs; ++i) {
        Floats halves[2] = {g ? sums[k][i] : p.second_bias[i] - Floats{}, Floats{}};
        const float* weights = reinterpret_cast<const float*>(group.second + i);
        EDGEKIT_UNROLL for (int u = 0; u < kUnits; ++u) halves[u % 2] += weights[u] * units[u];
        sums[k][i] = halves[0] + halves[1];
      }
    }
  }
  for (int i = 0; i < p.outputs; ++i)
    for (int k = 0; k < n; ++k)
      store_some(p.output + ((image * p.outputs + i) * n + k) * area + pixel, sums[k][i], count);
}

void combine_row(const CombineParams p, const Plan& plan, int64_t image, int y) {
  const int planes = p.handed * p.orientations;
  const int64_t coarse_area = int64_t(p.height / 2) * (p.width / 2);
  const ptrdiff_t line = (ceil_div(p.width, kLanes) + 1) * kLanes;
  auto* resized = static_cast<float*>(scratch(sizeof(float) * (planes + 1) * line));
  for (int i = 0; i < planes; ++i) {
    float* row = resized + i * line;
    doubled_row<float>(p.coarse + (image * planes + i) * coarse_area, p.height / 2, p.width / 2, 1,
                       y, resized + planes * line,
                       [=](ptrdiff_t at, int, float v) EDGEKIT_LAMBDA { row[at] = v; });
  }
  for (int left = 0; left < p.width; left += kLanes)
    combine_pixels(p, plan, image, y, left, resized, line);
}

}  // namespace

void combine(const CombineParams& p, int threads) {
  const Plan plan(p);
  parallel_for(int64_t(p.batch) * p.height, threads,
               [&](int64_t row) { combine_row(p, plan, row / p.height, row % p.height); });
}

}  // namespace edgekit::EDGEKIT_ISA
