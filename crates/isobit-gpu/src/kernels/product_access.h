// Loads and stores of an array that has an element for each of a result's. This text is printed for
// each such array, with its name for the dollar sign. A run is `count` neighbours in a row: WIDTH of
// them from a multiple of WIDTH, or one.
typedef struct ALIGNED($_RUN_BYTES) { $_stored at[$_WIDTH]; } $_Run;

INLINE GLOBAL $_stored *$_at(const ProductArguments *p, i64 batch, i64 i, i64 j) {
  return $_first(p, batch) + $_lines(p, i) + $_steps(p, j);
}

INLINE void $_load(const ProductArguments *p, i64 batch, i64 i, i64 j, $_stored *to, const int count) {
  if ($_ADJACENT && count > 1) {
    const $_Run run = *(GLOBAL const $_Run *)$_at(p, batch, i, j);
    UNROLL for (int e = 0; e < $_WIDTH; e++) to[e] = run.at[e];
  } else {
    UNROLL for (int e = 0; e < count; e++) to[e] = *$_at(p, batch, i, $_REPEATED ? j : j + e);
  }
}

INLINE void $_store(const ProductArguments *p, i64 batch, i64 i, i64 j, const $_stored *from, const int count) {
  if ($_ADJACENT && count > 1) {
    $_Run run;
    UNROLL for (int e = 0; e < $_WIDTH; e++) run.at[e] = from[e];
    *(GLOBAL $_Run *)$_at(p, batch, i, j) = run;
  } else {
    UNROLL for (int e = 0; e < count; e++) *$_at(p, batch, i, j + e) = from[e];
  }
}
