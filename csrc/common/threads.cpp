#include "common/threads.h"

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

void run_tasks(int64_t count, int threads, Task task, const void* context) {
  // Runs of neighbouring tasks share cached rows; several runs a thread even out a busy core.
  [[maybe_unused]] const int64_t run = larger<int64_t>(count / (8 * threads), 1);
  std::exception_ptr failure;
#pragma omp parallel for num_threads(threads) schedule(dynamic, run) if (threads > 1 && count > 1)
  for (int64_t i = 0; i < count; ++i) {
    try {
      task(context, i);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace edgekit
