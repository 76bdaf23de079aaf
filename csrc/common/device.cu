#include "common/cuda.cuh"
#include "common/device.h"

namespace edgekit {

#ifdef EDGEKIT_HOST_TEST
DeviceStatus device_status(int device) { return {"", true, device_limits(device).shared_bytes}; }
#else
__global__ void probe() {}

DeviceStatus device_status(int device) {
  try {
    cudaFuncAttributes attributes;
    check(cudaSetDevice(device));
    check(cudaFuncGetAttributes(&attributes, probe));
    return {"", attributes.ptxVersion >= 80, device_limits(device).shared_bytes};
  } catch (const std::runtime_error& error) {
    cudaGetLastError();  // Clears it.
    return {error.what(), false, 0};
  }
}
#endif

}  // namespace edgekit
