// Folding by key into a bin for each key. A bin holds sums in fixed point, over just the bits that the
// terms have, so adding to it is exact in any order. `survey_rows` finds those bits, and the keys' range.
// If that is narrow, a key is its bin's number. If not, the hash table of `group.h` numbers the keys.

// What the survey finds. Each is the greatest over the rows.
enum { NOT_LEAST_KEY, GREATEST_KEY, NOT_LOWEST_BIT, HIGHEST_BIT, HAS_SPECIALS, FINDINGS };

typedef struct {
  bool is_dense;
  i64 least_key, count;
  // The exponent of a sum's last bit, and its limbs of 32 bits. Squares have twice as many.
  int lowest_bit, limbs;
  // The places in a bin of its squares and of its tally, and its words. The tally is the terms plus
  // 2^32 times those that are NaN. A last word counts the infinities so, if any term is not finite.
  int squares, tally, words;
  // The bins, and then each one's result.
  GLOBAL u64 *memory, *results;
} Bins;

// All but the number of hashed keys, which is not known until they are.
INLINE Bins surveyed_bins(const GroupArguments *p) {
  const Fold fold = fold_at(0);
  GLOBAL const i64 *found = START(i64, p->findings);
  Bins b;
  b.least_key = ~found[NOT_LEAST_KEY];
  b.lowest_bit = (int)least(fold.wide ? 1023 : 127, greatest(fold.wide ? -1074 : -149, ~found[NOT_LOWEST_BIT]));
  const int highest_bit = (int)least(fold.wide ? 1024 : 128, greatest(b.lowest_bit + 1, found[HIGHEST_BIT]));
  b.limbs = fold.kind == EXACT ? (highest_bit - b.lowest_bit + 31) / 32 : 1;
  b.squares = fold.products ? 0 : b.limbs;
  b.tally = b.squares + (fold.products || fold.spread ? 2 * b.limbs : 0);
  b.words = b.tally + (found[HAS_SPECIALS] > 0 ? 2 : fold.mean || fold.spread);
  const u64 span = (u64)found[GREATEST_KEY] - (u64)b.least_key;
  b.is_dense = span < (u64)p->sizes.most_dense_keys && (i64)(span + 1) * (b.words + 1) <= p->sizes.bin_words;
  b.count = b.is_dense ? (i64)span + 1 : 0;
  b.memory = START(u64, p->tables);
  return b;
}

// The bins. There are none if they do not fit, and then the rows are listed.
INLINE Bins bins_of(const GroupArguments *p) {
  Bins b = surveyed_bins(p);
  if (!b.is_dense) b.count = group_tables(p).counters[KEYS];
  if (b.count * (b.words + 1) > p->sizes.bin_words) b.count = 0;
  b.results = b.memory + b.count * b.words;
  return b;
}

INLINE u32 bin_of(const GroupArguments *p, const Bins *b, i64 row, u64 key) {
  const GroupTables g = group_tables(p);
  const u64 bin = b->is_dense ? key - (u64)b->least_key : g.ranks[representative_of(&g, row)];
  return (u32)(bin < (u64)b->count ? bin : 0);
}

// The results of a thread's next DEPTH rows, which are a group apart. The last row stands in for any beyond it.
INLINE void read_rows(const GroupArguments *p, i64 first, Results *out) {
  Loaded in[DEPTH];
  UNROLL for (int d = 0; d < DEPTH; d++) in[d] = load_one(&p->stage, 0, least(first + d * GROUP, p->sizes.rows - 1));
  UNROLL for (int d = 0; d < DEPTH; d++) out[d] = evaluate(&p->stage, in[d]);
}

// A finite term that is not 0, with an odd magnitude.
INLINE Term reduced_term(Term term) {
  const int zeros = count_ones(~term.magnitude & (term.magnitude - 1));
  term.magnitude >>= zeros;
  term.exponent += zeros;
  return term;
}

INLINE void survey_row(i64 *found, Results results) {
  const Fold fold = fold_at(0);
  const i64 key = (i64)results.word[RESULTS - 1];
  found[NOT_LEAST_KEY] = greatest(found[NOT_LEAST_KEY], ~key);
  found[GREATEST_KEY] = greatest(found[GREATEST_KEY], key);
  if (fold.kind != EXACT) return;
  const Term term = term_of(results.word[0], fold.wide);
  if (term.nan || term.infinite) {
    found[HAS_SPECIALS] = 1;
  } else if (term.magnitude != 0) {
    found[NOT_LOWEST_BIT] = greatest(found[NOT_LOWEST_BIT], ~reduced_term(term).exponent);
    found[HIGHEST_BIT] = greatest(found[HIGHEST_BIT], term.exponent + (fold.wide ? 53 : 24));
  }
}

// Each group saves its findings after the final ones, and a second launch, of one group, merges them.
KERNEL SIGNATURE(survey_rows) {
  const GroupArguments p = ARGUMENTS(survey_rows);
  SHARED i64 exchange[FINDINGS * GROUP];
  GLOBAL i64 *saved = START(i64, p.findings);
  const bool merges = p.phase == GroupPhase_MergeSurveys;
  i64 found[FINDINGS];
  UNROLL for (int k = 0; k < FINDINGS; k++) found[k] = ~(i64)(all_ones(true) >> 1);
  for (i64 group = LOCAL_INDEX; merges && group < p.sizes.surveys; group += GROUP) {
    UNROLL for (int k = 0; k < FINDINGS; k++) found[k] = greatest(found[k], saved[(1 + group) * FINDINGS + k]);
  }
  for (i64 row = GROUP_INDEX * GROUP * DEPTH + LOCAL_INDEX; !merges && row < p.sizes.rows; row += THREADS * DEPTH) {
    Results out[DEPTH];
    read_rows(&p, row, out);
    UNROLL for (int d = 0; d < DEPTH; d++) survey_row(found, out[d]);
  }
  LOCAL i64 *own = exchange + LOCAL_INDEX;
  for (int apart = GROUP / 2; apart > 0; apart /= 2) {
    if (LOCAL_INDEX >= apart && LOCAL_INDEX < 2 * apart) {
      UNROLL for (int k = 0; k < FINDINGS; k++) own[k * GROUP] = found[k];
    }
    BARRIER();
    if (LOCAL_INDEX < apart) {
      UNROLL for (int k = 0; k < FINDINGS; k++) found[k] = greatest(found[k], own[k * GROUP + apart]);
    }
  }
  if (LOCAL_INDEX == 0) {
    UNROLL for (int k = 0; k < FINDINGS; k++) saved[(merges ? 0 : 1 + GROUP_INDEX) * FINDINGS + k] = found[k];
  }
}

INLINE void add_to_memory(GLOBAL u64 *word, u64 value) {
#if HAS_PTX
  asm volatile("red.global.add.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
#else
  ADD_IN_HALVES((GLOBAL u32 *)word, (GLOBAL u32 *)word + 1, value)
#endif
}

// Where a row is added: to a bin, or to the slot that stands for it in shared memory.
typedef struct {
  GLOBAL u64 *bin;
  LOCAL u32 *slot;
  // The halves of a slot's words are this far apart, or 0 with no slot.
  int stride, words;
} Place;

INLINE void add_to_word(Place place, int word, u64 value) {
  if (value == 0 || (u32)word >= (u32)place.words) return;
  if (place.stride) {
    ADD_IN_HALVES(place.slot + 2 * word * place.stride, place.slot + (2 * word + 1) * place.stride, value)
  } else {
    add_to_memory(place.bin + word, value);
  }
}

// Adds sign * magnitude * 2^bit to the limbs from the word `first` on. `digits` is the most that it touches.
INLINE void add_digits(Place place, int first, i64 sign, u64 magnitude, int bit, int digits) {
  const int word = first + (bit >> 5), shift = bit & 31;
  add_to_word(place, word, (u64)sign * (magnitude << shift & DIGIT));
  add_to_word(place, word + 1, (u64)sign * (magnitude << shift >> 32));
  if (digits > 2) add_to_word(place, word + 2, (u64)sign * (magnitude >> 1 >> (63 - shift)));
}

INLINE void add_row(const Bins *b, Place place, u64 word) {
  const Fold fold = fold_at(0);
  if (fold.kind != EXACT) {
    add_to_word(place, 0, word);
    return;
  }
  Term term = term_of(word, fold.wide);
  add_to_word(place, b->tally, (u64)(fold.mean || fold.spread) + ((u64)term.nan << 32));
  if (term.infinite) add_to_word(place, b->tally + 1, term.sign > 0 || fold.products ? 1 : (u64)1 << 32);
  if (term.nan || term.infinite || term.magnitude == 0) return;
  term = reduced_term(term);
  const int bit = term.exponent - b->lowest_bit;
  if (!fold.products) add_digits(place, 0, term.sign, term.magnitude, bit, fold.wide ? 3 : 2);
  if (fold.products || fold.spread) {
    add_digits(place, b->squares, 1, term.magnitude * term.magnitude, 2 * bit, 3);
    if (fold.wide) add_digits(place, b->squares, 1, high_product(term.magnitude, term.magnitude), 2 * bit + 64, 3);
  }
}

// Each group adds a stretch of the rows. Its shared memory has slots, which stand for bins until the end.
// With few keys, each has several, so that threads seldom meet. With many, the first key to ask for a
// slot gets it; so a key that is common, or whose rows are together, seldom goes to the bins themselves.
KERNEL SIGNATURE(fill_bins) {
  const GroupArguments p = ARGUMENTS(fill_bins);
  // For each slot its bin's number plus 1, and then in the same way each half of each word.
  SHARED u32 cache[CACHE];
  const Bins b = bins_of(&p);
  const int slots = CACHE / (1 + 2 * b.words);
  const bool is_contested = b.count > slots;
  int copies = 1;
  while (copies < 32 && 2 * copies * b.count <= slots) copies *= 2;
  for (int i = LOCAL_INDEX; i < CACHE; i += GROUP) cache[i] = 0;
  BARRIER();

  const i64 stretch = ((p.sizes.rows - 1) / (GROUPS * GROUP) + 1) * GROUP;
  const i64 end = b.count > 0 ? least(p.sizes.rows, (GROUP_INDEX + 1) * stretch) : 0;
  for (i64 row = GROUP_INDEX * stretch + LOCAL_INDEX; row < end; row += GROUP * DEPTH) {
    Results out[DEPTH];
    read_rows(&p, row, out);
    u32 bins[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) {
      bins[d] = bin_of(&p, &b, least(row + d * GROUP, end - 1), out[d].word[RESULTS - 1]);
    }
    UNROLL for (int d = 0; d < DEPTH; d++) {
      if (row + d * GROUP >= end) continue;
      const u32 slot = is_contested ? bins[d] % (u32)slots : bins[d] * copies + (LOCAL_INDEX & (copies - 1));
      const u32 owner = is_contested ? compare_exchange(cache + slot, 0u, bins[d] + 1) : 0;
      const bool has_slot = owner == 0 || owner == bins[d] + 1;
      const Place place = {b.memory + (i64)bins[d] * b.words, cache + slots + slot, has_slot ? slots : 0, b.words};
      add_row(&b, place, out[d].word[0]);
    }
  }
  BARRIER();

  // A slot that nothing was added to holds only zeros.
  for (int slot = LOCAL_INDEX * copies; slot + copies <= slots; slot += GROUP * copies) {
    const i64 bin = is_contested ? (i64)cache[slot] - 1 : slot / copies;
    for (int word = 0; word < b.words; word++) {
      LOCAL const u32 *low = cache + (1 + 2 * word) * slots + slot;
      u64 value = 0;
      for (int copy = 0; copy < copies; copy++) value += (u64)low[slots + copy] << 32 | low[copy];
      if (value != 0) add_to_memory(b.memory + bin * b.words + word, value);
    }
  }
}

// A bin's counts, in a Total with no sums yet.
INLINE Total counted_total(const Bins *b, GLOBAL const u64 *bin, GLOBAL i64 *slot) {
  const u64 tally = b->words > b->tally ? bin[b->tally] : 0;
  const u64 infinities = b->words > b->tally + 1 ? bin[b->tally + 1] : 0;
  Total t = total_start(fold_at(0), slot);
  t.count = (i64)(tally & DIGIT), t.nans = (i64)(tally >> 32);
  t.above = (i64)(infinities & DIGIT), t.below = (i64)(infinities >> 32);
  return t;
}

#if HAS_BOUNDS
// Limbs whose last bit has this exponent, which must leave them normal numbers.
INLINE Sum sum_of_limbs(GLOBAL const u64 *limbs, int count, int exponent) {
  Sum s = {0, 0, {0, 0}};
  for (int i = 0; i < count; i++) {
    const f64 unit = as_f64((u64)(exponent + 32 * i + 1023) << 52);
    s = sum_add(s, 0, 1, (f64)(u32)limbs[i] * unit);
    s = sum_add(s, 0, 1, (f64)(i32)(limbs[i] >> 32) * 0x1p32 * unit);
  }
  return s;
}
#endif

// A bin's result by the bounds, or all ones.
INLINE u64 bounded_result(const Bins *b, GLOBAL const u64 *bin) {
  const Fold fold = fold_at(0);
  if (fold.kind != EXACT) return bin[0];
#if HAS_BOUNDS
  const int power = fold.products || fold.spread ? 2 : 1;
  if (power * b->lowest_bit > -1023 && power * (b->lowest_bit + 32 * b->limbs) < 1024) {
    const Total t = counted_total(b, bin, (GLOBAL i64 *)b->memory);
    if (fold.spread && t.count == 1 && fold.ddof == 0 && !(t.nans | t.above | t.below)) return 0;
    Partial p = partial_start(fold);
    p.word[NANS] = (u64)t.nans, p.word[ABOVE] = (u64)t.above, p.word[BELOW] = (u64)t.below;
    if (!fold.products) put_sum(&p, SUM, sum_of_limbs(bin, b->limbs, b->lowest_bit));
    if (power == 2) put_sum(&p, fold.spread ? SQUARES : SUM, sum_of_limbs(bin + b->squares, 2 * b->limbs, 2 * b->lowest_bit));
    // From -1 on, no terms count as equal.
    return partial_result(fold, &p, -1, t.count);
  }
#endif
  return all_ones(fold.wide);
}

INLINE void add_limbs(Wide *w, GLOBAL const u64 *limbs, int count, int exponent) {
  for (int i = 0; i < count; i++) {
    const bool is_negative = (i64)limbs[i] < 0;
    wide_add(w, is_negative ? -1 : 1, is_negative ? -limbs[i] : limbs[i], exponent + 32 * i + BIAS);
  }
}

INLINE u64 exact_bin_result(const Bins *b, GLOBAL const u64 *bin, GLOBAL i64 *slot) {
  const Fold fold = fold_at(0);
  Total t = counted_total(b, bin, slot);
  if (!fold.products) add_limbs(&t.sum, bin, b->limbs, b->lowest_bit);
  if (fold.products || fold.spread) {
    add_limbs(fold.spread ? &t.squares : &t.sum, bin + b->squares, 2 * b->limbs, 2 * b->lowest_bit);
  }
  return total_finish(fold, &t);
}

// The phases that take each bin, or each word of the bins.
KERNEL SIGNATURE(visit_bins) {
  const GroupArguments p = ARGUMENTS(visit_bins);
  const Bins b = bins_of(&p);
  GLOBAL u32 *doubts = group_tables(&p).counters + DOUBTS;
  if (p.phase == GroupPhase_ClearBins) {
    for (i64 word = THREAD; word < b.count * b.words; word += THREADS) b.memory[word] = 0;
  } else if (p.phase == GroupPhase_RoundBins) {
    bool doubt = false;
    for (i64 bin = THREAD; bin < b.count; bin += THREADS) {
      const u64 word = bounded_result(&b, b.memory + bin * b.words);
      b.results[bin] = word;
      doubt |= is_in_doubt(fold_at(0), word);
    }
    if (doubt) compare_exchange(doubts, 0u, 1u);
  } else if (HAS_EXACT && *doubts && worker() < p.sizes.workers) {
    for (i64 bin = worker(); bin < b.count; bin += p.sizes.workers) {
      if (!is_in_doubt(fold_at(0), b.results[bin])) continue;
      b.results[bin] = exact_bin_result(&b, b.memory + bin * b.words, START(i64, p.slots) + worker() * SLOT);
    }
  }
}

// Gives each row its bin's result.
KERNEL SIGNATURE(read_bins) {
  const GroupArguments p = ARGUMENTS(read_bins);
  const Bins b = bins_of(&p);
  const i64 rows = b.count > 0 ? p.sizes.rows : 0;
  for (i64 row = GROUP_INDEX * GROUP * DEPTH + LOCAL_INDEX; row < rows; row += THREADS * DEPTH) {
    Results out[DEPTH];
    read_rows(&p, row, out);
    u64 words[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) {
      words[d] = b.results[bin_of(&p, &b, least(row + d * GROUP, rows - 1), out[d].word[RESULTS - 1])];
    }
    UNROLL for (int d = 0; d < DEPTH; d++) {
      if (row + d * GROUP < rows) store_word(&p.stage, 0, 0, row + d * GROUP, words[d]);
    }
  }
}
