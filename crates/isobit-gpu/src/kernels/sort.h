// A stable merge sort of spans. A span is a line, or for moving windows a stretch of one. A group sorts
// a tile in shared memory, and then each launch merges runs in pairs, a tile for each group, along the
// merge path (Green, McColl and Bader). A caller can write the scratch memory at any time, so whatever
// is read from it is clamped before it serves as an index.

#define TILE (GROUP * ITEMS)
// A gap after each thread's items keeps threads in different banks.
#define SHARED_ITEMS (TILE + GROUP)

INLINE int shared_index(int item) {
  const int inside = item < TILE ? item : TILE - 1;
  return inside + inside / ITEMS;
}

INLINE Key key_of_word(Word word) { return (Key)((word ^ ((Key)word < 0 ? FLIP : (Word)0)) - BIAS); }

INLINE Word word_of_key(Key key) {
  const Word flipped = (Word)key + BIAS;
  return flipped ^ ((Key)flipped < 0 ? FLIP : (Word)0);
}

// The keys and the places of a span, in one of the two copies that merges go back and forth between.
INLINE GLOBAL Key *span_keys(const SortArguments *p, i64 copy, i64 span) {
  return START(Key, p->keys) + (copy * p->sizes.most_spans + span) * p->sizes.length;
}

INLINE GLOBAL u32 *span_places(const SortArguments *p, i64 copy, i64 span) {
  return START(u32, p->places) + (copy * p->sizes.most_spans + span) * p->sizes.length;
}

// A span's line, and the position in it of the span's first key, which may be before the line.
typedef struct { i64 line, start; } SpanOrigin;

INLINE SpanOrigin origin_of(const SortArguments *p, i64 span) {
  SpanOrigin origin = {p->first + span, 0};
#if GIVES == GIVES_MOVING
  origin.line = (p->first + span) / p->sizes.spans_in_line;
  origin.start = (p->first + span) % p->sizes.spans_in_line * p->sizes.step - (p->sizes.window - 1);
#endif
  return origin;
}

// Writes a key of a sorted run: as a result if nothing more is to be done, and else to a copy.
INLINE void emit(const SortArguments *p, i64 span, i64 position, Key key, u32 place) {
#if GIVES == GIVES_ELEMENTS || GIVES == GIVES_PLACES
  if (p->is_last) {
    store_word(&p->stage, 0, p->first + span, position, GIVES == GIVES_PLACES ? (u64)place : (u64)word_of_key(key));
    return;
  }
#endif
  span_keys(p, 1 - p->copy, span)[position] = key;
  if (HAS_PLACES) span_places(p, 1 - p->copy, span)[position] = place;
}

// A thread's items.
typedef struct { Key keys[ITEMS]; u32 places[ITEMS]; } Items;

INLINE void share_items(const Items *own, LOCAL Key *keys, LOCAL u32 *places) {
  UNROLL for (int k = 0; k < ITEMS; k++) {
    keys[shared_index(LOCAL_INDEX * ITEMS + k)] = own->keys[k];
    if (HAS_PLACES) places[shared_index(LOCAL_INDEX * ITEMS + k)] = own->places[k];
  }
}

// The items after the first `skipped` in the merge of the shared runs start..middle and middle..end.
INLINE void merge_items(Items *own, LOCAL const Key *keys, LOCAL const u32 *places, int start, int middle, int end, int skipped) {
  if (skipped > end - start) skipped = end - start;
  int low = skipped > end - middle ? skipped - (end - middle) : 0;
  int high = skipped < middle - start ? skipped : middle - start;
  while (low < high) {
    const int taken = (low + high) / 2;
    const bool takes_more = keys[shared_index(start + taken)] <= keys[shared_index(middle + skipped - 1 - taken)];
    low = takes_more ? taken + 1 : low;
    high = takes_more ? high : taken;
  }
  int a = start + low;
  int b = middle + skipped - low;
  Key key_a = keys[shared_index(a)];
  Key key_b = keys[shared_index(b)];
  UNROLL for (int k = 0; k < ITEMS; k++) {
    const bool takes_a = b >= end || (a < middle && key_a <= key_b);
    const int taken = takes_a ? a : b;
    const Key next = keys[shared_index(taken + 1)];
    own->keys[k] = takes_a ? key_a : key_b;
    own->places[k] = HAS_PLACES ? places[shared_index(taken)] : 0;
    a += takes_a ? 1 : 0;
    b += takes_a ? 0 : 1;
    key_a = takes_a ? next : key_a;
    key_b = takes_a ? key_b : next;
  }
}

// Sorts a thread's items by exchanging neighbours, which is stable.
INLINE void sort_items(Items *own) {
  UNROLL for (int turn = 0; turn < ITEMS; turn++) {
    UNROLL for (int k = 0; k + 1 < ITEMS; k++) {
      const bool exchanges = (k + turn) % 2 == 0 && own->keys[k] > own->keys[k + 1];
      const Key key = own->keys[k];
      const u32 place = own->places[k];
      own->keys[k] = exchanges ? own->keys[k + 1] : key;
      own->keys[k + 1] = exchanges ? key : own->keys[k + 1];
      own->places[k] = exchanges ? own->places[k + 1] : place;
      own->places[k + 1] = exchanges ? place : own->places[k + 1];
    }
  }
}

// The span and the position in it of an item of this group's tile. A tile is cut into runs of a power
// of two, which each hold a short span or part of a long one.
typedef struct { i64 span, position; } TileItem;

INLINE TileItem tile_item(const SortArguments *p, int item) {
  const int shift = (int)p->run_shift;
  const u32 run = (u32)((GROUP_INDEX * TILE + item) >> shift);
  const u32 runs = (u32)((p->sizes.length - 1) >> shift) + 1;
  const TileItem found = {(i64)(run / runs), ((i64)(run % runs) << shift) + (item & ((1 << shift) - 1))};
  return found;
}

KERNEL SIGNATURE(sort_tiles) {
  const SortArguments p = ARGUMENTS(sort_tiles);
  SHARED Key keys[SHARED_ITEMS];
  SHARED u32 places[HAS_PLACES ? SHARED_ITEMS : 1];
  // What a run lacks is the greatest key, which stays behind any that equals it.
  for (int item = LOCAL_INDEX; item < TILE; item += GROUP) {
    const TileItem at = tile_item(&p, item);
    const SpanOrigin origin = origin_of(&p, at.span);
    const i64 position = origin.start + at.position;
    Key key = GREATEST_KEY;
    if (at.span < p.spans && position >= 0 && position < p.sizes.line_length) {
      key = key_of_word((Word)results_at(&p.stage, origin.line, position).word[0]);
    }
    keys[shared_index(item)] = key;
  }
  BARRIER();
  const int first = LOCAL_INDEX * ITEMS;
  const u32 first_place = (u32)tile_item(&p, first).position;
  Items own;
  UNROLL for (int k = 0; k < ITEMS; k++) {
    own.keys[k] = keys[shared_index(first + k)];
    own.places[k] = first_place + k;
  }
  sort_items(&own);
  share_items(&own, keys, places);
  BARRIER();
  for (int run = ITEMS; run < (1 << (int)p.run_shift); run *= 2) {
    const int start = first & ~(2 * run - 1);
    merge_items(&own, keys, places, start, start + run, start + 2 * run, first - start);
    BARRIER();
    share_items(&own, keys, places);
    BARRIER();
  }
  for (int item = LOCAL_INDEX; item < TILE; item += GROUP) {
    const TileItem at = tile_item(&p, item);
    const bool is_kept = (item & ((1 << (int)p.run_shift) - 1)) < p.sizes.kept;
    if (at.span < p.spans && at.position < p.sizes.length && is_kept) {
      emit(&p, at.span, at.position, keys[shared_index(item)], HAS_PLACES ? places[shared_index(item)] : 0);
    }
  }
}

// One tile of the merge of two runs. Only the first keys of each run and of the merge are kept.
typedef struct { i64 span, a, b, a_count, b_count, from, to; } MergeTile;

INLINE MergeTile merge_tile(const SortArguments *p, i64 tile) {
  const i64 run = (i64)1 << (int)p->run_shift;
  const u32 tiles = (u32)((least(2 * run, p->sizes.kept) + TILE - 1) / TILE);
  const u32 pairs = (u32)((p->sizes.length - 1) >> ((int)p->run_shift + 1)) + 1;
  MergeTile m;
  m.span = (u32)tile / tiles / pairs;
  m.a = (i64)((u32)tile / tiles % pairs) * 2 * run;
  m.b = least(m.a + run, p->sizes.length);
  m.a_count = least(m.b - m.a, p->sizes.kept);
  m.b_count = least(least(run, p->sizes.length - m.b), p->sizes.kept);
  const i64 total = least(m.a_count + m.b_count, p->sizes.kept);
  m.from = least((i64)((u32)tile % tiles) * TILE, total);
  m.to = least(m.from + TILE, total);
  return m;
}

// For both ends of each tile, finds how many keys of the first run come before.
KERNEL SIGNATURE(find_splits) {
  const SortArguments p = ARGUMENTS(find_splits);
  if (THREAD >= 2 * p.tiles) return;
  const MergeTile m = merge_tile(&p, THREAD / 2);
  GLOBAL const Key *keys = span_keys(&p, p.copy, m.span);
  const i64 skipped = THREAD % 2 ? m.to : m.from;
  i64 low = greatest(0, skipped - m.b_count);
  i64 high = least(skipped, m.a_count);
  while (low < high) {
    const i64 taken = (low + high) / 2;
    const bool takes_more = keys[m.a + taken] <= keys[m.b + skipped - 1 - taken];
    low = takes_more ? taken + 1 : low;
    high = takes_more ? high : taken;
  }
  START(u32, p.splits)[THREAD] = (u32)low;
}

KERNEL SIGNATURE(merge_runs) {
  const SortArguments p = ARGUMENTS(merge_runs);
  SHARED Key keys[SHARED_ITEMS];
  SHARED u32 places[HAS_PLACES ? SHARED_ITEMS : 1];
  const MergeTile m = merge_tile(&p, GROUP_INDEX);
  GLOBAL const u32 *splits = START(u32, p.splits) + 2 * GROUP_INDEX;
  const int count = (int)(m.to - m.from);
  const i64 a_from = least(greatest(splits[0], m.from - m.b_count), least(m.from, m.a_count));
  const i64 a_to = least(greatest(splits[1], greatest(a_from, m.to - m.b_count)), least(a_from + count, m.a_count));
  const int from_a = (int)(a_to - a_from);
  UNROLL for (int k = 0; k < ITEMS; k++) {
    const int item = k * GROUP + LOCAL_INDEX;
    const i64 position = item < from_a ? m.a + a_from + item : m.b + (m.from - a_from) + (item - from_a);
    keys[shared_index(item)] = item < count ? span_keys(&p, p.copy, m.span)[position] : GREATEST_KEY;
    if (HAS_PLACES) places[shared_index(item)] = item < count ? span_places(&p, p.copy, m.span)[position] : 0;
  }
  BARRIER();
  Items own;
  merge_items(&own, keys, places, 0, from_a, count, LOCAL_INDEX * ITEMS);
  BARRIER();
  share_items(&own, keys, places);
  BARRIER();
  for (int item = LOCAL_INDEX; item < count; item += GROUP) {
    emit(&p, m.span, m.a + m.from + item, keys[shared_index(item)], HAS_PLACES ? places[shared_index(item)] : 0);
  }
}

#if GIVES == GIVES_SELECTED
// Reads each selection from its sorted line.
KERNEL SIGNATURE(select_keys) {
  const SortArguments p = ARGUMENTS(select_keys);
  for (i64 index = THREAD; index < p.spans * p.sizes.selections; index += THREADS) {
    const i64 span = index % p.spans;
    const i64 selection = index / p.spans;
    const u64 given = START(u64, p.ranks)[selection * p.sizes.lines + p.first + span];
    const i64 rank = given < (u64)p.sizes.length ? (i64)given : p.sizes.length - 1;
    store_word(&p.stage, 0, p.first + span, selection, word_of_key(span_keys(&p, p.copy, span)[rank]));
  }
}
#endif

#if GIVES == GIVES_MOVING
// A merge sort tree over a sorted span, whose length is a power of two. Level 0 has the place of each
// rank, and level `l` has those of each 2^l ranks in ascending order.
INLINE GLOBAL u32 *tree_level(const SortArguments *p, int level, i64 span) {
  return span_places(p, level ? level + 1 : p->copy, span);
}

// How many of 2^level ascending places are below `place`.
INLINE int count_below(GLOBAL const u32 *places, int level, u32 place) {
  int count = 0;
  for (int step = (1 << level) / 2; step > 0; step /= 2) count += places[count + step - 1] < place ? step : 0;
  return count + (places[count] < place ? 1 : 0);
}

// Makes the level after `run_shift`: each place finds its own in the neighbouring run.
KERNEL SIGNATURE(grow_tree) {
  const SortArguments p = ARGUMENTS(grow_tree);
  const int level = (int)p.run_shift;
  const i64 run = (i64)1 << level;
  GLOBAL const u32 *below = tree_level(&p, level, 0);
  for (i64 index = THREAD; index < p.spans * p.sizes.length; index += THREADS) {
    const u32 place = below[index];
    const int others = count_below(below + ((index & ~(run - 1)) ^ run), level, place);
    tree_level(&p, level + 1, 0)[(index & ~run) + others] = place;
  }
}

// The key with this rank among the places start..start + window of a span.
INLINE Key key_in_window(const SortArguments *p, i64 span, u32 start, i64 rank) {
  if (rank >= p->sizes.window) return GREATEST_KEY;
  i64 node = 0;
  for (int level = (int)p->run_shift; level >= 0; level--) {
    GLOBAL const u32 *places = tree_level(p, level, span) + node;
    const int inside = count_below(places, level, start + (u32)p->sizes.window) - count_below(places, level, start);
    node += rank < inside ? 0 : (i64)1 << level;
    rank -= rank < inside ? 0 : inside;
  }
  return span_keys(p, p->copy, span)[node];
}

// `run_shift` is the tree's last level.
KERNEL SIGNATURE(select_keys) {
  const SortArguments p = ARGUMENTS(select_keys);
  for (i64 index = THREAD; index < p.spans * p.sizes.step; index += THREADS) {
    const i64 span = index / p.sizes.step;
    const i64 start = index % p.sizes.step;
    const SpanOrigin origin = origin_of(&p, span);
    const i64 position = origin.start + start + p.sizes.window - 1;
    if (position >= p.sizes.line_length) continue;
    const i64 rank = (i64)results_at(&p.stage, origin.line, position).word[1];
    _Pragma("unroll 1") for (int k = 0; k < 2; k++) {
      store_word(&p.stage, k, origin.line, position, word_of_key(key_in_window(&p, span, (u32)start, rank + k)));
    }
  }
}
#endif
