// gemv. A group takes ROWS rows through one block, with all 32 lanes of each. A thread has EACH
// neighbouring lanes of a row if the steps are closer in memory, else one lane of EACH rows.
#define EACH (RUN / PARTS)
#define ROWS (TILE_M / PARTS)
#define STARTS (a_ALONG_K || a_VECTORS ? 1 : EACH)

typedef struct { a_stored a[RUN]; b_stored x[RUN]; } Factors;

// Loads the factors of a thread's chains at step `k`. Only `left` steps exist; the others are zeros.
INLINE void load_factors(const ProductArguments *p, Factors *to, GLOBAL const a_stored **starts,
                      GLOBAL const b_stored *x, i64 k, int left) {
#if a_VECTORS
  const a_vector run = *(GLOBAL const a_vector *)(starts[0] + a_steps(p, k));
  UNPACK(to->a, run);
#endif
#if a_VECTORS && a_ALONG_K && b_VECTORS
  const b_vector x_run = *(GLOBAL const b_vector *)(x + b_steps(p, k));
  UNPACK(to->x, x_run);
#else
  UNROLL for (int j = 0; j < RUN; j++) {
    const int further = a_ALONG_K ? j / PARTS : 0, part = j % PARTS;
    const bool exists = a_VECTORS || further < left;
#if !a_VECTORS
    to->a[j] = exists ? starts[j / PARTS - further][a_steps(p, k + further) + part] : 0;
#endif
    to->x[j] = exists ? x[b_steps(p, k + further) + part] : 0;
  }
#endif
}

INLINE void advance(real sums[EACH][SUMS], const Factors *factors) {
  UNROLL for (int e = 0; e < EACH; e++) {
    UNROLL for (int s = 0; s < SUMS; s++) {
      const real a = a_decode(factors->a[e * PARTS + s / 2]), x = b_decode(factors->x[e * PARTS + s % 2]);
      sums[e][s] = multiply_add(a, x, sums[e][s]);
    }
  }
}

RESIDENT_KERNEL SIGNATURE(multiply) {
  const ProductArguments arguments = ARGUMENTS(multiply);
  const ProductArguments *p = &arguments;
  SHARED real lanes[32][ROWS * SUMS + 1];
  const u32 block = (u32)GROUP_INDEX / (u32)p->tiles, thread = (u32)LOCAL_INDEX;
  const Tile tile = tile_at(p, p->first_tile + (u32)GROUP_INDEX % (u32)p->tiles);
  const u32 lane = a_ALONG_K ? thread % (32 / EACH) * EACH : thread / (GROUP / 32);
  const u32 row = a_ALONG_K ? thread / (32 / EACH) : thread % (GROUP / 32) * EACH;

  // Rows past the last repeat it. Their sums are never stored.
  const i64 last = p->m - (a_VECTORS && !a_ALONG_K ? EACH : 1);
  GLOBAL const a_stored *starts[STARTS];
  UNROLL for (int e = 0; e < STARTS; e++) {
    starts[e] = a_first(p, tile.batch) + a_lines(p, least(tile.row / PARTS + row + e, last));
  }
  GLOBAL const b_stored *x = b_first(p, tile.batch);
  real sums[EACH][SUMS];
  UNROLL for (int j = 0; j < EACH * SUMS; j++) sums[j / SUMS][j % SUMS] = 0;

  i64 k = (i64)block * p->block + lane;
  int left = (int)least(p->block - (i64)lane, p->k - k);
  for (; left >= 32 * (DEPTH - 1) + (a_ALONG_K ? EACH : 1); k += 32 * DEPTH, left -= 32 * DEPTH) {
    Factors factors[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) load_factors(p, &factors[d], starts, x, k + 32 * d, EACH);
    UNROLL for (int d = 0; d < DEPTH; d++) advance(sums, &factors[d]);
  }
  for (; left > 0; k += 32, left -= 32) {
    Factors factors;
    load_factors(p, &factors, starts, x, k, left);
    advance(sums, &factors);
  }

  UNROLL for (int j = 0; j < EACH * SUMS; j++) {
    const int e = j / SUMS, s = j % SUMS;
    lanes[a_ALONG_K ? lane + e : lane][(a_ALONG_K ? row : row + e) * SUMS + s] = sums[e][s];
  }
  BARRIER();
  if (thread < ROWS) {
    real totals[SUMS];
    UNROLL for (int s = 0; s < SUMS; s++) {
      real pairs[16];
      const int own = thread * SUMS + s;
      UNROLL for (int l = 0; l < 16; l++) pairs[l] = lanes[l][own] + lanes[l + 16][own];
      UNROLL for (int l = 0; l < 8; l++) pairs[l] += pairs[l + 8];
      UNROLL for (int l = 0; l < 4; l++) pairs[l] += pairs[l + 4];
      totals[s] = (pairs[0] + pairs[2]) + (pairs[1] + pairs[3]);
    }
    store_sums(p, tile, thread, 0, totals);
  }
}
