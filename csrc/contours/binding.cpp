#include "common/binding.h"

#include "contours/contours.h"

namespace edgekit {

EDGEKIT_HOST_KERNEL(trace_contours, TraceParams, mask, edges, height, width, min_length, stop);
EDGEKIT_HOST_KERNEL(refine_contours, RefineParams, points, starts, count, edges, bytes, floats,
                    height, width, stop);
EDGEKIT_HOST_KERNEL(fit_curves, CurveParams, points, starts, count, tolerance, curves);
EDGEKIT_HOST_KERNEL(plan_tour, TourParams, ends, count, tour);

}  // namespace edgekit
