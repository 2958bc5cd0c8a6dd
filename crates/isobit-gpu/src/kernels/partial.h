// The state of any fold but a product of floats, in registers. Partials merge in any order. An exact
// fold's gives the correctly rounded result, or all ones if its bounds leave that in doubt.

enum {
  // An integer result. For a variance, the last position whose term differs from its reference.
  VALUE,
  // For a maximum: its position, or with a window the number of its block.
  INDEX,
  // The terms that are NaN, +inf and -inf, where the sums leave them out.
  NANS, ABOVE, BELOW,
  // Two Sums.
  SUM, SQUARES = SUM + 4
};

typedef struct { u64 word[PARTIAL]; } Partial;

// A row is short, so one f64 holds the sum of its f32. Squares of f64 that slide need 159 bits.
INLINE int sum_parts(Fold fold) { return fold.wide || !IN_ROWS; }
INLINE int square_parts(Fold fold) { return sum_parts(fold) + (fold.wide && SLIDES); }

// Otherwise the sum itself becomes infinite or NaN, as the result does: f32 cannot overflow it.
INLINE bool counts_specials(Fold fold) { return fold.wide || fold.skip_nan || SLIDES || IN_GROUPS; }

// Whether a variance sums distances from the reference, which keeps what cancels within n times the result.
INLINE bool is_shifted(Fold fold) { return fold.spread && sum_parts(fold) == 0; }

// Whether the fold changes word `k`. Only those are passed on.
INLINE bool uses_word(Fold fold, int k) {
  if (k == VALUE) return fold.kind != EXACT || (fold.spread && !is_shifted(fold));
  if (k == INDEX) return fold.kind == MAXIMUM && (fold.indexed || SLIDES);
  if (fold.kind != EXACT) return false;
  if (k < SUM) return counts_specials(fold);
  return k < SQUARES ? k < SUM + 2 + sum_parts(fold) : fold.spread && k < SQUARES + 2 + square_parts(fold);
}

// Whether only the low half of word `k` counts.
INLINE bool is_half_word(Fold fold, int k) { return k == VALUE && fold.kind == MAXIMUM && !fold.wide; }

INLINE Partial partial_start(Fold fold) {
  Partial p;
  UNROLL for (int k = 0; k < PARTIAL; k++) p.word[k] = 0;
  if (fold.kind == INT_PRODUCT) p.word[VALUE] = 1;
  if (fold.kind == MAXIMUM) {
    p.word[VALUE] = ~(all_ones(fold.wide) >> 1);
    p.word[INDEX] = SLIDES ? ~(all_ones(true) >> 1) : all_ones(true) >> 1;
  }
  return p;
}

// Combines an integer fold with a word and its index. With a window, the later block replaces the earlier.
INLINE void partial_combine(Fold fold, Partial *p, u64 word, i64 index) {
  const u64 ours = p->word[VALUE];
  const i64 our_index = (i64)p->word[INDEX];
  if (fold.kind == INT_SUM) p->word[VALUE] = ours + word;
  if (fold.kind == INT_PRODUCT) p->word[VALUE] = ours * word;
  if (fold.kind != MAXIMUM) return;
  const bool is_greater = fold.wide ? (i64)word > (i64)ours : (i32)word > (i32)ours;
  const bool is_equal = fold.wide ? word == ours : (u32)word == (u32)ours;
  bool wins = is_greater;
  if (fold.indexed) wins = is_greater || (is_equal && index < our_index);
  if (SLIDES) wins = index > our_index || (index == our_index && is_greater);
  p->word[VALUE] = wins ? word : ours;
  if (uses_word(fold, INDEX)) p->word[INDEX] = (u64)(wins ? index : our_index);
}

#if HAS_BOUNDS
INLINE Sum sum_at(const Partial *p, int k) {
  const Sum s = {as_f64(p->word[k]), as_f64(p->word[k + 1]), {as_f64(p->word[k + 2]), as_f64(p->word[k + 3])}};
  return s;
}

INLINE void put_sum(Partial *p, int k, Sum s) {
  p->word[k] = as_u64(s.low);
  p->word[k + 1] = as_u64(s.high);
  p->word[k + 2] = as_u64(s.part[0]);
  p->word[k + 3] = as_u64(s.part[1]);
}

INLINE f64 operand_of(Fold fold, u64 word) { return fold.wide ? as_f64(word) : (f64)as_f32((u32)word); }

// Adds x - shift and its square to a variance. If the distance rounds, the bounds of the sum part, and
// `exact_result` then widens those of the squares.
INLINE void add_distance(Partial *p, f64 x, f64 shift) {
  const f64 low = add_down(x, -shift);
  const f64 high = add_up(x, -shift);
  Sum sum = sum_at(p, SUM);
  sum.low = add_down(sum.low, low);
  sum.high = add_up(sum.high, high);
  put_sum(p, SUM, sum);
  Sum squares = sum_at(p, SQUARES);
  squares.low = fma_down(low, high, squares.low);
  squares.high = fma_up(low, high, squares.high);
  put_sum(p, SQUARES, squares);
}

// Adds an exact fold's first and last operand if `change` is 1, and takes them away if it is -1.
INLINE void change_terms(Fold fold, Partial *p, f64 x, f64 y, f64 shift, int change) {
  if (counts_specials(fold) && !(is_finite(x) && is_finite(y))) {
    const f64 term = fold.products ? x * y : x;
    p->word[NANS] += (i64)(term != term ? change : 0);
    p->word[ABOVE] += (i64)(term > 0 ? change : 0);
    p->word[BELOW] += (i64)(term < 0 ? change : 0);
    x = y = shift;
  }
  if (is_shifted(fold)) {
    add_distance(p, x, shift);
    return;
  }
  const f64 signed_x = change < 0 ? -x : x;
  if (!fold.products) put_sum(p, SUM, sum_add(sum_at(p, SUM), 0, sum_parts(fold), signed_x));
  if (fold.products || fold.spread) {
    const int k = fold.spread ? SQUARES : SUM;
    const int parts = fold.spread ? square_parts(fold) : sum_parts(fold);
    const Sum s = fold.spread ? sum_at(p, SQUARES) : sum_at(p, SUM);
    // The product of two f32 is exact.
    put_sum(p, k, fold.wide ? sum_add_wide_product(s, parts, signed_x, y) : sum_add(s, 0, parts, signed_x * y));
  }
}

// Takes a term out of a window.
INLINE void partial_remove(Fold fold, Partial *p, u64 word) {
  change_terms(fold, p, operand_of(fold, word), operand_of(fold, word), 0, -1);
}

// Writes `s` as the four fields of a sum that `settle` takes.
INLINE void put_fields(u64 *fields, Sum s, int parts) {
  const f64 tail = parts > 1 ? s.low : 0;
  fields[0] = as_u64(s.part[0]);
  fields[1] = as_u64(parts > 1 ? s.part[1] : s.low);
  fields[2] = as_u64(tail);
  fields[3] = as_u64(fma(s.high - s.low, 0x1p53, fabs(tail)));
}

// The result of a fold of f64 that has n finite terms.
INLINE u64 wide_word(Fold fold, const Partial *p, i64 n) {
  const Sum sum = sum_at(p, SUM);
  if (!fold.mean && !fold.spread && !fold.root) {
    const f64 high = sum.part[0] + sum.high;
    return sum.part[0] + sum.low == high && is_finite(high) ? as_u64(high) : all_ones(true);
  }
  u64 fields[11] = {0};
  put_fields(fields + (fold.products ? 4 : 0), sum, 1);
  if (fold.spread) put_fields(fields + 4, sum_at(p, SQUARES), square_parts(fold));
  return settle(fold.index, fields, n);
}

// The result of an exact fold of the `count` terms from the position `first` on.
INLINE u64 exact_result(Fold fold, const Partial *p, i64 first, i64 count) {
  const Sum sum = sum_at(p, SUM);
  const int parts = sum_parts(fold);
  const i64 n = fold.skip_nan ? count - (i64)p->word[NANS] : count;
  if ((fold.mean && n == 0) || (fold.spread && (u64)n <= fold.ddof)) return canonical_nan(fold.wide);

  const f64 leading = parts > 0 ? sum.part[0] : sum.low;
  const bool is_counted = counts_specials(fold);
  const bool has_nan = is_counted ? p->word[NANS] && !fold.skip_nan : leading != leading;
  if (is_counted ? has_nan || (p->word[ABOVE] | p->word[BELOW]) : !is_finite(leading)) {
    const bool above = is_counted ? p->word[ABOVE] != 0 : leading > 0;
    const bool below = is_counted ? p->word[BELOW] != 0 : leading < 0;
    if (has_nan || fold.spread || (above && below)) return canonical_nan(fold.wide);
    return signed_infinity(fold.wide, below);
  }
  // No bound can prove a variance of 0 once a square has rounded.
  if (fold.spread && !is_shifted(fold) && (i64)p->word[VALUE] <= first) return 0;
  if (fold.wide) return wide_word(fold, p, n);
  if (!fold.spread) return narrow_word(fold, sum, parts, fold.mean ? (f64)n : 1);

  Sum squares = sum_at(p, SQUARES);
  if (is_shifted(fold) && sum.low != sum.high) {
    squares.low *= 1 - 0x1p-50;
    squares.high *= 1 + 0x1p-50;
  }
  return narrow_word(fold, sum_spread(sum, squares, parts, (f64)n), parts, (f64)n * (f64)(n - (i64)fold.ddof));
}
#endif

// Adds a fold's first and last operand. A variance also takes a reference: in a row its first term,
// and in a scan the term before.
INLINE void partial_add(Fold fold, Partial *p, u64 word, u64 last, u64 reference, i64 position) {
  if (fold.kind != EXACT) partial_combine(fold, p, word, position);
#if HAS_BOUNDS
  if (fold.kind != EXACT) return;
  const f64 x = operand_of(fold, word);
  const f64 other = operand_of(fold, reference);
  if (uses_word(fold, VALUE) && x != other) p->word[VALUE] = (u64)greatest((i64)p->word[VALUE], position);
  change_terms(fold, p, x, operand_of(fold, last), is_shifted(fold) && is_finite(other) ? other : 0, 1);
#endif
}

INLINE void partial_merge(Fold fold, Partial *p, Partial other) {
  if (fold.kind != EXACT) partial_combine(fold, p, other.word[VALUE], (i64)other.word[INDEX]);
#if HAS_BOUNDS
  if (fold.kind != EXACT) return;
  if (uses_word(fold, VALUE)) p->word[VALUE] = (u64)greatest((i64)p->word[VALUE], (i64)other.word[VALUE]);
  UNROLL for (int k = NANS; k <= BELOW; k++) p->word[k] += other.word[k];
  put_sum(p, SUM, sum_merge(sum_at(p, SUM), sum_parts(fold), sum_at(&other, SUM)));
  if (fold.spread) put_sum(p, SQUARES, sum_merge(sum_at(p, SQUARES), square_parts(fold), sum_at(&other, SQUARES)));
#endif
}

// The word of the result, for the `count` terms from the position `first` on.
INLINE u64 partial_result(Fold fold, const Partial *p, i64 first, i64 count) {
#if HAS_BOUNDS
  if (fold.kind == EXACT) return exact_result(fold, p, first, count);
#endif
  return fold.indexed ? p->word[INDEX] : p->word[VALUE];
}

INLINE bool is_in_doubt(Fold fold, u64 word) { return fold.kind == EXACT && word == all_ones(fold.wide); }
