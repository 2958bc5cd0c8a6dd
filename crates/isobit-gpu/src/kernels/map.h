// An elementwise stage. A thread takes DEPTH runs of WIDTH elements, and loads them all first.

// Computes a thread's runs, which begin at `first`. Says whether it has stored them: a thread that
// speculates and meets a rare input stores nothing.
INLINE bool map_runs(const Arguments *a, i64 first) {
  Loaded in[DEPTH][WIDTH];
  UNROLL for (int d = 0; d < DEPTH; d++) load_run(a, 0, first + d * GROUP * WIDTH, in[d]);
#if SPECULATES
  Results out[DEPTH][WIDTH];
  bool rare = false;
  UNROLL for (int d = 0; d < DEPTH; d++) {
    UNROLL for (int j = 0; j < WIDTH; j++) out[d][j] = evaluate_usual(a, in[d][j], &rare);
  }
  if (rare) return false;
  UNROLL for (int d = 0; d < DEPTH; d++) store_run(a, 0, first + d * GROUP * WIDTH, out[d]);
#else
  UNROLL for (int d = 0; d < DEPTH; d++) {
    Results out[WIDTH];
    UNROLL for (int j = 0; j < WIDTH; j++) out[j] = evaluate(a, in[d][j]);
    store_run(a, 0, first + d * GROUP * WIDTH, out);
  }
#endif
  return true;
}

// Computes a thread's elements one by one, as far as `end`.
INLINE void map_elements(const Arguments *a, i64 first, i64 end, bool aligned) {
  // Where no thread of the group can load runs, neighbours take neighbouring elements.
  const int run = aligned ? WIDTH : 1;
  first -= LOCAL_INDEX * (WIDTH - run);
  for (i64 start = first; start < least(end, first + DEPTH * GROUP * WIDTH); start += GROUP * run) {
    _Pragma("unroll 1") for (i64 position = start; position < least(end, start + run); position++) {
      const Results out = results_at(a, 0, position);
      UNROLL for (int k = 0; k < STORES; k++) store_word(a, k, 0, position, out.word[k]);
    }
  }
}

KERNEL SIGNATURE(map) {
  const MapArguments p = ARGUMENTS(map);
  const bool aligned = p.runs_fit && is_aligned(&p.stage);
  const i64 first = p.first + (GROUP_INDEX * DEPTH * GROUP + LOCAL_INDEX) * WIDTH;
  const i64 last_run_end = first + ((DEPTH - 1) * GROUP + 1) * WIDTH;
  if (aligned && last_run_end <= p.end && map_runs(&p.stage, first)) return;
  // A run of one element is always aligned and whole, and then one copy of the code is enough.
#if WIDTH * DEPTH > 1 || SPECULATES
  map_elements(&p.stage, first, p.end, aligned);
#endif
}
