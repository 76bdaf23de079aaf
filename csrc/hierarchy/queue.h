#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace edgekit {

// A priority queue for floats that are not negative and never fall below the last one taken: a
// radix heap (Ahuja, Mehlhorn, Orlin and Tarjan 1990). Unlike a binary heap, it reads memory in
// order. An item's bucket is the highest bit in which it differs from the last one taken.
class RisingQueue {
 public:
  struct Item {
    float priority;
    int id;
  };

  // A priority that rounding has put too low is raised.
  void push(float priority, int id) {
    const Item item{priority > last_ ? priority : last_, id};
    const uint32_t difference =
        std::bit_cast<uint32_t>(item.priority) ^ std::bit_cast<uint32_t>(last_);
    buckets_[std::bit_width(difference)].push_back(item);
  }

  // The queue is not empty.
  Item pop() {
    if (buckets_[0].empty()) {
      std::vector<Item>* lowest = buckets_;
      while (lowest->empty()) ++lowest;
      last_ = std::ranges::min(*lowest, {}, &Item::priority).priority;
      for (const Item item : *lowest) push(item.priority, item.id);
      lowest->clear();
    }
    const Item item = buckets_[0].back();
    buckets_[0].pop_back();
    return item;
  }

 private:
  std::vector<Item> buckets_[32];
  float last_ = 0;
};

}  // namespace edgekit
