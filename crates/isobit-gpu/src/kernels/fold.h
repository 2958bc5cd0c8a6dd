enum { EXACT, PRODUCT, INT_SUM, INT_PRODUCT, MAXIMUM };

typedef struct {
  int kind;
  // Its place among the stage's folds.
  int index;
  // Its first and last operand among the results.
  int x, y;
  // The format that an exact fold rounds to.
  int mantissa, max_exponent;
  // Whether its operands have 64 bits.
  bool wide;
  // An exact fold's statistic: whether it sums products, is a variance, divides by the count, and
  // ends with a square root.
  bool products, spread, mean, root;
  bool skip_nan;
  // Whether a maximum gives its position.
  bool indexed;
  // Whether a fast pass has stored its result, or all ones for one that is not settled.
  bool fast;
  u64 ddof;
} Fold;
