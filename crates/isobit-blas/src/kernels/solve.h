// A group for each column. At each step all its threads find the next unknown, and each takes it out
// of some of the rows that are left. `mode` has the flags of `a`.
#ifdef __CUDACC__
#define GLOBAL_BARRIER() __syncthreads()
#else
#define GLOBAL_BARRIER() barrier(CLK_GLOBAL_MEM_FENCE)
#endif

INLINE Number over(Number x, Number by) {
  if (is_real(by)) return number(quotient(x.re, by.re), quotient(x.im, by.re));
  const bool is_flat = fabs(by.re) >= fabs(by.im);
  const real large = is_flat ? by.re : by.im, little = is_flat ? by.im : by.re;
  const real ratio = quotient(little, large), scale = fma(little, ratio, large);
  const real re = is_flat ? fma(x.im, ratio, x.re) : fma(x.re, ratio, x.im);
  const real im = is_flat ? fma(-x.re, ratio, x.im) : fma(x.im, ratio, -x.re);
  return number(quotient(re, scale), quotient(im, scale));
}

KERNEL solve(PARAMETERS) {
  const Matrix b = MATRIX(out), a = MATRIX(first);
  for (i64 j = GROUP_INDEX; j < columns; j += GROUPS) {
    for (i64 done = 0; done < rows; done++) {
      const i64 k = mode & LOWER ? done : rows - 1 - done;
      const i64 start = mode & LOWER ? k + 1 : greatest(0, k - a.highest);
      const i64 end = mode & LOWER ? least(rows, k - a.lowest + 1) : k;
      Number x = element(&b, k, j);
      if (!(mode & UNIT)) x = over(x, element(&a, k, k));
      for (i64 i = start + LANE; i < end; i += GROUP) {
        const Number factor = element(&a, i, k);
        store(&b, i, j, plus_product(element(&b, i, j), number(-factor.re, -factor.im), x));
      }
      GLOBAL_BARRIER();
      if (LANE == 0) store(&b, k, j, x);
    }
  }
}
