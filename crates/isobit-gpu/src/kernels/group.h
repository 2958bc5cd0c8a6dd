// Folding by key, in one launch for each phase. A hash table gives each group a leader among its
// rows. The rows are then listed group by group, and a large group is folded in pieces.

// The rows of one piece: about eight times the square root of their number, and at least `piece`.
INLINE i64 piece_of(i64 rows, i64 piece) {
  while (piece * piece < 64 * rows && piece >= 64) piece *= 2;
  return piece;
}

KERNEL by_key(PARAMETERS, GLOBAL u8 *scratch, i64 work, i64 rows, i64 workers, i64 slot_count, i64 piece,
              u64 salt, i64 phase) {
  const Arguments a = {ARGUMENTS};
  const Fold fold = fold_at(0);
  GLOBAL i64 *slots = (GLOBAL i64 *)(scratch + work);
  GLOBAL u64 *keys = (GLOBAL u64 *)(slots + slot_count * SLOT);
  // Each entry is 0 or a leader's row plus 1. Afterwards, each leader's first place and first slot.
  GLOBAL u32 *table = (GLOBAL u32 *)(keys + rows);
  GLOBAL u32 *leaders = table + 2 * rows, *ranks = leaders + rows, *counts = ranks + rows;
  GLOBAL u32 *listed = counts + rows, *used = listed + rows;

  const i64 threads = phase == 5 ? workers : THREADS;
  for (i64 row = THREAD; THREAD < threads && row < rows; row += threads) {
    if (phase == 0) {
      keys[row] = results_at(&a, 0, row).word[RESULTS - 1];
      counts[row] = table[2 * row] = table[2 * row + 1] = 0;
      if (row == 0) used[0] = used[1] = 0;
      continue;
    }
    if (phase == 1) {
      const u64 key = keys[row], mixed = (key ^ key >> 32) * salt;
      i64 entry = (i64)high_product((mixed ^ mixed >> 29) * salt, (u64)(2 * rows));
      u32 found;
      while ((found = compare_exchange(table + entry, 0u, (u32)row + 1)) && keys[found - 1] != key) {
        entry = entry + 1 == 2 * rows ? 0 : entry + 1;
      }
      leaders[row] = found ? found - 1 : (u32)row;
      ranks[row] = fetch_add(counts + leaders[row], 1u);
      continue;
    }
    const i64 leader = leaders[row], count = counts[leader], size = piece_of(count, piece);
    const i64 pieces = count > size ? (u32)(count + size - 1) / (u32)size : 0;
    if (phase == 2 && row == leader) {
      table[2 * row] = fetch_add(used, (u32)count);
      table[2 * row + 1] = pieces ? fetch_add(used + 1, (u32)pieces) : 0;
    } else if (phase == 3) {
      listed[table[2 * leader] + ranks[row]] = (u32)row;
    } else if ((phase == 4 && pieces && (ranks[row] & (size - 1)) == 0) || (phase == 5 && row == leader)) {
      GLOBAL i64 *saved = slots + (workers + table[2 * leader + 1]) * SLOT;
      const i64 from = phase == 4 ? ranks[row] : 0;
      const i64 to = phase == 4 ? least(count, from + size) : pieces ? 0 : count;
      Total t = total_start(fold, phase == 4 ? saved + from / size * SLOT : slots + THREAD * SLOT);
      for (i64 rank = from; rank < to; rank++) {
        total_change(fold, &t, results_at(&a, 0, listed[table[2 * leader] + rank]), 1);
      }
      if (phase == 4) {
        total_save(&t);
      } else {
        for (i64 index = 0; index < pieces; index++) total_merge(fold, &t, saved + index * SLOT);
        store_word(&a, 0, 0, row, total_finish(fold, &t));
      }
    } else if (phase == 6 && row != leader) {
      store_word(&a, 0, 0, row, stored_word(&a, 0, 0, leader));
    }
  }
}
