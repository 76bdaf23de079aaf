// Fitting cubic Bézier curves to a polyline (Schneider, Graphics Gems, 1990). The tangents at a
// piece's ends are fixed, and least squares gives the handles' lengths. A piece that misses the
// tolerance is split where it is worst, and its halves share the tangent there.
#include <algorithm>
#include <span>

#include "contours/contours.h"
#include "contours/point.h"

namespace edgekit {
namespace {

// Longer pieces are halved untried, which keeps the time linear.
constexpr int kMostPoints = 1024;
constexpr int kAttempts = 4;

struct Cubic {
  Point start, leaving, arriving, end;

  Point at(float t) const {
    const float s = 1 - t;
    return s * s * s * start + 3 * s * t * (s * leaving + t * arriving) + t * t * t * end;
  }

  Point velocity(float t) const {
    const float s = 1 - t;
    return 3 * (s * s * (leaving - start) + 2 * s * t * (arriving - leaving) +
                t * t * (end - arriving));
  }
};

// `times` says where each point lies along the curve, and `length` is the polyline's.
Cubic least_squares(std::span<const Point> points, std::span<const float> times, float length,
                    Point start_tangent, Point end_tangent) {
  const Point start = points.front();
  const Point end = points.back();
  const Cubic chord{start, start, end, end};
  double aa = 0, ab = 0, bb = 0, a_miss = 0, b_miss = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    const float t = times[i];
    const Point a = 3 * (1 - t) * (1 - t) * t * start_tangent;
    const Point b = -3 * (1 - t) * t * t * end_tangent;
    const Point miss = points[i] - chord.at(t);
    aa += dot(a, a);
    ab += dot(a, b);
    bb += dot(b, b);
    a_miss += dot(a, miss);
    b_miss += dot(b, miss);
  }
  const double determinant = aa * bb - ab * ab;
  float leaving = float((a_miss * bb - b_miss * ab) / determinant);
  float arriving = float((b_miss * aa - a_miss * ab) / determinant);
  const auto is_sound = [&](float handle) { return handle > 0.05f * length && handle < length; };
  if (!is_sound(leaving) || !is_sound(arriving)) leaving = arriving = length / 3;
  return {start, start + leaving * start_tangent, end - arriving * end_tangent, end};
}

class Fitter {
 public:
  Fitter(float tolerance, std::vector<float>& output) : tolerance_(tolerance), output_(output) {}

  // Returns the number of curves.
  int fit(std::span<const Point> polyline) {
    points_ = polyline;
    return fit_between(0, int(polyline.size()) - 1);
  }

 private:
  Point tangent(int i) const {
    const int last = int(points_.size()) - 1;
    const bool closed = points_.front() == points_.back();
    const auto at = [&](int k) {
      return points_[closed ? (k + 2 * last) % last : std::clamp(k, 0, last)];
    };
    return unit(at(i + 2) - at(i - 2));
  }

  int split(int first, int middle, int last) {
    const int before = fit_between(first, middle);
    return before + fit_between(middle, last);
  }

  int fit_between(int first, int last) {
    const int size = last - first + 1;
    if (size > kMostPoints) return split(first, (first + last) / 2, last);
    const std::span<const Point> points = points_.subspan(first, size);
    times_.assign(size, 0);
    for (int i = 1; i < size; ++i) times_[i] = times_[i - 1] + norm(points[i] - points[i - 1]);
    const float length = times_.back();
    for (float& time : times_) time /= std::max(length, 1e-6f);

    int worst = size / 2;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const Cubic cubic = least_squares(points, times_, length, tangent(first), tangent(last));
      float error = 0;
      for (int i = 1; i + 1 < size; ++i) {
        // One step towards the nearest place on the curve.
        const Point velocity = cubic.velocity(times_[i]);
        const float step = dot(points[i] - cubic.at(times_[i]), velocity);
        times_[i] = std::clamp(times_[i] + step / (dot(velocity, velocity) + 1e-6f), 0.0f, 1.0f);
        const float miss = norm(points[i] - cubic.at(times_[i]));
        if (miss > error) worst = i;
        error = std::max(error, miss);
      }
      if (error <= tolerance_) {
        for (const Point point : {cubic.start, cubic.leaving, cubic.arriving, cubic.end})
          output_.insert(output_.end(), {point.x, point.y});
        return 1;
      }
      if (error > 4 * tolerance_) break;
    }
    return split(first, first + worst, last);
  }

  float tolerance_;
  std::vector<float>& output_;
  std::span<const Point> points_;
  std::vector<float> times_;
};

}  // namespace

std::vector<float> fit_curves(const CurveParams& p) {
  const Point* points = reinterpret_cast<const Point*>(p.points);
  std::vector<float> output;
  Fitter fitter(p.tolerance, output);
  for (int i = 0; i < p.count; ++i)
    p.curves[i] = fitter.fit({points + p.starts[i], points + p.starts[i + 1]});
  return output;
}

}  // namespace edgekit
