// Attention. A group takes TILE_M rows at a time through three steps: their scores into its strip, the
// terms `exp(score - top)` in their place, and the product of the weights and the values. That second
// product is the one that `p` describes, so a row has `p->k` scores, and at most 4,096.
//
// A NaN among a row's terms makes that whole row of the result NaN, whatever the row's top and sum.
#ifdef __CUDACC__
#define STRIP_BARRIER() __syncthreads()
#else
#define STRIP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define MINUS_INFINITY as_f32(0xff800000u)
// The threads that hold scores of one row, and those that hold its terms.
#define SCORE_THREADS (TILE_N / EACH_N)
#define TERM_THREADS (GROUP / ROW_RUNS)
// The vectors of the strip that a thread has in flight.
#define TERM_RUNS 2

// Terms are added as integers, in units of 2^-50. One is at most 1, and a row's sum at least that.
#define UNITS 0x1p50f
// The bits of 2^-27. From there up, a term is a whole number of units.
#define LEAST_WHOLE 0x32000000u

// A term in units. A NaN gives some number that keeps the sum in range.
INLINE f32 in_units(f32 term) { return fmin(term * UNITS, 2 * UNITS); }

// The f32 nearest to a sum of so many units; if `has_rest`, and of part of another.
INLINE f32 rounded_sum(u64 units, bool has_rest) { return (f32)(units | (u64)has_rest) * 0x1p-50f; }

// The correctly rounded sum of a row's terms, by the digits of 32 bits below the units.
OUTLINE f32 exact_sum(GLOBAL const f32 *terms, int count) {
  u64 limbs[5] = {0, 0, 0, 0, 0};
  for (int column = 0; column < count; column++) {
    f32 rest = in_units(terms[column * TILE_M]);
    UNROLL for (int limb = 0; limb < 5; limb++) {
      const f32 digit = floor(rest);
      limbs[limb] += (u64)digit;
      rest = (rest - digit) * 0x1p32f;
    }
  }
  bool has_rest = false;
  UNROLL for (int limb = 4; limb > 0; limb--) {
    limbs[limb - 1] += limbs[limb] >> 32;
    has_rest |= (u32)limbs[limb] != 0;
  }
  return rounded_sum(limbs[0], has_rest);
}

// Turns a thread's sums into scores, stores those in the strip, and raises the tops of its rows.
INLINE void store_scores(const ProductArguments *p, Tile tile, real sums[EACH_M][EACH_N], real alpha,
                         GLOBAL real *strip, real *tops) {
  const Share own = own_share();
  const int column = (int)(tile.column + own.column), count = (int)p->k;
  UNROLL for (int first = 0; first < EACH_M; first += 4) {
    UNROLL for (int run = 0; run < EACH_N; run += SCORE_WIDTH) {
      const int j = column + COLUMN_OF(run);
      if (j >= count) continue;
      score_Loaded loaded[4][SCORE_WIDTH];
      score_Results scores[4][SCORE_WIDTH];
      UNROLL for (int r = 0; r < 4; r++) {
        const i64 i = least(tile.row + own.row + ROW_OF(first + r), p->m - 1);
        score_load(p, tile.batch, i, j, loaded[r], SCORE_WIDTH);
      }
      UNROLL for (int r = 0; r < 4; r++) {
        UNROLL for (int e = 0; e < SCORE_WIDTH; e++) {
          loaded[r][e].e0 = first_word(fma(alpha, 0.0f + sums[first + r][run + e], 0.0f));
        }
        score_evaluate_run(&p->list, loaded[r], scores[r], SCORE_WIDTH);
      }
      UNROLL for (int e = 0; e < SCORE_WIDTH; e++) {
        real rows[4];
        UNROLL for (int r = 0; r < 4; r++) {
          rows[r] = as_f32((u32)scores[r][e].word[0]);
          tops[first + r] = rows[r] > tops[first + r] ? rows[r] : tops[first + r];
        }
        float4 vector;
        PACK(vector, rows);
        *(GLOBAL float4 *)(strip + (j + e) * TILE_M + own.row + ROW_OF(first)) = vector;
      }
    }
  }
}

// Turns a thread's scores into terms. It gives the whole units of each of its four rows, doubled,
// with 1 added if some term may have a part of a unit besides.
INLINE void store_terms(const ProductArguments *p, GLOBAL float4 *strip, LOCAL const real *row_tops, LOCAL u64 *parts) {
  const int end = (int)p->k * ROW_RUNS;
  real tops[4];
  u64 units[4];
  // The least bits of any term, less 1, so that those of a zero are the greatest.
  u32 smallest[4];
  UNROLL for (int r = 0; r < 4; r++) {
    tops[r] = row_tops[(u32)LOCAL_INDEX % ROW_RUNS * 4 + r];
    units[r] = 0;
    smallest[r] = ~0u;
  }
  float4 next[TERM_RUNS];
  UNROLL for (int run = 0; run < TERM_RUNS; run++) {
    if (LOCAL_INDEX + run * GROUP < end) next[run] = strip[LOCAL_INDEX + run * GROUP];
  }
  _Pragma("unroll 1") for (int first = LOCAL_INDEX; first < end; first += TERM_RUNS * GROUP) {
    UNROLL for (int run = 0; run < TERM_RUNS; run++) {
      const int index = first + run * GROUP;
      if (index >= end) continue;
      real terms[4];
      UNPACK(terms, next[run]);
      if (index + TERM_RUNS * GROUP < end) next[run] = strip[index + TERM_RUNS * GROUP];
      term_Loaded distances[4];
      term_Results powers[4];
      UNROLL for (int r = 0; r < 4; r++) distances[r].e0 = as_u32(terms[r] - tops[r]);
      term_evaluate_run(&p->list, distances, powers, 4);
      UNROLL for (int r = 0; r < 4; r++) {
        terms[r] = as_f32((u32)powers[r].word[0]);
        units[r] += (u64)in_units(terms[r]);
        smallest[r] = min(smallest[r], as_u32(terms[r]) - 1);
      }
      float4 vector;
      PACK(vector, terms);
      strip[index] = vector;
    }
  }
  UNROLL for (int r = 0; r < 4; r++) parts[LOCAL_INDEX * 4 + r] = 2 * units[r] + (smallest[r] < LEAST_WHOLE - 1);
}

// The correctly rounded sum of a row's terms. Each term loses less than a unit, and only where that
// leaves the rounding in doubt are they read again.
INLINE f32 row_sum(const ProductArguments *p, GLOBAL const real *strip, LOCAL const u64 *parts, int row) {
  u64 units = 0;
  bool is_inexact = false;
  for (int thread = 0; thread < TERM_THREADS; thread++) {
    const u64 part = parts[thread * TILE_M + row];
    units += part / 2;
    is_inexact |= part % 2 != 0;
  }
  const f32 low = rounded_sum(units, false);
  const bool is_settled = !is_inexact || low == rounded_sum(units + (u64)p->k, false);
  return is_settled && !(STRESSED && row % 2) ? low : exact_sum(strip + row, (int)p->k);
}

RESIDENT_KERNEL SIGNATURE(attend) {
  const AttentionArguments arguments = ARGUMENTS(attend);
  const ProductArguments *p = &arguments.second;
  SHARED real_vector memory[SHARED_WORDS / RUN];
  SHARED real thread_tops[SCORE_THREADS * TILE_M];
  SHARED u64 parts[4 * GROUP];
  // Each row's top, and then its scale.
  SHARED real of_rows[TILE_M];
  LOCAL real *const shared = (LOCAL real *)memory;
  GLOBAL real *const strip = START(real, p->partial_sums) + GROUP_INDEX * p->k * TILE_M;
  const Share own = own_share();
  real sums[EACH_M][EACH_N];

  for (i64 index = GROUP_INDEX; index < p->tiles; index += GROUPS) {
    Tile tile;
    tile.batch = index;
    tile.row = coordinate(&tile.batch, ROW_TILES) * TILE_M;
    real tops[EACH_M];
    UNROLL for (int i = 0; i < EACH_M; i++) tops[i] = MINUS_INFINITY;
    for (tile.column = 0; tile.column < p->k; tile.column += TILE_N) {
      query_Reader queries;
      key_Reader keys;
      query_open(p, &queries, tile.batch, tile.row, p->m, 0);
      key_open(p, &keys, tile.batch, tile.column, p->k, 0);
      query_times_key(p, sums, &queries, &keys, shared, 0, (int)arguments.first_k);
      BARRIER();
      store_scores(p, tile, sums, as_real(arguments.first_alpha.re), strip, tops);
    }

    const u32 rank = (u32)LOCAL_INDEX / 32 % WARPS_N * LANES_N + own.column / RUN_N % LANES_N;
    UNROLL for (int i = 0; i < EACH_M; i++) thread_tops[rank * TILE_M + own.row + ROW_OF(i)] = tops[i];
    STRIP_BARRIER();
    for (int row = LOCAL_INDEX; row < TILE_M; row += GROUP) {
      real top = MINUS_INFINITY;
      for (int thread = 0; thread < SCORE_THREADS; thread++) top = fmax(top, thread_tops[thread * TILE_M + row]);
      of_rows[row] = top;
    }
    BARRIER();
    store_terms(p, (GLOBAL float4 *)strip, of_rows, parts);
    STRIP_BARRIER();
    for (int row = LOCAL_INDEX; row < TILE_M; row += GROUP) of_rows[row] = reciprocal(row_sum(p, strip, parts, row));
    BARRIER();

    for (tile.column = 0; tile.column < p->n; tile.column += TILE_N) {
      a_Reader weights;
      b_Reader values;
      a_open(&weights, strip, of_rows);
      b_open(p, &values, tile.batch, tile.column, p->n, 0);
      a_times_b(p, sums, &weights, &values, shared, 0, (int)p->k);
      store_tile(p, tile, sums, shared);
      STRIP_BARRIER();
    }
  }
}
