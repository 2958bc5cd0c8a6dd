// Arithmetic on one element, as in host/number.rs. With one part, `im` is never stored.
typedef struct { real re, im; } Number;

typedef struct {
  GLOBAL stored *memory;
  i64 origin, conjugate, down, across, down_growth, across_growth, lowest, highest;
} Matrix;

#define FIELDS(m, pointer, word) \
  pointer m##_memory, word m##_origin, word m##_conjugate, word m##_down, word m##_across, \
  word m##_down_growth, word m##_across_growth, word m##_lowest, word m##_highest
#define MATRIX(m) {FIELDS(m, , )}
// The output, which is `rows` by `columns`, and two operands, of which the first has `depth` columns.
#define PARAMETERS \
  FIELDS(out, GLOBAL stored *, i64), FIELDS(first, GLOBAL stored *, i64), \
  FIELDS(second, GLOBAL stored *, i64), i64 rows, i64 columns, i64 depth, i64 mode, i64 reads, \
  i64 alpha_re, i64 alpha_im, i64 beta_re, i64 beta_im
#define FACTOR(name) number(as_real(name##_re), as_real(name##_im))

// The flags of a matrix's form.
enum { UNIT = 1, MIRRORED = 2, HERMITIAN = 4, LOWER = 8 };

INLINE Number number(real re, real im) {
  const Number x = {re, im};
  return x;
}

INLINE bool is_stored(const Matrix *m, i64 i, i64 j) {
  return j - i >= m->lowest && j - i <= m->highest;
}

INLINE GLOBAL stored *place(const Matrix *m, i64 i, i64 j) {
  i64 offset = m->origin + i * m->down + j * m->across;
  if (m->down_growth) offset += m->down_growth * (i * (i - 1) >> 1);
  if (m->across_growth) offset += m->across_growth * (j * (j - 1) >> 1);
  return m->memory + offset * PARTS;
}

INLINE Number element(const Matrix *m, i64 i, i64 j) {
  GLOBAL const stored *from = place(m, i, j);
  const real im = decode(from[PARTS - 1]);
  return number(decode(from[0]), m->conjugate ? -im : im);
}

INLINE void store(const Matrix *m, i64 i, i64 j, Number x) {
  GLOBAL stored *to = place(m, i, j);
  to[0] = encode(x.re);
  if (PARTS == 2) to[PARTS - 1] = encode(x.im);
}

INLINE bool is_real(Number x) { return PARTS == 1 || x.im == 0; }
INLINE Number times_real(Number x, real a) { return number(a * x.re, a * x.im); }

INLINE Number plus_real_product(Number sum, real a, Number x) {
  return number(fma(a, x.re, sum.re), fma(a, x.im, sum.im));
}

INLINE Number plus_product(Number sum, Number a, Number x) {
  if (PARTS == 2) sum = number(fma(-a.im, x.im, sum.re), fma(a.im, x.re, sum.im));
  return plus_real_product(sum, a.re, x);
}

INLINE Number plus_scaled(Number sum, Number factor, Number x) {
  return is_real(factor) ? plus_real_product(sum, factor.re, x) : plus_product(sum, factor, x);
}

INLINE Number scaled(Number x, Number factor) {
  if (is_real(factor)) return times_real(x, factor.re);
  return number(fma(factor.re, x.re, -(factor.im * x.im)), fma(factor.re, x.im, factor.im * x.re));
}
