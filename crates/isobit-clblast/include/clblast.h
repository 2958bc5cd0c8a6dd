// CLBlast's C++ interface, over isobit's C library. Generated from src/table.rs and src/clblast.h.in.
// T is float, double, std::complex<float>, std::complex<double> or half, where the routine has that type.
#ifndef ISOBIT_CLBLAST_CPP_H
#define ISOBIT_CLBLAST_CPP_H

#include <complex>
#include <cstdlib>
#include <cstring>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "isobit_clblast.h"

namespace clblast {

enum class StatusCode {
  kSuccess = 0,
  kOpenCLCompilerNotAvailable = -3,
  kTempBufferAllocFailure = -4,
  kOpenCLOutOfResources = -5,
  kOpenCLOutOfHostMemory = -6,
  kOpenCLBuildProgramFailure = -11,
  kInvalidValue = -30,
  kInvalidCommandQueue = -36,
  kInvalidMemObject = -38,
  kInvalidBinary = -42,
  kInvalidBuildOptions = -43,
  kInvalidProgram = -44,
  kInvalidProgramExecutable = -45,
  kInvalidKernelName = -46,
  kInvalidKernelDefinition = -47,
  kInvalidKernel = -48,
  kInvalidArgIndex = -49,
  kInvalidArgValue = -50,
  kInvalidArgSize = -51,
  kInvalidKernelArgs = -52,
  kInvalidLocalNumDimensions = -53,
  kInvalidLocalThreadsTotal = -54,
  kInvalidLocalThreadsDim = -55,
  kInvalidGlobalOffset = -56,
  kInvalidEventWaitList = -57,
  kInvalidEvent = -58,
  kInvalidOperation = -59,
  kInvalidBufferSize = -61,
  kInvalidGlobalWorkSize = -63,
  kInsufficientMemoryY = -1007,
  kInsufficientMemoryX = -1008,
  kInsufficientMemoryC = -1009,
  kInsufficientMemoryB = -1010,
  kInsufficientMemoryA = -1011,
  kInvalidIncrementY = -1012,
  kInvalidIncrementX = -1013,
  kInvalidLeadDimC = -1014,
  kInvalidLeadDimB = -1015,
  kInvalidLeadDimA = -1016,
  kInvalidDimension = -1017,
  kInvalidVectorY = -1018,
  kInvalidVectorX = -1019,
  kInvalidMatrixC = -1020,
  kInvalidMatrixB = -1021,
  kInvalidMatrixA = -1022,
  kNotImplemented = -1024,
  kInsufficientMemoryZ = -2036,
  kInvalidIncrementZ = -2037,
  kInvalidVectorZ = -2038,
  kUnexpectedError = -2039,
  kUnknownError = -2040,
  kDatabaseError = -2041,
  kInsufficientMemoryScalar = -2042,
  kInvalidVectorScalar = -2043,
  kNoDoublePrecision = -2044,
  kNoHalfPrecision = -2045,
  kInvalidLocalMemUsage = -2046,
  kMissingOverrideParameter = -2047,
  kInvalidOverrideKernel = -2048,
  kInvalidBatchCount = -2049,
  kInsufficientMemoryTemp = -2050,
};

enum class Layout { kRowMajor = 101, kColMajor = 102 };
enum class Transpose { kNo = 111, kYes = 112, kConjugate = 113 };
enum class Triangle { kUpper = 121, kLower = 122 };
enum class Diagonal { kNonUnit = 131, kUnit = 132 };
enum class Side { kLeft = 141, kRight = 142 };
enum class KernelMode { kCrossCorrelation = 151, kConvolution = 152 };
enum class Precision { kHalf = 16, kSingle = 32, kDouble = 64, kComplexSingle = 3232, kComplexDouble = 6464, kAny = -1 };

namespace detail {

template <typename T> struct Place;
template <> struct Place<float> : std::integral_constant<size_t, 0> {};
template <> struct Place<double> : std::integral_constant<size_t, 1> {};
template <> struct Place<std::complex<float>> : std::integral_constant<size_t, 2> {};
template <> struct Place<std::complex<double>> : std::integral_constant<size_t, 3> {};
template <> struct Place<unsigned short> : std::integral_constant<size_t, 4> {};

// The C function for T, of one for each type.
template <typename T, typename... Functions>
typename std::tuple_element<Place<T>::value, std::tuple<Functions...>>::type pick(Functions... functions) {
  auto function = std::get<Place<T>::value>(std::make_tuple(functions...));
  static_assert(std::is_pointer<decltype(function)>::value, "the routine does not have this type");
  return function;
}

// Each C++ argument has the bytes of the C one.
template <typename To, typename From>
To same_bytes(const From &from) {
  static_assert(sizeof(To) == sizeof(From), "the C and C++ types differ in size");
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <typename... Parameters, typename... Arguments>
StatusCode call(CLBlastStatusCode (*function)(Parameters...), Arguments... arguments) {
  return static_cast<StatusCode>(function(same_bytes<Parameters>(arguments)...));
}

}  // namespace detail

template <typename T>
StatusCode Rotg(cl_mem sa, size_t sa_offset, cl_mem sb, size_t sb_offset, cl_mem sc, size_t sc_offset, cl_mem ss, size_t ss_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSrotg, CLBlastDrotg, nullptr, nullptr, nullptr),
    sa, sa_offset, sb, sb_offset, sc, sc_offset, ss, ss_offset, queue, event);
}

template <typename T>
StatusCode Rotmg(cl_mem d1, size_t d1_offset, cl_mem d2, size_t d2_offset, cl_mem x1, size_t x1_offset, cl_mem y1, size_t y1_offset, cl_mem param, size_t param_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSrotmg, CLBlastDrotmg, nullptr, nullptr, nullptr),
    d1, d1_offset, d2, d2_offset, x1, x1_offset, y1, y1_offset, param, param_offset, queue, event);
}

template <typename T>
StatusCode Rot(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, T cos, T sin, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSrot, CLBlastDrot, nullptr, nullptr, nullptr),
    n, x, x_offset, incx, y, y_offset, incy, cos, sin, queue, event);
}

template <typename T>
StatusCode Rotm(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem param, size_t param_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSrotm, CLBlastDrotm, nullptr, nullptr, nullptr),
    n, x, x_offset, incx, y, y_offset, incy, param, param_offset, queue, event);
}

template <typename T>
StatusCode Swap(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSswap, CLBlastDswap, CLBlastCswap, CLBlastZswap, CLBlastHswap),
    n, x, x_offset, incx, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Scal(size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSscal, CLBlastDscal, CLBlastCscal, CLBlastZscal, CLBlastHscal),
    n, alpha, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Copy(size_t n, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastScopy, CLBlastDcopy, CLBlastCcopy, CLBlastZcopy, CLBlastHcopy),
    n, x, x_offset, incx, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Axpy(size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSaxpy, CLBlastDaxpy, CLBlastCaxpy, CLBlastZaxpy, CLBlastHaxpy),
    n, alpha, x, x_offset, incx, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Dot(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSdot, CLBlastDdot, nullptr, nullptr, CLBlastHdot),
    n, result, result_offset, x, x_offset, incx, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Dotu(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastCdotu, CLBlastZdotu, nullptr),
    n, result, result_offset, x, x_offset, incx, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Dotc(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastCdotc, CLBlastZdotc, nullptr),
    n, result, result_offset, x, x_offset, incx, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Nrm2(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSnrm2, CLBlastDnrm2, CLBlastScnrm2, CLBlastDznrm2, CLBlastHnrm2),
    n, result, result_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Asum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSasum, CLBlastDasum, CLBlastScasum, CLBlastDzasum, CLBlastHasum),
    n, result, result_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Sum(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSsum, CLBlastDsum, CLBlastScsum, CLBlastDzsum, CLBlastHsum),
    n, result, result_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Amax(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastiSamax, CLBlastiDamax, CLBlastiCamax, CLBlastiZamax, CLBlastiHamax),
    n, result, result_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Amin(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastiSamin, CLBlastiDamin, CLBlastiCamin, CLBlastiZamin, CLBlastiHamin),
    n, result, result_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Max(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastiSmax, CLBlastiDmax, CLBlastiCmax, CLBlastiZmax, CLBlastiHmax),
    n, result, result_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Min(size_t n, cl_mem result, size_t result_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastiSmin, CLBlastiDmin, CLBlastiCmin, CLBlastiZmin, CLBlastiHmin),
    n, result, result_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Gemv(Layout layout, Transpose trans, size_t m, size_t n, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, T beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSgemv, CLBlastDgemv, CLBlastCgemv, CLBlastZgemv, CLBlastHgemv),
    layout, trans, m, n, alpha, a, a_offset, lda, x, x_offset, incx, beta, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Gbmv(Layout layout, Transpose trans, size_t m, size_t n, size_t kl, size_t ku, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, T beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSgbmv, CLBlastDgbmv, CLBlastCgbmv, CLBlastZgbmv, CLBlastHgbmv),
    layout, trans, m, n, kl, ku, alpha, a, a_offset, lda, x, x_offset, incx, beta, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Hemv(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, T beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastChemv, CLBlastZhemv, nullptr),
    layout, uplo, n, alpha, a, a_offset, lda, x, x_offset, incx, beta, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Hbmv(Layout layout, Triangle uplo, size_t n, size_t k, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, T beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastChbmv, CLBlastZhbmv, nullptr),
    layout, uplo, n, k, alpha, a, a_offset, lda, x, x_offset, incx, beta, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Hpmv(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, T beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastChpmv, CLBlastZhpmv, nullptr),
    layout, uplo, n, alpha, ap, ap_offset, x, x_offset, incx, beta, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Symv(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, T beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSsymv, CLBlastDsymv, nullptr, nullptr, CLBlastHsymv),
    layout, uplo, n, alpha, a, a_offset, lda, x, x_offset, incx, beta, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Sbmv(Layout layout, Triangle uplo, size_t n, size_t k, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, T beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSsbmv, CLBlastDsbmv, nullptr, nullptr, CLBlastHsbmv),
    layout, uplo, n, k, alpha, a, a_offset, lda, x, x_offset, incx, beta, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Spmv(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, T beta, cl_mem y, size_t y_offset, size_t incy, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSspmv, CLBlastDspmv, nullptr, nullptr, CLBlastHspmv),
    layout, uplo, n, alpha, ap, ap_offset, x, x_offset, incx, beta, y, y_offset, incy, queue, event);
}

template <typename T>
StatusCode Trmv(Layout layout, Triangle uplo, Transpose trans, Diagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastStrmv, CLBlastDtrmv, CLBlastCtrmv, CLBlastZtrmv, CLBlastHtrmv),
    layout, uplo, trans, diag, n, a, a_offset, lda, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Tbmv(Layout layout, Triangle uplo, Transpose trans, Diagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastStbmv, CLBlastDtbmv, CLBlastCtbmv, CLBlastZtbmv, CLBlastHtbmv),
    layout, uplo, trans, diag, n, k, a, a_offset, lda, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Tpmv(Layout layout, Triangle uplo, Transpose trans, Diagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastStpmv, CLBlastDtpmv, CLBlastCtpmv, CLBlastZtpmv, CLBlastHtpmv),
    layout, uplo, trans, diag, n, ap, ap_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Trsv(Layout layout, Triangle uplo, Transpose trans, Diagonal diag, size_t n, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastStrsv, CLBlastDtrsv, CLBlastCtrsv, CLBlastZtrsv, nullptr),
    layout, uplo, trans, diag, n, a, a_offset, lda, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Tbsv(Layout layout, Triangle uplo, Transpose trans, Diagonal diag, size_t n, size_t k, cl_mem a, size_t a_offset, size_t lda, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastStbsv, CLBlastDtbsv, CLBlastCtbsv, CLBlastZtbsv, nullptr),
    layout, uplo, trans, diag, n, k, a, a_offset, lda, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Tpsv(Layout layout, Triangle uplo, Transpose trans, Diagonal diag, size_t n, cl_mem ap, size_t ap_offset, cl_mem x, size_t x_offset, size_t incx, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastStpsv, CLBlastDtpsv, CLBlastCtpsv, CLBlastZtpsv, nullptr),
    layout, uplo, trans, diag, n, ap, ap_offset, x, x_offset, incx, queue, event);
}

template <typename T>
StatusCode Ger(Layout layout, size_t m, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSger, CLBlastDger, nullptr, nullptr, CLBlastHger),
    layout, m, n, alpha, x, x_offset, incx, y, y_offset, incy, a, a_offset, lda, queue, event);
}

template <typename T>
StatusCode Geru(Layout layout, size_t m, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastCgeru, CLBlastZgeru, nullptr),
    layout, m, n, alpha, x, x_offset, incx, y, y_offset, incy, a, a_offset, lda, queue, event);
}

template <typename T>
StatusCode Gerc(Layout layout, size_t m, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastCgerc, CLBlastZgerc, nullptr),
    layout, m, n, alpha, x, x_offset, incx, y, y_offset, incy, a, a_offset, lda, queue, event);
}

template <typename T>
StatusCode Her(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<std::complex<T>>(nullptr, nullptr, CLBlastCher, CLBlastZher, nullptr),
    layout, uplo, n, alpha, x, x_offset, incx, a, a_offset, lda, queue, event);
}

template <typename T>
StatusCode Hpr(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<std::complex<T>>(nullptr, nullptr, CLBlastChpr, CLBlastZhpr, nullptr),
    layout, uplo, n, alpha, x, x_offset, incx, ap, ap_offset, queue, event);
}

template <typename T>
StatusCode Her2(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastCher2, CLBlastZher2, nullptr),
    layout, uplo, n, alpha, x, x_offset, incx, y, y_offset, incy, a, a_offset, lda, queue, event);
}

template <typename T>
StatusCode Hpr2(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastChpr2, CLBlastZhpr2, nullptr),
    layout, uplo, n, alpha, x, x_offset, incx, y, y_offset, incy, ap, ap_offset, queue, event);
}

template <typename T>
StatusCode Syr(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSsyr, CLBlastDsyr, nullptr, nullptr, CLBlastHsyr),
    layout, uplo, n, alpha, x, x_offset, incx, a, a_offset, lda, queue, event);
}

template <typename T>
StatusCode Spr(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSspr, CLBlastDspr, nullptr, nullptr, CLBlastHspr),
    layout, uplo, n, alpha, x, x_offset, incx, ap, ap_offset, queue, event);
}

template <typename T>
StatusCode Syr2(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem a, size_t a_offset, size_t lda, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSsyr2, CLBlastDsyr2, nullptr, nullptr, CLBlastHsyr2),
    layout, uplo, n, alpha, x, x_offset, incx, y, y_offset, incy, a, a_offset, lda, queue, event);
}

template <typename T>
StatusCode Spr2(Layout layout, Triangle uplo, size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, cl_mem ap, size_t ap_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSspr2, CLBlastDspr2, nullptr, nullptr, CLBlastHspr2),
    layout, uplo, n, alpha, x, x_offset, incx, y, y_offset, incy, ap, ap_offset, queue, event);
}

template <typename T>
StatusCode Symm(Layout layout, Side side, Triangle uplo, size_t m, size_t n, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, T beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSsymm, CLBlastDsymm, CLBlastCsymm, CLBlastZsymm, CLBlastHsymm),
    layout, side, uplo, m, n, alpha, a, a_offset, lda, b, b_offset, ldb, beta, c, c_offset, ldc, queue, event);
}

template <typename T>
StatusCode Hemm(Layout layout, Side side, Triangle uplo, size_t m, size_t n, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, T beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastChemm, CLBlastZhemm, nullptr),
    layout, side, uplo, m, n, alpha, a, a_offset, lda, b, b_offset, ldb, beta, c, c_offset, ldc, queue, event);
}

template <typename T>
StatusCode Syrk(Layout layout, Triangle uplo, Transpose trans, size_t n, size_t k, T alpha, cl_mem a, size_t a_offset, size_t lda, T beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSsyrk, CLBlastDsyrk, CLBlastCsyrk, CLBlastZsyrk, CLBlastHsyrk),
    layout, uplo, trans, n, k, alpha, a, a_offset, lda, beta, c, c_offset, ldc, queue, event);
}

template <typename T>
StatusCode Herk(Layout layout, Triangle uplo, Transpose trans, size_t n, size_t k, T alpha, cl_mem a, size_t a_offset, size_t lda, T beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<std::complex<T>>(nullptr, nullptr, CLBlastCherk, CLBlastZherk, nullptr),
    layout, uplo, trans, n, k, alpha, a, a_offset, lda, beta, c, c_offset, ldc, queue, event);
}

template <typename T>
StatusCode Syr2k(Layout layout, Triangle uplo, Transpose trans, size_t n, size_t k, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, T beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSsyr2k, CLBlastDsyr2k, CLBlastCsyr2k, CLBlastZsyr2k, CLBlastHsyr2k),
    layout, uplo, trans, n, k, alpha, a, a_offset, lda, b, b_offset, ldb, beta, c, c_offset, ldc, queue, event);
}

template <typename T, typename U>
StatusCode Her2k(Layout layout, Triangle uplo, Transpose trans, size_t n, size_t k, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, U beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(nullptr, nullptr, CLBlastCher2k, CLBlastZher2k, nullptr),
    layout, uplo, trans, n, k, alpha, a, a_offset, lda, b, b_offset, ldb, beta, c, c_offset, ldc, queue, event);
}

template <typename T>
StatusCode Trmm(Layout layout, Side side, Triangle uplo, Transpose trans, Diagonal diag, size_t m, size_t n, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastStrmm, CLBlastDtrmm, CLBlastCtrmm, CLBlastZtrmm, CLBlastHtrmm),
    layout, side, uplo, trans, diag, m, n, alpha, a, a_offset, lda, b, b_offset, ldb, queue, event);
}

template <typename T>
StatusCode Trsm(Layout layout, Side side, Triangle uplo, Transpose trans, Diagonal diag, size_t m, size_t n, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastStrsm, CLBlastDtrsm, CLBlastCtrsm, CLBlastZtrsm, nullptr),
    layout, side, uplo, trans, diag, m, n, alpha, a, a_offset, lda, b, b_offset, ldb, queue, event);
}

template <typename T>
StatusCode Had(size_t n, T alpha, cl_mem x, size_t x_offset, size_t incx, cl_mem y, size_t y_offset, size_t incy, T beta, cl_mem z, size_t z_offset, size_t incz, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastShad, CLBlastDhad, CLBlastChad, CLBlastZhad, CLBlastHhad),
    n, alpha, x, x_offset, incx, y, y_offset, incy, beta, z, z_offset, incz, queue, event);
}

template <typename T>
StatusCode Omatcopy(Layout layout, Transpose trans, size_t m, size_t n, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSomatcopy, CLBlastDomatcopy, CLBlastComatcopy, CLBlastZomatcopy, CLBlastHomatcopy),
    layout, trans, m, n, alpha, a, a_offset, lda, b, b_offset, ldb, queue, event);
}

template <typename T>
StatusCode Im2col(KernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSim2col, CLBlastDim2col, CLBlastCim2col, CLBlastZim2col, CLBlastHim2col),
    mode, channels, height, width, kernelh, kernelw, padh, padw, strideh, stridew, dilationh, dilationw, a, a_offset, b, b_offset, queue, event);
}

template <typename T>
StatusCode Col2im(KernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, cl_mem b, size_t b_offset, cl_mem a, size_t a_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastScol2im, CLBlastDcol2im, CLBlastCcol2im, CLBlastZcol2im, CLBlastHcol2im),
    mode, channels, height, width, kernelh, kernelw, padh, padw, strideh, stridew, dilationh, dilationw, b, b_offset, a, a_offset, queue, event);
}

template <typename T>
StatusCode Convgemm(KernelMode mode, size_t channels, size_t height, size_t width, size_t kernelh, size_t kernelw, size_t padh, size_t padw, size_t strideh, size_t stridew, size_t dilationh, size_t dilationw, size_t kernels, size_t count, cl_mem a, size_t a_offset, cl_mem b, size_t b_offset, cl_mem c, size_t c_offset, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSconvgemm, CLBlastDconvgemm, nullptr, nullptr, CLBlastHconvgemm),
    mode, channels, height, width, kernelh, kernelw, padh, padw, strideh, stridew, dilationh, dilationw, kernels, count, a, a_offset, b, b_offset, c, c_offset, queue, event);
}

template <typename T>
StatusCode AxpyBatched(size_t n, const T *alphas, cl_mem x, const size_t *x_offsets, size_t incx, cl_mem y, const size_t *y_offsets, size_t incy, size_t count, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSaxpyBatched, CLBlastDaxpyBatched, CLBlastCaxpyBatched, CLBlastZaxpyBatched, CLBlastHaxpyBatched),
    n, alphas, x, x_offsets, incx, y, y_offsets, incy, count, queue, event);
}

template <typename T>
StatusCode GemmBatched(Layout layout, Transpose trans, Transpose transb, size_t m, size_t n, size_t k, const T *alphas, cl_mem a, const size_t *a_offsets, size_t lda, cl_mem b, const size_t *b_offsets, size_t ldb, const T *betas, cl_mem c, const size_t *c_offsets, size_t ldc, size_t count, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSgemmBatched, CLBlastDgemmBatched, CLBlastCgemmBatched, CLBlastZgemmBatched, CLBlastHgemmBatched),
    layout, trans, transb, m, n, k, alphas, a, a_offsets, lda, b, b_offsets, ldb, betas, c, c_offsets, ldc, count, queue, event);
}

template <typename T>
StatusCode GemmStridedBatched(Layout layout, Transpose trans, Transpose transb, size_t m, size_t n, size_t k, T alpha, cl_mem a, size_t a_offset, size_t lda, size_t a_stride, cl_mem b, size_t b_offset, size_t ldb, size_t b_stride, T beta, cl_mem c, size_t c_offset, size_t ldc, size_t c_stride, size_t count, cl_command_queue *queue, cl_event *event = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSgemmStridedBatched, CLBlastDgemmStridedBatched, CLBlastCgemmStridedBatched, CLBlastZgemmStridedBatched, CLBlastHgemmStridedBatched),
    layout, trans, transb, m, n, k, alpha, a, a_offset, lda, a_stride, b, b_offset, ldb, b_stride, beta, c, c_offset, ldc, c_stride, count, queue, event);
}

template <typename T>
StatusCode Gemm(Layout layout, Transpose trans, Transpose transb, size_t m, size_t n, size_t k, T alpha, cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, T beta, cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event = nullptr, cl_mem temp = nullptr) {
  return detail::call(detail::pick<T>(CLBlastSgemmWithTempBuffer, CLBlastDgemmWithTempBuffer, CLBlastCgemmWithTempBuffer, CLBlastZgemmWithTempBuffer, CLBlastHgemmWithTempBuffer),
    layout, trans, transb, m, n, k, alpha, a, a_offset, lda, b, b_offset, ldb, beta, c, c_offset, ldc, queue, event, temp);
}

template <typename T>
StatusCode GemmTempBufferSize(Layout layout, Transpose trans, Transpose transb, size_t m, size_t n, size_t k, size_t a_offset, size_t lda, size_t b_offset, size_t ldb, size_t c_offset, size_t ldc, cl_command_queue *queue, size_t &size) {
  return detail::call(detail::pick<T>(CLBlastSGemmTempBufferSize, CLBlastDGemmTempBufferSize, CLBlastCGemmTempBufferSize, CLBlastZGemmTempBufferSize, CLBlastHGemmTempBufferSize),
    layout, trans, transb, m, n, k, a_offset, lda, b_offset, ldb, c_offset, ldc, queue, &size);
}

inline StatusCode ClearCache() { return detail::call(CLBlastClearCache); }

inline StatusCode FillCache(cl_device_id device) { return detail::call(CLBlastFillCache, device); }

inline StatusCode OverrideParameters(cl_device_id device, const std::string &kernel, Precision precision,
                                     const std::unordered_map<std::string, size_t> &parameters) {
  std::vector<const char *> names;
  std::vector<size_t> values;
  for (const auto &parameter : parameters) {
    names.push_back(parameter.first.c_str());
    values.push_back(parameter.second);
  }
  return detail::call(CLBlastOverrideParameters, device, kernel.c_str(), precision, names.size(), names.data(), values.data());
}

// isobit's kernels have none of CLBlast's parameters, so none is added.
inline StatusCode RetrieveParameters(cl_device_id device, const std::string &kernel, Precision precision,
                                     std::unordered_map<std::string, size_t> &) {
  return OverrideParameters(device, kernel, precision, {});
}

}  // namespace clblast

#endif
