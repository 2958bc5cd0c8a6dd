// A thread for each element of the result. `mode` has the flags of `a`.
KERNEL chains(PARAMETERS) {
  const Matrix c = MATRIX(out), a = MATRIX(first), b = MATRIX(second);
  const i64 lowest = mode & MIRRORED ? least(a.lowest, -a.highest) : a.lowest;
  const i64 highest = mode & MIRRORED ? -lowest : a.highest;
  for (i64 index = THREAD; index < rows * columns; index += THREADS) {
    const i64 j = index / rows, i = index - j * rows, end = least(depth, i + highest + 1);
    Number sum = number(0, 0), old = number(0, 0);
    for (i64 p = greatest(0, i + lowest); p < end; p++) {
      const Number x = element(&b, p, j);
      if (p == i && mode & UNIT) {
        sum = number(sum.re + x.re, sum.im + x.im);
        continue;
      }
      const bool is_mirrored = !is_stored(&a, i, p);
      Number factor = element(&a, is_mirrored ? p : i, is_mirrored ? i : p);
      if (is_mirrored && mode & HERMITIAN) factor.im = -factor.im;
      sum = p == i && mode & HERMITIAN ? plus_real_product(sum, factor.re, x) : plus_product(sum, factor, x);
    }
    if (reads) old = scaled(element(&c, i, j), FACTOR(beta));
    store(&c, i, j, plus_scaled(old, FACTOR(alpha), sum));
  }
}
