"""The kernels, on torch tensors. Each op's file has its plain torch form beside it."""

from edgekit.ops.halfdisc import halfdisc_chi2
from edgekit.ops.metablock import BlockWeights, MetaWeights, meta_block
from edgekit.ops.suppression import edge_nms

__all__ = ["BlockWeights", "MetaWeights", "edge_nms", "halfdisc_chi2", "meta_block"]
