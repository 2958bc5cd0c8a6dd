// The way from an element's totals to memory: the scaling, and then the store or the epilogue.
// A complex row or column is two real lines, so an element has SUMS real sums: rr, ri, ir, ii.
#define SUMS (PARTS * PARTS)

// Whether an element is in the matrix, and in the triangle that is computed.
INLINE bool is_wanted(const ProductArguments *p, i64 i, i64 j) {
  const bool exists = i < p->m && j < p->n;
  return exists && (WIDTH > 1 || (p->triangle > 0 ? j >= i : p->triangle == 0 || j <= i));
}

#if PARTS == 1
// What a run of elements needs from memory. A thread loads that of several before it stores any.
typedef struct {
  c_stored c[WIDTH];
#if HAS_EPILOGUE
  epilogue_Loaded loaded[WIDTH];
#endif
} Inputs;

// A run that is not wanted loads an epilogue's nearest inputs, so that no branch keeps loads apart.
INLINE void load_inputs(const ProductArguments *p, i64 batch, i64 i, i64 j, Inputs *in, const int count) {
  UNROLL for (int e = 0; e < count; e++) in->c[e] = 0;
  if (as_scale(p->beta.re) != 0 && is_wanted(p, i, j)) c_load(p, batch, i, j, in->c, count);
#if HAS_EPILOGUE
  epilogue_load(p, batch, least(i, p->m - 1), least(j, p->n - count), in->loaded, count);
#endif
}

INLINE void store_run(const ProductArguments *p, i64 batch, i64 i, i64 j, const real *sums, Inputs *in,
                      const int count) {
  // Adding +0 takes the sign off a zero.
  const real zero = 0, alpha = as_scale(p->alpha.re), beta = zero + as_scale(p->beta.re);
  real scaled[WIDTH];
  UNROLL for (int e = 0; e < count; e++) {
    scaled[e] = multiply_add(alpha, zero + sums[e], beta * c_decode(in->c[e]));
  }
#if HAS_EPILOGUE
  epilogue_Results results[WIDTH];
  UNROLL for (int e = 0; e < count; e++) in->loaded[e].e0 = result_word(scaled[e]);
  epilogue_evaluate_run(&p->list, in->loaded, results, count);
  epilogue_store(p, batch, i, j, results, count);
#else
  out_stored results[WIDTH];
  UNROLL for (int e = 0; e < count; e++) results[e] = encode(scaled[e]);
  out_store(p, batch, i, j, results, count);
#endif
}

// Stores `count` elements of a row from their totals.
INLINE void store_elements(const ProductArguments *p, i64 batch, i64 i, i64 j, const real *sums, const int count) {
  Inputs in;
  load_inputs(p, batch, i, j, &in, count);
  store_run(p, batch, i, j, sums, &in, count);
}
#else
// Stores one element from its totals.
INLINE void store_elements(const ProductArguments *p, i64 batch, i64 i, i64 j, const real *sums, const int count) {
  const real zero = 0, alpha = as_real(p->alpha.re), beta = as_real(p->beta.re);
  GLOBAL const c_stored *c = c_at(p, batch, i, j);
  GLOBAL out_stored *out = out_at(p, batch, i, j);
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
}
#endif
