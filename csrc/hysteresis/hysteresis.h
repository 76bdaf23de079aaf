#pragma once

namespace edgekit {

// Canny's hysteresis at every threshold at once, in place. `edges` is a thinned gradient with a
// border of zeros. Each pixel becomes the highest threshold t at which it survives: some pixel of
// at least t is joined to it through pixels of at least `low`·t.
void hysteresis(float* edges, int height, int width, float low);

}  // namespace edgekit
