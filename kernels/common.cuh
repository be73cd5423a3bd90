// Types and reductions that all kernels share. No system header exists at run time.
#pragma once

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

[[maybe_unused]] constexpr int WARP = 32;
[[maybe_unused]] constexpr u32 ALL_LANES = 0xffffffffu;

#ifndef GM_EMULATED
#define GM_DYNAMIC_SHARED(Type, name)                         \
  extern __shared__ __align__(16) unsigned char gm_dynamic[]; \
  Type* name = reinterpret_cast<Type*>(gm_dynamic)
#endif

__device__ __forceinline__ i64 global_thread() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ __forceinline__ i64 global_threads() { return i64(gridDim.x) * blockDim.x; }

// A butterfly reduction gives every lane the sum over its aligned group of `width` lanes, in a fixed order.
template <class T>
__device__ __forceinline__ T warp_sum(T value, int width = WARP) {
  for (int step = width / 2; step > 0; step /= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
  return value;
}

template <class T>
__device__ __forceinline__ T warp_max(T value, int width = WARP) {
  for (int step = width / 2; step > 0; step /= 2) value = max(value, __shfl_xor_sync(ALL_LANES, value, step));
  return value;
}
