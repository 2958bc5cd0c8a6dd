// How a tile's sums leave the registers.
#if FROM_REGISTERS
#define STORE_WORDS 0

// A thread stores its own runs, ROUND_ROWS rows at a time.
INLINE void store_tile(const ProductArguments *p, Tile tile, real sums[EACH_M][EACH_N], LOCAL real *shared) {
  const Share own = own_share();
  if (p->blocks > 1) {
    GLOBAL real *partial = partial_sums(p, GROUP_INDEX, own.row * TILE_N + own.column);
    UNROLL for (int i = 0; i < EACH_M; i++) {
      UNROLL for (int j = 0; j < EACH_N; j++) partial[ROW_OF(i) * TILE_N + COLUMN_OF(j)] = sums[i][j];
    }
    return;
  }
  const i64 row = tile.row + own.row, column = tile.column + own.column;
  ROUNDS for (int round = 0; round < EACH_M; round += ROUND_ROWS) {
    // Registers take no index, so a loop that is not unrolled chooses its rows.
    real totals[ROUND_ROWS][EACH_N];
    UNROLL for (int i = 0; i < EACH_M; i++) {
      if (i >= ROUND_ROWS && i / ROUND_ROWS * ROUND_ROWS != round) continue;
      UNROLL for (int j = 0; j < EACH_N; j++) totals[i % ROUND_ROWS][j] = sums[i][j];
    }
    Inputs inputs[ROUND_ROWS][EACH_N / WIDTH];
    UNROLL for (int r = 0; r < ROUND_ROWS; r++) {
      UNROLL for (int run = 0; run < EACH_N / WIDTH; run++) {
        const i64 i = row + ROW_OF(round + r), j = column + COLUMN_OF(run * WIDTH);
        load_inputs(p, tile.batch, i, j, &inputs[r][run], WIDTH);
      }
    }
    UNROLL for (int r = 0; r < ROUND_ROWS; r++) {
      UNROLL for (int run = 0; run < EACH_N / WIDTH; run++) {
        const i64 i = row + ROW_OF(round + r), j = column + COLUMN_OF(run * WIDTH);
        if (is_wanted(p, i, j)) store_run(p, tile.batch, i, j, totals[r] + run * WIDTH, &inputs[r][run], WIDTH);
      }
    }
  }
}
#else
// Two rows of every thread's sums.
#define STORE_WORDS (2 * GROUP * EACH_N)

// The sums go through shared memory, so that neighbouring threads store neighbouring elements.
INLINE void store_tile(const ProductArguments *p, Tile tile, real sums[EACH_M][EACH_N], LOCAL real *shared) {
  const Share own = own_share();
  const u32 warp_rows = LANES_M * EACH_M;
  const u32 own_lines = own.row / warp_rows * LANES_M + own.row % warp_rows / RUN_M;
  _Pragma("unroll 1") for (int round = 0; round < EACH_M; round += 2) {
    BARRIER();
    LOCAL real *to = shared + own_lines * 2 * TILE_N + own.column;
    UNROLL for (int i = 0; i < EACH_M; i++) {
      if (i / 2 * 2 != round) continue;
      UNROLL for (int j = 0; j < EACH_N; j++) to[i % 2 * TILE_N + COLUMN_OF(j)] = sums[i][j];
    }
    BARRIER();
    _Pragma("unroll 2") for (u32 element = LOCAL_INDEX; element < STORE_WORDS / SUMS; element += GROUP) {
      const u32 line = element / (TILE_N / PARTS) * PARTS, column = element % (TILE_N / PARTS);
      const u32 owner = line / 2;
      const u32 row = owner / LANES_M * warp_rows + owner % LANES_M * RUN_M + ROW_OF(round) + line % 2;
      real parts[SUMS];
      UNROLL for (int s = 0; s < SUMS; s++) {
        parts[s] = shared[(line + s / 2) * TILE_N + column * PARTS + s % 2];
      }
      store_sums(p, tile, row / PARTS, column, parts);
    }
  }
}
#endif

#define SHARED_WORDS (STAGES * STAGE > STORE_WORDS ? STAGES * STAGE : STORE_WORDS)
