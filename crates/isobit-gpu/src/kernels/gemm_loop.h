// A tile's sums over some positions of the summed axis. A group takes TILE_K steps at a time through
// shared memory, and loads the next ones into registers while it multiplies. This text is printed for
// each pair of operands, with their names for the dollar sign and the at sign.

INLINE void $_@_fetch(const ProductArguments *p, $_Reader *a, @_Reader *b, i64 k, int left) {
  if (left >= STAGE_LENGTH) {
    $_fetch(p, a, k, STAGE_LENGTH, true);
    @_fetch(p, b, k, STAGE_LENGTH, true);
  } else {
    $_fetch(p, a, k, (u32)(left > 0 ? left : 0), false);
    @_fetch(p, b, k, (u32)(left > 0 ? left : 0), false);
  }
}

// The sums of `left` positions from `k` on. Other threads may still read `shared` when it returns.
INLINE void $_times_@(const ProductArguments *p, real sums[EACH_M][EACH_N], $_Reader *a, @_Reader *b,
                      LOCAL real *shared, i64 k, int left) {
  const Share own = own_share();
  UNROLL for (int i = 0; i < EACH_M; i++) {
    UNROLL for (int j = 0; j < EACH_N; j++) sums[i][j] = 0;
  }
  $_@_fetch(p, a, b, k, left);
#if STAGES == 1 || PACKING > 1
  // Where a stage's work is brief beside a load's latency, the loads have all of it to arrive in.
  for (u32 stage = 0; left > 0; stage = (STAGES - 1) * STAGE - stage) {
    $_store_panel(p, a, shared + stage);
    @_store_panel(p, b, shared + stage + PANEL_M);
    k += STAGE_LENGTH;
    left -= STAGE_LENGTH;
    $_@_fetch(p, a, b, k, left);
    BARRIER();
    // Few sums give little to do while a read is under way, so the reads are several slices ahead.
    Factors factors[AHEAD + 1];
    UNROLL for (int slice = 0; slice < AHEAD; slice++) read_factors(&factors[slice], shared + stage, own, slice);
    UNROLL for (int slice = 0; slice < SLICES; slice++) {
      const int next = slice + AHEAD;
      if (next < SLICES) read_factors(&factors[next % (AHEAD + 1)], shared + stage, own, next);
      advance(sums, &factors[slice % (AHEAD + 1)]);
    }
    if (STAGES == 1) BARRIER();
  }
#else
  $_store_panel(p, a, shared);
  @_store_panel(p, b, shared + PANEL_M);
  BARRIER();
  Factors factors[2];
  read_factors(&factors[0], shared, own, 0);
  for (u32 stage = 0; left > 0;) {
    k += STAGE_LENGTH;
    left -= STAGE_LENGTH;
    $_@_fetch(p, a, b, k, left);
    UNROLL for (int slice = 0; slice < SLICES - 1; slice++) {
      read_factors(&factors[1 - slice % 2], shared + stage, own, slice + 1);
      advance(sums, &factors[slice % 2]);
    }
    stage = STAGE - stage;
    $_store_panel(p, a, shared + stage);
    @_store_panel(p, b, shared + stage + PANEL_M);
    BARRIER();
    read_factors(&factors[0], shared + stage, own, 0);
    advance(sums, &factors[1]);
  }
#endif
}
