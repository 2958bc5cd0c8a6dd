// Products with so few terms that no tile repays its set-up, such as stacks of tiny matrices. A thread
// takes WIDTH neighbours in a row of the result, straight from memory.
KERNEL SIGNATURE(multiply) {
  const ProductArguments arguments = ARGUMENTS(multiply);
  const ProductArguments *p = &arguments;
  i64 batch = p->first_tile * GROUP + THREAD;
  const i64 j = coordinate(&batch, RUNS) * WIDTH;
  const i64 i = coordinate(&batch, ROWS);
  if (batch >= MATRICES || !is_wanted(p, i, j)) return;
  GLOBAL const a_stored *row = a_first(p, batch) + a_lines(p, i);
  b_stored factors[WIDTH];
#if IS_GEMV
  // Each of the 32 lanes has one term at the most.
  real sums[32];
  UNROLL for (int k = 0; k < 32; k++) {
    sums[k] = 0;
    if (k < p->k) {
      b_load(p, batch, k, j, factors, 1);
      sums[k] = multiply_add(a_decode(row[a_steps(p, k)]), b_decode(factors[0]), sums[k]);
    }
  }
  UNROLL for (int level = 4; level >= 0; level--) {
    UNROLL for (int l = 0; l < 16; l++) {
      if (l < 1 << level) sums[l] += sums[l + (1 << level)];
    }
  }
#else
  real sums[WIDTH];
  UNROLL for (int e = 0; e < WIDTH; e++) sums[e] = 0;
  _Pragma("unroll 4") for (int k = 0; k < (int)p->k; k++) {
    const real factor = a_decode(row[a_steps(p, k)]);
    b_load(p, batch, k, j, factors, WIDTH);
    UNROLL for (int e = 0; e < WIDTH; e++) sums[e] = multiply_add(factor, b_decode(factors[e]), sums[e]);
  }
#endif
  store_elements(p, batch, i, j, sums, WIDTH);
}
