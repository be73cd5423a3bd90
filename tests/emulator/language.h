// CUDA's keywords, vector types, maths and atomics in plain C++.
#pragma once

#define GM_EMULATED 1
#define GM_DYNAMIC_SHARED(Type, name) Type* name = static_cast<Type*>(emulator::dynamic_shared)

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time, so a static is shared by exactly its threads. `used` keeps its symbol,
// by which the loader finds and poisons it.
#define __shared__ static __attribute__((used))
// To g++ it would promise that nothing else writes there during a barrier.
#define __restrict__

#define VECTOR_TYPES(name, T)                                \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };         \
  struct alignas(16) name##4 { T x, y, z, w; };              \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTOR_TYPES(int, int)
VECTOR_TYPES(uint, unsigned)
VECTOR_TYPES(float, float)
VECTOR_TYPES(double, double)
#undef VECTOR_TYPES

#define MATHS(name, parameters, arguments)                                                \
  inline double name parameters(double) { return __builtin_##name arguments; }            \
  inline float name parameters(float) { return __builtin_##name##f arguments; }           \
  inline float name##f parameters(float) { return __builtin_##name##f arguments; }
#define ONE(T) (T x)
#define TWO(T) (T x, T y)
#define THREE(T) (T x, T y, T z)
MATHS(sqrt, ONE, (x))
MATHS(asin, ONE, (x))
MATHS(fabs, ONE, (x))
MATHS(floor, ONE, (x))
MATHS(ceil, ONE, (x))
MATHS(exp, ONE, (x))
MATHS(exp2, ONE, (x))
MATHS(log, ONE, (x))
MATHS(log2, ONE, (x))
MATHS(log1p, ONE, (x))
MATHS(lgamma, ONE, (x))
MATHS(pow, TWO, (x, y))
MATHS(fmin, TWO, (x, y))
MATHS(fmax, TWO, (x, y))
MATHS(fma, THREE, (x, y, z))
#undef MATHS
#undef ONE
#undef TWO
#undef THREE

// Overloads and not a template, so that mixed types resolve, or fail to, as they do in CUDA.
#define INTEGER_FUNCTIONS(T)                                                                 \
  inline T min(T x, T y) { return y < x ? y : x; }                                           \
  inline T max(T x, T y) { return y > x ? y : x; }                                           \
  inline T atomicMin(T* cell, T x) { T old = *cell; *cell = min(old, x); return old; }       \
  inline T atomicMax(T* cell, T x) { T old = *cell; *cell = max(old, x); return old; }       \
  inline T atomicOr(T* cell, T x) { T old = *cell; *cell = old | x; return old; }            \
  inline T atomicCAS(T* cell, T expected, T x) { T old = *cell; if (old == expected) *cell = x; return old; }
INTEGER_FUNCTIONS(int)
INTEGER_FUNCTIONS(unsigned)
INTEGER_FUNCTIONS(long long)
INTEGER_FUNCTIONS(unsigned long long)
#undef INTEGER_FUNCTIONS

inline float min(float x, float y) { return fmin(x, y); }
inline float max(float x, float y) { return fmax(x, y); }
inline double min(double x, double y) { return fmin(x, y); }
inline double max(double x, double y) { return fmax(x, y); }

// There is none for floats, on purpose: the order of their sums would change from run to run.
inline int atomicAdd(int* cell, int x) { return __sync_fetch_and_add(cell, x); }
inline unsigned atomicAdd(unsigned* cell, unsigned x) { return __sync_fetch_and_add(cell, x); }
inline unsigned long long atomicAdd(unsigned long long* cell, unsigned long long x) {
  return __sync_fetch_and_add(cell, x);
}

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }

template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> T __ldg(const T* cell) { return *cell; }
