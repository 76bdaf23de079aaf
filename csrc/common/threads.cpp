#include "common/threads.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

// GCC's OpenMP library, which torch runs on. It is called by name, since clang's pragmas would
// start a second pool of threads, and the two pools would spin against each other.
extern "C" void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
extern "C" int omp_get_thread_num();

namespace edgekit {
namespace {

// Calls `body(thread)` on up to `threads` threads.
template <class Body>
void on_threads([[maybe_unused]] int threads, Body body) {
#ifdef EDGEKIT_WITH_THREADS
  const auto call = [](void* data) { (*static_cast<Body*>(data))(omp_get_thread_num()); };
  if (threads > 1) return GOMP_parallel(call, &body, threads, 0);
#endif
  body(0);
}

}  // namespace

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
  std::mutex failing;
  on_threads(used > 1 ? threads : 1, [&](int own) {
    try {
      for (int turn = 0; own < used && turn < used; ++turn) {
        Stretch& stretch = stretches[(own + turn) % used];
        while (stretch.next < stretch.end)
          if (const int64_t i = stretch.next++; i < stretch.end) task(context, i);
      }
    } catch (...) {
      const std::lock_guard lock(failing);
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace edgekit
