// A convolution whose groups have too few filters to fill a tile. A thread takes EACH_M filters down
// EACH_N rows of one column, and loads each pixel of those windows once.
#define ROWS_READ ((EACH_N - 1) * ROW_STRIDE + (ROW_TAPS - 1) * ROW_DILATION + 1)

KERNEL SIGNATURE(multiply) {
  const ProductArguments arguments = ARGUMENTS(multiply);
  const ProductArguments *p = &arguments;
  i64 batch = p->first_tile * GROUP + THREAD;
  const i64 column = coordinate(&batch, X_COUNT);
  const i64 row = coordinate(&batch, STRIPS) * EACH_N;
  const i64 filter = coordinate(&batch, FILTER_SETS) * EACH_M;
  if (batch >= MATRICES) return;
  const int x = (int)(column * X_STRIDE - X_PADDING), y = (int)(row * ROW_STRIDE - Y_PADDING);
  GLOBAL const b_stored *corner = b_first(p, batch) + y * Y_SPACING + x * X_SPACING;
  GLOBAL const a_stored *weights[EACH_M];
  real sums[EACH_M][EACH_N];
  UNROLL for (int f = 0; f < EACH_M; f++) {
    weights[f] = a_first(p, batch) + a_lines(p, filter + f);
    UNROLL for (int r = 0; r < EACH_N; r++) sums[f][r] = 0;
  }
  _Pragma("unroll 1") for (int term = 0; term < p->k; term += ROW_TAPS * COLUMN_TAPS) {
    // The compiler drops the rows that no window takes.
    real pixels[ROWS_READ][COLUMN_TAPS];
    UNROLL for (int r = 0; r < ROWS_READ; r++) {
      UNROLL for (int tap = 0; tap < COLUMN_TAPS; tap++) {
        const int across = tap * (int)X_DILATION;
        const bool exists = (u32)(y + r) < (u32)Y_EXTENT && (u32)(x + across) < (u32)X_EXTENT;
        pixels[r][tap] = exists ? corner[r * (int)Y_SPACING + across * (int)X_SPACING] : 0;
      }
    }
    corner += CHANNEL_SPACING;
    UNROLL for (int tap = 0; tap < ROW_TAPS * COLUMN_TAPS; tap++) {
      UNROLL for (int f = 0; f < EACH_M; f++) {
        const real weight = (weights[f] + (a_EVEN ? a_steps(p, term) : 0))[a_steps(p, a_EVEN ? tap : term + tap)];
        UNROLL for (int r = 0; r < EACH_N; r++) {
          const real pixel = pixels[r * ROW_STRIDE + tap / COLUMN_TAPS * ROW_DILATION][tap % COLUMN_TAPS];
          sums[f][r] = multiply_add(weight, pixel, sums[f][r]);
        }
      }
    }
  }
  UNROLL for (int f = 0; f < EACH_M; f++) {
    Inputs inputs[EACH_N];
    UNROLL for (int r = 0; r < EACH_N; r++) {
      load_inputs(p, batch, filter + f, (row + r) * ROW_LENGTH + column, &inputs[r], 1);
    }
    UNROLL for (int r = 0; r < EACH_N; r++) {
      const i64 j = (row + r) * ROW_LENGTH + column;
      if (j < p->n) store_run(p, batch, filter + f, j, &sums[f][r], &inputs[r], 1);
    }
  }
}
