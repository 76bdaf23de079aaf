// Which pixels change sides when a disc moves one pixel to the right: O(r) of them, not O(r²).
#pragma once

#include "halfdisc/params.h"

namespace edgekit {

// A tile of labels has rows of this length, so that a tap is one offset from the disc's new centre.
constexpr int kTileWidth = 512, kTileStride = kTileWidth + 2 * kMaxRadius + 24;

struct Taps {
  const int *begin, *end;
};

struct DiscTaps {
  int index;  // in `HalfdiscParams::radius`
  int half_area;
  // All of each wedge, to start a row with.
  Taps wedge[2 * kMaxOrientations];
  // At the rim and the centre, pixels enter and leave the disc.
  Taps entering[2 * kMaxOrientations], leaving[2 * kMaxOrientations];
  // Inside, they cross orientation k's diameter, into its first half. A disc has the crossings of
  // the smaller ones too, so each lists only those that it adds.
  Taps crossing[kMaxOrientations];
};

// The discs from the smallest up. They are valid until this thread asks again.
const DiscTaps* plan_taps(const HalfdiscParams&);

}  // namespace edgekit
