// A tree of partial totals, which gives the Total of any range of a line. Its leaves are the Totals
// of the line's segments; above them are those of blocks of `fan_in` segments. A task is one fold of
// one line, and has a tree of its own. In memory the workers' slots come first, and then the trees.

INLINE GLOBAL i64 *worker_slot(const Trees *trees) { return START(i64, trees->slots) + worker() * SLOT; }

// The slot of a node. Segments have the height 0, and blocks 1.
INLINE GLOBAL i64 *node_slot(const Trees *trees, i64 task, int height, i64 index) {
  const TreeShape *shape = &trees->shape;
  const i64 first = shape->workers + task * (shape->segments + shape->blocks);
  return START(i64, trees->slots) + (first + height * shape->segments + index) * SLOT;
}

// The levels that are saved. A short line has fewer than two.
INLINE int root_height(const TreeShape *shape) { return (shape->segments > 0) + (shape->blocks > 0); }

// Adds the elements from..to to `t`. It uses the highest nodes that fit, of those below `height`.
INLINE void add_range(const Arguments *a, const Trees *trees, int height, i64 task, i64 from, i64 to, Total *t) {
  const TreeShape *shape = &trees->shape;
  const Fold fold = fold_at((int)(task % STORES));
  const i64 block_length = shape->segment_length * shape->fan_in;
  while (from < to) {
    const i64 segment = from / shape->segment_length;
    const i64 start = segment * shape->segment_length;
    const i64 segment_end = least(start + shape->segment_length, shape->length);
    const i64 block_end = least(start + block_length, shape->length);
    if (height > 0 && from == start && segment_end <= to) {
      const i64 block = from / block_length;
      const bool block_fits = height > 1 && from == block * block_length && block_end <= to;
      total_merge(fold, t, node_slot(trees, task, block_fits, block_fits ? block : segment));
      from = block_fits ? block_end : segment_end;
    } else {
      for (; from < least(segment_end, to); from++) {
        total_change(fold, t, results_at(a, trees->first_line + task / STORES, from), 1);
      }
    }
  }
}

// One level of a tree: its height, its nodes, and the elements under each.
typedef struct { int height; i64 nodes, span; } Level;

// The leaves, which fold the elements themselves.
INLINE Level segment_level(const TreeShape *shape) {
  const Level level = {0, shape->segments, shape->segment_length};
  return level;
}

// The nodes that merge segments.
INLINE Level block_level(const TreeShape *shape) {
  const Level level = {1, shape->blocks, shape->segment_length * shape->fan_in};
  return level;
}

// The whole line. Its Total is not saved, but rounded and stored as a reduction's result.
INLINE Level root_level(const TreeShape *shape) {
  const Level level = {root_height(shape), 1, shape->length};
  return level;
}

// Whether a reduction's fast pass has already stored the result of fold `k` of a line.
INLINE bool is_settled(const Arguments *a, Fold fold, int k, i64 line) {
  return fold.fast && (fold.kind != EXACT || stored_word(a, k, line, 0) != all_ones(fold.wide));
}

// Folds the nodes of one level. The levels share a kernel, so that the code is compiled once.
KERNEL SIGNATURE(fold_level) {
  const FoldLevelArguments p = ARGUMENTS(fold_level);
  const Trees *trees = &p.trees;
  const TreeShape *shape = &trees->shape;
  const bool is_root = p.level == TreeLevel_Root;
  Level level = root_level(shape);
  if (p.level == TreeLevel_Segments) level = segment_level(shape);
  if (p.level == TreeLevel_Blocks) level = block_level(shape);

  const i64 items = trees->lines * STORES * level.nodes;
  for (i64 item = worker(); worker() < shape->workers && item < items; item += shape->workers) {
    const i64 task = is_root ? item : item / level.nodes;
    const i64 node = item - task * level.nodes;
    const i64 line = trees->first_line + task / STORES;
    const int k = (int)(task % STORES);
    const Fold fold = fold_at(k);
    if (is_settled(&p.stage, fold, k, line) || !may_be_in_doubt(&trees->doubts, line)) continue;
    Total t = total_start(fold, is_root ? worker_slot(trees) : node_slot(trees, task, level.height, node));
    const i64 end = least(shape->length, (node + 1) * level.span);
    add_range(&p.stage, trees, level.height, task, node * level.span, end, &t);
    if (is_root) {
      store_word(&p.stage, k, line, 0, total_finish(fold, &t));
    } else {
      total_save(&t);
    }
  }
}
