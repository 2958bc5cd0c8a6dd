// Exact sums in integers alone. A Wide is the sum of limbs[i] * 2^(32 i - BIAS) over low <= i < high.
// A limb has 31 spare bits, so adding needs no carry. The other limbs hold nothing yet.
typedef struct {
  SLOT_SPACE i64 *limbs;
  int low, high;
} Wide;

#define DIGIT 0xffffffffu

// Adds 64 bits to two words of 32, atomically once all additions are done.
#define ADD_IN_HALVES(low, high, value) { \
  const u32 added = (u32)(value); \
  const u32 carried = (u32)((u64)(value) >> 32) + (fetch_add(low, added) > ~added); \
  if (carried) fetch_add(high, carried); \
}

// In a kernel for rows, the threads of a group add to the same limbs.
INLINE void add_to_limb(SLOT_SPACE i64 *limb, i64 value) {
#if IN_ROWS
  if (value) ADD_IN_HALVES((LOCAL u32 *)limb, (LOCAL u32 *)limb + 1, value)
#else
  *limb += value;
#endif
}

// Limbs may lie in memory that a caller can write, so what is computed from them is clamped.
INLINE int limb_within(i64 index, int limit) { return (int)greatest(0, least(index, limit)); }

INLINE void wide_cover(Wide *w, int from, int to) {
  if (w->low == w->high) w->low = w->high = from;
  while (w->low > from) w->limbs[--w->low] = 0;
  while (w->high < to) w->limbs[w->high++] = 0;
}

// Adds sign * magnitude * 2^(bit_index - BIAS).
OUTLINE void wide_add(Wide *w, i64 sign, u64 magnitude, int bit_index) {
  if (magnitude == 0) return;
  const int index = limb_within(bit_index >> 5, LIMBS - 3), shift = bit_index & 31;
  wide_cover(w, index, index + 3);
  add_to_limb(w->limbs + index, sign * (i64)(magnitude << shift & DIGIT));
  add_to_limb(w->limbs + index + 1, sign * (i64)(magnitude << shift >> 32));
  add_to_limb(w->limbs + index + 2, sign * (i64)(magnitude >> 1 >> (63 - shift)));
}

INLINE void wide_add_product(Wide *w, i64 sign, u64 a, u64 b, int bit_index) {
  wide_add(w, sign, a * b, bit_index);
  wide_add(w, sign, high_product(a, b), bit_index + 64);
}

OUTLINE void wide_merge(Wide *w, const Wide *other) {
  if (other->low >= other->high) return;
  wide_cover(w, other->low, other->high);
  for (int i = other->low; i < other->high; i++) w->limbs[i] += other->limbs[i];
}

// Makes every limb a digit of the magnitude times the sign, with no zero at either end.
// Gives the sign.
OUTLINE i64 wide_normalise(Wide *w) {
  if (w->low == w->high) return 1;
  wide_cover(w, w->low, limb_within(w->high + 1, LIMBS));
  i64 carry = 0;
  for (int i = w->low; i < w->high; i++) carry = (carry + w->limbs[i]) >> 32;
  const i64 sign = carry < 0 ? -1 : 1;
  carry = 0;
  for (int i = w->low; i < w->high; i++) {
    carry += sign * w->limbs[i];
    w->limbs[i] = sign * (carry & DIGIT);
    carry >>= 32;
  }
  while (w->low < w->high && w->limbs[w->high - 1] == 0) w->high--;
  while (w->low < w->high && w->limbs[w->low] == 0) w->low++;
  return sign;
}

// One step of long division: takes the dividend's next bit, and gives the quotient's.
INLINE u64 quotient_bit(u64 *rest, u64 bit, u64 divisor) {
  *rest = 2 * *rest + bit;
  if (*rest < divisor) return 0;
  *rest -= divisor;
  return 1;
}

// The encoding of w / first / second, or of its square root, rounded once to a format with these
// fraction bits and this largest exponent. The result is found bit by bit from the top.
OUTLINE u64 wide_round(Wide *w, u64 first, u64 second, bool root, int mantissa, int max_exponent) {
  const i64 sign = wide_normalise(w);
  if (w->low == w->high) return 0;
  const int step = root ? 2 : 1, smallest = 1 - max_exponent - mantissa;
  // `found` counts units of 2^exponent. The bits of `w` below `bit_index` are still to come.
  int exponent = (int)greatest((32 * w->high - BIAS) / step, smallest);
  int bit_index = exponent * step + BIAS;
  u64 found = 0, first_rest = 0, second_rest = 0, root_rest = 0;
  for (; found >> (mantissa + 1) == 0 && exponent >= smallest; exponent--) {
    u64 next = 0;
    for (int k = 0; k < step; k++) {
      const int index = --bit_index >> 5;
      const u64 digit = index >= w->low && index < w->high ? (u64)(sign * w->limbs[index]) : 0;
      const u64 bit = quotient_bit(&first_rest, digit >> (bit_index & 31) & 1, first);
      next = 2 * next + quotient_bit(&second_rest, bit, second);
    }
    if (root) {
      root_rest = 2 * root_rest + (next >> 1);
      next = quotient_bit(&root_rest, next & 1, 4 * found + 1);
    }
    found = 2 * found + next;
  }
  const int index = bit_index >> 5;
  const bool unread =
      index > w->low || (index == w->low && ((u64)(sign * w->limbs[index]) << 1 << (63 - (bit_index & 31))) != 0);
  const bool sticky = unread || (first_rest | second_rest | root_rest) != 0;
  const u64 units = (found >> 1) + (found & 1 & (sticky ? 1 : found >> 1));
  const u64 magnitude = ((u64)(exponent + 1 - smallest) << mantissa) + units;
  const u64 infinity = (u64)(2 * max_exponent + 1) << mantissa;
  const u64 sign_bit = sign < 0 ? infinity + ((u64)1 << mantissa) : 0;
  return sign_bit | (magnitude < infinity ? magnitude : infinity);
}

// A float as sign * magnitude * 2^exponent.
typedef struct {
  i64 sign;
  u64 magnitude;
  int exponent;
  bool infinite, nan;
} Term;

INLINE Term term_of(u64 word, bool wide) {
  const int mantissa = wide ? 52 : 23, top = wide ? 2047 : 255;
  const int biased = (int)(word >> mantissa) & top;
  const u64 fraction = word & (((u64)1 << mantissa) - 1);
  Term term;
  term.sign = word >> (wide ? 63 : 31) & 1 ? -1 : 1;
  term.magnitude = fraction | (u64)(biased != 0) << mantissa;
  term.exponent = (biased ? biased : 1) - top / 2 - mantissa;
  term.infinite = biased == top && fraction == 0;
  term.nan = biased == top && fraction != 0;
  return term;
}
