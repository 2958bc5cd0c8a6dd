/* isobit's implementation of CLBlast's C API. Generated from src/table.rs.
 * In the routines for images, `a` is the image, `b` the columns or the kernels, and `c` the result. */
#ifndef ISOBIT_CLBLAST_H
#define ISOBIT_CLBLAST_H

#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { CLBlastLayoutRowMajor = 101, CLBlastLayoutColMajor = 102 } CLBlastLayout;
typedef enum { CLBlastTransposeNo = 111, CLBlastTransposeYes = 112, CLBlastTransposeConjugate = 113 } CLBlastTranspose;
typedef enum { CLBlastTriangleUpper = 121, CLBlastTriangleLower = 122 } CLBlastTriangle;
typedef enum { CLBlastDiagonalNonUnit = 131, CLBlastDiagonalUnit = 132 } CLBlastDiagonal;
typedef enum { CLBlastSideLeft = 141, CLBlastSideRight = 142 } CLBlastSide;
typedef enum { CLBlastKernelModeCrossCorrelation = 151, CLBlastKernelModeConvolution = 152 } CLBlastKernelMode;
typedef enum {
  CLBlastPrecisionHalf = 16, CLBlastPrecisionSingle = 32, CLBlastPrecisionDouble = 64,
  CLBlastPrecisionComplexSingle = 3232, CLBlastPrecisionComplexDouble = 6464
} CLBlastPrecision;
typedef enum {
  CLBlastSuccess = 0,
  CLBlastOpenCLCompilerNotAvailable = -3,
  CLBlastTempBufferAllocFailure = -4,
  CLBlastOpenCLOutOfResources = -5,
  CLBlastOpenCLOutOfHostMemory = -6,
  CLBlastOpenCLBuildProgramFailure = -11,
  CLBlastInvalidValue = -30,
  CLBlastInvalidCommandQueue = -36,
  CLBlastInvalidMemObject = -38,
  CLBlastInvalidBinary = -42,
  CLBlastInvalidBuildOptions = -43,
  CLBlastInvalidProgram = -44,
  CLBlastInvalidProgramExecutable = -45,
  CLBlastInvalidKernelName = -46,
  CLBlastInvalidKernelDefinition = -47,
  CLBlastInvalidKernel = -48,
  CLBlastInvalidArgIndex = -49,
  CLBlastInvalidArgValue = -50,
  CLBlastInvalidArgSize = -51,
  CLBlastInvalidKernelArgs = -52,
  CLBlastInvalidLocalNumDimensions = -53,
  CLBlastInvalidLocalThreadsTotal = -54,
  CLBlastInvalidLocalThreadsDim = -55,
  CLBlastInvalidGlobalOffset = -56,
  CLBlastInvalidEventWaitList = -57,
  CLBlastInvalidEvent = -58,
  CLBlastInvalidOperation = -59,
  CLBlastInvalidBufferSize = -61,
  CLBlastInvalidGlobalWorkSize = -63,
  CLBlastInsufficientMemoryY = -1007,
  CLBlastInsufficientMemoryX = -1008,
  CLBlastInsufficientMemoryC = -1009,
  CLBlastInsufficientMemoryB = -1010,
  CLBlastInsufficientMemoryA = -1011,
  CLBlastInvalidIncrementY = -1012,
  CLBlastInvalidIncrementX = -1013,
  CLBlastInvalidLeadDimC = -1014,
  CLBlastInvalidLeadDimB = -1015,
  CLBlastInvalidLeadDimA = -1016,
  CLBlastInvalidDimension = -1017,
  CLBlastInvalidVectorY = -1018,
  CLBlastInvalidVectorX = -1019,
  CLBlastInvalidMatrixC = -1020,
  CLBlastInvalidMatrixB = -1021,
  CLBlastInvalidMatrixA = -1022,
  CLBlastNotImplemented = -1024,
  CLBlastInsufficientMemoryZ = -2036,
  CLBlastInvalidIncrementZ = -2037,
  CLBlastInvalidVectorZ = -2038,
  CLBlastUnexpectedError = -2039,
  CLBlastUnknownError = -2040,
  CLBlastDatabaseError = -2041,
  CLBlastInsufficientMemoryScalar = -2042,
  CLBlastInvalidVectorScalar = -2043,
  CLBlastNoDoublePrecision = -2044,
  CLBlastNoHalfPrecision = -2045,
  CLBlastInvalidLocalMemUsage = -2046,
  CLBlastMissingOverrideParameter = -2047,
  CLBlastInvalidOverrideKernel = -2048,
  CLBlastInvalidBatchCount = -2049,
  CLBlastInsufficientMemoryTemp = -2050,
} CLBlastStatusCode;

CLBlastStatusCode CLBlastSrotg(cl_mem sa, size_t sa_offset, cl_mem sb, size_t sb_offset, cl_mem sc, size_t sc_offset, cl_mem ss, size_t ss_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDrotg(cl_mem sa, size_t sa_offset, cl_mem sb, size_t sb_offset, cl_mem sc, size_t sc_offset, cl_mem ss, size_t ss_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSrotmg(cl_mem d1, size_t d1_offset, cl_mem d2, size_t d2_offset, cl_mem x1, size_t x1_offset, cl_mem y1, size_t y1_offset, cl_mem param, size_t param_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDrotmg(cl_mem d1, size_t d1_offset, cl_mem d2, size_t d2_offset, cl_mem x1, size_t x1_offset, cl_mem y1, size_t y1_offset, cl_mem param, size_t param_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSrot(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, float cos, float sin, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDrot(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, double cos, double sin, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSrotm(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem param, size_t param_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDrotm(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem param, size_t param_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSswap(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDswap(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCswap(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZswap(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHswap(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSscal(size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDscal(size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCscal(size_t n, cl_float2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZscal(size_t n, cl_double2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHscal(size_t n, cl_half alpha, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastScopy(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDcopy(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCcopy(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZcopy(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHcopy(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSaxpy(size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDaxpy(size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCaxpy(size_t n, cl_float2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZaxpy(size_t n, cl_double2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHaxpy(size_t n, cl_half alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSdot(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDdot(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHdot(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCdotu(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZdotu(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCdotc(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZdotc(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSnrm2(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDnrm2(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastScnrm2(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDznrm2(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHnrm2(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSasum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDasum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastScasum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDzasum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHasum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSsum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDsum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastScsum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDzsum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHsum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiSamax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiDamax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiCamax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiZamax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiHamax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiSamin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiDamin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiCamin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiZamin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiHamin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiSmax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiDmax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiCmax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiZmax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiHmax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiSmin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiDmin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiCmin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiZmin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastiHmin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSgemv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, float beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDgemv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, double beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCgemv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_float2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZgemv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_double2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHgemv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_half beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSgbmv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, size_t kl, size_t ku, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, float beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDgbmv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, size_t kl, size_t ku, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, double beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCgbmv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, size_t kl, size_t ku, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_float2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZgbmv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, size_t kl, size_t ku, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_double2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHgbmv(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, size_t kl, size_t ku, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_half beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastChemv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_float2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZhemv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_double2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastChbmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, size_t k, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_float2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZhbmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, size_t k, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_double2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastChpmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_float2 alpha, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_float2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZhpmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_double2 alpha, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_double2 beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSsymv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, float beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDsymv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, double beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHsymv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_half beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSsbmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, float beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDsbmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, size_t k, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, double beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHsbmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, size_t k, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_half beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSspmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, float alpha, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, float beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDspmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, double alpha, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, double beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHspmv(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_half alpha, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_half beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastStrmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDtrmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCtrmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZtrmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHtrmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastStbmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDtbmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCtbmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZtbmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHtbmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastStpmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDtpmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCtpmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZtpmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHtpmv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastStrsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDtrsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCtrsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZtrsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastStbsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDtbsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCtbsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZtbsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastStpsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDtpsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCtpsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZtpsv(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSger(CLBlastLayout layout, size_t m, size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDger(CLBlastLayout layout, size_t m, size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHger(CLBlastLayout layout, size_t m, size_t n, cl_half alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCgeru(CLBlastLayout layout, size_t m, size_t n, cl_float2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZgeru(CLBlastLayout layout, size_t m, size_t n, cl_double2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCgerc(CLBlastLayout layout, size_t m, size_t n, cl_float2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZgerc(CLBlastLayout layout, size_t m, size_t n, cl_double2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCher(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZher(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastChpr(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZhpr(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCher2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_float2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZher2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_double2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastChpr2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_float2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZhpr2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_double2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSsyr(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDsyr(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHsyr(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_half alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSspr(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDspr(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHspr(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_half alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSsyr2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDsyr2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHsyr2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_half alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSspr2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDspr2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHspr2(CLBlastLayout layout, CLBlastTriangle uplo, size_t n, cl_half alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSgemm(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDgemm(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, double beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCgemm(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZgemm(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHgemm(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_half beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSsymm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, size_t m, size_t n, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDsymm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, size_t m, size_t n, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, double beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCsymm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, size_t m, size_t n, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZsymm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, size_t m, size_t n, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHsymm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, size_t m, size_t n, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_half beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastChemm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, size_t m, size_t n, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZhemm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, size_t m, size_t n, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSsyrk(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, float beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDsyrk(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, double alpha, cl_mem a, size_t a_offset, size_t lda, double beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCsyrk(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZsyrk(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHsyrk(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_half beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCherk(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, float beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZherk(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, double alpha, cl_mem a, size_t a_offset, size_t lda, double beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSsyr2k(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDsyr2k(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, double beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCsyr2k(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZsyr2k(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHsyr2k(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_half beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCher2k(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZher2k(CLBlastLayout layout, CLBlastTriangle uplo, CLBlastTranspose trans, size_t n, size_t k, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, double beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastStrmm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDtrmm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCtrmm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZtrmm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHtrmm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastStrsm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDtrsm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCtrsm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZtrsm(CLBlastLayout layout, CLBlastSide side, CLBlastTriangle uplo, CLBlastTranspose trans, CLBlastDiagonal diag, size_t m, size_t n, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastShad(size_t n, float alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, float beta, cl_mem z, size_t z_offset, size_t incz, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDhad(size_t n, double alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, double beta, cl_mem z, size_t z_offset, size_t incz, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastChad(size_t n, cl_float2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_float2 beta, cl_mem z, size_t z_offset, size_t incz, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZhad(size_t n, cl_double2 alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_double2 beta, cl_mem z, size_t z_offset, size_t incz, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHhad(size_t n, cl_half alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_half beta, cl_mem z, size_t z_offset, size_t incz, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSomatcopy(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDomatcopy(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastComatcopy(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZomatcopy(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHomatcopy(CLBlastLayout layout, CLBlastTranspose trans, size_t m, size_t n, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSim2col(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDim2col(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCim2col(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZim2col(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHim2col(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastScol2im(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem b, size_t b_offset, cl_mem a, size_t a_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDcol2im(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem b, size_t b_offset, cl_mem a, size_t a_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCcol2im(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem b, size_t b_offset, cl_mem a, size_t a_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZcol2im(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem b, size_t b_offset, cl_mem a, size_t a_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHcol2im(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem b, size_t b_offset, cl_mem a, size_t a_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSconvgemm(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, size_t kernels, size_t count, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_mem c, size_t c_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDconvgemm(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, size_t kernels, size_t count, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_mem c, size_t c_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHconvgemm(CLBlastKernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, size_t kernels, size_t count, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_mem c, size_t c_offset, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSaxpyBatched(size_t n, const float *alphas, cl_mem x, const size_t *x_offsets, size_t incx, cl_mem y, const size_t *y_offsets, size_t incy, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDaxpyBatched(size_t n, const double *alphas, cl_mem x, const size_t *x_offsets, size_t incx, cl_mem y, const size_t *y_offsets, size_t incy, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCaxpyBatched(size_t n, const cl_float2 *alphas, cl_mem x, const size_t *x_offsets, size_t incx, cl_mem y, const size_t *y_offsets, size_t incy, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZaxpyBatched(size_t n, const cl_double2 *alphas, cl_mem x, const size_t *x_offsets, size_t incx, cl_mem y, const size_t *y_offsets, size_t incy, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHaxpyBatched(size_t n, const cl_half *alphas, cl_mem x, const size_t *x_offsets, size_t incx, cl_mem y, const size_t *y_offsets, size_t incy, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSgemmBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, const float *alphas, cl_mem a, const size_t *a_offsets, size_t lda, cl_mem b, const size_t *b_offsets, size_t ldb, const float *betas, cl_mem c, const size_t *c_offsets, size_t ldc, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDgemmBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, const double *alphas, cl_mem a, const size_t *a_offsets, size_t lda, cl_mem b, const size_t *b_offsets, size_t ldb, const double *betas, cl_mem c, const size_t *c_offsets, size_t ldc, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCgemmBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, const cl_float2 *alphas, cl_mem a, const size_t *a_offsets, size_t lda, cl_mem b, const size_t *b_offsets, size_t ldb, const cl_float2 *betas, cl_mem c, const size_t *c_offsets, size_t ldc, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZgemmBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, const cl_double2 *alphas, cl_mem a, const size_t *a_offsets, size_t lda, cl_mem b, const size_t *b_offsets, size_t ldb, const cl_double2 *betas, cl_mem c, const size_t *c_offsets, size_t ldc, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHgemmBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, const cl_half *alphas, cl_mem a, const size_t *a_offsets, size_t lda, cl_mem b, const size_t *b_offsets, size_t ldb, const cl_half *betas, cl_mem c, const size_t *c_offsets, size_t ldc, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSgemmStridedBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b, size_t b_offset, size_t ldb, size_t b_stride, float beta, cl_mem c, size_t c_offset, size_t ldc, size_t c_stride, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastDgemmStridedBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, double alpha, cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b, size_t b_offset, size_t ldb, size_t b_stride, double beta, cl_mem c, size_t c_offset, size_t ldc, size_t c_stride, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastCgemmStridedBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b, size_t b_offset, size_t ldb, size_t b_stride, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc, size_t c_stride, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastZgemmStridedBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b, size_t b_offset, size_t ldb, size_t b_stride, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc, size_t c_stride, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastHgemmStridedBatched(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b, size_t b_offset, size_t ldb, size_t b_stride, cl_half beta, cl_mem c, size_t c_offset, size_t ldc, size_t c_stride, size_t count, cl_command_queue *queue, cl_event *event);
CLBlastStatusCode CLBlastSgemmWithTempBuffer(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, float alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event, cl_mem temp);
CLBlastStatusCode CLBlastDgemmWithTempBuffer(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, double alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, double beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event, cl_mem temp);
CLBlastStatusCode CLBlastCgemmWithTempBuffer(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_float2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_float2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event, cl_mem temp);
CLBlastStatusCode CLBlastZgemmWithTempBuffer(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_double2 alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_double2 beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event, cl_mem temp);
CLBlastStatusCode CLBlastHgemmWithTempBuffer(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, cl_half alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_half beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event, cl_mem temp);
CLBlastStatusCode CLBlastSGemmTempBufferSize(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, size_t a_offset, size_t lda, size_t b_offset, size_t ldb, size_t c_offset, size_t ldc, cl_command_queue *queue, size_t *size);
CLBlastStatusCode CLBlastDGemmTempBufferSize(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, size_t a_offset, size_t lda, size_t b_offset, size_t ldb, size_t c_offset, size_t ldc, cl_command_queue *queue, size_t *size);
CLBlastStatusCode CLBlastCGemmTempBufferSize(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, size_t a_offset, size_t lda, size_t b_offset, size_t ldb, size_t c_offset, size_t ldc, cl_command_queue *queue, size_t *size);
CLBlastStatusCode CLBlastZGemmTempBufferSize(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, size_t a_offset, size_t lda, size_t b_offset, size_t ldb, size_t c_offset, size_t ldc, cl_command_queue *queue, size_t *size);
CLBlastStatusCode CLBlastHGemmTempBufferSize(CLBlastLayout layout, CLBlastTranspose trans, CLBlastTranspose transb, size_t m, size_t n, size_t k, size_t a_offset, size_t lda, size_t b_offset, size_t ldb, size_t c_offset, size_t ldc, cl_command_queue *queue, size_t *size);

CLBlastStatusCode CLBlastClearCache(void);
CLBlastStatusCode CLBlastFillCache(cl_device_id device);
CLBlastStatusCode CLBlastOverrideParameters(cl_device_id device, const char *kernel, CLBlastPrecision precision, size_t count, const char **names, const size_t *values);

#ifdef __cplusplus
}
#endif

#endif
