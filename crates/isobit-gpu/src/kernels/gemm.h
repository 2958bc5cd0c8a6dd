// gemm. A group takes one tile through one block, TILE_K steps at a time, loading the next steps while
// it multiplies. A thread keeps EACH_M by EACH_N chains in registers.
//
// The 32 threads of a warp are LANES_M by LANES_N. Each has runs of RUN rows and of RUN_N columns,
// interleaved with those of its neighbours, and reads the factors of SLICE steps at a time.
#if TENSOR
#define LANES_M 8
#define RUN_N 4
#define SLICE 4
#define FACTORS_N (EACH_N / 2)
#else
#define LANES_M 4
#define RUN_N RUN
#define SLICE 1
#define FACTORS_N EACH_N
#endif
#define LANES_N (32 / LANES_M)
#define WARPS_N (TILE_N / (LANES_N * EACH_N))
#define SLICES (TILE_K / SLICE)
#define STAGE (TILE_K * (a_PITCH + b_PITCH))
// Two rows of every thread's sums.
#define SLAB (2 * GROUP * EACH_N)

typedef struct { real a[EACH_M], b[FACTORS_N]; } Factors;

INLINE void read_factors(Factors *to, LOCAL const real *a, LOCAL const real *b, int slice) {
  UNROLL for (int i = 0; i < EACH_M; i += RUN) {
    const real_vector run = *(LOCAL const real_vector *)(a + slice * SLICE * a_PITCH + i * LANES_M);
    UNPACK(to->a + i, run);
  }
  UNROLL for (int j = 0; j < FACTORS_N; j += RUN) {
    const real_vector run = *(LOCAL const real_vector *)(b + slice * SLICE * b_PITCH + j * 8);
    UNPACK(to->b + j, run);
  }
}

INLINE void advance(real sums[EACH_M][EACH_N], const Factors *f) {
#if TENSOR
  // An instruction's rows g and g + 8 are our 2g and 2g + 1, and its column g is our 2g + odd.
  UNROLL for (int i = 0; i < EACH_M; i += 2) {
    UNROLL for (int j = 0; j < FACTORS_N; j++) {
      real *upper = sums[i] + j / 2 * 4 + j % 2, *lower = sums[i + 1] + j / 2 * 4 + j % 2;
#if __CUDA_ARCH__ >= 900
      asm("mma.sync.aligned.m16n8k4.row.col." WIDE " {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : "+d"(upper[0]), "+d"(upper[2]), "+d"(lower[0]), "+d"(lower[2])
          : "d"(f->a[i]), "d"(f->a[i + 1]), "d"(f->b[j]));
#else
      asm("mma.sync.aligned.m8n8k4.row.col." WIDE " {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(upper[0]), "+d"(upper[2]) : "d"(f->a[i]), "d"(f->b[j]));
      asm("mma.sync.aligned.m8n8k4.row.col." WIDE " {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(lower[0]), "+d"(lower[2]) : "d"(f->a[i + 1]), "d"(f->b[j]));
#endif
    }
  }
#else
  // To and fro, so that each operation shares a factor with the one before it.
  UNROLL for (int i = 0; i < EACH_M; i++) {
    UNROLL for (int turn = 0; turn < EACH_N; turn++) {
      const int j = i % 2 ? EACH_N - 1 - turn : turn;
      sums[i][j] = multiply_add(f->a[i], f->b[j], sums[i][j]);
    }
  }
#endif
}

INLINE void fetch(const ProductArguments *p, a_Reader *a, b_Reader *b, i64 k, int left) {
  if (left >= TILE_K) {
    a_fetch(p, a, k, TILE_K, true);
    b_fetch(p, b, k, TILE_K, true);
  } else {
    a_fetch(p, a, k, (u32)(left > 0 ? left : 0), false);
    b_fetch(p, b, k, (u32)(left > 0 ? left : 0), false);
  }
}

RESIDENT_KERNEL SIGNATURE(multiply) {
  const ProductArguments arguments = ARGUMENTS(multiply);
  const ProductArguments *p = &arguments;
  SHARED real_vector memory[(2 * STAGE > SLAB ? 2 * STAGE : SLAB) / RUN];
  LOCAL real *const shared = (LOCAL real *)memory;
  const u32 block = (u32)GROUP_INDEX / (u32)p->tiles, lane = (u32)LOCAL_INDEX % 32, warp = (u32)LOCAL_INDEX / 32;
  const Tile tile = tile_at(p, p->first_tile + (u32)GROUP_INDEX % (u32)p->tiles);
  const bool is_outside = p->triangle > 0 ? tile.column + TILE_N <= tile.row
                                          : p->triangle < 0 && tile.row + TILE_M <= tile.column;
  i64 k = (i64)block * BLOCK;
  int left = is_outside ? 0 : (int)least(BLOCK, p->k - k);

#if TENSOR
  const u32 lane_m = lane / 4, lane_n = lane % 4, step = lane_n, factor_n = lane_m;
#else
  // Near threads share their factors in pairs, which halves the cost of a 16-byte read.
  const u32 lane_m = lane % 2 + lane / 16 * 2, lane_n = lane / 2 % 8, step = 0, factor_n = lane_n;
#endif
  const u32 warp_m = warp / WARPS_N, warp_column = warp % WARPS_N * LANES_N * EACH_N;
  const u32 own_a = step * a_PITCH + warp_m * LANES_M * EACH_M + lane_m * RUN;
  const u32 own_b = (TILE_K * a_PITCH + step * b_PITCH) + warp_column + factor_n * RUN;

  real sums[EACH_M][EACH_N];
  UNROLL for (int i = 0; i < EACH_M; i++) {
    UNROLL for (int j = 0; j < EACH_N; j++) sums[i][j] = 0;
  }
  a_Reader from_a;
  b_Reader from_b;
  a_open(p, &from_a, tile.batch, tile.row, p->m * PARTS, k);
  b_open(p, &from_b, tile.batch, tile.column, p->n * PARTS, k);
  fetch(p, &from_a, &from_b, k, left);
  a_store_panel(p, &from_a, shared);
  b_store_panel(p, &from_b, shared + TILE_K * a_PITCH);
  BARRIER();
  Factors factors[2];
  read_factors(&factors[0], shared + own_a, shared + own_b, 0);

  for (u32 stage = 0; left > 0;) {
    k += TILE_K;
    left -= TILE_K;
    fetch(p, &from_a, &from_b, k, left);
    UNROLL for (int slice = 0; slice < SLICES - 1; slice++) {
      read_factors(&factors[1 - slice % 2], shared + stage + own_a, shared + stage + own_b, slice + 1);
      advance(sums, &factors[slice % 2]);
    }
    stage = STAGE - stage;
    a_store_panel(p, &from_a, shared + stage);
    b_store_panel(p, &from_b, shared + stage + TILE_K * a_PITCH);
    BARRIER();
    read_factors(&factors[0], shared + stage + own_a, shared + stage + own_b, 0);
    advance(sums, &factors[1]);
  }

  // The sums leave through shared memory, so that neighbouring threads store neighbouring elements.
  _Pragma("unroll 1") for (int round = 0; round < EACH_M; round += 2) {
    BARRIER();
    LOCAL real *own = shared + (warp_m * LANES_M + lane_m) * 2 * TILE_N + warp_column + lane_n * RUN_N;
    UNROLL for (int i = 0; i < EACH_M; i++) {
      if (i / 2 * 2 != round) continue;
      UNROLL for (int j = 0; j < EACH_N; j++) {
        own[i % 2 * TILE_N + j / RUN_N * LANES_N * RUN_N + j % RUN_N] = sums[i][j];
      }
    }
    BARRIER();
    _Pragma("unroll 2") for (u32 element = LOCAL_INDEX; element < SLAB / SUMS; element += GROUP) {
      const u32 line = element / (TILE_N / PARTS) * PARTS, column = element % (TILE_N / PARTS);
      const u32 owner = line / 2;
      const u32 row = owner / LANES_M * LANES_M * EACH_M + owner % LANES_M * RUN +
                      round / RUN * LANES_M * RUN + round % RUN + line % 2;
      real parts[SUMS];
      UNROLL for (int s = 0; s < SUMS; s++) {
        parts[s] = shared[(line + s / 2) * TILE_N + column * PARTS + s % 2];
      }
      store_sums(p, tile, row / PARTS, column, parts);
    }
  }
}
