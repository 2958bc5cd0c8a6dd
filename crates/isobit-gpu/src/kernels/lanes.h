// A lane program. A thread takes one lane after another, so its own memory serves them all.
KERNEL lanes(PARAMETERS, i64 first, i64 end) {
  const Arguments a = {ARGUMENTS};
  for (i64 place = first + THREAD; place < end; place += THREADS) {
    const Results out = results_at(&a, 0, place);
    UNROLL for (int k = 0; k < STORES; k++) store_word(&a, k, 0, place, out.word[k]);
  }
}
