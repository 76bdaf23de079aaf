// The bipartite graph of true and predicted pixels, as the searches in `cpu.cpp` read it.
//
// At 15 megapixels a pixel has hundreds of edges, so none is stored. Pixels lie in blocks of near
// neighbours, each block lists the other side's blocks within reach, and vectors measure the
// lengths afresh. Lengths are floats of at least 1, so their sums are exact in doubles.
#pragma once

#include <cstdint>

namespace edgekit {

constexpr int kBlock = 8;
constexpr int kNone = -1;
constexpr double kFar = __builtin_inf();
// Half the grain of a length. Of two nodes that are equally far, a search takes the single one.
constexpr double kSingleLead = 0x1p-24;

// Node n is lane n % kBlock of block n / kBlock. An empty lane has x = kNone and is infinitely far.
struct alignas(64) Block {
  double dual[kBlock];
  double toll[kBlock];  // the dual, less kSingleLead if single; infinite once a search has passed
  double distance[kBlock];  // from the search's root; infinite between searches
  int64_t parent[kBlock];
  int32_t x[kBlock];
  int32_t y[kBlock];
  int32_t mate[kBlock];
  int32_t first_link;
  int32_t last_link;
  int32_t place;  // in the frontier, or kNone
  int32_t present;
};

struct Reached {
  int node;
  double distance;
};

struct Graph {
  Block* blocks;
  const int* links;
  float squared_radius;
  // A pair is worth this, less its length if `weighted`.
  double pair_value;
  bool weighted;

  // A search's scratch: the blocks that it has touched, and the least distance in each. There is
  // room for every block and a vector more, and `least` is infinite between searches.
  int* frontier;
  double* least;
  Reached* reached;
};

// One instruction set's searches.
struct Searches {
  // The least dual that covers the worth of all of a node's edges.
  double (*cover)(const Graph&, int node);
  // Mends the duals and the matching, in which `root` is single but has a positive dual. Returns
  // the other node that gained or lost a mate, or the root if it stays single. Unless `weighted`,
  // it gives up on a long search and returns kNone.
  int (*settle)(const Graph&, int root);
  // One round of such long searches, from each root whose end is still kNone. Returns whether
  // another round is needed.
  bool (*sweep)(const Graph&, const int* roots, int* ends, int count, bool backwards);
};

}  // namespace edgekit
