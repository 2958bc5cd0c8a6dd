// One pass over a row: that of the folds from FIRST_FOLD to END_FOLD, or with none the stores.
#define EACH_FOLD UNROLL for (int k = FIRST_FOLD; k < END_FOLD; k++)

// Merges the Partials of each `threads` neighbours in a warp. All of them get the same bits.
INLINE void OF_PASS(merge_in_warp)(Partial *partials, int threads, LOCAL u64 *exchange) {
  EACH_DISTANCE(apart, threads) {
    EACH_FOLD {
      const Partial other = from_warp(fold_at(k), partials[k], LOCAL_INDEX ^ apart, exchange);
      if (apart < threads) partial_merge(fold_at(k), &partials[k], other);
    }
  }
}

INLINE void OF_PASS(merge_team)(Partial *partials, int team, LOCAL u64 *exchange) {
  OF_PASS(merge_in_warp)(partials, at_most(team, WARP), exchange);
#if WARPS > 1
  if (team <= WARP) return;
  const int warp = LOCAL_INDEX / WARP;
  const int lane = LOCAL_INDEX % WARP;
  const int warps = team / WARP;
  if (lane == 0) {
    EACH_FOLD share_partial(fold_at(k), partials[k], exchange + k * PARTIAL * WARPS + warp, WARPS);
  }
  BARRIER();
  const int source = (warp & -warps) + (lane & (warps - 1));
  EACH_FOLD partials[k] = shared_partial(fold_at(k), exchange + k * PARTIAL * WARPS + source, WARPS);
  OF_PASS(merge_in_warp)(partials, warps, exchange);
#endif
}

// The results of run d. Loads that all rows share come from the cache each time, and are not held.
INLINE void OF_PASS(evaluate_run)(const Arguments *a, RowThread t, const Row *row, Tile *tile, int start, int d, Results *out) {
  Loaded common[WIDTH];
  load_elements(a, t, t.aligned, start, d, common);
#if PASS_SPECULATES
  bool rare = false;
  UNROLL for (int j = 0; j < WIDTH; j++) {
    out[j] = OF_PASS(element_usual)(a, tile->in[d][j], common[j], row, &tile->kept[d][j], &rare);
  }
  if (!rare) return;
#endif
  UNROLL for (int j = 0; j < WIDTH; j++) {
    out[j] = OF_PASS(element)(a, tile->in[d][j], common[j], row, &tile->kept[d][j]);
  }
}

// Says whether a result is in doubt.
INLINE bool OF_PASS(run_pass)(const Arguments *a, RowThread t, Row *row, Tile *tile, LOCAL u64 *exchange) {
  const Results first = OF_PASS(begin_pass)(a, load_one(a, t.line, 0), row);
  Partial partials[FOLDS];
  EACH_FOLD partials[k] = partial_start(fold_at(k));

#if FIRST_FOLD < END_FOLD || ELEMENT_STORES > 0
  for (int start = 0; start < (HOLDS ? 1 : t.length); start += HOLDS ? 1 : t.team * DEPTH * WIDTH) {
    if (!HOLDS) load_tile(a, t, start, tile);
    UNROLL for (int d = 0; d < DEPTH; d++) {
      if (position_of(t, start, d, 0) >= t.length) continue;
      Results out[WIDTH];
      OF_PASS(evaluate_run)(a, t, row, tile, start, d, out);
#if FIRST_FOLD < END_FOLD
      UNROLL for (int j = 0; j < WIDTH; j++) {
        if (!is_in_row(t, start, d, j)) continue;
        EACH_FOLD {
          const Fold fold = fold_at(k);
          const int position = position_of(t, start, d, j);
          partial_add(fold, &partials[k], out[j].word[fold.x], out[j].word[fold.y], first.word[fold.x], position);
        }
      }
#else
      if (t.stores) store_elements(a, t, start, d, out);
#endif
    }
  }
#endif

  bool doubt = false;
#if FIRST_FOLD < END_FOLD
  OF_PASS(merge_team)(partials, t.team, exchange);
  EACH_FOLD {
    row->folded[k] = partial_result(fold_at(k), &partials[k], 0, t.length);
    doubt |= is_in_doubt(fold_at(k), row->folded[k]);
  }
#else
  if (t.stores && t.rank == 0) {
    UNROLL for (int k = ELEMENT_STORES; k < STORES; k++) store_word(a, k, t.line, 0, first.word[k]);
  }
#endif
  return doubt;
}

#undef EACH_FOLD
#undef PASS
#undef FIRST_FOLD
#undef END_FOLD
#undef PASS_SPECULATES
