#include "common/binding.h"

#include "metablock/params.h"

namespace edgekit {

EDGEKIT_KERNEL(meta_block, MetaBlockParams, input, output, workspace, matrices, filters, batch,
               height, width, channels, hidden, blocks, tile_pixels, tile_warps, precision,
               arithmetic);
EDGEKIT_FUNCTION(expanded_size, batch, height, width, channels);
EDGEKIT_FUNCTION(tile_shared_bytes, pixels, channels, wide);
EDGEKIT_CONSTANT(SMALL_TILE, kSmallTile);
EDGEKIT_CONSTANT(LARGE_TILE, kLargeTile);
EDGEKIT_CONSTANT(MOST_TILE_WARPS, kMostTileWarps);

}  // namespace edgekit
