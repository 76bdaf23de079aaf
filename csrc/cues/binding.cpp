#include "common/binding.h"

#include "cues/params.h"

namespace edgekit {

EDGEKIT_KERNEL(opponent, OpponentParams, pixels, matrix, output, batch, height, width, out_height,
               out_width, bytes);
EDGEKIT_KERNEL(cue_labels, CueLabelsParams, planes, finer, dictionary, labels, batch, height, width,
               derivatives, features, textons, bins, colour_knee, feature_knee);

}  // namespace edgekit
