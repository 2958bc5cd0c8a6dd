// The exact accumulators of a lane program. They are rarely needed, so they are called.
OUTLINE void lane_push(int k, Total *t, GLOBAL i64 *slot, u64 clear, u64 x, u64 y) {
  const Fold fold = fold_at(k);
  if (clear) *t = total_start(fold, slot);
  total_add(fold, t, x, fold.y == fold.x ? x : y, 1);
}

OUTLINE u64 lane_round(int k, Total *t, u64 count) {
  t->count = (i64)count;
  return total_finish(fold_at(k), t);
}
