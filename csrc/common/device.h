#pragma once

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

}  // namespace edgekit
