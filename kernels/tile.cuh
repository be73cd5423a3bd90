// A tile of values in shared memory, and where they come from. One block takes one work item.
#pragma once
#include "ptx.cuh"

// The first five and PRODUCT are Norm's numbers in work.py. EUCLIDEAN is SQUARED with `takes_root`.
constexpr int SQUARED = 0, MANHATTAN = 2, CHEBYSHEV = 3, MINKOWSKI = 4, PRODUCT = 5, BLOCK = 6, TENSOR = 7;

// One thread per row of the tile. Four such blocks fit on a multiprocessor and hide each other's loads.
constexpr int ROWS = 128;

struct Item {
  i64 row_start, row_stop, column_start, column_stop, out, extra;
};

template <class T>
struct Source {
  const T *left, *right, *left_low, *right_low, *centres;
  const i32* right_codes;
  int d;
  double p;
  bool takes_root;
  const float* floats;  // a BLOCK has these or doubles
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

// As many values as one instruction moves.
template <class T>
struct __align__(16) Pack {
  static constexpr int SIZE = 16 / sizeof(T);
  T at[SIZE];
};

template <class T>
struct __align__(16) Tile {
  static constexpr int COLUMNS = 256 / sizeof(T);  // with the operands, under the 48 KB that any card allows
  static constexpr int DEPTH = 64 / sizeof(T);
  static constexpr int PADDING = Pack<T>::SIZE;  // moves each line to other banks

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
  i32 rows[ROWS];  // spare ones repeat the last

  __device__ __forceinline__ void set_rows(const i64* indexes, int count) {
    __syncthreads();
    rows[threadIdx.x] = i32(indexes[min(int(threadIdx.x), count - 1)]);
    __syncthreads();
  }
};

template <class T>
__device__ __forceinline__ Pack<T>& pack_at(T& first) {
  return reinterpret_cast<Pack<T>&>(first);
}

__device__ __forceinline__ float root(float x) { return fast_sqrt(x); }
__device__ __forceinline__ double root(double x) { return sqrt(x); }
