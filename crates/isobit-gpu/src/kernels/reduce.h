// The fast pass of a reduction. Some threads of a group fold one chunk of a line in registers. With
// several chunks to a line, their states are saved, and a second launch merges them. An exact result
// that its error bound does not settle is stored as all ones, and the tree then gives it.

// Word `k` of the state that is saved for a chunk of the launch's line with this index.
INLINE GLOBAL u64 *saved_word(const ReduceArguments *p, int k, i64 chunk, i64 index) {
  return START(u64, p->saved_states) + (k * p->saved_per_line + chunk) * p->lines + index;
}

// Adds DEPTH runs, which are `step` apart.
INLINE void fold_runs(const ReduceArguments *p, u64 *state, i64 line, i64 start, i64 step) {
  const Arguments *a = &p->stage;
  Loaded in[DEPTH][WIDTH];
  UNROLL for (int d = 0; d < DEPTH; d++) load_run(a, line, start + d * step, in[d]);
#if IS_LIGHT
  // To save registers, NVIDIA's assembler would put each load just ahead of its additions, and too few
  // would be in flight. So the state depends on them all, through a mask that is 0.
  Results out[DEPTH][WIDTH];
  u32 loaded = 0;
  UNROLL for (int d = 0; d < DEPTH; d++) {
    UNROLL for (int j = 0; j < WIDTH; j++) {
      out[d][j] = evaluate(a, in[d][j]);
      loaded |= (u32)out[d][j].word[0];
    }
  }
  state[0] ^= loaded & (u32)(p->first_line >> 63);
#endif
  UNROLL for (int d = 0; d < DEPTH; d++) {
    UNROLL for (int j = 0; j < WIDTH; j++) {
#if IS_LIGHT
      state_push(state, out[d][j], start + d * step + j);
#else
      state_push(state, evaluate(a, in[d][j]), start + d * step + j);
#endif
    }
  }
}

// The first pass: adds a thread's share of a chunk. The runs of all a line's threads are interleaved.
INLINE void fold_elements(const ReduceArguments *p, u64 *state, i64 line, i64 chunk, int rank) {
  const Arguments *a = &p->stage;
  const i64 step = p->split.chunks * p->split.threads_per_chunk * WIDTH;
  i64 start = (chunk * p->split.threads_per_chunk + rank) * WIDTH;
  if (p->runs_fit && is_aligned(a)) {
    for (; start + (DEPTH - 1) * step + WIDTH <= p->length; start += DEPTH * step) {
      fold_runs(p, state, line, start, step);
    }
#if !IS_HEAVY
    // The last runs, one at a time.
    _Pragma("unroll 1") for (; DEPTH > 1 && start + WIDTH <= p->length; start += step) {
      Loaded in[WIDTH];
      load_run(a, line, start, in);
      UNROLL for (int j = 0; j < WIDTH; j++) state_push(state, evaluate(a, in[j]), start + j);
    }
#endif
  }
  for (; start < p->length; start += step) {
    for (i64 position = start; position < least(p->length, start + WIDTH); position++) {
      state_push(state, results_at(a, line, position), position);
    }
  }
}

// The second pass: adds a thread's share of the states that the first one saved for a line.
INLINE void merge_chunks(const ReduceArguments *p, u64 *state, i64 index, int rank) {
  for (i64 chunk = rank; chunk < p->saved_per_line; chunk += p->split.threads_per_chunk) {
    u64 other[STATE];
    UNROLL for (int k = 0; k < STATE; k++) other[k] = *saved_word(p, k, chunk, index);
    state_merge(state, other);
  }
}

// Merges the states of a chunk's threads into that of the first. All threads of the group call it.
INLINE void merge_threads(u64 *state, LOCAL u64 *exchange, int threads, int abreast, int rank) {
  u64 other[STATE];
  // Merging moves each sum's tail into its exact part, so a lone thread merges too.
  UNROLL for (int k = 0; k < STATE; k++) other[k] = state[k];
  state_start(state);
  state_merge(state, other);

  for (int apart = threads / 2; apart > 0; apart /= 2) {
    if (rank >= apart && rank < 2 * apart) {
      UNROLL for (int k = 0; k < STATE; k++) exchange[k * GROUP + LOCAL_INDEX] = state[k];
    }
    BARRIER();
    if (rank < apart) {
      UNROLL for (int k = 0; k < STATE; k++) other[k] = exchange[k * GROUP + LOCAL_INDEX + apart * abreast];
      state_merge(state, other);
    }
  }
}

// A launch has four groups for each unit. If only three fitted, the rest would run on an empty device.
#if IS_LIGHT
KERNEL_FITTING(4) SIGNATURE(reduce) {
#else
KERNEL SIGNATURE(reduce) {
#endif
  const ReduceArguments p = ARGUMENTS(reduce);
  SHARED u64 exchange[STATE * GROUP];
  // The threads of this one's chunk, and its rank among them.
  const int threads = (int)p.split.threads_per_chunk;
  const int abreast = (int)p.split.abreast;
  const int rank = LOCAL_INDEX / abreast & (threads - 1);
  const int item_in_group = LOCAL_INDEX / (abreast * threads) * abreast + (LOCAL_INDEX & (abreast - 1));
  const i64 item = GROUP_INDEX * (GROUP / threads) + item_in_group;
  const i64 chunk = p.split.chunks > 1 ? item / p.lines : 0;
  const i64 index = item - chunk * p.lines;
  const i64 line = p.first_line + index;
  const bool has_work = item < p.lines * p.split.chunks;

  u64 state[STATE];
  state_start(state);
  if (has_work && p.pass == ReducePass_Chunks) {
    merge_chunks(&p, state, index, rank);
  } else if (has_work) {
    fold_elements(&p, state, line, chunk, rank);
  }
  merge_threads(state, exchange, threads, abreast, rank);
  if (has_work && rank == 0) {
    if (p.split.chunks == 1) {
      state_finish(&p.stage, state, line, p.length);
    } else {
      UNROLL for (int k = 0; k < STATE; k++) *saved_word(&p, k, chunk, index) = state[k];
    }
  }
}
