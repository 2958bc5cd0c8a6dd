// Exact scans and windows where `scan.h` has left doubt, or cannot run. A thread runs one segment of a
// line, from the Total that the tree gives for its start. `window` exceeds the length if there is none;
// a result needs `needed` terms, unless the fold leaves NaN out.

#if HAS_STATE
// The four fields of a running sum that stands for `w`: three floats, and a bound on the rest.
OUTLINE void split_into_floats(Wide *w, u64 *fields) {
  int count = 0;
  fields[0] = fields[1] = fields[2] = 0;
  for (; count < 3; count++) {
    fields[count] = wide_round(w, 1, 1, false, 52, 1023);
    const Term part = term_of(fields[count], true);
    if (part.infinite || part.magnitude == 0) break;
    wide_add(w, -part.sign, part.magnitude, part.exponent + BIAS);
  }
  wide_normalise(w);
  fields[3] = as_u64(2 * fabs(as_f64(fields[2])) + (w->low == w->high ? 0 : SMALL_PRODUCT));
  while (count-- > 0) {
    const Term part = term_of(fields[count], true);
    wide_add(w, part.sign, part.magnitude, part.exponent + BIAS);
  }
}

// The running state that stands for `t`. See `seed` in isobit-math.
INLINE void seed(Fold fold, Total *t, u64 *state) {
  u64 fields[8];
  split_into_floats(&t->sum, fields);
  split_into_floats(&t->squares, fields + 4);
  UNROLL for (int k = 0; k < 8; k++) state[k] = fields[k];
  state[8] = as_u64((f64)t->nans);
  state[9] = state[10] = 0;
  if (t->above || t->below) {
    state[0] = canonical_nan(true);
  } else if (fold.spread && t->count > t->nans) {
    Wide spread = total_spread(t);
    wide_normalise(&spread);
    if (spread.low == spread.high) {
      state[9] = wide_round(&t->sum, (u64)(t->count - t->nans), 1, false, 52, 1023);
      state[10] = as_u64((f64)(t->count - t->nans));
    }
  }
}
#endif

// Runs in registers, 32 elements at a time. Where the bound leaves one of them unsettled, the Total
// catches up and settles it, and the registers start afresh from the Total.
INLINE void scan_exactly(const Arguments *a, Total *t, i64 line, i64 start, i64 end, i64 window, i64 needed) {
  const Fold fold = fold_at(0);
  if (fold.skip_nan) needed = 1;
  i64 reached = start;
#if HAS_STATE
  u64 state[STATE];
#endif
  for (i64 from = start; from < end; from += 32) {
    const i64 to = least(end, from + 32);
    u32 unsettled = DIGIT;
#if HAS_STATE
    if (reached == from) seed(fold, t, state);
    unsettled = 0;
    for (i64 position = from; position < to; position++) {
      if (position >= window) state_pop(state, results_at(a, line, position - window));
      state_push(state, results_at(a, line, position), position);
      const i64 count = fold.skip_nan ? least(position + 1, window) : SLIDES ? needed : position + 1;
      const u64 word = position + 1 < needed ? canonical_nan(fold.wide) : state_result(state, count);
      unsettled |= (u32)(word == all_ones(fold.wide)) << (position - from);
      store_word(a, 0, line, position, word);
    }
#endif
    for (; unsettled && reached < to; reached++) {
      for (i64 change = 1; change >= (reached >= window ? -1 : 1); change -= 2) {
        total_change(fold, t, results_at(a, line, change > 0 ? reached : reached - window), change);
      }
      if (reached >= from && (unsettled >> (reached - from) & 1)) {
        store_word(a, 0, line, reached, reached + 1 < needed ? canonical_nan(fold.wide) : total_finish(fold, t));
      }
    }
  }
}

INLINE bool has_doubt(const Arguments *a, i64 line, i64 from, i64 to) {
  bool found = false;
  _Pragma("unroll 8") for (i64 position = from; position < to; position++) {
    found |= stored_word(a, 0, line, position) == all_ones(fold_at(0).wide);
  }
  return found;
}

KERNEL SIGNATURE(scan_segments) {
  const SegmentArguments p = ARGUMENTS(scan_segments);
  const Arguments *a = &p.stage;
  const Trees *trees = &p.trees;
  const TreeShape *shape = &trees->shape;
  const i64 segments = greatest(shape->segments, 1);
  if (worker() >= shape->workers) return;
  if (segments == 1 && !may_be_in_doubt(&trees->doubts, trees->first_line + worker())) return;
  for (i64 item = worker(); item < trees->lines * segments; item += shape->workers) {
    const i64 task = item / segments;
    const i64 line = trees->first_line + task;
    const i64 start = (item - task * segments) * shape->segment_length;
    const i64 end = least(shape->length, start + shape->segment_length);
    if (!may_be_in_doubt(&trees->doubts, line)) continue;
    if (trees->doubts.count > 0 && !has_doubt(a, line, start, end)) continue;
    Total t = total_start(fold_at(0), worker_slot(trees));
    add_range(a, trees, root_height(shape), task, greatest(0, start - p.window), start, &t);
    scan_exactly(a, &t, line, start, end, p.window, p.needed);
  }
}
