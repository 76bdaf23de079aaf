// The deletion rule is a Boolean function of a pixel's eight neighbours, so it runs on whole words.
// Only words beside a recent change are looked at again.
#include "matching/bitmap.h"

#include <utility>

#include "common/stop.h"

namespace edgekit {
namespace {

uint64_t deletable(const uint64_t* at, int stride, bool second_pass) {
  const auto east = [](const uint64_t* w) { return w[0] >> 1 | w[1] << 63; };
  const auto west = [](const uint64_t* w) { return w[0] << 1 | w[-1] >> 63; };
  // Counter-clockwise from the east, and the east again.
  const uint64_t x[9] = {east(at),          east(at - stride), at[-stride],
                         west(at - stride), west(at),          west(at + stride),
                         at[stride],        east(at + stride), east(at)};
  struct Tally {
    uint64_t one = 0;  // at least one
    uint64_t two = 0;
    uint64_t all = ~uint64_t(0);
    void add(uint64_t bits) {
      two |= one & bits;
      one |= bits;
      all &= bits;
    }
  } crossings, pairs, shifted_pairs;
  for (int i = 0; i < 8; i += 2) {
    crossings.add(~x[i] & (x[i + 1] | x[i + 2]));
    pairs.add(x[i] | x[i + 1]);
    shifted_pairs.add(x[i + 1] | x[i + 2]);
  }
  const uint64_t joins_nothing = crossings.one & ~crossings.two;
  const uint64_t ends_nothing = pairs.two & shifted_pairs.two & ~(pairs.all & shifted_pairs.all);
  const uint64_t wrong_side =
      second_pass ? (x[5] | x[6] | ~x[3]) & x[4] : (x[1] | x[2] | ~x[7]) & x[0];
  return *at & joins_nothing & ends_nothing & ~wrong_side;
}

}  // namespace

void Bitmap::thin(const uint8_t* stop) {
  // A word is looked at in both kinds of pass after a change beside it.
  std::vector<uint8_t> passes_due(words_.size());
  std::vector<int> due;
  for (int i = 0; i < int(words_.size()); ++i) {
    if (!words_[i]) continue;
    passes_due[i] = 2;
    due.push_back(i);
  }
  std::vector<std::pair<int, uint64_t>> deletions;
  for (bool second_pass = false; !due.empty(); second_pass = !second_pass) {
    check_stop(stop);
    deletions.clear();
    std::size_t kept = 0;
    for (const int i : due) {
      if (const uint64_t bits = deletable(&words_[i], stride_, second_pass))
        deletions.emplace_back(i, bits);
      if (--passes_due[i]) due[kept++] = i;
    }
    due.resize(kept);
    for (const auto& [i, bits] : deletions) {
      words_[i] &= ~bits;
      for (int row = i - stride_; row <= i + stride_; row += stride_)
        for (int j = row - int(bits & 1); j <= row + int(bits >> 63); ++j)
          if (words_[j] && !std::exchange(passes_due[j], 2)) due.push_back(j);
    }
  }
}

}  // namespace edgekit
