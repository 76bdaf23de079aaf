#pragma once

#include <string>

namespace edgekit {

struct DeviceStatus {
  std::string problem;  // why the kernels cannot run here; empty if they can
  bool tensor_cores;    // whether the code that runs here was built with Ampere's `mma`
  int shared_bytes;
};

DeviceStatus device_status(int device);

}  // namespace edgekit
