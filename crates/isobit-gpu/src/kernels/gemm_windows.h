// What `gemm_operand.h` does, for the windows of an image: a line is a position of the kernel, and a
// step one of its taps in one channel. Neighbouring threads take neighbouring positions.
//
// A table gives each step's distance from a window's corner, and the bits of its column and row of
// taps. A line has the bits of the taps that lie in the padding, and one for steps past the last.
#define b_LINES (TILE_N > GROUP ? TILE_N / GROUP : 1)
#define b_STEPS (TILE_K * TILE_N / (GROUP * b_LINES))
#define PAST_THE_END 0x80000000u

typedef struct {
  GLOBAL const b_stored *corner[b_LINES];
  u32 missing[b_LINES];
  // The table's entries for two steps.
  GLOBAL const uint4 *next;
  uint4 entries[b_STEPS / 2];
  b_stored held[b_LINES][b_STEPS];
} b_Reader;

// A bit for each of the taps from `first` on that is outside `extent` pixels.
INLINE u32 taps_outside(int first, int taps, int dilation, int extent) {
  u32 bits = 0;
  for (int tap = 0; tap < taps; tap++) bits |= (u32)((u32)(first + tap * dilation) >= (u32)extent) << tap;
  return bits;
}

INLINE void b_read_entries(b_Reader *reader) {
  UNROLL for (int pair = 0; pair < b_STEPS / 2; pair++) reader->entries[pair] = reader->next[pair];
  reader->next += TILE_K / 2;
}

// Lines past the last repeat it. Their sums are never stored.
INLINE void b_open(const ProductArguments *p, b_Reader *reader, i64 batch, i64 first, i64 count, i64 k) {
  UNROLL for (int line = 0; line < b_LINES; line++) {
    i64 image = least(first + line * GROUP + (u32)LOCAL_INDEX % TILE_N, count - 1);
    const int x = (int)(coordinate(&image, X_COUNT) * X_STRIDE - X_PADDING);
    const int y = (int)(coordinate(&image, Y_COUNT) * Y_STRIDE - Y_PADDING);
    reader->corner[line] = b_first(p, batch) + b_lines(p, image * Y_EXTENT * X_EXTENT) + y * Y_SPACING + x * X_SPACING;
    reader->missing[line] = taps_outside(x, (int)X_CHECKED, (int)X_DILATION, (int)X_EXTENT) |
                            taps_outside(y, (int)Y_CHECKED, (int)Y_DILATION, (int)Y_EXTENT) << (int)X_CHECKED |
                            PAST_THE_END;
  }
  reader->next = (GLOBAL const uint4 *)(p->list.tables + TAP_TABLE) + (k + (u32)LOCAL_INDEX / TILE_N * b_STEPS) / 2;
  if (STAGES == 1) b_read_entries(reader);
}

// A deep stage has few threads beside it to hide a wait, so its entries are read a stage early.
INLINE void b_fetch(const ProductArguments *p, b_Reader *reader, i64 k, u32 left, bool whole) {
  if (STAGES > 1) b_read_entries(reader);
  UNROLL for (int step = 0; step < b_STEPS; step++) {
    const uint4 pair = reader->entries[step / 2];
    const i32 distance = (i32)(step % 2 ? pair.z : pair.x);
    const u32 taps = step % 2 ? pair.w : pair.y;
    UNROLL for (int line = 0; line < b_LINES; line++) {
      reader->held[line][step] = 0;
      if ((reader->missing[line] & taps) == 0) reader->held[line][step] = reader->corner[line][distance];
    }
  }
  if (STAGES == 1) b_read_entries(reader);
}

INLINE void b_store_panel(const ProductArguments *p, b_Reader *reader, LOCAL real *panel) {
  panel += (u32)LOCAL_INDEX / TILE_N * b_STEPS * (TILE_N + PADDING) + (u32)LOCAL_INDEX % TILE_N;
  UNROLL for (int step = 0; step < b_STEPS; step++) {
    UNROLL for (int line = 0; line < b_LINES; line++) {
      panel[step * (TILE_N + PADDING) + line * GROUP] = reader->held[line][step];
    }
  }
}
