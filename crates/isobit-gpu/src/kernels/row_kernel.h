// The kernel for independent rows. A row with a result in doubt is not stored by its team: at the end,
// the whole group computes it again, with exact sums in shared memory.

#if HAS_EXACT
// The shared memory of the exact path.
typedef struct {
  // The number of rows in doubt, and their teams.
  LOCAL u32 *doubts, *teams;
  // A Total that all threads add to; each thread's VALUE and INDEX; and a result.
  LOCAL i64 *slot;
  LOCAL u64 *words, *result;
} ExactMemory;
#define TEAM_WORDS (GROUP / 2 + 1)
#define EXACT_EXCHANGE (TEAM_WORDS + SLOT + 2 * GROUP + 1)

INLINE ExactMemory exact_memory(LOCAL u64 *exchange) {
  ExactMemory m;
  m.doubts = (LOCAL u32 *)exchange;
  m.teams = m.doubts + 1;
  m.slot = (LOCAL i64 *)(exchange + TEAM_WORDS);
  m.words = exchange + TEAM_WORDS + SLOT;
  m.result = m.words + 2 * GROUP;
  return m;
}

// Merges what the threads have left in shared memory. One thread calls it.
OUTLINE u64 merged_result(int k, Total t, LOCAL const u64 *words, i64 length) {
  const Fold fold = fold_at(k);
  if (fold.kind == EXACT) {
    LOCAL const i64 *header = t.sum.limbs - HEADER;
    t.count = length, t.nans = header[1], t.above = header[2], t.below = header[3];
    return total_finish(fold, &t);
  }
  Partial p = partial_start(fold);
  for (int thread = 0; thread < GROUP; thread++) partial_combine(fold, &p, words[thread], (i64)words[GROUP + thread]);
  return fold.indexed ? p.word[INDEX] : p.word[VALUE];
}

// Computes fold k of a row from the earlier folds, or stores the row if k is FOLDS.
INLINE u64 fold_exactly(const Arguments *a, ExactMemory m, i64 line, i64 length, int k, const u64 *folded) {
  const Fold fold = fold_at(k);
  for (int i = LOCAL_INDEX; i < SLOT; i += GROUP) m.slot[i] = 0;
  BARRIER();
  // All limbs count as covered, but for the one that normalising adds.
  Total t = total_start(fold, m.slot);
  t.sum.high = LIMBS - 1;
  t.squares.high = fold.spread ? LIMBS - 1 : 0;
  Partial p = partial_start(fold);
  _Pragma("unroll 1") for (i64 position = LOCAL_INDEX; position < length; position += GROUP) {
    const Results out = whole_element(a, load_one(a, line, position), folded);
    if (k == FOLDS) {
      UNROLL for (int s = 0; s < STORES; s++) {
        if (s < ELEMENT_STORES || position == 0) store_word(a, s, line, position, out.word[s]);
      }
    } else if (fold.kind == EXACT) {
      total_change(fold, &t, out, 1);
    } else {
      partial_combine(fold, &p, out.word[fold.x], position);
    }
  }
  add_to_limb(m.slot + 1, t.nans);
  add_to_limb(m.slot + 2, t.above);
  add_to_limb(m.slot + 3, t.below);
  m.words[LOCAL_INDEX] = p.word[VALUE];
  m.words[GROUP + LOCAL_INDEX] = p.word[INDEX];
  BARRIER();
  if (LOCAL_INDEX == 0) *m.result = k < FOLDS ? merged_result(k, t, m.words, length) : 0;
  BARRIER();
  return *m.result;
}

// Computes the rows of the threads that pass `doubt`.
INLINE void settle_rows(const RowArguments *p, bool doubt, LOCAL u64 *exchange) {
  const ExactMemory m = exact_memory(exchange);
  if (LOCAL_INDEX == 0) *m.doubts = 0;
  BARRIER();
  if (doubt) m.teams[fetch_add(m.doubts, 1u)] = (u32)LOCAL_INDEX >> (int)p->team_shift;
  BARRIER();
  const int steps = (int)*m.doubts * (FOLDS + 1);
  u64 folded[FOLDS + 1];
  _Pragma("unroll 1") for (int step = 0; step < steps; step++) {
    const int k = step % (FOLDS + 1);
    for (int later = k; later < FOLDS; later++) folded[later] = 0;
    const i64 line = p->first_line + GROUP_INDEX * (GROUP >> (int)p->team_shift) + m.teams[step / (FOLDS + 1)];
    folded[k] = fold_exactly(&p->stage, m, line, p->length, k, folded);
  }
}
#endif

KERNEL SIGNATURE(rows) {
  const RowArguments p = ARGUMENTS(rows);
  const Arguments *a = &p.stage;
  const i64 index = THREAD >> (int)p.team_shift;
  RowThread t;
  // The last group's spare teams take the last row again, since all threads must merge.
  t.line = p.first_line + least(index, p.lines - 1);
  t.length = (int)p.length;
  t.team = 1 << (int)p.team_shift;
  t.rank = LOCAL_INDEX & (t.team - 1);
  t.aligned = ADJACENT && is_aligned(a);

#if HAS_FAST_PASS
  SHARED u64 exchange[PASS_EXCHANGE];
  bool doubt = false;
  Row row;
  Tile tile;
  if (HOLDS) load_tile(a, t, 0, &tile);
#define RUN_PASS(pass) t.stores = index < p.lines && !doubt, doubt |= run_pass##pass(a, t, &row, &tile, exchange);
  EACH_PASS(RUN_PASS)
#else
  const bool doubt = true;
#endif
#if HAS_EXACT
  SHARED u64 exact_exchange[EXACT_EXCHANGE];
  settle_rows(&p, doubt && index < p.lines && t.rank == 0, exact_exchange);
#endif
}
