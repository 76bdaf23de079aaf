#include "common/cpu.h"

namespace edgekit::EDGEKIT_ISA {

void attention(const AttentionParams&, int);
void combine(const CombineParams&, int);
void conv(const ConvParams&, int);
void conv_norm(const ConvNormParams&, int);
void edge_nms(const EdgeNmsParams&, int);
void halfdisc(const HalfdiscParams&, int);
void meta_block(const MetaBlockParams&, int);
void nearest(const NearestParams&, int);

extern const CpuKernels kKernels{attention, combine,  conv,       conv_norm,
                                 edge_nms,  halfdisc, meta_block, nearest};

}  // namespace edgekit::EDGEKIT_ISA
