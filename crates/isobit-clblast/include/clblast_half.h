/* CLBlast's `half`, with conversions that are exact or round to the nearest. */
#ifndef ISOBIT_CLBLAST_HALF_H
#define ISOBIT_CLBLAST_HALF_H

#include <stdint.h>
#include <string.h>

typedef unsigned short half;

static inline float HalfToFloat(half value) {
  uint32_t magnitude = value & 0x7fffu, bits = magnitude << 13;
  float result;
  if (magnitude < 0x400u) {
    result = (float)magnitude / 16777216.0f; /* A subnormal counts units of 2^-24. */
  } else {
    bits += magnitude < 0x7c00u ? (127u - 15u) << 23 : (255u - 31u) << 23;
    memcpy(&result, &bits, sizeof result);
  }
  return value & 0x8000u ? -result : result;
}

static inline half FloatToHalf(float value) {
  uint32_t bits, sign, exponent, kept, dropped, midpoint, shift = 13;
  memcpy(&bits, &value, sizeof bits);
  sign = bits >> 16 & 0x8000u;
  bits &= 0x7fffffffu;
  exponent = bits >> 23;
  if (bits > 0x7f800000u) return (half)(sign | 0x7e00u);
  if (exponent >= 127 + 16) return (half)(sign | 0x7c00u);
  if (exponent < 127 - 25) return (half)sign;
  if (exponent > 127 - 15) {
    bits -= (127u - 15u) << 23;
  } else { /* The result is subnormal, so the leading 1 is stored. */
    bits = (bits & 0x7fffffu) | 0x800000u;
    shift += 127 - 14 - exponent;
  }
  kept = bits >> shift;
  dropped = bits - (kept << shift);
  midpoint = 1u << (shift - 1);
  return (half)(sign | (kept + (dropped > midpoint || (dropped == midpoint && kept % 2))));
}

#endif
