// The first pass's arithmetic, for a float on a GPU and a vector of them on a CPU.
//
// Both protocols make two planes: `blur`, smoothed with a triangle of radius 4, which gives the
// normal, and `ridge`, whose maxima along the normal are kept. The papers' protocol makes the blur
// from the ridge, and the default the ridge from the blur. A plane is a function of the offset (dx,
// dy).
#pragma once

#include "common/portable.h"

namespace edgekit {

// How far around a tile each plane is needed. The source is the plane that is blurred.
constexpr int kBlurHalo = 2;
constexpr int kSourceHalo = kBlurHalo + 4;
constexpr int kInputHalo = kSourceHalo + 1;

// The triangle of radius 4, on a function of one offset. It blurs lines 5 pixels apart into a flat
// field, which has no normal, so the default protocol raises its peak a little.
template <bool Bsds, class Line>
EDGEKIT_INLINE auto triangle(const Line& at) {
  return (Bsds ? 0.2f : 0.22f) * at(0) + 0.16f * (at(-1) + at(1)) + 0.12f * (at(-2) + at(2)) +
         0.08f * (at(-3) + at(3)) + 0.04f * (at(-4) + at(4));
}

template <class Plane>
EDGEKIT_INLINE auto bsds_ridge(const Plane& input) {
  const auto above = input(-1, -1) + input(1, -1) + 2.0f * input(0, -1);
  const auto level = input(-1, 0) + input(1, 0) + 2.0f * input(0, 0);
  const auto below = input(-1, 1) + input(1, 1) + 2.0f * input(0, 1);
  return 0.0625f * (above + below + 2.0f * level);
}

// The input leads, so a thin line stays where it is. On a plateau the blur decides, and it is moved
// a tenth of a pixel, so that of two middle pixels the upper or left one wins.
template <class T, class Plane>
EDGEKIT_INLINE T thin_ridge(T input, const Plane& blur) {
  return input + 0.4f * blur(0, 0) + 0.05f * (blur(1, 0) + blur(0, 1));
}

template <class T>
struct Neighbours {
  T ahead, behind;
};

// The ridge one pixel either way along (x, y), bilinearly. x is not negative.
template <class T, class Plane>
EDGEKIT_INLINE Neighbours<T> along(const Plane& ridge, T x, T y) {
  const T scale = 1.0f / root(x * x + y * y + 1e-30f);
  const T u = x * scale;
  const T v = magnitude(y) * scale;
  const T uv = u * v;
  const auto down = y > 0;
  const T centre = (1.0f - u - v + uv) * ridge(0, 0);
  const T above = ridge(0, -1);
  const T below = ridge(0, 1);
  return {centre + (u - uv) * ridge(1, 0) + (v - uv) * (down ? below : above) +
              uv * (down ? ridge(1, 1) : ridge(1, -1)),
          centre + (u - uv) * ridge(-1, 0) + (v - uv) * (down ? above : below) +
              uv * (down ? ridge(-1, -1) : ridge(-1, 1))};
}

// `left` to `bottom` are the distances to the image's outermost pixels.
template <class T, class Plane>
EDGEKIT_INLINE T bsds_pixel(const Plane& ridge, const Plane& blur, T left, T right, T top,
                            T bottom) {
  // A difference on the border is one-sided, which is twice the central one of a reflected map.
  const auto difference = [](T step, T border) { return border == 1.0f ? step + step : step; };
  const T centre = blur(0, 0);
  const T xx =
      0.25f * (difference(blur(2, 0) - centre, right) - difference(centre - blur(-2, 0), left));
  const T yy =
      0.25f * (difference(blur(0, 2) - centre, bottom) - difference(centre - blur(0, -2), top));
  const T xy = (blur(1, 1) - blur(1, -1)) - (blur(-1, 1) - blur(-1, -1));
  const T run = xx + 1e-5f;
  const T rise = xy < 0 ? yy : xy > 0 ? -yy : T{};
  const Neighbours<T> sides = along(ridge, magnitude(run), run < 0 ? -rise : rise);
  const T value = ridge(0, 0);
  const T five = 5.0f - T{};
  const T fade = smaller(smaller(left, right), five) * smaller(smaller(top, bottom), five) * 0.04f;
  return 1.01f * value < larger(sides.ahead, sides.behind) ? T{} : value * fade;
}

// The normal is the main eigenvector of −Hessian(log blur). Unlike the blur's own Hessian, that
// does not vanish on a band's flanks. A pixel stays if it is a maximum along the normal, or along
// the axis nearest to it, which keeps corners closed.
template <class T, class Plane>
EDGEKIT_INLINE T thin_pixel(const Plane& ridge, const Plane& blur, T input) {
  const T centre = blur(0, 0);
  // Divided by centre², so that faint maps behave like strong ones.
  const T inverse = 1.0f / larger(centre, 1e-12f - T{});
  const T sx = (blur(1, 0) - blur(-1, 0)) * inverse;
  const T sy = (blur(0, 1) - blur(0, -1)) * inverse;
  const T xx = sx * sx - inverse * ((blur(2, 0) - centre) + (blur(-2, 0) - centre));
  const T yy = sy * sy - inverse * ((blur(0, 2) - centre) + (blur(0, -2) - centre));
  const T xy = sx * sy - inverse * ((blur(1, 1) - blur(1, -1)) - (blur(-1, 1) - blur(-1, -1)));
  const T half = 0.5f * (xx - yy);
  const T spread = root(half * half + xy * xy);
  const auto level = half >= 0;
  const T major = magnitude(half) + spread;
  const T signed_major = xy < 0 ? -major : major;
  const Neighbours<T> sides =
      along(ridge, level ? major : magnitude(xy), level ? xy : signed_major);
  // Of two pixels that differ only by rounding, the first stays.
  const T high = ridge(0, 0) * (1 + 2e-6f);
  const T low = ridge(0, 0) * (1 - 2e-6f);
  const T ahead = level ? ridge(1, 0) : ridge(0, 1);
  const T behind = level ? ridge(-1, 0) : ridge(0, -1);
  const auto peak =
      ((high >= sides.ahead) & (low > sides.behind)) | ((high >= ahead) & (low > behind));
  const auto curved = 0.5f * (xx + yy) + spread > 1e-5f;
  return peak & curved ? input : T{};
}

}  // namespace edgekit
