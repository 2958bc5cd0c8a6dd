// Sums in f64 between proven bounds. The bounds meet for as long as no addition has rounded, so they
// settle ties and zeros too.

// a + b - sum exactly, where `sum` is a + b rounded to nearest (Knuth's two-sum).
INLINE f64 sum_error(f64 a, f64 b, f64 sum) {
  const f64 b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

// Operations that round towards -inf or +inf.
#if HAS_PTX
INLINE f64 add_down(f64 a, f64 b) { f64 r; asm("add.rm.f64 %0, %1, %2;" : "=d"(r) : "d"(a), "d"(b)); return r; }
INLINE f64 add_up(f64 a, f64 b) { f64 r; asm("add.rp.f64 %0, %1, %2;" : "=d"(r) : "d"(a), "d"(b)); return r; }

INLINE f64 fma_down(f64 a, f64 b, f64 c) {
  f64 r;
  asm("fma.rm.f64 %0, %1, %2, %3;" : "=d"(r) : "d"(a), "d"(b), "d"(c));
  return r;
}

INLINE f64 fma_up(f64 a, f64 b, f64 c) {
  f64 r;
  asm("fma.rp.f64 %0, %1, %2, %3;" : "=d"(r) : "d"(a), "d"(b), "d"(c));
  return r;
}
#else
// A sum that has rounded is not 0, so its neighbours' encodings are next to its own.
INLINE f64 add_down(f64 a, f64 b) {
  const f64 sum = a + b;
  return sum_error(a, b, sum) < 0 ? as_f64((i64)as_u64(sum) + (sum < 0 ? 1 : -1)) : sum;
}

INLINE f64 add_up(f64 a, f64 b) {
  const f64 sum = a + b;
  return sum_error(a, b, sum) > 0 ? as_f64((i64)as_u64(sum) + (sum < 0 ? -1 : 1)) : sum;
}

// These two may be a unit looser. The product must not underflow.
INLINE f64 fma_down(f64 a, f64 b, f64 c) { return add_down(add_down(c, a * b), fma(a, b, -(a * b))); }
INLINE f64 fma_up(f64 a, f64 b, f64 c) { return add_up(add_up(c, a * b), fma(a, b, -(a * b))); }
#endif

INLINE bool is_finite(f64 x) { return (u32)(as_u64(x) >> 32) << 1 < 0xffe00000u; }

// A number from part[0] + part[1] + low to part[0] + part[1] + high. Its user says how many parts it
// has; each gives 53 more bits. With any, an overflow makes the bounds NaN.
typedef struct { f64 low, high, part[2]; } Sum;

// Adds x to the parts from `first` on, and what they cannot hold to the bounds.
INLINE Sum sum_add(Sum s, int first, int parts, f64 x) {
  UNROLL for (int i = 0; i < 2; i++) {
    if (i < first || i >= parts) continue;
    const f64 sum = s.part[i] + x;
    x = sum_error(s.part[i], x, sum);
    s.part[i] = sum;
  }
  s.low = add_down(s.low, x);
  s.high = add_up(s.high, x);
  return s;
}

// With fewer than two parts, the operands' order changes no bit.
INLINE Sum sum_merge(Sum s, int parts, Sum other) {
  s.low = add_down(s.low, other.low);
  s.high = add_up(s.high, other.high);
  if (parts > 0) s = sum_add(s, 0, parts, other.part[0]);
  if (parts > 1) s = sum_add(s, 1, parts, other.part[1]);
  return s;
}

// Adds x * y, which must not underflow, to a sum that has parts.
INLINE Sum sum_add_product(Sum s, int parts, f64 x, f64 y) {
  return sum_add(sum_add(s, 0, parts, x * y), 1, parts, fma(x, y, -(x * y)));
}

// The same for any product.
INLINE Sum sum_add_wide_product(Sum s, int parts, f64 x, f64 y) {
  if (fabs(x * y) < SMALL_PRODUCT && x != 0 && y != 0) {
    s.low = add_down(s.low, -SMALL_PRODUCT);
    s.high = add_up(s.high, SMALL_PRODUCT);
  }
  return sum_add_product(s, parts, x, y);
}

// n * squares - sum^2, with one part. The operands have at most one, and come from f32.
INLINE Sum sum_spread(Sum sum, Sum squares, int parts, f64 n) {
  Sum s = {0, 0, {0, 0}};
  if (parts > 0) {
    s = sum_add_product(sum_add_product(s, 1, n, squares.part[0]), 1, -sum.part[0], sum.part[0]);
    const f64 factor = -2 * sum.part[0];
    s.low = fma_down(factor, factor < 0 ? sum.high : sum.low, s.low);
    s.high = fma_up(factor, factor < 0 ? sum.low : sum.high, s.high);
  }
  const f64 farthest = -sum.low > sum.high ? sum.low : sum.high;
  const f64 nearest = sum.low > 0 ? sum.low : sum.high < 0 ? sum.high : 0;
  s.low = fma_down(-farthest, farthest, fma_down(n, squares.low, s.low));
  s.high = fma_up(-nearest, nearest, fma_up(n, squares.high, s.high));
  return s;
}

// The word of x rounded to f32, f16 or bf16. The last two add a number whose last place is theirs.
INLINE u32 narrowed(f64 x, int mantissa, int max_exponent) {
  if (mantissa == 23) return as_u32((f32)x);
  const i64 exponent = greatest((i64)(as_u64(x) >> 52 & 2047), 1024 - max_exponent);
  const f64 shifter = as_f64((u64)(least(exponent, 1024 + max_exponent) + 52 - mantissa) << 52);
  const u32 magnitude = as_u32((f32)((fabs(x) + shifter) - shifter));
  const bool overflows = (int)(magnitude >> 23) > 127 + max_exponent;
  return (overflows ? 0x7f800000u : magnitude) | ((u32)(as_u64(x) >> 32) & 0x80000000u);
}

// Chooses between two words for s / divisor, or its root, by comparing it with their midpoint.
// Gives all ones unless they are neighbours and the bounds decide. The sum comes in pieces, since
// NVIDIA's OpenCL would put a struct in memory even where the call is not made.
OUTLINE u32 nearer_word(f64 part, f64 part_low, f64 part_high, f64 divisor, bool root, u32 below, u32 above,
                        int mantissa, int max_exponent) {
  Sum s = {part_low, part_high, {part, 0}};
  const f64 middle = 0.5 * ((f64)as_f32(below) + (f64)as_f32(above));
  const f64 step = fabs(middle) * 0x1p-40;
  if (!is_finite(middle) || divisor >= 0x1p53) return DIGIT;
  if (narrowed(middle - step, mantissa, max_exponent) != below) return DIGIT;
  if (narrowed(middle + step, mantissa, max_exponent) != above) return DIGIT;
  // The midpoint has 25 bits, so its square is exact.
  s = sum_add_product(s, 1, root ? -middle * middle : -middle, divisor);
  const f64 low = add_down(s.part[0], s.low);
  const f64 high = add_up(s.part[0], s.high);
  if (low == 0 && high == 0) return narrowed(middle, mantissa, max_exponent);
  return low > 0 ? above : high < 0 ? below : DIGIT;
}

// The word of a narrow fold's result, s / divisor or its root, or all ones if it is in doubt.
INLINE u32 narrow_word(Fold fold, Sum s, int parts, f64 divisor) {
  // Rounding down makes an exact 0 negative, and adding 0 undoes that.
  f64 low = (parts > 0 ? add_down(s.part[0], s.low) : s.low) + 0.0;
  f64 high = parts > 0 ? add_up(s.part[0], s.high) : s.high;
  if (fold.spread || fold.root) low = low > 0 ? low : 0;
  if (fold.mean || fold.spread) {
    low *= 1 / divisor;
    high *= 1 / divisor;
  }
  if (fold.root) {
    low = sqrt(low);
    high = sqrt(high);
  }
  if (fold.mean || fold.spread || fold.root) {
    // Those steps have rounded at most four times.
    low = fma(fabs(low), -0x1p-50, low);
    high = fma(fabs(high), 0x1p-50, high);
  }
  const u32 below = narrowed(low, fold.mantissa, fold.max_exponent);
  const u32 above = narrowed(high, fold.mantissa, fold.max_exponent);
  if (below == above) return below;
  if (parts == 0 && !fold.mean && !fold.spread && !fold.root) return DIGIT;
  return nearer_word(s.part[0], s.low, s.high, divisor, fold.root, below, above, fold.mantissa, fold.max_exponent);
}
