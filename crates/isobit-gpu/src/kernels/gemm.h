// gemm. A group takes one tile through one block of the summed axis.
RESIDENT_KERNEL SIGNATURE(multiply) {
  const ProductArguments arguments = ARGUMENTS(multiply);
  const ProductArguments *p = &arguments;
  SHARED real_vector memory[SHARED_WORDS / RUN];
  LOCAL real *const shared = (LOCAL real *)memory;
  const u32 block = (u32)GROUP_INDEX / (u32)p->tiles;
  const Tile tile = tile_at(p, p->first_tile + (u32)GROUP_INDEX % (u32)p->tiles);
  const bool is_outside = p->triangle > 0 ? tile.column + TILE_N <= tile.row
                                          : p->triangle < 0 && tile.row + TILE_M <= tile.column;
  const i64 k = (i64)block * p->block;
  a_Reader from_a;
  b_Reader from_b;
  a_open(p, &from_a, tile.batch, tile.row, p->m * PARTS, k);
  b_open(p, &from_b, tile.batch, tile.column, p->n * PARTS, k);
  real sums[EACH_M][EACH_N];
  a_times_b(p, sums, &from_a, &from_b, shared, k, is_outside ? 0 : (int)least(p->block, p->k - k));
  store_tile(p, tile, sums, shared);
}
