// An elementwise stage. A thread takes DEPTH runs of WIDTH places, and loads them all first.
KERNEL map(PARAMETERS, i64 first, i64 end, i64 even) {
  const Arguments a = {ARGUMENTS};
  const bool aligned = even && is_aligned(&a);
  first += (GROUP_INDEX * DEPTH * GROUP + LANE) * WIDTH;
  if (aligned && first + ((DEPTH - 1) * GROUP + 1) * WIDTH <= end) {
    Loaded in[DEPTH][WIDTH];
    UNROLL for (int d = 0; d < DEPTH; d++) load_run(&a, 0, first + d * GROUP * WIDTH, in[d]);
#if SPECULATES
    // A thread that meets a rare input stores nothing here, and starts again below.
    Results out[DEPTH][WIDTH];
    bool rare = false;
    UNROLL for (int d = 0; d < DEPTH; d++) {
      UNROLL for (int j = 0; j < WIDTH; j++) out[d][j] = evaluate_usual(&a, in[d][j], &rare);
    }
    if (!rare) {
      UNROLL for (int d = 0; d < DEPTH; d++) store_run(&a, first + d * GROUP * WIDTH, out[d]);
      return;
    }
#else
    UNROLL for (int d = 0; d < DEPTH; d++) {
      Results out[WIDTH];
      UNROLL for (int j = 0; j < WIDTH; j++) out[j] = evaluate(&a, in[d][j]);
      store_run(&a, first + d * GROUP * WIDTH, out);
    }
    return;
#endif
  }
#if WIDTH * DEPTH > 1 || SPECULATES
  // Where no thread of the group can load runs, neighbours take neighbouring places.
  const int run = aligned ? WIDTH : 1;
  first -= LANE * (WIDTH - run);
  for (i64 start = first; start < least(end, first + DEPTH * GROUP * WIDTH); start += GROUP * run) {
    _Pragma("unroll 1") for (i64 place = start; place < least(end, start + run); place++) {
      const Results out = results_at(&a, 0, place);
      UNROLL for (int k = 0; k < STORES; k++) store_word(&a, k, 0, place, out.word[k]);
    }
  }
#endif
}
