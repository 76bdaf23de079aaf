// How a long loop hears of Ctrl-C. `system/interrupts.py` sets the flag from another thread.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace edgekit {

// Costs one load. `stop` may be null.
inline void check_stop(const uint8_t* stop) {
  if (stop && __atomic_load_n(stop, __ATOMIC_RELAXED)) throw std::runtime_error("interrupted");
}

}  // namespace edgekit
