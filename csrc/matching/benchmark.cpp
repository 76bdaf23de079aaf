// The prediction is thinned at each threshold from the highest down, and only the pixels that
// differ from the threshold before are handed to each person's matcher.
#include "matching/benchmark.h"

#include <algorithm>
#include <numeric>

#include "matching/bitmap.h"
#include "matching/matcher.h"

namespace edgekit {
namespace {

// Pixels that arrive in order along a line each push all the earlier ones along. Scattered, they
// don't.
void scatter(std::vector<int>& pixels) {
  std::sort(pixels.begin(), pixels.end(),
            [](uint32_t a, uint32_t b) { return a * 0x9e3779b9 < b * 0x9e3779b9; });
}

// The pixels of each level, by a counting sort: level l is order[start[l]] to order[start[l + 1]].
struct ByLevel {
  std::vector<int> start, order;

  ByLevel(const uint16_t* levels, int area, int highest) : start(highest + 3), order(area) {
    for (int i = 0; i < area; ++i) ++start[std::min<int>(levels[i], highest) + 2];
    std::partial_sum(start.begin(), start.end(), start.begin());
    for (int i = 0; i < area; ++i) order[start[std::min<int>(levels[i], highest) + 1]++] = i;
  }
};

struct Change {
  std::vector<int> added, removed;
};

std::vector<Change> thinned_changes(const CountParams& p) {
  const ByLevel pixels(p.levels, p.height * p.width, p.thresholds);
  std::vector<Change> changes(p.thresholds);
  Bitmap reached(p.height, p.width), before = reached;
  for (int t = p.thresholds - 1; t >= 0; --t) {
    const int first = pixels.start[t + 1], last = pixels.start[t + 2];
    if (first == last) continue;
    for (int i = first; i < last; ++i) reached.set(pixels.order[i]);
    Bitmap thinned = reached;
    thinned.thin();
    thinned.each_not_in(before, [&](int pixel) { changes[t].added.push_back(pixel); });
    before.each_not_in(thinned, [&](int pixel) { changes[t].removed.push_back(pixel); });
    scatter(changes[t].added), scatter(changes[t].removed);
    before = std::move(thinned);
  }
  return changes;
}

}  // namespace

void count_matches(const CountParams& p) {
  const int64_t area = int64_t(p.height) * p.width;
  const std::vector<Change> changes = thinned_changes(p);
  std::vector<uint8_t> candidates(area);
  for (const Change& change : changes)
    for (const int pixel : change.added) candidates[pixel] = 1;
  std::vector<Matcher> matchers;
  for (int person = 0; person < p.people; ++person)
    matchers.emplace_back(p.truths + person * area, candidates.data(), p.height, p.width, p.radius);

  const int64_t truths = p.people * area - std::count(p.truths, p.truths + p.people * area, 0);
  int64_t predicted = 0;
  std::vector<int> matched_at(area, -1);
  for (int t = p.thresholds - 1; t >= 0; --t) {
    int64_t recalled = 0, correct = 0;
    for (Matcher& matcher : matchers) {
      for (const int pixel : changes[t].added) matcher.add(pixel);
      for (const int pixel : changes[t].removed) matcher.remove(pixel);
      matcher.each_pair(
          [&](int pixel, int) { ++recalled, correct += std::exchange(matched_at[pixel], t) != t; });
    }
    predicted += int64_t(changes[t].added.size()) - int64_t(changes[t].removed.size());
    int64_t* row = p.counts + 4 * t;
    row[0] = recalled, row[1] = truths, row[2] = correct, row[3] = predicted;
  }
}

std::vector<std::pair<int, int>> match(const uint8_t* predicted, const uint8_t* truth, int height,
                                       int width, double radius) {
  Matcher matcher(truth, predicted, height, width, radius);
  std::vector<int> pixels;
  for (int pixel = 0; pixel < height * width; ++pixel)
    if (predicted[pixel]) pixels.push_back(pixel);
  scatter(pixels);
  for (const int pixel : pixels) matcher.add(pixel);
  std::vector<std::pair<int, int>> pairs;
  matcher.each_pair([&](int pixel, int true_pixel) { pairs.emplace_back(pixel, true_pixel); });
  return pairs;
}

void thin(uint8_t* map, int height, int width) {
  Bitmap whole(height, width);
  for (int pixel = 0; pixel < height * width; ++pixel)
    if (map[pixel]) whole.set(pixel);
  Bitmap thinned = whole;
  thinned.thin();
  whole.each_not_in(thinned, [&](int pixel) { map[pixel] = 0; });
}

}  // namespace edgekit
