// What gemm and gemv share: their tiles, and the way from a block's sums to an element's totals.
#define TILE_ELEMENTS (TILE_M * TILE_N / SUMS)
// Tiles go down bands of so many rows of tiles, so that those in flight share their operands.
#define BAND 8

// The matrix of a tile, and its first line in each operand.
typedef struct { i64 batch, row, column; } Tile;

INLINE Tile tile_at(const ProductArguments *p, i64 index) {
  const i64 down = (p->m * PARTS + TILE_M - 1) / TILE_M;
  const i64 across = (p->n * PARTS + TILE_N - 1) / TILE_N;
  const i64 batch = index / (down * across), within = index - batch * down * across;
  const i64 band = within / (BAND * across) * BAND, height = least(BAND, down - band);
  const i64 rest = within - band * across, column = rest / height;
  const Tile tile = {batch, (band + rest - column * height) * TILE_M, column * TILE_N};
  return tile;
}

// The sums of one element over one block. They lie in the order of the groups that make them.
INLINE GLOBAL real *partial_sums(const ProductArguments *p, i64 group, int element) {
  return START(real, p->partial_sums) + (group * TILE_ELEMENTS + element) * SUMS;
}

// Takes this group's sums for the element at a row and a column of its tile.
INLINE void store_sums(const ProductArguments *p, Tile tile, int row, int column, const real *sums) {
  const i64 i = tile.row / PARTS + row, j = tile.column / PARTS + column;
  if (!is_wanted(p, i, j)) return;
  if (p->blocks == 1) {
    store_elements(p, tile.batch, i, j, sums, 1);
  } else {
    GLOBAL real *partial = partial_sums(p, GROUP_INDEX, row * (TILE_N / PARTS) + column);
    UNROLL for (int s = 0; s < SUMS; s++) partial[s] = sums[s];
  }
}

#if HAS_BLOCKS
// After `multiply` on several blocks: a thread adds those of one element, in order.
KERNEL SIGNATURE(add_blocks) {
  const ProductArguments arguments = ARGUMENTS(add_blocks);
  const ProductArguments *p = &arguments;
  const i64 own = THREAD / TILE_ELEMENTS;
  const int element = (int)(THREAD % TILE_ELEMENTS);
  const Tile tile = tile_at(p, p->first_tile + least(own, p->tiles - 1));
  const i64 i = tile.row / PARTS + element / (TILE_N / PARTS);
  const i64 j = tile.column / PARTS + element % (TILE_N / PARTS);
  if (own >= p->tiles || !is_wanted(p, i, j)) return;
  real totals[SUMS];
  UNROLL for (int s = 0; s < SUMS; s++) totals[s] = 0;
  for (i64 block = 0; block < p->blocks; block++) {
    GLOBAL const real *partial = partial_sums(p, block * p->tiles + own, element);
    UNROLL for (int s = 0; s < SUMS; s++) totals[s] += partial[s];
  }
  store_elements(p, tile.batch, i, j, totals, 1);
}
#endif
