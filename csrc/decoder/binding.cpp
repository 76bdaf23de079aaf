#include "common/binding.h"

#include "decoder/params.h"

namespace edgekit {

EDGEKIT_ENUM(Merge, kSum, kConcatenation)
EDGEKIT_CUDA_KERNEL(merge, MergeParams, fine, coarse, bias, output, batch, height, width, channels,
                    coarse_height, coarse_width, coarse_channels, merge, relu, precision);
EDGEKIT_CUDA_KERNEL(instance_norm, InstanceNormParams, input, output, moments, pixels, batch,
                    channels, precision);
EDGEKIT_CONSTANT(DECODER_CHANNELS, kDecoderChannels);
EDGEKIT_CONSTANT(SLABS, kSlabs);

}  // namespace edgekit
