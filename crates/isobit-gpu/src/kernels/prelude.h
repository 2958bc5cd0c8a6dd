// The few words in which CUDA C and OpenCL C differ.
#ifdef __CUDACC__
typedef signed char i8;
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP) void
// A kernel with so few registers that a unit holds this many groups, where the language can say so.
#define KERNEL_FITTING(groups) extern "C" __global__ __launch_bounds__(GROUP, groups) void
#define INLINE static __device__ __forceinline__
#define OUTLINE static __device__ __noinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define GROUP_INDEX ((i64)blockIdx.x)
#define GROUPS ((i64)gridDim.x)
#define LOCAL_INDEX ((int)threadIdx.x)
#define BARRIER() __syncthreads()
#define as_f32(a) __uint_as_float(a)
#define as_u32(x) __float_as_uint(x)
#define as_f64(a) __longlong_as_double((i64)(a))
#define as_u64(x) ((u64)__double_as_longlong(x))
#define whole_32(x) __float2int_rz(x)
#define whole_64(x) __double2int_rz(x)
#define high_product(a, b) __umul64hi(a, b)
#define count_ones(a) __popcll(a)
#define fetch_add(address, a) atomicAdd(address, a)
#define compare_exchange(address, expected, a) atomicCAS(address, expected, a)
#else
#pragma OPENCL FP_CONTRACT OFF
#if F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef char i8;
typedef long i64;
typedef ulong u64;
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define KERNEL_FITTING(groups) KERNEL
#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define GROUP_INDEX ((i64)get_group_id(0))
#define GROUPS ((i64)get_num_groups(0))
#define LOCAL_INDEX ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define as_f32(a) as_float((uint)(a))
#define as_u32(x) as_uint(x)
#define as_f64(a) as_double((ulong)(a))
#define as_u64(x) as_ulong(x)
#define whole_32(x) convert_int_sat(x)
#define whole_64(x) convert_int_sat(x)
#define high_product(a, b) mul_hi((u64)(a), (u64)(b))
#define count_ones(a) ((int)popcount((u64)(a)))
#define fetch_add(address, a) atomic_add(address, a)
#define compare_exchange(address, expected, a) atomic_cmpxchg(address, expected, a)
#endif

typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef float f32;
#if F64
typedef double f64;
#endif

// A group has GROUP threads, and a launch GROUPS groups.
#define THREAD (GROUP_INDEX * GROUP + LOCAL_INDEX)
#define THREADS (GROUPS * GROUP)
// The first element of a Region.
#define START(type, region) ((GLOBAL type *)((region).buffer + (region).origin))
#define UNROLL _Pragma("unroll")

INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }
INLINE i64 greatest(i64 a, i64 b) { return a > b ? a : b; }

// Divides `rest` by `extent` and gives the remainder (Granlund and Montgomery's method).
INLINE i64 coordinate(i64 *rest, i64 extent, u64 multiplier, u64 shift) {
  i64 quotient = (i64)((high_product((u64)*rest, multiplier) + (u64)*rest) >> (int)shift);
  i64 remainder = *rest - quotient * extent;
  *rest = quotient;
  return remainder;
}
