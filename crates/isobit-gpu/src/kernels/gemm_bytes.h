// What `gemm_operand.h` does, for 8-bit numbers. A step is a quad: a word of four of them that are
// neighbours on the summed axis. A chunk is four quads: of one line if the steps are closer in
// memory, else of four lines. A load takes PIECE numbers: 16, 4 or 1.
#define $_CHUNKS ($_TILE * TILE_K / (4 * GROUP))
#define $_STARTS ($_ALONG_K || $_PIECE > 1 ? 1 : 4)
#define $_PITCH ($_TILE + PADDING)

// Four threads take adjacent chunks of a line.
INLINE u32 $_line_of(u32 index) { return $_ALONG_K ? index / 4 % $_TILE : index % ($_TILE / 4) * 4; }

INLINE u32 $_step_of(u32 index) {
  return $_ALONG_K ? (index % 4 + index / (4 * $_TILE) * 4) * 4 : index / ($_TILE / 4);
}

// The row of a panel that holds a step. Integers can be added in any order, and in this one those
// four threads store to different banks.
INLINE u32 $_row_of(u32 step) { return step / 16 * 16 + step / 4 % 4 * 2 + step % 2 + step / 2 % 2 * 8; }

typedef struct {
  // Where each chunk's lines begin; with evenly spaced steps, where the next chunk itself is.
  GLOBAL const $_stored *start[$_CHUNKS][$_STARTS];
  // Along a line, its quads. Across lines, a word of the four lines for each position.
  u32 held[$_CHUNKS][4];
} $_Reader;

// Lines past the last repeat it. Their sums are never stored.
INLINE void $_open(const ProductArguments *p, $_Reader *reader, i64 batch, i64 first, i64 count, i64 k) {
  const i64 last = count - ($_PIECE > 1 && !$_ALONG_K ? 4 : 1);
  UNROLL for (int chunk = 0; chunk < $_CHUNKS; chunk++) {
    const u32 index = chunk * GROUP + LOCAL_INDEX;
    UNROLL for (int j = 0; j < $_STARTS; j++) {
      reader->start[chunk][j] = $_first(p, batch) + $_lines(p, least(first + $_line_of(index) + j, last)) +
                                ($_EVEN ? $_steps(p, k + 4 * $_step_of(index)) : 0);
    }
  }
}

// Four adjacent numbers as a word. Each is stored as a byte, or as the low byte of a word.
INLINE u32 $_four_at(GLOBAL const $_stored *at) {
  if (sizeof($_stored) == 1) return *(GLOBAL const u32 *)at;
  const uint4 words = *(GLOBAL const uint4 *)at;
  return (words.x & 255) | (words.y & 255) << 8 | (words.z & 255) << 16 | words.w << 24;
}

// Loads the positions from `k` on. Only `left` of them exist; the others are zeros.
INLINE void $_fetch(const ProductArguments *p, $_Reader *reader, i64 k, u32 left, bool whole) {
  UNROLL for (int chunk = 0; chunk < $_CHUNKS; chunk++) {
    const u32 position = 4 * ($_step_of(LOCAL_INDEX) + $_step_of(chunk * GROUP));
    const i64 own = $_EVEN ? 0 : k + position;
    u32 *held = reader->held[chunk];
    UNROLL for (int j = 0; j < 4; j++) held[j] = 0;
#if $_PIECE == 16
    if (whole || position < left) {
      const uint4 run = *(GLOBAL const uint4 *)(reader->start[chunk][0] + $_steps(p, own));
      UNPACK(held, run);
    }
#else
    UNROLL for (int j = 0; j < 4; j++) {
      UNROLL for (int byte = 0; byte < 4; byte += $_PIECE) {
        const int further = $_ALONG_K ? 4 * j + byte : j;
        GLOBAL const $_stored *at = reader->start[chunk][byte % $_STARTS] + $_steps(p, own + further);
        if (whole || position + further < left) held[j] |= $_PIECE == 4 ? $_four_at(at) : (u32)(u8)*at << 8 * byte;
      }
    }
#endif
  }
}

// Stores what was fetched, and moves on.
INLINE void $_store_panel(const ProductArguments *p, $_Reader *reader, LOCAL real *panel) {
  panel += $_row_of($_step_of(LOCAL_INDEX)) * $_PITCH + $_line_of(LOCAL_INDEX);
  UNROLL for (int chunk = 0; chunk < $_CHUNKS; chunk++) {
    UNROLL for (int j = 0; j < $_STARTS; j++) reader->start[chunk][j] += $_EVEN ? $_steps(p, 4 * TILE_K) : 0;
    LOCAL real *to = panel + ($_row_of($_step_of(chunk * GROUP)) * $_PITCH + $_line_of(chunk * GROUP));
    const u32 *held = reader->held[chunk];
#if $_ALONG_K
    UNROLL for (int j = 0; j < 4; j++) to[$_row_of(j) * $_PITCH] = held[j];
#else
    // Transposes four by four bytes.
    const u32 first_low = pick_bytes(held[0], held[1], 0x5140), first_high = pick_bytes(held[0], held[1], 0x7362);
    const u32 last_low = pick_bytes(held[2], held[3], 0x5140), last_high = pick_bytes(held[2], held[3], 0x7362);
    const u32 quads[4] = {pick_bytes(first_low, last_low, 0x5410), pick_bytes(first_low, last_low, 0x7632),
                          pick_bytes(first_high, last_high, 0x5410), pick_bytes(first_high, last_high, 0x7632)};
    real_vector run;
    PACK(run, quads);
    *(LOCAL real_vector *)to = run;
#endif
  }
}
