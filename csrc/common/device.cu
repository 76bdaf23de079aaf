#include "common/cuda.cuh"
#include "common/device.h"

namespace edgekit {

#ifdef EDGEKIT_HOST_TEST
DeviceStatus device_status(int device) {
  return {"", device == host::kTuring ? 75 : 80, device_limits(device)};
}
#else
__global__ void probe() {}

DeviceStatus device_status(int device) {
  try {
    cudaFuncAttributes attributes;
    check(cudaSetDevice(device));
    check(cudaFuncGetAttributes(&attributes, probe));
    return {"", attributes.ptxVersion, device_limits(device)};
  } catch (const std::runtime_error& error) {
    cudaGetLastError();  // Clears it.
    return {error.what(), 0, {}};
  }
}
#endif

}  // namespace edgekit
