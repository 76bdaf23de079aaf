#include "common/binding.h"

#include "conv/params.h"

namespace edgekit {

EDGEKIT_KERNEL(conv, ConvParams, input, weights, bias, coarse, output, batch, height, width, inputs,
               out_height, out_width, outputs, kernel, stride, padding, relu, precision,
               arithmetic);

}  // namespace edgekit
