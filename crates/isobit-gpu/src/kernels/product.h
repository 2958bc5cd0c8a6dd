// What gemm and gemv share: their tiles, and the way from a block's sums to stored elements.
// A complex row or column is two real lines, so an element has SUMS real sums: rr, ri, ir, ii.
#define SUMS (PARTS * PARTS)
#define TILE_ELEMENTS (TILE_M * TILE_N / SUMS)
// Tiles go down bands of so many rows of tiles, so that those in flight share their operands.
#define BAND 8

// A kernel that may take the registers that RESIDENT groups on a multiprocessor leave it.
#ifdef __CUDACC__
#define RESIDENT_KERNEL extern "C" __global__ __launch_bounds__(GROUP, RESIDENT) void
#else
#define RESIDENT_KERNEL KERNEL
#endif

// In a product of integers, `real` is an unsigned word, which wraps.
#if INTEGERS
#define multiply_add(a, b, sum) ((a) * (b) + (sum))
#else
#define multiply_add(a, b, sum) fma(a, b, sum)
#endif
#ifdef __CUDACC__
#define u64_vector ulonglong2
#else
#define u64_vector ulong2
#endif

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

// Whether an element is in the matrix, and in the triangle that is computed.
INLINE bool is_wanted(const ProductArguments *p, i64 i, i64 j) {
  return i < p->m && j < p->n && (p->triangle > 0 ? j >= i : p->triangle == 0 || j <= i);
}

// Stores an element from its totals.
INLINE void store_element(const ProductArguments *p, i64 batch, i64 i, i64 j, const real *sums) {
  const real zero = 0, alpha = as_real(p->alpha.re), beta = as_real(p->beta.re);
  GLOBAL const c_stored *c = c_first(p, batch) + c_lines(p, i) + c_steps(p, j);
  GLOBAL out_stored *out = out_first(p, batch) + out_lines(p, i) + out_steps(p, j);
#if INTEGERS
  out[0] = sums[0];
#elif PARTS == 1
  out[0] = encode(fma(alpha, zero + sums[0], beta != zero ? beta * c_decode(c[0]) : zero));
#else
  const real alpha_im = as_real(p->alpha.im), beta_im = as_real(p->beta.im);
  const real ri = p->conjugate_b ? zero - sums[1] : zero + sums[1];
  const real ir = p->conjugate_a ? zero - sums[2] : zero + sums[2];
  const real ii = p->conjugate_a != p->conjugate_b ? zero - sums[3] : zero + sums[3];
  const real total_re = (zero + sums[0]) - ii, total_im = ri + ir;
  real re = zero, im = zero;
  if (beta_im != zero) {
    re = fma(beta, c[0], -(beta_im * c[1]));
    im = fma(beta, c[1], beta_im * c[0]);
  } else if (beta != zero) {
    re = beta * c[0];
    im = beta * c[1];
  }
  if (alpha_im != zero) {
    re = fma(-alpha_im, total_im, re);
    im = fma(alpha_im, total_re, im);
  }
  out[0] = encode(fma(alpha, total_re, re));
  out[1] = encode(fma(alpha, total_im, im));
#endif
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
    store_element(p, tile.batch, i, j, sums);
  } else {
    GLOBAL real *partial = partial_sums(p, GROUP_INDEX, row * (TILE_N / PARTS) + column);
    UNROLL for (int s = 0; s < SUMS; s++) partial[s] = sums[s];
  }
}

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
  store_element(p, tile.batch, i, j, totals);
}

// A vector has RUN numbers, which is 16 bytes of `real`.
#if RUN == 4
#define UNPACK(to, from) ((to)[0] = (from).x, (to)[1] = (from).y, (to)[2] = (from).z, (to)[3] = (from).w)
#define PACK(to, from) ((to).x = (from)[0], (to).y = (from)[1], (to).z = (from)[2], (to).w = (from)[3])
#else
#define UNPACK(to, from) ((to)[0] = (from).x, (to)[1] = (from).y)
#define PACK(to, from) ((to).x = (from)[0], (to).y = (from)[1])
#endif
