/* A complex matrix product on the first OpenCL device. From the repository's root:
 *
 *   cargo build --release -p isobit-clblast
 *   ln -sf libisobit_clblast.so target/release/libclblast.so.1
 *   cc crates/isobit-clblast/examples/gemm.c -Icrates/isobit-clblast/include -Ltarget/release -lisobit_clblast -lOpenCL
 *   LD_LIBRARY_PATH=target/release ./a.out
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <stdio.h>

#include "isobit_clblast.h"

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
    fputs("there is no OpenCL device\n", stderr);
    return 1;
  }
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

  /* c = i a a^H, for the row a = (1 + 2i, 3 - i). */
  cl_double2 row[2] = {{{1, 2}}, {{3, -1}}}, alpha = {{0, 1}}, beta = {{0, 0}}, result;
  cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof row, row, NULL);
  cl_mem c = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof result, NULL, NULL);
  cl_event done;
  CLBlastStatusCode status = CLBlastZgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeConjugate,
                                          1, 1, 2, alpha, a, 0, 2, a, 0, 2, beta, c, 0, 1, &queue, &done);
  if (status != CLBlastSuccess) {
    fprintf(stderr, "CLBlastZgemm gave the status %d\n", status);
    return 1;
  }
  clEnqueueReadBuffer(queue, c, CL_TRUE, 0, sizeof result, &result, 1, &done, NULL);
  printf("c = %g + %gi\n", result.s[0], result.s[1]);

  clReleaseEvent(done);
  clReleaseMemObject(a);
  clReleaseMemObject(c);
  CLBlastClearCache();
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return result.s[0] != 0 || result.s[1] != 15;
}
