#include "common/binding.h"

#include "attention/params.h"

namespace edgekit {

EDGEKIT_CPU_KERNEL(attention, AttentionParams, input, output, workspace, weights, batch, height,
                   width, channels, hidden, blocks, head, pool, gelu, outsiders, arithmetic);
EDGEKIT_CUDA_KERNEL(attention_step, AttentionStepParams, input, attended, output, queries, memory,
                    ending, next, tokens, channels, hidden, precision);
EDGEKIT_CUDA_KERNEL(attend, AttendParams, queries, memory, attended, batch, height, width, channels,
                    pool, precision);
EDGEKIT_CONSTANT(GPU_HEAD, kGpuHead);
EDGEKIT_FUNCTION(attention_workspace, tokens, channels);

}  // namespace edgekit
