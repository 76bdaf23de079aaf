#include "common/binding.h"

#include "pixelwise/params.h"

namespace edgekit {

EDGEKIT_KERNEL(prepare, PrepareParams, pixels, output, batch, height, width, padded_height,
               padded_width, out_height, out_width, margin, bytes, scale, shift, precision);
EDGEKIT_KERNEL(channel_norm, ChannelNormParams, input, gain, output, count, channels, precision);
EDGEKIT_KERNEL(sharpen, SharpenParams, logits, output, batch, height, width, power, precision);
EDGEKIT_CONSTANT(LEAST_PEAK, kLeastPeak);

}  // namespace edgekit
