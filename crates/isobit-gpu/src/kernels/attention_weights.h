// A group's strip: the scores of TILE_M rows, as `strip[column][row]` in scratch memory. It is used
// again for each tile, so it stays in cache. Taken as vectors and dealt to the threads in turn, it
// gives each thread the same four rows every time.
#define ROW_RUNS (TILE_M / 4)
#define a_CHUNKS (ROW_RUNS * TILE_K / GROUP)

// What `gemm_operand.h` does, for the weights: the strip's terms, each times its row's scale.
typedef struct {
  GLOBAL const float4 *next;
  real scales[4];
  real held[a_CHUNKS][4];
} a_Reader;

INLINE void a_open(a_Reader *reader, GLOBAL const real *strip, LOCAL const real *scales) {
  reader->next = (GLOBAL const float4 *)strip + LOCAL_INDEX;
  UNROLL for (int r = 0; r < 4; r++) reader->scales[r] = scales[(u32)LOCAL_INDEX % ROW_RUNS * 4 + r];
}

INLINE void a_fetch(const ProductArguments *p, a_Reader *reader, i64 k, u32 left, bool whole) {
  UNROLL for (int chunk = 0; chunk < a_CHUNKS; chunk++) {
    UNROLL for (int r = 0; r < 4; r++) reader->held[chunk][r] = 0;
    if (whole || (u32)(chunk * GROUP + LOCAL_INDEX) / ROW_RUNS < left) {
      const float4 run = reader->next[chunk * GROUP];
      UNPACK(reader->held[chunk], run);
    }
  }
}

INLINE void a_store_panel(const ProductArguments *p, a_Reader *reader, LOCAL real *panel) {
  reader->next += a_CHUNKS * GROUP;
  panel += (u32)LOCAL_INDEX / ROW_RUNS * (TILE_M + PADDING) + (u32)LOCAL_INDEX % ROW_RUNS * 4;
  UNROLL for (int chunk = 0; chunk < a_CHUNKS; chunk++) {
    real weights[4];
    UNROLL for (int r = 0; r < 4; r++) weights[r] = round_weight(reader->held[chunk][r] * reader->scales[r]);
    float4 run;
    PACK(run, weights);
    *(LOCAL float4 *)(panel + chunk * GROUP / ROW_RUNS * (TILE_M + PADDING)) = run;
  }
}
