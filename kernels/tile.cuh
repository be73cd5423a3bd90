// A tile of values in shared memory, and where they come from. One block takes one work item.
#pragma once
#include "ptx.cuh"

// A method fills a tile. Euclidean distances are SQUARED with `takes_root`, or TENSOR for widths that are a
// multiple of four, or RAGGED_TENSOR for the others.
enum Method { SQUARED, MANHATTAN, CHEBYSHEV, MINKOWSKI, PRODUCT, ARC, BLOCK, TENSOR, RAGGED_TENSOR };

// Each row of a tile has a thread. Several thread blocks share a multiprocessor, and hide each other's loads.
constexpr int ROWS = 128;

// Rows and columns number under 2^31 - 128, and so take one register each.
struct Item {
  int row_start, row_stop, column_start, column_stop;
  i64 out, extra;
};

template <class T>
struct Source {
  const T *left, *right, *left_low, *right_low, *centres;
  const i32* right_codes;
  int d;
  double p;
  bool takes_root;
  const float* floats;  // A BLOCK has either these or the doubles.
  const double* doubles;
  i64 row_stride, column_stride;
  const i64 *columns, *diagonal;
};

// Every tile kernel starts with these. They are no struct, so that the launcher can check each.
#define TILE_PARAMETERS                                                                                \
  const T *left, const T *right, const T *left_low, const T *right_low, const T *centres,              \
      const i32 *right_codes, int d, double p, bool takes_root, const float *strided_floats,           \
      const double *strided_doubles, i64 row_stride, i64 column_stride, const i64 *block_columns,      \
      const i64 *diagonal, const i64 *rows, const i64 *items
#define TILE_SOURCE                                                                                    \
  Source<T> {                                                                                          \
    left, right, left_low, right_low, centres, right_codes, d, p, takes_root, strided_floats,          \
        strided_doubles, row_stride, column_stride, block_columns, diagonal                            \
  }

// A pack holds as many values as one vector load moves.
template <class T>
struct __align__(16) Pack {
  static constexpr int SIZE = 16 / sizeof(T);
  T at[SIZE];
};

template <class T>
struct __align__(16) Tile {
  static constexpr int COLUMNS = 256 / sizeof(T);  // With the operands, this is under the 48 KB of any card.
  static constexpr int DEPTH = 64 / sizeof(T);
  static constexpr int PADDING = Pack<T>::SIZE;  // Padding each line avoids bank conflicts.

  T values[COLUMNS][ROWS + PADDING];
  union {
    struct {
      T left[DEPTH][ROWS + PADDING], right[DEPTH][COLUMNS + PADDING];
    } operands;
    struct {
      uint4 columns[2][4 * COLUMNS];
      float norms[COLUMNS];
    } halves;
  };
  i32 rows[ROWS];  // Spare ones repeat the last.

  __device__ __forceinline__ void set_rows(const i64* indexes, int count) {
    __syncthreads();
    const int thread = fresh_thread_index();
    rows[thread] = i32(indexes[min(thread, count - 1)]);
    __syncthreads();
  }
};

template <class T>
__device__ __forceinline__ Pack<T>& pack_at(T& first) {
  return reinterpret_cast<Pack<T>&>(first);
}

// Loads the coordinates from f on, with zeros past d. Whole packs are aligned only if d is a multiple of their size.
template <bool IS_ALIGNED, class T>
__device__ __forceinline__ Pack<T> load_pack(const T* vector, int f, int d) {
  Pack<T> pack = {};
  if constexpr (IS_ALIGNED) {
    if (f < d) pack = *reinterpret_cast<const Pack<T>*>(vector + f);
  } else {
#pragma unroll
    for (int e = 0; e < Pack<T>::SIZE; ++e)
      if (f + e < d) pack.at[e] = vector[f + e];
  }
  return pack;
}

__device__ __forceinline__ float root(float x) { return fast_sqrt(x); }
__device__ __forceinline__ double root(double x) { return sqrt(x); }
