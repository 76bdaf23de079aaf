// Which pixels change sides when a disc moves one pixel down: O(r) of them, not O(r²).
#pragma once

#include "halfdisc/params.h"

namespace edgekit {

// A tile of labels has rows of this length, so that a tap is one offset from the disc's new centre.
constexpr int kTileStride = 192;

struct Taps {
  const int *begin, *end;
};

struct Change {
  Taps entering, leaving;
};

struct DiscTaps {
  int index;  // in `HalfdiscParams::radius`
  int half_area;
  // All of each wedge, to start a tile with.
  Taps wedge[2 * kMaxOrientations];
  // At the rim and the centre, pixels enter and leave the disc, by one of its wedges.
  Change rim[2 * kMaxOrientations];
  // Inside, they cross orientation k's diameter, into or out of its first half. A disc has the
  // crossings of the smaller ones too, so each lists only those that it adds.
  Change crossing[kMaxOrientations];
};

// The discs from the smallest up. They are valid until this thread asks again.
const DiscTaps* plan_taps(const HalfdiscParams&);

}  // namespace edgekit
