// Threads and their scratch memory. OpenMP's threads are the ones that torch uses, so the two never
// compete for cores.
#pragma once

#include "common/portable.h"

namespace edgekit {

enum class Scratch { kKernel, kOperand };

// This thread's 64-byte-aligned memory, valid until it asks again for the same use. It is kept
// between calls, which spares them the page faults.
void* scratch(size_t bytes, Scratch use = Scratch::kKernel);

using Task = void (*)(const void* context, int64_t index);
void run_tasks(int64_t count, int threads, Task task, const void* context);

// Calls `body(i)` for each i below `count`. Results must not depend on which thread gets which i.
template <class Body>
void parallel_for(int64_t count, int threads, const Body& body) {
  run_tasks(
      count, threads, [](const void* f, int64_t i) { (*static_cast<const Body*>(f))(i); }, &body);
}

}  // namespace edgekit
