#include "common/threads.h"

#include <atomic>
#include <exception>
#include <vector>

namespace edgekit {

void* scratch(size_t bytes, Scratch use) {
  struct alignas(64) Line {
    char bytes[64];
  };
  thread_local std::vector<Line> kept[2];
  std::vector<Line>& lines = kept[int(use)];
  if (lines.size() * sizeof(Line) < bytes) lines.resize(bytes / sizeof(Line) + 1);
  return lines.data();
}

// Each thread starts on its own stretch of the tasks, the same at every launch, so the rows that it
// wrote last time are in its cache. Then it helps with the others', which evens out a busy core.
void run_tasks(int64_t count, int threads, Task task, const void* context) {
  struct alignas(64) Stretch {
    std::atomic<int64_t> next;
    int64_t end;
  };
  const int used = int(larger<int64_t>(smaller<int64_t>(threads, count), 1));
  std::vector<Stretch> stretches(used);
  for (int i = 0; i < used; ++i) {
    stretches[i].next = count * i / used;
    stretches[i].end = count * (i + 1) / used;
  }
  std::exception_ptr failure;
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (used > 1)
  for (int own = 0; own < used; ++own) {
    try {
      for (int turn = 0; turn < used; ++turn) {
        Stretch& stretch = stretches[(own + turn) % used];
        while (stretch.next < stretch.end)
          if (const int64_t i = stretch.next++; i < stretch.end) task(context, i);
      }
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace edgekit
