#pragma once

#include <cstdint>
#include <string>

namespace edgekit {

struct DeviceLimits {
  int multiprocessors;
  int shared_bytes;  // that one block can have
};

struct DeviceStatus {
  std::string problem;  // why the kernels cannot run here; empty if they can
  int architecture;     // that the code which runs here was compiled for, such as 75 or 80
  DeviceLimits limits;
};

DeviceStatus device_status(int device);

// Tests hold a detector to a number of launches.
inline thread_local int64_t launches_by_thread = 0;

}  // namespace edgekit
