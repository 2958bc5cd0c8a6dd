// The Total of any range of a line, from saved ones: of each `segment` places (level 0), and of each
// `fan` segments (level 1). A task is one fold of one line. The slots of the threads come first.
typedef struct {
  GLOBAL i64 *slots;
  i64 first, lines, length, segment, fan, segments, blocks, workers;
} Ladder;

#define LADDER_PARAMETERS \
  GLOBAL u8 *scratch, i64 work, i64 first, i64 lines, i64 length, i64 segment, i64 fan, i64 segments, i64 blocks, i64 workers
#define LADDER {(GLOBAL i64 *)(scratch + work), first, lines, length, segment, fan, segments, blocks, workers}

INLINE GLOBAL i64 *rung(const Ladder *l, i64 task, int level, i64 index) {
  return l->slots + (l->workers + task * (l->segments + l->blocks) + level * l->segments + index) * SLOT;
}

// Adds the places from..to to `t`, with the help of the first `levels` levels.
INLINE void add_range(const Arguments *a, const Ladder *l, int levels, i64 task, i64 from, i64 to, Total *t) {
  const Fold fold = fold_at((int)(task % STORES));
  const i64 block = l->segment * l->fan;
  while (from < to) {
    const i64 index = from / l->segment, start = index * l->segment;
    const i64 near = least(start + l->segment, l->length), far = least(start + block, l->length);
    if (levels > 0 && from == start && near <= to) {
      const i64 block_index = from / block;
      const bool high = levels > 1 && from == block_index * block && far <= to;
      total_merge(fold, t, rung(l, task, high, high ? block_index : index));
      from = high ? far : near;
    } else {
      for (; from < least(near, to); from++) {
        total_change(fold, t, results_at(a, l->first + task / STORES, from), 1);
      }
    }
  }
}

INLINE int levels_of(const Ladder *l) { return (l->segments > 0) + (l->blocks > 0); }

// Saves the Totals of one level. Above the ladder's own levels, it stores a reduction's results.
KERNEL climb(PARAMETERS, LADDER_PARAMETERS, i64 level) {
  const Arguments a = {ARGUMENTS};
  const Ladder l = LADDER;
  const bool top = level == levels_of(&l);
  const i64 count = top ? 1 : level ? blocks : segments;
  const i64 span = top ? length : level ? segment * fan : segment;
  for (i64 item = THREAD; THREAD < workers && item < lines * STORES * count; item += workers) {
    const i64 task = top ? item : item / count, index = item - task * count;
    const i64 line = first + task / STORES;
    const int k = (int)(task % STORES);
    const Fold fold = fold_at(k);
    if (fold.fast && (fold.kind != EXACT || stored_word(&a, k, line, 0) != all_ones(fold.wide))) continue;
    Total t = total_start(fold, top ? l.slots + THREAD * SLOT : rung(&l, task, (int)level, index));
    add_range(&a, &l, (int)level, task, index * span, least(length, (index + 1) * span), &t);
    if (top) {
      store_word(&a, k, line, 0, total_finish(fold, &t));
    } else {
      total_save(&t);
    }
  }
}
