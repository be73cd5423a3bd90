// Fills a tile by direct differences, which cannot cancel, or from a matrix. Every fill ends on a barrier.
#pragma once
#include "tile.cuh"

// This many coordinates are summed at a time, and those sums are added by Kahan summation. Beside a large
// float term, many small ones could otherwise all round the same way.
[[maybe_unused]] constexpr int CHUNK = 64;

template <int METHOD, class T>
__device__ __forceinline__ T step(T partial, T x, T y) {
  if constexpr (METHOD == MANHATTAN) return partial + fabs(x - y);
  else if constexpr (METHOD == CHEBYSHEV) return fmax(partial, fabs(x - y));
  else if constexpr (METHOD == PRODUCT) return fma(x, y, partial);
  else return fma(x - y, x - y, partial);
}

// Copies coordinates `low` to `low + DEPTH` of the rows, less `origin` if there is one, and of the columns.
// Four threads share a vector, and each has all its loads in flight at once.
template <bool IS_ALIGNED, class T>
__device__ __forceinline__ void stage(const Source<T>& source, Tile<T>& tile, int column, int width, int low,
                                      const T* origin) {
  constexpr int SIZE = Pack<T>::SIZE, STRIDE = ROWS / 4, OWN_COLUMNS = Tile<T>::COLUMNS / STRIDE;
  const int thread = fresh_thread_index(), f = (thread & 3) * SIZE, first = thread >> 2, d = source.d;
  Pack<T> x[4], y[OWN_COLUMNS], shift = {};
#pragma unroll
  for (int i = 0; i < 4; ++i)
    x[i] = load_pack<IS_ALIGNED>(source.left + i64(tile.rows[first + STRIDE * i]) * d, low + f, d);
#pragma unroll
  for (int j = 0; j < OWN_COLUMNS; ++j)
    y[j] = load_pack<IS_ALIGNED>(source.right + i64(column + min(first + STRIDE * j, width - 1)) * d, low + f, d);
  if (origin) shift = load_pack<IS_ALIGNED>(origin, low + f, d);
  __syncthreads();
#pragma unroll
  for (int e = 0; e < SIZE; ++e) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      tile.operands.left[f + e][first + STRIDE * i] = origin ? x[i].at[e] - shift.at[e] : x[i].at[e];
#pragma unroll
    for (int j = 0; j < OWN_COLUMNS; ++j) tile.operands.right[f + e][first + STRIDE * j] = y[j].at[e];
  }
  __syncthreads();
}

// This is register tiling: a thread keeps 8 rows by an eighth of the columns, for 32 operations on each load.
template <int METHOD, class T>
__device__ __forceinline__ void fill_direct(const Source<T>& source, Tile<T>& tile, int column, int width,
                                            const T* origin) {
  constexpr int SIZE = Pack<T>::SIZE, PACKS = 8 / SIZE, OWN = Tile<T>::COLUMNS / 8, DEPTH = Tile<T>::DEPTH;
  const int row = threadIdx.x % 16 * SIZE, first = threadIdx.x / 16 * OWN;
  Pack<T> sums[OWN][PACKS] = {};
  for (int base = 0; base < source.d; base += CHUNK) {
    for (int low = base; low < min(base + CHUNK, source.d); low += DEPTH) {
      if (source.d % SIZE == 0) stage<true>(source, tile, column, width, low, origin);
      else stage<false>(source, tile, column, width, low, origin);
      const int depth = first < width ? min(DEPTH, source.d - low) : 0;
#pragma unroll 4
      for (int f = 0; f < depth; ++f) {
        Pack<T> x[PACKS], y[OWN / SIZE];
#pragma unroll
        for (int i = 0; i < PACKS; ++i) x[i] = pack_at(tile.operands.left[f][row + 16 * SIZE * i]);
#pragma unroll
        for (int j = 0; j < OWN / SIZE; ++j) y[j] = pack_at(tile.operands.right[f][first + SIZE * j]);
#pragma unroll
        for (int e = 0; e < 8 * OWN; ++e) {
          T& sum = sums[e / 8][e % 8 / SIZE].at[e % SIZE];
          sum = step<METHOD>(sum, x[e % 8 / SIZE].at[e % SIZE], y[e / 8 / SIZE].at[e / 8 % SIZE]);
        }
      }
    }
    auto take_in = [&](auto finish) {
#pragma unroll
      for (int e = 0; e < OWN * PACKS; ++e) {
        Pack<T>& place = pack_at(tile.values[first + e / PACKS][row + 16 * SIZE * (e % PACKS)]);
        Pack<T> total = {};
        if (base > 0) total = place;
#pragma unroll
        for (int i = 0; i < SIZE; ++i) {
          T& partial = sums[e / PACKS][e % PACKS].at[i];
          const T before = total.at[i];
          total.at[i] = finish(METHOD == CHEBYSHEV ? fmax(partial, before) : partial + before, before, partial);
        }
        place = total;
      }
    };
    if (base + CHUNK >= source.d) {
      take_in([&](T total, T, T&) { return METHOD == SQUARED && source.takes_root ? root(total) : total; });
      break;
    }
    take_in([](T total, T before, T& partial) {
      partial = METHOD == CHEBYSHEV ? T(0) : partial - (total - before);  // This is Kahan's compensation.
      return total;
    });
  }
  __syncthreads();
}

// Divides by the largest difference first, so that no power overflows or underflows. The powers cost far
// more than the loads, so nothing is staged.
template <class T>
__device__ __forceinline__ void fill_powers(const Source<T>& source, Tile<T>& tile, int column, int width) {
  const i64 x = i64(tile.rows[threadIdx.x]) * source.d;
  const T p = T(source.p);
  __syncthreads();
  for (int j = 0; j < width; ++j) {
    const i64 y = i64(column + j) * source.d;
    auto gap = [&](int f) {
      const T difference = source.left[x + f] - source.right[y + f];
      return fabs(source.left_low ? difference + (source.left_low[x + f] - source.right_low[y + f]) : difference);
    };
    T largest = 0;
    for (int f = 0; f < source.d; ++f) largest = fmax(largest, gap(f));
    T sum = 0, lost = 0;
    for (int f = 0; f < source.d && largest > 0; ++f) {
      const T share = gap(f) / largest, term = lost + (p == 2 ? share * share : exp2(p * log2(share)));
      lost = term - ((sum + term) - sum), sum += term;  // This is Kahan summation.
    }
    tile.values[j][threadIdx.x] = largest * (p == 2 ? sqrt(sum) : exp2(log2(sum) / p));
  }
  __syncthreads();
}

// The arc is ill-conditioned in a chord that is nearly a diameter, so there the chord to the antipode gives it.
template <class T>
__device__ __forceinline__ void fill_arcs(const Source<T>& source, Tile<T>& tile, int column, int width) {
  const T* x = source.left + i64(tile.rows[threadIdx.x]) * 3;
  const T x0 = x[0], x1 = x[1], x2 = x[2], diameter = 2 * T(source.p);
  __syncthreads();
  for (int j = 0; j < width; ++j) {
    const T* y = source.right + i64(column + j) * 3;
    const T near = (x0 - y[0]) * (x0 - y[0]) + (x1 - y[1]) * (x1 - y[1]) + (x2 - y[2]) * (x2 - y[2]);
    const T far = (x0 + y[0]) * (x0 + y[0]) + (x1 + y[1]) * (x1 + y[1]) + (x2 + y[2] - diameter) * (x2 + y[2] - diameter);
    const T angle = asin(sqrt(fmin(near, far)) * (1 / diameter));
    tile.values[j][threadIdx.x] = diameter * (near <= far ? angle : T(1.5707963267948966) - angle);
  }
  __syncthreads();
}

template <class T>
__device__ __forceinline__ void fill_block(const Source<T>& source, Tile<T>& tile, int column, int width) {
  // Neighbouring threads take whichever direction is nearer to contiguous.
  const bool by_column = source.column_stride < source.row_stride;
  __syncthreads();
#pragma unroll 4
  for (int e = threadIdx.x; e < ROWS * Tile<T>::COLUMNS; e += ROWS) {
    const int i = by_column ? e / Tile<T>::COLUMNS : e % ROWS, j = by_column ? e % Tile<T>::COLUMNS : e / ROWS;
    if (j < width) {
      const i64 row = tile.rows[i], place = source.columns[column + j];
      const i64 at = row * source.row_stride + place * source.column_stride;
      const T value = source.floats ? float_to_double(source.floats[at]) : source.doubles[at];
      tile.values[j][i] = place == source.diagonal[row] ? T(0) : value;
    }
  }
  __syncthreads();
}

template <int METHOD, class T>
__device__ __forceinline__ void fill(const Source<T>& source, Tile<T>& tile, int column, int width,
                                     const T* origin = nullptr) {
  if constexpr (METHOD == BLOCK) fill_block(source, tile, column, width);
  else if constexpr (METHOD == ARC) fill_arcs(source, tile, column, width);
  else if constexpr (METHOD == MINKOWSKI) fill_powers(source, tile, column, width);
  else fill_direct<METHOD >= TENSOR ? SQUARED : METHOD>(source, tile, column, width, origin);
}
