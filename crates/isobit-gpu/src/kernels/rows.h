// Independent rows, each taken through several passes by one team of threads. A pass folds the row,
// and the last one stores it. `row_pass.h` follows once for each pass, and then `row_kernel.h`.
//
// A tile is DEPTH runs of WIDTH elements for each thread of the team. If HOLDS, a row is one tile,
// which is loaded once and stays in registers. Otherwise each pass goes through the row's tiles.

// What a thread knows of its row.
typedef struct {
  i64 line;
  int length, team, rank;
  // Whether runs can be loaded at once, and whether the row is one to store.
  bool aligned, stores;
} RowThread;

// A thread's share of a tile: what it has loaded, and what passes keep for later ones.
typedef struct {
  Loaded in[DEPTH][WIDTH];
  Kept kept[DEPTH][WIDTH];
} Tile;

// The position of element j of run d, in the tile from `start`. If the rows divide into runs, a run's
// elements are ADJACENT. If not, neighbouring threads take neighbouring elements.
INLINE int position_of(RowThread t, int start, int d, int j) {
  return start + (ADJACENT ? (d * t.team + t.rank) * WIDTH + j : (d * WIDTH + j) * t.team + t.rank);
}

// Whether element j of a run that begins in the row is in it too.
INLINE bool is_in_row(RowThread t, int start, int d, int j) {
  return ADJACENT || j == 0 || position_of(t, start, d, j) < t.length;
}

INLINE int at_most(int a, int limit) { return a < limit ? a : limit; }

// Loads run d. Past the row's end it loads the last elements again, so that it needs no branch.
INLINE void load_elements(const Arguments *a, RowThread t, bool aligned, int start, int d, Loaded *in) {
  if (aligned) {
    load_run(a, t.line, at_most(position_of(t, start, d, 0), t.length - WIDTH), in);
  } else {
    UNROLL for (int j = 0; j < WIDTH; j++) {
      in[j] = load_one(a, t.line, at_most(position_of(t, start, d, j), t.length - 1));
    }
  }
}

INLINE void load_tile(const Arguments *a, RowThread t, int start, Tile *tile) {
  if (t.aligned) {
    UNROLL for (int d = 0; d < DEPTH; d++) load_elements(a, t, true, start, d, tile->in[d]);
  } else {
    UNROLL for (int d = 0; d < DEPTH; d++) load_elements(a, t, false, start, d, tile->in[d]);
  }
}

INLINE void store_elements(const Arguments *a, RowThread t, int start, int d, const Results *out) {
  if (t.aligned) {
    store_run(a, t.line, position_of(t, start, d, 0), out);
    return;
  }
  UNROLL for (int j = 0; j < WIDTH; j++) {
    if (!is_in_row(t, start, d, j)) continue;
    UNROLL for (int k = 0; k < ELEMENT_STORES; k++) {
      store_word(a, k, t.line, position_of(t, start, d, j), out[j].word[k]);
    }
  }
}

// The warps of a group. Each has shared words for its Partial of each fold.
#define WARPS (GROUP / WARP)
#define PASS_EXCHANGE (WARPS > 1 ? FOLDS * PARTIAL * WARPS : WARP_EXCHANGE)

#define JOINED(name, pass) name##pass
#define NUMBERED(name, pass) JOINED(name, pass)
// The function with this name for the pass in hand.
#define OF_PASS(name) NUMBERED(name, PASS)
