// The fast pass of a reduction. A `team` of threads folds one of a line's `chunks` in registers.
// With several chunks, the teams' states go to `work`, and a second launch, with `parts` set to
// their number, merges them. An exact result that its bound does not settle is stored as all ones.
KERNEL reduce(PARAMETERS, GLOBAL u8 *scratch, i64 work, i64 first, i64 lines, i64 length, i64 even,
              i64 team, i64 chunks, i64 parts) {
  const Arguments a = {ARGUMENTS};
  SHARED u64 room[STATE * GROUP];
  GLOBAL u64 *states = (GLOBAL u64 *)(scratch + work);
  const int member = LANE & ((int)team - 1);
  const i64 item = GROUP_INDEX * (GROUP / (int)team) + LANE / (int)team;
  const i64 chunk = chunks > 1 ? item / lines : 0, index = item - chunk * lines;
  const i64 line = first + index;
  const bool busy = item < lines * chunks;

  u64 state[STATE], other[STATE];
  state_start(state);
  if (busy && parts) {
    for (i64 part = member; part < parts; part += team) {
      UNROLL for (int k = 0; k < STATE; k++) other[k] = states[(k * parts + part) * lines + index];
      state_merge(state, other);
    }
  } else if (busy) {
    const i64 step = chunks * team * WIDTH;
    i64 start = (chunk * team + member) * WIDTH;
    if (even && is_aligned(&a)) {
      for (; start + (DEPTH - 1) * step + WIDTH <= length; start += DEPTH * step) {
        Loaded in[DEPTH][WIDTH];
        UNROLL for (int d = 0; d < DEPTH; d++) load_run(&a, line, start + d * step, in[d]);
        UNROLL for (int d = 0; d < DEPTH; d++) {
          UNROLL for (int j = 0; j < WIDTH; j++) {
            state_push(state, evaluate(&a, in[d][j]), start + d * step + j);
          }
        }
      }
    }
    for (; start < length; start += step) {
      for (i64 place = start; place < least(length, start + WIDTH); place++) {
        state_push(state, results_at(&a, line, place), place);
      }
    }
  }

  // Merging moves each sum's tail into its exact part, so it comes even for a team of one.
  UNROLL for (int k = 0; k < STATE; k++) other[k] = state[k];
  state_start(state);
  state_merge(state, other);

  for (int apart = (int)team / 2; apart > 0; apart /= 2) {
    if (member >= apart && member < 2 * apart) {
      UNROLL for (int k = 0; k < STATE; k++) room[k * GROUP + LANE] = state[k];
    }
    BARRIER();
    if (member < apart) {
      UNROLL for (int k = 0; k < STATE; k++) other[k] = room[k * GROUP + LANE + apart];
      state_merge(state, other);
    }
  }
  if (busy && member == 0) {
    if (chunks == 1) {
      state_finish(&a, state, line, length);
    } else {
      UNROLL for (int k = 0; k < STATE; k++) states[(k * chunks + chunk) * lines + index] = state[k];
    }
  }
}
