/* Forms L L^T with dsyrk, and solves with it. From the repository's root:
 *
 *   cargo build --release -p isobit-cblas
 *   ln -sf libisobit_blas.so target/release/libblas.so.3
 *   cc crates/isobit-cblas/examples/solve.c -Icrates/isobit-cblas/include -Ltarget/release -lisobit_blas
 *   LD_LIBRARY_PATH=target/release ./a.out
 */
#include <stdio.h>

#include "isobit_blas.h"

int main(void) {
  const double l[9] = {2, 0, 0, 1, 4, 0, 3, 5, 8}, wanted[3] = {1, -2, 3};
  double a[9], x[3];
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, 3, 3, 1, l, 3, 0, a, 3);
  cblas_dsymv(CblasRowMajor, CblasLower, 3, 1, a, 3, wanted, 1, 0, x, 1);
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, 3, l, 3, x, 1);
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, 3, l, 3, x, 1);
  printf("x = %g %g %g\n", x[0], x[1], x[2]);

  cblas_daxpy(3, -1, wanted, 1, x, 1);
  return cblas_dnrm2(3, x, 1) != 0;
}
