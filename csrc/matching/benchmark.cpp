// The prediction is thinned at each threshold from the highest down, and only the pixels that
// differ from the threshold before are handed to each person's matcher.
#include "matching/benchmark.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "common/stop.h"
#include "common/threads.h"
#include "matching/bitmap.h"
#include "matching/matcher.h"

namespace edgekit {
namespace {

// Pixels that arrive in order along a line each push all the earlier ones along. Scattered, they
// don't. `std::shuffle` would differ between libraries, and so would the choice among equal
// matchings.
void scatter(std::vector<int>& pixels) {
  std::minstd_rand random;
  constexpr size_t kRun = 4096;  // A run's neighbours stay in the cache.
  for (size_t i = 0; i < pixels.size(); ++i)
    std::swap(pixels[i], pixels[i - (uint64_t(random()) * (i % kRun + 1) >> 31)]);
}

// The pixels of each level above 0, by a counting sort.
class ByLevel {
 public:
  ByLevel(const uint16_t* levels, int area, int highest) : start_(highest + 3) {
    for (int i = 0; i < area; ++i)
      if (levels[i]) ++start_[std::min<int>(levels[i], highest) + 2];
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
    order_.resize(start_.back());
    for (int i = 0; i < area; ++i)
      if (levels[i]) order_[start_[std::min<int>(levels[i], highest) + 1]++] = i;
  }

  std::span<const int> at(int level) const {
    return {order_.begin() + start_[level], order_.begin() + start_[level + 1]};
  }

 private:
  std::vector<int> start_;
  std::vector<int> order_;
};

// The changes from the highest threshold to the lowest.
std::vector<Change> thinned_changes(const CountParams& p, int threads) {
  const ByLevel pixels(p.levels, p.height * p.width, p.thresholds);
  std::vector<Change> changes(p.thresholds);
  Bitmap reached(p.height, p.width);
  Bitmap before = reached;
  for (int step = 0; step < p.thresholds;) {
    std::vector<int> steps;  // one for each thread
    std::vector<Bitmap> thinned;
    for (; step < p.thresholds && int(steps.size()) < threads; ++step) {
      const auto arrivals = pixels.at(p.thresholds - step);
      if (arrivals.empty()) continue;
      for (const int pixel : arrivals) reached.set(pixel);
      steps.push_back(step);
      thinned.push_back(reached);
    }
    parallel_for(steps.size(), threads, [&](int64_t i) { thinned[i].thin(p.stop); });
    for (size_t i = 0; i < steps.size(); ++i) {
      check_stop(p.stop);
      Change& change = changes[steps[i]];
      thinned[i].each_not_in(before, [&](int pixel) { change.added.push_back(pixel); });
      before.each_not_in(thinned[i], [&](int pixel) { change.removed.push_back(pixel); });
      scatter(change.added);
      scatter(change.removed);
      before = std::move(thinned[i]);
    }
  }
  return changes;
}

}  // namespace

void count_matches(const CountParams& p, Searches searches, int threads) {
  const int64_t area = int64_t(p.height) * p.width;
  const std::vector<Change> changes = thinned_changes(p, threads);
  const Grid grid(p.height, p.width, p.radius, changes, p.stop);
  // Distances only decide which predicted pixels several people share, so one person needs none.
  const bool weighted = p.people > 1;
  std::vector<std::unique_ptr<Matcher>> matchers(p.people);
  parallel_for(p.people, threads, [&](int64_t person) {
    check_stop(p.stop);
    matchers[person] =
        std::make_unique<Matcher>(p.truths + person * area, grid, weighted, searches, p.stop);
  });

  int64_t truths = 0;
  for (const auto& matcher : matchers) truths += matcher->true_pixels();
  int64_t predicted = 0;
  int64_t recalled = 0;
  int64_t correct = 0;
  std::vector<uint16_t> mates(area);  // of each predicted pixel
  std::vector<Change> matched(p.people);
  for (int step = 0; step < p.thresholds; ++step) {
    const Change& change = changes[step];
    predicted += change.growth();
    parallel_for(p.people, threads, [&](int64_t person) {
      matched[person] = matchers[person]->update(change, p.stop);
    });
    for (const Change& person : matched) {
      recalled += person.growth();
      for (const int pixel : person.added) correct += mates[pixel]++ == 0;
      for (const int pixel : person.removed) correct -= --mates[pixel] == 0;
    }
    const int64_t row[] = {recalled, truths, correct, predicted};
    std::ranges::copy(row, p.counts + 4 * (p.thresholds - 1 - step));
  }
}

void match(const MatchParams& p, Searches searches) {
  Change change;
  for (int pixel = 0; pixel < p.height * p.width; ++pixel)
    if (p.predicted[pixel]) change.added.push_back(pixel);
  scatter(change.added);
  const Grid grid(p.height, p.width, p.radius, {&change, 1}, p.stop);
  Matcher matcher(p.truth, grid, true, searches, p.stop);
  matcher.update(change, p.stop);
  int32_t* out = p.pairs;
  matcher.each_pair([&](int predicted, int truth) {
    *out++ = predicted;
    *out++ = truth;
  });
}

void thin(uint8_t* map, int height, int width, const uint8_t* stop) {
  Bitmap whole(height, width);
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x)
      if (map[y * width + x]) whole.set(x, y);
  Bitmap thinned = whole;
  thinned.thin(stop);
  whole.each_not_in(thinned, [&](int pixel) { map[pixel] = 0; });
}

}  // namespace edgekit
