// A thread's share of a tile: EACH_M by EACH_N chains in registers.
//
// The 32 threads of a warp are LANES_M by LANES_N. Each has runs of RUN_M rows and of RUN_N columns,
// interleaved with those of its neighbours, and reads the factors of SLICE steps at a time. A step
// is PACKING positions of the summed axis: one, or a word of four bytes.
#define RUN_M (EACH_M < RUN ? EACH_M : RUN)
#if TENSOR
#define LANES_M 8
#define READ_N RUN
#define RUN_N (2 * RUN)
#define FACTORS_N (EACH_N / 2)
// The steps of a slice that one thread reads.
#define OWN_STEPS (PACKING == 4 ? 2 : 1)
#define SLICE (4 * OWN_STEPS)
#else
#define LANES_M 4
#define READ_N (EACH_N < RUN ? EACH_N : RUN)
#define RUN_N READ_N
#define FACTORS_N EACH_N
#define OWN_STEPS 1
#define SLICE 1
#endif
#define LANES_N (32 / LANES_M)
#define WARPS_N (TILE_N / (LANES_N * EACH_N))
#define SLICES (TILE_K / SLICE)
#define STAGE_LENGTH (TILE_K * PACKING)
#define PITCH_M (TILE_M + PADDING)
#define PITCH_N (TILE_N + PADDING)
// A stage in shared memory is a panel of each operand.
#define PANEL_M (TILE_K * PITCH_M)
#define STAGE (PANEL_M + TILE_K * PITCH_N)

// How far a thread's row `i`, and its column `j`, are from its first.
#define ROW_OF(i) ((i) / RUN_M * LANES_M * RUN_M + (i) % RUN_M)
#define COLUMN_OF(j) ((j) / RUN_N * LANES_N * RUN_N + (j) % RUN_N)

// A thread's first row and column in the tile, and where its factors begin in a stage.
typedef struct { u32 row, column, a, b; } Share;

INLINE Share own_share() {
  const u32 lane = (u32)LOCAL_INDEX % 32, warp = (u32)LOCAL_INDEX / 32;
#if TENSOR
  const u32 lane_m = lane / 4, lane_n = lane % 4, step = lane_n * OWN_STEPS, factor_n = lane_m;
#else
  // Near threads share their factors in pairs, which halves the cost of a 16-byte read.
  const u32 lane_m = lane % 2 + lane / 16 * 2, lane_n = lane / 2 % 8, step = 0, factor_n = lane_n;
#endif
  const u32 row = warp / WARPS_N * LANES_M * EACH_M + lane_m * RUN_M;
  const u32 warp_column = warp % WARPS_N * LANES_N * EACH_N;
  const Share share = {row, warp_column + lane_n * RUN_N, step * PITCH_M + row,
                       PANEL_M + step * PITCH_N + warp_column + factor_n * READ_N};
  return share;
}

typedef struct { real a[OWN_STEPS][EACH_M], b[OWN_STEPS][FACTORS_N]; } Factors;

// Reads one number, two, or a vector.
INLINE void read_run(real *to, LOCAL const real *from, const int count) {
  if (count == RUN) {
    const real_vector run = *(LOCAL const real_vector *)from;
    UNPACK(to, run);
  } else if (count == 2) {
    const real_pair pair = *(LOCAL const real_pair *)from;
    to[0] = pair.x, to[1] = pair.y;
  } else {
    to[0] = from[0];
  }
}

INLINE void read_factors(Factors *to, LOCAL const real *stage, Share own, int slice) {
  UNROLL for (int s = 0; s < OWN_STEPS; s++) {
    const int step = slice * SLICE + s;
    UNROLL for (int i = 0; i < EACH_M; i += RUN_M) {
      read_run(to->a[s] + i, stage + own.a + step * PITCH_M + i * LANES_M, RUN_M);
    }
    UNROLL for (int j = 0; j < FACTORS_N; j += READ_N) {
      read_run(to->b[s] + j, stage + own.b + step * PITCH_N + j * 8, READ_N);
    }
  }
}

// `sum` plus the products of one step.
INLINE real add_step(real a, real b, real sum) {
#if PACKING == 1
  return multiply_add(a, b, sum);
#elif DP4A
  asm("dp4a." a_SIGN "32." b_SIGN "32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  // Compilers know this form, and use their own instruction for it where they have one.
  UNROLL for (int bit = 0; bit < 32; bit += 8) sum += (u32)((a_byte)(a >> bit) * (b_byte)(b >> bit));
  return sum;
#endif
}

INLINE void advance(real sums[EACH_M][EACH_N], const Factors *f) {
#if TENSOR
  // An instruction's rows g and g + 8 are a thread's i and i + 1, and its column g is our
  // RUN * g + j % RUN. A thread gets its columns 2t and 2t + 1.
  UNROLL for (int i = 0; i < EACH_M; i += 2) {
    UNROLL for (int j = 0; j < FACTORS_N; j++) {
      real *upper = sums[i] + j / RUN * RUN_N + j % RUN, *lower = sums[i + 1] + j / RUN * RUN_N + j % RUN;
#if PACKING == 4
      asm("mma.sync.aligned.m16n8k32.row.col.s32." a_SIGN "8." b_SIGN "8.s32 "
          "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+r"(upper[0]), "+r"(upper[RUN]), "+r"(lower[0]), "+r"(lower[RUN])
          : "r"(f->a[0][i]), "r"(f->a[0][i + 1]), "r"(f->a[1][i]), "r"(f->a[1][i + 1]),
            "r"(f->b[0][j]), "r"(f->b[1][j]));
#elif __CUDA_ARCH__ >= 900
      asm("mma.sync.aligned.m16n8k4.row.col." WIDE " {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : "+d"(upper[0]), "+d"(upper[2]), "+d"(lower[0]), "+d"(lower[2])
          : "d"(f->a[0][i]), "d"(f->a[0][i + 1]), "d"(f->b[0][j]));
#else
      asm("mma.sync.aligned.m8n8k4.row.col." WIDE " {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(upper[0]), "+d"(upper[2]) : "d"(f->a[0][i]), "d"(f->b[0][j]));
      asm("mma.sync.aligned.m8n8k4.row.col." WIDE " {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(lower[0]), "+d"(lower[2]) : "d"(f->a[0][i + 1]), "d"(f->b[0][j]));
#endif
    }
  }
#else
  // To and fro, so that each operation shares a factor with the one before it.
  UNROLL for (int i = 0; i < EACH_M; i++) {
    UNROLL for (int turn = 0; turn < EACH_N; turn++) {
      const int j = i % 2 ? EACH_N - 1 - turn : turn;
      sums[i][j] = add_step(f->a[0][i], f->b[0][j], sums[i][j]);
    }
  }
#endif
}
