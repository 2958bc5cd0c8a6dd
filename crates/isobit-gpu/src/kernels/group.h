// Folding by key where bins do not serve. The rows are listed group by group, and a large group is
// folded in pieces. Each phase is a function of one row, and one launch.

// Once all rows have representatives, the hash table's memory says where each group's ranges begin.
INLINE GLOBAL u32 *list_start(const GroupTables *g, i64 representative) {
  return g->hash_table + 2 * representative;
}

INLINE GLOBAL u32 *first_piece(const GroupTables *g, i64 representative) {
  return g->hash_table + 2 * representative + 1;
}

INLINE GLOBAL u32 *list_entry(const GroupTables *g, i64 representative, i64 rank) {
  return g->list + least(*list_start(g, representative) + rank, g->rows - 1);
}

// A group's rows, those of one piece, and its pieces. One that fits in a piece has none.
typedef struct { i64 rows, piece_rows, pieces; } GroupCut;

// A piece has about eight times the square root of the rows, which balances folding the pieces
// against merging them. The tiny pieces of tests stay tiny.
INLINE GroupCut cut_of(const GroupArguments *p, const GroupTables *g, i64 representative) {
  const i64 rows = least(g->counts[representative], g->rows);
  i64 piece = p->sizes.shortest_piece;
  while (piece * piece < 64 * rows && piece >= 64) piece *= 2;
  const GroupCut cut = {rows, piece, rows > piece ? (u32)(rows + piece - 1) / (u32)piece : 0};
  return cut;
}

INLINE GLOBAL i64 *piece_slot(const GroupArguments *p, const GroupTables *g, i64 representative, i64 piece) {
  const i64 slot = p->sizes.workers + *first_piece(g, representative) + piece;
  return START(i64, p->slots) + least(slot, p->sizes.slots - 1) * SLOT;
}

// Adds the group's rows with the ranks from..to to `t`.
INLINE void add_rows(const GroupArguments *p, const GroupTables *g, i64 representative, i64 from, i64 to, Total *t) {
  for (i64 rank = from; rank < to; rank++) {
    const i64 row = least(*list_entry(g, representative, rank), g->rows - 1);
    total_change(fold_at(0), t, results_at(&p->stage, 0, row), 1);
  }
}

// A representative reserves its group's range of the list, and the slots of its pieces.
INLINE void reserve_ranges(const GroupArguments *p, const GroupTables *g, i64 row) {
  if (g->representatives[row] != row) return;
  const GroupCut cut = cut_of(p, g, row);
  *list_start(g, row) = fetch_add(g->counters + LIST_USED, (u32)cut.rows);
  *first_piece(g, row) = cut.pieces ? fetch_add(g->counters + PIECES_USED, (u32)cut.pieces) : 0;
}

// The first row of each piece folds the piece, and saves its Total.
INLINE void fold_piece(const GroupArguments *p, const GroupTables *g, i64 row) {
  const i64 representative = representative_of(g, row);
  const i64 rank = g->ranks[row];
  const GroupCut cut = cut_of(p, g, representative);
  if (!cut.pieces || (rank & (cut.piece_rows - 1)) != 0) return;
  Total t = total_start(fold_at(0), piece_slot(p, g, representative, rank / cut.piece_rows));
  add_rows(p, g, representative, rank, least(cut.rows, rank + cut.piece_rows), &t);
  total_save(&t);
}

// A representative folds its group's rows, or merges its pieces, and stores the result.
INLINE void fold_group(const GroupArguments *p, const GroupTables *g, i64 row) {
  if (g->representatives[row] != row) return;
  const Fold fold = fold_at(0);
  const GroupCut cut = cut_of(p, g, row);
  Total t = total_start(fold, START(i64, p->slots) + worker() * SLOT);
  if (!cut.pieces) add_rows(p, g, row, 0, cut.rows, &t);
  for (i64 piece = 0; piece < cut.pieces; piece++) total_merge(fold, &t, piece_slot(p, g, row, piece));
  store_word(&p->stage, 0, 0, row, total_finish(fold, &t));
}

// Every other row copies its representative's result.
INLINE void copy_result(const GroupArguments *p, const GroupTables *g, i64 row) {
  const i64 representative = representative_of(g, row);
  if (representative != row) store_word(&p->stage, 0, 0, row, stored_word(&p->stage, 0, 0, representative));
}

// Clears the hash table and the counters, and then fills them. Dense keys need no hash table.
KERNEL SIGNATURE(hash_keys) {
  const GroupArguments p = ARGUMENTS(hash_keys);
  const GroupTables g = group_tables(&p);
  const bool clears = p.phase == GroupPhase_ClearTable;
  for (i64 counter = THREAD; clears && counter < COUNTERS; counter += THREADS) g.counters[counter] = 0;
#if HAS_BINS
  if (surveyed_bins(&p).is_dense) return;
#endif
  for (i64 row = THREAD; row < g.rows; row += THREADS) {
    if (clears) {
      g.hash_table[row] = g.hash_table[g.rows + row] = g.counts[row] = 0;
    } else {
      find_representative(&p, &g, row);
    }
  }
}

KERNEL SIGNATURE(fold_lists) {
  const GroupArguments p = ARGUMENTS(fold_lists);
  const GroupTables g = group_tables(&p);
#if HAS_BINS
  if (bins_of(&p).count > 0) return;
#endif
  // Only the workers have slots of their own.
  const bool needs_slot = p.phase == GroupPhase_FoldGroup;
  const i64 thread = needs_slot ? worker() : THREAD;
  const i64 threads = needs_slot ? p.sizes.workers : THREADS;
  for (i64 row = thread; thread < threads && row < g.rows; row += threads) {
    switch ((int)p.phase) {
      case GroupPhase_RankRow: g.ranks[row] = fetch_add(g.counts + representative_of(&g, row), 1u); break;
      case GroupPhase_ReserveRanges: reserve_ranges(&p, &g, row); break;
      case GroupPhase_ListRow: *list_entry(&g, representative_of(&g, row), g.ranks[row]) = (u32)row; break;
      case GroupPhase_FoldPiece: fold_piece(&p, &g, row); break;
      case GroupPhase_FoldGroup: fold_group(&p, &g, row); break;
      case GroupPhase_CopyResult: copy_result(&p, &g, row); break;
    }
  }
}
