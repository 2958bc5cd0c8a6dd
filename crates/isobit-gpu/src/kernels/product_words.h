// The words that the kernels of products add to the prelude's.
#ifdef __CUDACC__
// A kernel that may take the registers that RESIDENT groups on a multiprocessor leave it.
#define RESIDENT_KERNEL extern "C" __global__ __launch_bounds__(GROUP, RESIDENT) void
#define ALIGNED(bytes) __align__(bytes)
#define u64_pair ulonglong2
#else
#define RESIDENT_KERNEL KERNEL
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define u64_pair ulong2
#endif

// A vector has RUN numbers, which is 16 bytes of `real`.
#if RUN == 4
#define UNPACK(to, from) ((to)[0] = (from).x, (to)[1] = (from).y, (to)[2] = (from).z, (to)[3] = (from).w)
#define PACK(to, from) ((to).x = (from)[0], (to).y = (from)[1], (to).z = (from)[2], (to).w = (from)[3])
#else
#define UNPACK(to, from) ((to)[0] = (from).x, (to)[1] = (from).y)
#define PACK(to, from) ((to).x = (from)[0], (to).y = (from)[1])
#endif

#if PACKING == 4
// The word of four of the bytes of `low` and `high`. Each hexadecimal digit of `digits` names one.
INLINE u32 pick_bytes(u32 low, u32 high, const u32 digits) {
  u32 word = 0;
#if DP4A || TENSOR
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "r"(digits));
#else
  UNROLL for (int byte = 0; byte < 4; byte++) {
    const u32 digit = digits >> 4 * byte & 7;
    word |= ((digit < 4 ? low : high) >> digit % 4 * 8 & 255) << 8 * byte;
  }
#endif
  return word;
}
#endif
