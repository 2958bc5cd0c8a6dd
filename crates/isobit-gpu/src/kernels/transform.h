// A Fourier transform, with a thread for each butterfly. Neighbouring threads take neighbouring lines
// if those lie side by side, and else neighbouring butterflies of one line.

#if IN_GROUP

// A group takes LINES lines through all the passes, in its shared memory.
#define WORK(pass) (work + ((pass) % ARRAYS * LINES + line) * PITCH)
#define PASS(number, butterflies)                                                              \
  _Pragma("unroll 1") for (u32 item = LOCAL_INDEX; item < LINES * butterflies; item += GROUP) { \
    const u32 line = SIDE_BY_SIDE ? item % LINES : item / butterflies;                         \
    const u32 turn = SIDE_BY_SIDE ? item / LINES : item % butterflies;                         \
    if (first + line < p.first + p.lines) {                                                    \
      pass##number(&p, first + line, turn, WORK(number + 1), WORK(number));                    \
    }                                                                                          \
  }                                                                                            \
  BARRIER();

KERNEL SIGNATURE(transform) {
  const TransformArguments p = ARGUMENTS(transform);
  SHARED Complex work[ARRAYS * LINES * PITCH];
  const i64 first = p.first + GROUP_INDEX * LINES;
  PASSES
}

#else

// A launch is one pass, between two arrays in the scratch memory.
#define WORK(region) (START(Complex, region) + line * (SIDE_BY_SIDE ? 1 : PITCH))
#define PASS(number, butterflies)                                                \
  if (p.pass == number && item < lines * butterflies) {                          \
    const u32 line = SIDE_BY_SIDE ? item % lines : item / butterflies;           \
    const u32 turn = SIDE_BY_SIDE ? item / lines : item % butterflies;           \
    pass##number(&p, p.first + line, turn, WORK(p.source), WORK(p.target));      \
  }

KERNEL SIGNATURE(transform) {
  const TransformArguments p = ARGUMENTS(transform);
  const u32 item = (u32)THREAD;
  const u32 lines = (u32)p.lines;
  PASSES
}

#endif
