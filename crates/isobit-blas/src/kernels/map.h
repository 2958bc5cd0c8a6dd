// A thread for each element. `mode` is the operation.
enum { CLEAR, MAKE_REAL, COPY, SWAP, SCALE, ADD, ADD_PRODUCT, ROTATE };

KERNEL map(PARAMETERS) {
  const Matrix z = MATRIX(out), x = MATRIX(first), y = MATRIX(second);
  const Number alpha = FACTOR(alpha), beta = FACTOR(beta);
  for (i64 index = THREAD; index < rows * columns; index += THREADS) {
    const i64 j = columns == 1 ? 0 : index / rows, i = index - j * rows;
    if (!is_stored(&z, i, j)) continue;
    GLOBAL stored *to = place(&z, i, j), *from = place(&x, i, j);
    if (mode <= SWAP) {
      // These move bits.
      UNROLL for (int part = 0; part < PARTS; part++) {
        const stored sign = part && x.conjugate ? (stored)1 << (8 * sizeof(stored) - 1) : 0;
        const stored moved = mode >= COPY ? from[part] ^ sign : 0;
        if (mode == SWAP) from[part] = to[part];
        if (mode != MAKE_REAL || part) to[part] = moved;
      }
    } else if (mode == SCALE) {
      store(&z, i, j, scaled(element(&z, i, j), alpha));
    } else if (mode == ROTATE) {
      const Number u = element(&z, i, j), v = element(&x, i, j);
      store(&x, i, j, plus_real_product(times_real(u, beta.re), beta.im, v));
      store(&z, i, j, plus_real_product(times_real(v, alpha.im), alpha.re, u));
    } else {
      // Adding -0 changes nothing.
      Number sum = number(-(real)0, -(real)0);
      if (reads) sum = scaled(element(&z, i, j), beta);
      if (mode == ADD) sum = plus_scaled(sum, alpha, element(&x, i, j));
      else sum = plus_product(sum, element(&x, i, j), scaled(element(&y, i, j), alpha));
      store(&z, i, j, sum);
    }
  }
}
