#include "common/binding.h"

#include "attention/params.h"

namespace edgekit {

EDGEKIT_CPU_KERNEL(attention, AttentionParams, input, output, workspace, weights, batch, height,
                   width, channels, hidden, blocks, head, pool, gelu);
EDGEKIT_FUNCTION(attention_workspace, tokens, channels);

}  // namespace edgekit
