// The state of any fold, exact and slow. Its limbs are in a slot of global or
// shared memory: SLOT numbers, of which the first HEADER hold the rest of it when it is saved.
typedef struct {
  // The terms; of them, those that are NaN, +inf and -inf.
  i64 count, nans, above, below;
  // An integer result and the index of the greatest; or a product's fraction and exponent.
  i64 word, index;
  // The terms or products; for a variance, also the squares.
  Wide sum, squares;
} Total;

INLINE i64 signed_word(u64 word, bool wide) { return wide ? (i64)word : (i64)(i32)word; }
INLINE u64 all_ones(bool wide) { return wide ? ~(u64)0 : (u64)DIGIT; }
INLINE u64 canonical_nan(bool wide) { return wide ? (u64)0x7ff8 << 48 : (u64)0x7fc00000; }

INLINE u64 signed_infinity(bool wide, bool negative) {
  return wide ? (u64)(negative ? 0xfff : 0x7ff) << 52 : (u64)(negative ? 0xff800000u : 0x7f800000u);
}

// The threads that have slots are few, so a group gives only its first CREW, and they spread over the
// device. This is a thread's number among them, or more than any.
INLINE i64 worker(void) { return LOCAL_INDEX < CREW ? GROUP_INDEX * CREW + LOCAL_INDEX : (i64)1 << 62; }

INLINE Total total_start(Fold fold, SLOT_SPACE i64 *slot) {
  Total t;
  t.count = t.nans = t.above = t.below = t.index = 0;
  t.word = fold.kind == INT_SUM       ? 0
           : fold.kind == INT_PRODUCT ? 1
           : fold.kind == PRODUCT     ? (fold.wide ? (i64)0x3ff << 52 : (i64)0x3f800000)
                                      : ~(i64)(all_ones(fold.wide) >> 1);
  t.sum.limbs = slot + HEADER;
  t.squares.limbs = t.sum.limbs + (fold.spread ? LIMBS : 0);
  t.sum.low = t.sum.high = t.squares.low = t.squares.high = 0;
  return t;
}

INLINE void total_save(Total *t) {
  wide_normalise(&t->sum);
  wide_normalise(&t->squares);
  SLOT_SPACE i64 *slot = t->sum.limbs - HEADER;
  slot[0] = t->count, slot[1] = t->nans, slot[2] = t->above, slot[3] = t->below;
  slot[4] = t->word, slot[5] = t->index;
  slot[6] = t->sum.low, slot[7] = t->sum.high, slot[8] = t->squares.low, slot[9] = t->squares.high;
}

// Combines a word, or the words of later elements, with those so far.
INLINE void total_combine(Fold fold, Total *t, i64 word, i64 index) {
  if (fold.kind == INT_SUM) t->word = (i64)((u64)t->word + (u64)word);
  if (fold.kind == INT_PRODUCT) t->word = (i64)((u64)t->word * (u64)word);
  if (fold.kind == MAXIMUM) t->word = greatest(t->word, word);
#if HAS_PRODUCT
  const u64 product = multiply((u64)t->word, (u64)word);
  t->word = (i64)fraction_of(product);
  t->index += index + exponent_of(product);
#endif
}

// Adds the Total that is saved in `slot`.
INLINE void total_merge(Fold fold, Total *t, SLOT_SPACE i64 *slot) {
  t->count += slot[0], t->nans += slot[1], t->above += slot[2], t->below += slot[3];
  total_combine(fold, t, slot[4], slot[5]);
  if (fold.kind == EXACT) {
    Total other = total_start(fold, slot);
    other.sum.low = limb_within(slot[6], LIMBS), other.sum.high = limb_within(slot[7], LIMBS);
    other.squares.low = limb_within(slot[8], LIMBS), other.squares.high = limb_within(slot[9], LIMBS);
    wide_merge(&t->sum, &other.sum);
    wide_merge(&t->squares, &other.squares);
  }
}

// Adds a fold's first and last operand if `change` is 1. For an exact fold, -1 takes them away again.
INLINE void total_add(Fold fold, Total *t, u64 word, u64 last, i64 change) {
  t->count += change;
  if (fold.kind != EXACT) {
#if HAS_PRODUCT
    total_combine(fold, t, (i64)fraction_of(word), exponent_of(word));
#else
    total_combine(fold, t, signed_word(word, fold.wide), 0);
#endif
    return;
  }
  const Term x = term_of(word, fold.wide), y = term_of(last, fold.wide);
  const i64 sign = fold.products ? x.sign * y.sign : x.sign;
  const bool infinite = x.infinite || y.infinite;
  if (x.nan || y.nan || (infinite && (x.magnitude == 0 || y.magnitude == 0))) {
    t->nans += change;
  } else if (infinite) {
    t->above += sign > 0 ? change : 0;
    t->below += sign < 0 ? change : 0;
  } else {
    const int bit_index = x.exponent + y.exponent + BIAS;
    if (fold.products) wide_add_product(&t->sum, change * sign, x.magnitude, y.magnitude, bit_index);
    if (!fold.products) wide_add(&t->sum, change * sign, x.magnitude, x.exponent + BIAS);
    if (fold.spread) wide_add_product(&t->squares, change, x.magnitude, x.magnitude, bit_index);
  }
}

// The same with an element's results.
INLINE void total_change(Fold fold, Total *t, Results results, i64 change) {
  total_add(fold, t, results.word[fold.x], results.word[fold.y], change);
}

// n * squares - sum^2 over the n finite terms, in the slot's third set of limbs.
OUTLINE Wide total_spread(Total *t) {
  Wide spread;
  spread.limbs = t->squares.limbs + LIMBS;
  spread.low = spread.high = 0;
  const i64 sign = wide_normalise(&t->sum);
  wide_normalise(&t->squares);
  for (int i = t->squares.low; i < t->squares.high; i++) {
    wide_add_product(&spread, 1, (u64)t->squares.limbs[i], (u64)(t->count - t->nans), 32 * i);
  }
  for (int i = t->sum.low; i < t->sum.high; i++) {
    for (int j = t->sum.low; j < t->sum.high; j++) {
      const u64 product = (u64)(sign * t->sum.limbs[i]) * (u64)(sign * t->sum.limbs[j]);
      wide_add(&spread, -1, product, 32 * (i + j) - BIAS);
    }
  }
  return spread;
}

// The word of the result.
INLINE u64 total_finish(Fold fold, Total *t) {
#if HAS_PRODUCT
  return scale((u64)t->word, greatest(-4000, least(4000, t->index)));
#endif
  if (fold.kind != EXACT) return (u64)t->word;
  const u64 n = (u64)(t->count - t->nans);
  const bool infinite = t->above || t->below;
  if ((t->nans && !fold.skip_nan) || (t->above && t->below) || (fold.mean && n == 0) ||
      (fold.spread && (infinite || n <= fold.ddof))) {
    return canonical_nan(fold.wide);
  }
  if (infinite) return signed_infinity(fold.wide, !t->above);
  u64 bits;
  if (fold.spread) {
    Wide spread = total_spread(t);
    bits = wide_round(&spread, n, n - fold.ddof, fold.root, fold.mantissa, fold.max_exponent);
  } else {
    bits = wide_round(&t->sum, fold.mean ? n : 1, 1, fold.root, fold.mantissa, fold.max_exponent);
  }
  // f16 and bf16 are f32 in a word.
  return fold.mantissa == 10 ? widen_half((u32)bits) : fold.mantissa == 7 ? bits << 16 : bits;
}
