#include "common/binding.h"

#include "gradients/params.h"

namespace edgekit {

EDGEKIT_CPU_KERNEL(conv_gradient, ConvGradientParams, input, gradient, sums, batch, height, width,
                   inputs, out_height, out_width, outputs, kernel, stride, parts);
EDGEKIT_CPU_KERNEL(depthwise, DepthwiseParams, input, taps, output, partner, sums, batch, height,
                   width, channels);
EDGEKIT_CPU_KERNEL(star, StarParams, input, gradient, output, sums, count, parts, scale, bias);

}  // namespace edgekit
