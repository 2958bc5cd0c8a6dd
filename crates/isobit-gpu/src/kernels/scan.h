// Scans and windows in registers. A team within a warp takes one chunk of a line, tile after tile, and
// each of its threads has TERMS neighbouring terms of a tile. A chunk starts in one of three ways:
// - from nothing, if it is the whole line;
// - a window early, and stores nothing until it reaches its own start;
// - from the carry that `total_chunks` and then `carry_totals` have left for it.
// An exact result in doubt is stored as all ones, and `exact_scan.h` replaces it.
//
// A window's sum is the scan of what enters less what leaves. Its maximum takes two scans that start
// afresh at each multiple of the window (van Herk, Gil and Werman): one backward, for the window's
// part in the earlier block, and one forward. Steps count places in the order of the scan.

#define TERMS (DEPTH * WIDTH)
#define IS_WINDOW_MAXIMUM (SLIDES && !HAS_EXACT)

// A thread's share of the launch.
typedef struct { i64 index, line, chunk; int team, rank; bool has_work; } ScanThread;

INLINE ScanThread scan_thread(const ScanArguments *p) {
  const i64 item = THREAD >> (int)p->team_shift;
  ScanThread t;
  t.has_work = item < p->lines * p->cut.chunks;
  t.chunk = t.has_work && p->cut.chunks > 1 ? item / p->lines : 0;
  t.index = t.has_work ? item - t.chunk * p->lines : 0;
  t.line = p->first_line + t.index;
  t.team = 1 << (int)p->team_shift;
  t.rank = LOCAL_INDEX & (t.team - 1);
  return t;
}

INLINE bool is_backward(const ScanArguments *p) { return IS_WINDOW_MAXIMUM && p->direction == Direction_Backward; }

INLINE bool fits_runs(const ScanArguments *p, i64 first) {
  return p->runs_fit && is_aligned(&p->stage) && first >= 0 && first + TERMS <= p->length && first % WIDTH == 0;
}

// The terms from the position `first` on. Outside the line, those at its ends stand in.
INLINE void read_terms(const ScanArguments *p, i64 line, i64 first, u64 *terms) {
  const Arguments *a = &p->stage;
  Loaded in[TERMS];
  if (fits_runs(p, first)) {
    UNROLL for (int d = 0; d < DEPTH; d++) load_run(a, line, first + d * WIDTH, in + d * WIDTH);
  } else if (first >= 0 && first + TERMS <= p->length) {
    UNROLL for (int j = 0; j < TERMS; j++) in[j] = load_one(a, line, first + j);
  } else {
    UNROLL for (int j = 0; j < TERMS; j++) in[j] = load_one(a, line, greatest(0, least(first + j, p->length - 1)));
  }
  UNROLL for (int j = 0; j < TERMS; j++) terms[j] = evaluate(a, in[j]).word[0];
}

INLINE void reverse_if(bool backward, u64 *words) {
  UNROLL for (int j = 0; j < TERMS / 2; j++) {
    const u64 early = words[j];
    words[j] = backward ? words[TERMS - 1 - j] : early;
    words[TERMS - 1 - j] = backward ? early : words[TERMS - 1 - j];
  }
}

// A thread's terms, in the order of the scan.
typedef struct {
  u64 entering[TERMS], leaving[TERMS];
  // The term before them.
  u64 before;
  // The least position of their results, and that of the terms themselves.
  i64 target, source;
} Terms;

// The terms from a step on. The scan began at the position `origin`, so no earlier term leaves.
INLINE Terms load_terms(const ScanArguments *p, i64 line, i64 origin, i64 step) {
  Terms terms;
  terms.target = is_backward(p) ? p->steps - step - TERMS : step;
  terms.source = is_backward(p) ? terms.target - (p->window - 1) : step;
  read_terms(p, line, terms.source, terms.entering);
  reverse_if(is_backward(p), terms.entering);
  terms.before = 0;
  if (fold_at(0).spread) terms.before = results_at(&p->stage, line, greatest(0, least(step, p->length) - 1)).word[0];
#if SLIDES && HAS_EXACT
  read_terms(p, line, step - p->window, terms.leaving);
  const int absent = (int)greatest(0, least(TERMS, origin + p->window - step));
  UNROLL for (int j = 0; j < TERMS; j++) terms.leaving[j] = j < absent ? 0 : terms.leaving[j];
#endif
  return terms;
}

INLINE void add_term(const ScanArguments *p, Partial *partial, const Terms *terms, int j) {
  const Fold fold = fold_at(0);
  i64 index = terms->source + j;
#if IS_WINDOW_MAXIMUM
  i64 block = greatest(0, is_backward(p) ? terms->source + TERMS - 1 - j : index);
  coordinate(&block, p->window, (u64)p->window_multiplier, (u64)p->window_shift);
  index = is_backward(p) ? -block : block;
#elif SLIDES
  partial_remove(fold, partial, terms->leaving[j]);
#endif
  const u64 word = terms->entering[j];
  partial_add(fold, partial, word, word, j > 0 ? terms->entering[j > 0 ? j - 1 : 0] : terms->before, index);
}

// The word for a position, from the Partial that reaches it.
INLINE u64 scanned_word(const ScanArguments *p, const Partial *partial, i64 position) {
  const Fold fold = fold_at(0);
  const i64 count = SLIDES && (!fold.skip_nan || position >= p->window) ? p->window : position + 1;
  const u64 word = partial_result(fold, partial, position + 1 - count, count);
  return HAS_EXACT && position + 1 < count ? canonical_nan(fold.wide) : word;
}

// Stores a thread's words. The forward scan of a window's maximum joins them to the backward one's.
INLINE void store_words(const ScanArguments *p, i64 line, i64 first, u64 *words) {
  const Arguments *a = &p->stage;
  const int inside = (int)greatest(0, least(TERMS, p->length - first));
  if (first < 0 || inside == 0) return;
  reverse_if(is_backward(p), words);
  Results out[TERMS];
  UNROLL for (int j = 0; j < TERMS; j++) out[j].word[0] = words[j];
  if (IS_WINDOW_MAXIMUM && !is_backward(p)) {
    const bool wide = fold_at(0).wide;
    UNROLL for (int j = 0; j < TERMS; j++) {
      const i64 earlier = signed_word(stored_word(a, 0, line, first + (j < inside ? j : 0)), wide);
      const u64 maximum = (u64)greatest(earlier, signed_word(words[j], wide));
      out[j].word[0] = first + j + 1 < p->window ? all_ones(wide) >> 1 : maximum;
    }
  }
  if (fits_runs(p, first)) {
    UNROLL for (int d = 0; d < DEPTH; d++) store_run(a, line, first + d * WIDTH, out + d * WIDTH);
    return;
  }
  UNROLL for (int j = 0; j < TERMS; j++) {
    if (j < inside) store_word(a, 0, line, first + j, out[j].word[0]);
  }
}

// Word `k` of the Partial that is saved for a chunk of the launch's line with this index.
INLINE GLOBAL u64 *saved_word(const ScanArguments *p, int k, i64 chunk, i64 index) {
  return START(u64, p->saved) + (k * p->cut.chunks + chunk) * p->lines + index;
}

INLINE void save_partial(const ScanArguments *p, i64 chunk, i64 index, Partial partial) {
  UNROLL for (int k = 0; k < PARTIAL; k++) {
    if (uses_word(fold_at(0), k)) *saved_word(p, k, chunk, index) = partial.word[k];
  }
}

INLINE Partial saved_partial(const ScanArguments *p, i64 chunk, i64 index) {
  Partial partial = partial_start(fold_at(0));
  UNROLL for (int k = 0; k < PARTIAL; k++) {
    if (uses_word(fold_at(0), k)) partial.word[k] = *saved_word(p, k, chunk, index);
  }
  return partial;
}

// Saves the total of each chunk.
KERNEL SIGNATURE(total_chunks) {
  const ScanArguments p = ARGUMENTS(total_chunks);
  SHARED u64 exchange[WARP_EXCHANGE];
  const Fold fold = fold_at(0);
  const ScanThread t = scan_thread(&p);
  const i64 start = t.chunk * p.cut.chunk_steps;
  Partial total = partial_start(fold);
  for (i64 offset = t.rank * TERMS; offset < p.cut.chunk_steps; offset += t.team * TERMS) {
    const Terms terms = load_terms(&p, t.line, 0, start + offset);
    UNROLL for (int j = 0; j < TERMS; j++) add_term(&p, &total, &terms, j);
  }
  EACH_DISTANCE(apart, t.team) {
    const Partial other = from_warp(fold, total, LOCAL_INDEX ^ apart, exchange);
    if (apart < t.team) partial_merge(fold, &total, other);
  }
  if (t.has_work && t.rank == 0) save_partial(&p, t.chunk, t.index, total);
}

// The chunks that a thread of `carry_totals` loads at once.
#define CHUNKS_AT_ONCE 4

// Replaces each chunk's total by that of the chunks before it, with a team of up to a group for each
// line. It also clears the flags of doubt, for which alone it may be launched with no lines.
KERNEL SIGNATURE(carry_totals) {
  const ScanArguments p = ARGUMENTS(carry_totals);
  SHARED u64 exchange[PARTIAL * GROUP];
  for (i64 flag = THREAD; flag < p.doubts.count; flag += THREADS) START(u32, p.doubts.flags)[flag] = 0;

  const Fold fold = fold_at(0);
  const int team = 1 << (int)p.team_shift;
  const int rank = LOCAL_INDEX & (team - 1);
  const i64 index = THREAD >> (int)p.team_shift;
  const i64 share = (p.cut.chunks + team - 1) >> (int)p.team_shift;
  const i64 end = index < p.lines ? least(p.cut.chunks, (rank + 1) * share) : 0;
  Partial own = partial_start(fold);
  _Pragma("unroll 4") for (i64 chunk = rank * share; chunk < end; chunk++) {
    partial_merge(fold, &own, saved_partial(&p, chunk, index));
  }
  EACH_DISTANCE(apart, team) {
    const Partial earlier = from_group(fold, own, LOCAL_INDEX - apart, exchange);
    if (rank >= apart) partial_merge(fold, &own, earlier);
  }
  Partial carry = from_group(fold, own, LOCAL_INDEX - 1, exchange);
  if (rank == 0) carry = partial_start(fold);
  for (i64 chunk = rank * share; chunk < end; chunk += CHUNKS_AT_ONCE) {
    Partial totals[CHUNKS_AT_ONCE];
    UNROLL for (int j = 0; j < CHUNKS_AT_ONCE; j++) totals[j] = saved_partial(&p, least(chunk + j, end - 1), index);
    UNROLL for (int j = 0; j < CHUNKS_AT_ONCE; j++) {
      if (chunk + j < end) save_partial(&p, chunk + j, index, carry);
      partial_merge(fold, &carry, totals[j]);
    }
  }
}

// What comes before a thread's terms: the team's carry, and the terms of the lower ranks.
INLINE Partial scan_team(const ScanArguments *p, ScanThread t, Partial carry, const Terms *terms, LOCAL u64 *exchange) {
  const Fold fold = fold_at(0);
  Partial own = partial_start(fold);
  if (t.rank == 0) own = carry;
  if (t.team > 1) {
    UNROLL for (int j = 0; j < TERMS; j++) add_term(p, &own, terms, j);
  }
  EACH_DISTANCE(apart, t.team) {
    const Partial earlier = from_warp(fold, own, LOCAL_INDEX - apart, exchange);
    if (t.rank >= apart) partial_merge(fold, &own, earlier);
  }
  own = from_warp(fold, own, LOCAL_INDEX - 1, exchange);
  if (t.rank == 0) own = carry;
  return own;
}

KERNEL SIGNATURE(scan_chunks) {
  const ScanArguments p = ARGUMENTS(scan_chunks);
  SHARED u64 exchange[WARP_EXCHANGE];
  const Fold fold = fold_at(0);
  const ScanThread t = scan_thread(&p);
  const i64 start = t.chunk * p.cut.chunk_steps;
  const bool is_carried = p.cut.chunks > 1 && p.cut.early_steps == 0;
  const i64 origin = is_carried ? 0 : greatest(0, start - p.cut.early_steps);
  Partial carry = partial_start(fold);
  if (is_carried) carry = saved_partial(&p, t.chunk, t.index);

  bool doubt = false;
  // All teams take as many turns, so one that starts early may start before its line.
  for (i64 offset = -p.cut.early_steps; offset < p.cut.chunk_steps; offset += t.team * TERMS) {
    if (SLIDES && start + offset == 0) carry = partial_start(fold);
    const Terms terms = load_terms(&p, t.line, origin, start + offset + t.rank * TERMS);
    Partial running = scan_team(&p, t, carry, &terms, exchange);
    u64 words[TERMS];
    bool tile_doubt = false;
    UNROLL for (int j = 0; j < TERMS; j++) {
      add_term(&p, &running, &terms, j);
      words[j] = scanned_word(&p, &running, terms.target + j);
      tile_doubt |= is_in_doubt(fold, words[j]);
    }
    if (t.has_work && offset >= 0) {
      doubt |= tile_doubt && terms.target < p.length;
      store_words(&p, t.line, terms.target, words);
    }
    carry = from_warp(fold, running, LOCAL_INDEX | (t.team - 1), exchange);
  }
#if HAS_EXACT
  if (doubt) compare_exchange(doubt_flag(&p.doubts, t.line), 0u, 1u);
#endif
}
