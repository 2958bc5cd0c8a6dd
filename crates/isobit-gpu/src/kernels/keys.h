// What both ways of folding by key share: the scratch memory, and a hash table that makes one row of
// each group its representative. A caller can write the scratch memory at any time, so whatever is read
// from it is clamped before it serves as an index.

// The keys that the hash table has met; whether a bin is in doubt; and how much of the list, and how
// many of the pieces' slots, the groups have reserved.
enum { KEYS, DOUBTS, LIST_USED, PIECES_USED, COUNTERS };

typedef struct {
  i64 rows;
  // Two entries for each row. An entry is 0, or a representative's row plus 1.
  GLOBAL u32 *hash_table;
  // For each representative, the rows of its group.
  GLOBAL u32 *counts;
  // The rows, group by group. Bins take the place of these first three.
  GLOBAL u32 *list;
  // For each row: its group's representative, and its rank among the group's rows. Until the rows are
  // ranked, a representative has its key's number in the place of its rank.
  GLOBAL u32 *representatives, *ranks;
  GLOBAL u32 *counters;
} GroupTables;

INLINE GroupTables group_tables(const GroupArguments *p) {
  GroupTables g;
  g.rows = p->sizes.rows;
  g.hash_table = START(u32, p->tables);
  g.counts = g.hash_table + 2 * g.rows;
  g.list = g.counts + g.rows;
  g.representatives = g.hash_table + 2 * p->sizes.bin_words;
  g.ranks = g.representatives + g.rows;
  g.counters = g.ranks + g.rows;
  return g;
}

INLINE i64 representative_of(const GroupTables *g, i64 row) { return least(g->representatives[row], g->rows - 1); }

INLINE u64 key_of(const GroupArguments *p, i64 row) { return results_at(&p->stage, 0, row).word[RESULTS - 1]; }

// Looks the key up, by linear probing. The first row to get there represents the group.
INLINE void find_representative(const GroupArguments *p, const GroupTables *g, i64 row) {
  const i64 entries = 2 * g->rows;
  const u64 key = key_of(p, row);
  const u64 mixed = (key ^ key >> 32) * (u64)p->salt;
  i64 entry = (i64)high_product((mixed ^ mixed >> 29) * (u64)p->salt, (u64)entries);
  u32 found = 0;
  for (i64 probes = 0; probes < entries; probes++) {
    // An entry changes only once, so one that is not 0 can come from the cache. PTX allows that race.
    found = HAS_PTX ? g->hash_table[entry] : 0;
    if (!found) found = compare_exchange(g->hash_table + entry, 0u, (u32)row + 1);
    if (!found || key_of(p, least(found, g->rows) - 1) == key) break;
    entry = entry + 1 == entries ? 0 : entry + 1;
  }
  g->representatives[row] = found ? found - 1 : (u32)row;
  if (!found) g->ranks[row] = fetch_add(g->counters + KEYS, 1u);
}
