// Passing Partials between threads. A team is a power of two of neighbouring threads, which share a
// line. All the threads of a group call these functions together.

// Within a warp, NVIDIA's threads read each other's registers. Others go through shared memory.
#define SHUFFLES (HAS_PTX && GROUP >= 32)
#define WARP (SHUFFLES ? 32 : GROUP)
// The shared words that `from_warp` needs.
#define WARP_EXCHANGE (SHUFFLES ? 1 : PARTIAL * GROUP)
// The distances between the threads of a team that exchange Partials. Without shuffles they go on to the
// whole group, and the caller ignores the rest: PoCL copies all the code after a barrier that may be skipped.
#define EACH_DISTANCE(apart, team) _Pragma("unroll 1") for (int apart = 1; apart < (SHUFFLES ? (team) : GROUP); apart *= 2)

// Writes a Partial to shared words that are `stride` apart.
INLINE void share_partial(Fold fold, Partial p, LOCAL u64 *words, int stride) {
  UNROLL for (int k = 0; k < PARTIAL; k++) {
    if (uses_word(fold, k)) words[k * stride] = p.word[k];
  }
}

INLINE Partial shared_partial(Fold fold, LOCAL const u64 *words, int stride) {
  Partial p = partial_start(fold);
  UNROLL for (int k = 0; k < PARTIAL; k++) {
    if (uses_word(fold, k)) p.word[k] = words[k * stride];
  }
  return p;
}

// The Partial of the thread with the index `source`, modulo the group. It takes PARTIAL * GROUP words.
INLINE Partial from_group(Fold fold, Partial p, int source, LOCAL u64 *exchange) {
  share_partial(fold, p, exchange + LOCAL_INDEX, GROUP);
  BARRIER();
  p = shared_partial(fold, exchange + (source & (GROUP - 1)), GROUP);
  BARRIER();
  return p;
}

#if SHUFFLES
INLINE u32 shuffle(u32 word, int lane) {
  u32 r;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(r) : "r"(word), "r"(lane));
  return r;
}
#endif

// The same for a thread of this warp.
INLINE Partial from_warp(Fold fold, Partial p, int source, LOCAL u64 *exchange) {
#if SHUFFLES
  UNROLL for (int k = 0; k < PARTIAL; k++) {
    if (!uses_word(fold, k)) continue;
    const u64 high = is_half_word(fold, k) ? 0 : shuffle((u32)(p.word[k] >> 32), source);
    p.word[k] = high << 32 | shuffle((u32)p.word[k], source);
  }
  return p;
#else
  return from_group(fold, p, source, exchange);
#endif
}
