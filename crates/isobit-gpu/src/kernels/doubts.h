// The flag that a fast pass sets if it leaves a result of this line in doubt. Lines share the flags as
// they share the workers, so a worker that takes whole lines has only one to read.
INLINE GLOBAL u32 *doubt_flag(const Doubts *doubts, i64 line) {
  return START(u32, doubts->flags) + line % doubts->count;
}

// With no flags there was no fast pass.
INLINE bool may_be_in_doubt(const Doubts *doubts, i64 line) { return doubts->count == 0 || *doubt_flag(doubts, line); }
