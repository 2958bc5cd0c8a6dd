// The arrays that the passes of a Fourier transform read and write.

typedef struct __attribute__((aligned(COMPLEX_BYTES))) { Word re; Word im; } Complex;

#if IN_GROUP
typedef LOCAL Complex *Work;
// A gap after every 16 elements spreads a first pass's stores over the banks.
INLINE i32 work_index(const TransformArguments *p, i32 position) { return position + (position >> 4); }
#else
typedef GLOBAL Complex *Work;
INLINE i32 work_index(const TransformArguments *p, i32 position) {
  return SIDE_BY_SIDE ? position * (i32)p->lines : position;
}
#endif

INLINE Complex read_work(const TransformArguments *p, Work from, i32 position) {
  return from[work_index(p, position)];
}

INLINE void write_work(const TransformArguments *p, Work to, i32 position, Word re, Word im) {
  const Complex z = {re, im};
  to[work_index(p, position)] = z;
}

INLINE Complex read_table(const TransformArguments *p, i32 position) {
  return ((GLOBAL const Complex *)p->stage.tables)[position];
}

// Zeros follow where a part of the input ends or is missing.
INLINE Complex read_input(const TransformArguments *p, i64 line, i32 position) {
  Complex z = {0, 0};
#if LOADS > 0
  if (!PADS || position < p->real_parts) z.re = *source0(&p->stage, line, position);
#endif
#if LOADS > 1
  if (!PADS || position < p->imaginary_parts) z.im = *source1(&p->stage, line, position);
#endif
  return z;
}

INLINE void write_output(const TransformArguments *p, i64 line, i32 position, Word re, Word im) {
  *target0(&p->stage, line, position) = re;
#if STORES > 1
  *target1(&p->stage, line, position) = im;
#endif
}
