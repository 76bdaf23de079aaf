// Placing contours between pixels. Each point moves along its normal to a peak of the evidence: the
// map's value, or the size of the picture's gradient.
//
// The evidence of the points around it picks the peak, so a contour does not hop between two. The
// point's own evidence then places it, by a parabola through the logarithms, which is exact for a
// Gaussian blur.
#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "common/stop.h"
#include "contours/contours.h"
#include "contours/point.h"

namespace edgekit {
namespace {

using Curve = std::vector<Point>;

// A binomial filter, close to a Gaussian of 1.6 points.
constexpr int kRadius = 5;
constexpr float kWeights[kRadius + 1] = {252 / 1024.f, 210 / 1024.f, 120 / 1024.f,
                                         45 / 1024.f,  10 / 1024.f,  1 / 1024.f};
// How many pixels a point may move, to the map's crest and to the picture's edge.
constexpr int kCrestReach = 1;
constexpr int kEdgeReach = 3;
// The two sides of a thin line have gradients of opposite signs, the weaker at least this share of
// the stronger.
constexpr float kSidesAlike = 0.6f;
// The mean change from one point's offset to the next, in pixels, up to which offsets are trusted
// fully, and from which not at all.
constexpr float kSteady = 0.15f;
constexpr float kRough = 0.3f;
constexpr int kCalmRadius = 8;

// The neighbours of a point, around a closed curve or reflected at an open one's ends.
struct Indexing {
  int size;
  bool closed;

  int operator()(int i) const {
    if (i >= 0 && i < size) return i;
    if (closed) return (i % size + size) % size;
    return std::clamp(i < 0 ? -i : 2 * (size - 1) - i, 0, size - 1);
  }
};

// Beyond an open end the curve goes on straight, so the end stays where it is.
Point point_at(const Curve& curve, Indexing index, int i) {
  const Point point = curve[index(i)];
  if (index.closed || (i >= 0 && i < index.size)) return point;
  const Point end = i < 0 ? curve.front() : curve.back();
  return end + (end - point);
}

// How far the filter moves each point.
Curve pulls(const Curve& curve, Indexing index) {
  Curve moves(curve.size());
  for (int i = 0; i < index.size; ++i) {
    for (int d = 1; d <= kRadius; ++d) {
      const Point before = point_at(curve, index, i - d) - curve[i];
      const Point after = point_at(curve, index, i + d) - curve[i];
      moves[i] = moves[i] + kWeights[d] * (before + after);
    }
  }
  return moves;
}

// Tukey's twicing: what the filter takes is filtered and given back, so a circle keeps its size.
void smooth(Curve& curve, Indexing index) {
  const Curve moves = pulls(pulls(curve, index), index);
  for (int i = 0; i < index.size; ++i) curve[i] = curve[i] - moves[i];
}

Curve normals_of(const Curve& curve, Indexing index) {
  Curve normals(curve.size());
  for (int i = 0; i < index.size; ++i) {
    const Point tangent = unit(point_at(curve, index, i + 3) - point_at(curve, index, i - 3));
    normals[i] = {-tangent.y, tangent.x};
  }
  return normals;
}

// Up to three channels, in a vector that every processor has.
using Colour = float __attribute__((vector_size(16)));

float dot(Colour a, Colour b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

template <class Sample, int Channels>
struct Image {
  const Sample* samples;
  int height, width;

  Colour pixel(int x, int y) const {
    const Sample* at = samples + (int64_t(y) * width + x) * Channels;
    if constexpr (Channels == 1)
      return Colour{float(at[0])};
    else
      return Colour{float(at[0]), float(at[1]), float(at[2])};
  }

  Colour operator()(Point point) const {
    const float x = std::clamp(point.x, 0.0f, width - 1.0f);
    const float y = std::clamp(point.y, 0.0f, height - 1.0f);
    const int left = std::min(int(x), width - 1);
    const int top = std::min(int(y), height - 1);
    const auto row = [&](int at) {
      const Colour first = pixel(left, at);
      return first + (x - left) * (pixel(std::min(left + 1, width - 1), at) - first);
    };
    const Colour upper = row(top);
    return upper + (y - top) * (row(std::min(top + 1, height - 1)) - upper);
  }
};

// The evidence at whole pixels along a normal, one further either way than a point may move.
template <int Reach>
struct Profile {
  std::array<Colour, 2 * Reach + 3> values{};

  Colour& operator[](int t) { return values[t + Reach + 1]; }
  Colour operator[](int t) const { return values[t + Reach + 1]; }
  float energy(int t) const { return dot((*this)[t], (*this)[t]); }
  bool peaks_at(int t) const { return energy(t) > energy(t - 1) && energy(t) >= energy(t + 1); }

  // The exact place of a peak at t or beside it.
  std::optional<float> peak_near(int t) const {
    for (const int at : {t, t - 1, t + 1}) {
      if (std::abs(at) > Reach || !peaks_at(at)) continue;
      // A neighbour near 0 or of the other sign has no useful logarithm.
      const auto fall = [&](int to) {
        return -std::log(std::max(dot((*this)[to], (*this)[at]) / energy(at), 0.05f));
      };
      const float before = fall(at - 1);
      const float after = fall(at + 1);
      return at + 0.5f * (before - after) / std::max(before + after, 1e-6f);
    }
    return std::nullopt;
  }
};

template <class Picture>
Profile<kCrestReach> values_across(const Picture& map, Point point, Point normal) {
  Profile<kCrestReach> profile;
  for (int t = -kCrestReach - 1; t <= kCrestReach + 1; ++t) profile[t] = map(point + t * normal);
  return profile;
}

template <class Picture>
Profile<kEdgeReach> gradient_across(const Picture& picture, Point point, Point normal) {
  Profile<kEdgeReach + 2> colours;
  for (int t = -kEdgeReach - 3; t <= kEdgeReach + 3; ++t) colours[t] = picture(point + t * normal);
  Profile<kEdgeReach> profile;
  for (int t = -kEdgeReach - 1; t <= kEdgeReach + 1; ++t)
    profile[t] = 2 * (colours[t + 1] - colours[t - 1]) + (colours[t + 2] - colours[t - 2]);
  return profile;
}

// How far a point moves. Without a peak in reach, it stays.
template <int Reach>
float offset_of(const Profile<Reach>& own, const Profile<Reach>& around) {
  int best = 0;
  float best_merit = 0;
  for (int t = -Reach; t <= Reach; ++t) {
    const float merit = around.energy(t) / (1 + 0.5f * t * t);
    if (merit <= best_merit || !around.peaks_at(t)) continue;
    best = t;
    best_merit = merit;
  }
  if (best_merit == 0) return 0;
  const auto place = [&](int t) {
    const std::optional<float> peak = own.peak_near(t);
    return peak ? *peak : around.peak_near(t).value_or(t);
  };
  const float edge = place(best);

  // A contour that runs between the two sides of a thin line belongs in its middle.
  for (int t = -Reach; t <= Reach; ++t) {
    const bool opposes = -dot(around[t], around[best]) > kSidesAlike * around.energy(best);
    if (!opposes || !around.peaks_at(t)) continue;
    const float middle = 0.5f * (edge + place(t));
    if (std::abs(middle) < std::abs(edge)) return middle;
  }
  return edge;
}

// The mean of the values within kCalmRadius points of each.
std::vector<float> local_means(const std::vector<float>& values, Indexing index) {
  std::vector<float> means(values.size());
  double sum = 0;
  for (int i = -kCalmRadius; i < kCalmRadius; ++i) sum += values[index(i)];
  for (int i = 0; i < index.size; ++i) {
    sum += values[index(i + kCalmRadius)];
    means[i] = float(sum / (2 * kCalmRadius + 1));
    sum -= values[index(i - kCalmRadius)];
  }
  return means;
}

// Along fur or foliage the offsets jump about. There only their mean counts.
void calm(std::vector<float>& offsets, Indexing index) {
  std::vector<float> jumps(offsets.size());
  for (int i = 0; i < index.size; ++i) jumps[i] = std::abs(offsets[index(i + 1)] - offsets[i]);
  const std::vector<float> roughness = local_means(jumps, index);
  const std::vector<float> means = local_means(offsets, index);
  for (int i = 0; i < index.size; ++i) {
    const float trust = std::clamp((kRough - roughness[i]) / (kRough - kSteady), 0.0f, 1.0f);
    offsets[i] = means[i] + trust * (offsets[i] - means[i]);
  }
}

template <class Across>
void snap(Curve& curve, Indexing index, const Across& across) {
  const Curve normals = normals_of(curve, index);
  std::vector<decltype(across(Point{}, Point{}))> profiles(curve.size());
  for (int i = 0; i < index.size; ++i) profiles[i] = across(curve[i], normals[i]);
  std::vector<float> offsets(curve.size());
  for (int i = 0; i < index.size; ++i) {
    auto around = profiles[i];
    for (const int d : {-4, -2, 2, 4})
      for (size_t t = 0; t < around.values.size(); ++t)
        around.values[t] += profiles[index(i + d)].values[t];
    offsets[i] = offset_of(profiles[i], around);
  }
  calm(offsets, index);
  for (int i = 0; i < index.size; ++i) curve[i] = curve[i] + offsets[i] * normals[i];
  smooth(curve, index);
}

void refine(const RefineParams& p, std::span<Point> points) {
  check_stop(p.stop);
  const bool closed = points.front() == points.back();
  Curve curve(points.begin(), points.end() - closed);
  const Indexing index{int(curve.size()), closed};
  const auto snap_to_edge = [&]<class Sample>(const Sample* samples) {
    const Image<Sample, 3> picture{samples, p.height, p.width};
    snap(curve, index,
         [&](Point at, Point normal) { return gradient_across(picture, at, normal); });
  };

  smooth(curve, index);
  const Image<float, 1> map{p.edges, p.height, p.width};
  snap(curve, index, [&](Point at, Point normal) { return values_across(map, at, normal); });
  if (p.bytes) snap_to_edge(p.bytes);
  if (p.floats) snap_to_edge(p.floats);

  for (size_t i = 0; i < points.size(); ++i) {
    const Point point = curve[index(int(i))];
    points[i] = {std::clamp(point.x, -0.5f, p.width - 0.5f),
                 std::clamp(point.y, -0.5f, p.height - 0.5f)};
  }
}

}  // namespace

void refine_contours(const RefineParams& p) {
  Point* points = reinterpret_cast<Point*>(p.points);
  for (int i = 0; i < p.count; ++i) refine(p, {points + p.starts[i], points + p.starts[i + 1]});
}

}  // namespace edgekit
