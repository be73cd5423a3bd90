// Fills Euclidean tiles in float32 on tensor cores, as |x|² + |y|² - 2 x·y about the centre of the columns' cluster.
// Each coordinate is split into two float16 values, which hold 22 of its 24 bits.
#pragma once
#include "tile.cuh"

#if defined(GM_EMULATED) || __CUDA_ARCH__ >= 800
#define GM_HAS_TENSOR_TILES

// Coordinates are below 2^48, so their differences come to under 2^15.
[[maybe_unused]] constexpr float TO_HALF_RANGE = 0x1p-34f;
[[maybe_unused]] constexpr float FAR_AWAY = 1e30f;

// Gives the high halves in x and y and the low ones in z and w, and adds the squares to `norm`.
__device__ __forceinline__ uint4 split(Pack<float> point, Pack<float> scaled_centre, float& norm) {
  float v[4];
#pragma unroll
  for (int e = 0; e < 4; ++e) v[e] = fmaf(point.at[e], TO_HALF_RANGE, -scaled_centre.at[e]);
  norm += fmaf(v[0], v[0], fmaf(v[1], v[1], fmaf(v[2], v[2], v[3] * v[3])));
  const u32 first = pack_halves(v[0], v[1]), second = pack_halves(v[2], v[3]);
  const float2 a = unpack_halves(first), b = unpack_halves(second);
  return {first, second, pack_halves(v[0] - a.x, v[1] - a.y), pack_halves(v[2] - b.x, v[3] - b.y)};
}

// A warp takes 32 rows and all 64 columns. Lane 4 g + t holds rows g, g + 8, g + 16 and g + 24, and columns
// 2 t and 2 t + 1 of each eight.
struct Products {
  float dots[2][8][4], row_norms[4], column_norms[2];

  __device__ __forceinline__ float& dot(int i, int j) { return dots[i / 2][j / 2][i % 2 * 2 + j % 2]; }

  // Both sides order a step's 16 coordinates alike, so a lane may take four neighbouring ones.
  __device__ __forceinline__ void add(const uint4 (&x)[4], const uint4* columns) {
#pragma unroll
    for (int n = 0; n < 8; n += 2) {
      const uint4 y[2] = {columns[WARP * n + threadIdx.x % WARP], columns[WARP * (n + 1) + threadIdx.x % WARP]};
      // Tensor cores truncate their sums, which would bias a long one. So each step starts from zero.
      float partials[4][4] = {};
      // The products are low by high, high by low, then high by high. Four fragments take turns, so none waits.
#pragma unroll
      for (int e = 0; e < 12; ++e) {
        const uint4 upper = x[e % 2 * 2], lower = x[e % 2 * 2 + 1], right = y[e % 4 / 2];
        const u32 x_high[4] = {upper.x, lower.x, upper.y, lower.y}, x_low[4] = {upper.z, lower.z, upper.w, lower.w};
        const u32 y_high[2] = {right.x, right.y}, y_low[2] = {right.z, right.w};
        mma_m16n8k16(partials[e % 4], e / 4 == 0 ? x_low : x_high, e / 4 == 1 ? y_low : y_high);
      }
#pragma unroll
      for (int e = 0; e < 16; ++e) dots[e / 4 % 2][n + e / 8][e % 4] += partials[e / 4][e % 4];
    }
  }
};

__device__ __forceinline__ int tensor_row(u32 thread, int i) {
  return thread / WARP * WARP + thread % WARP / 4 + 8 * i;
}

template <bool IS_ALIGNED>
__device__ __forceinline__ void multiply(const Source<float>& source, Tile<float>& tile, int column, int width,
                                         Products& products) {
  const int d = source.d, thread = fresh_thread_index(), own = (thread & 3) * 4;
  const float* vectors[7];
#pragma unroll
  for (int i = 0; i < 4; ++i) vectors[i] = source.left + i64(tile.rows[tensor_row(thread, i)]) * d;
#pragma unroll
  for (int j = 0; j < 2; ++j) vectors[4 + j] = source.right + i64(column + min((thread >> 2) + 32 * j, width - 1)) * d;
  vectors[6] = source.centres + i64(source.right_codes[column]) * d;
  Pack<float> next[7];
#pragma unroll
  for (int i = 0; i < 7; ++i) next[i] = load_pack<IS_ALIGNED>(vectors[i], own, d);
  for (int low = 0; low < d; low += 16) {
    Pack<float> centre;
#pragma unroll
    for (int e = 0; e < 4; ++e) centre.at[e] = next[6].at[e] * TO_HALF_RANGE;
    uint4 x[4], *columns = tile.halves.columns[low / 16 % 2];  // Double buffering needs one barrier a step.
#pragma unroll
    for (int i = 0; i < 4; ++i) x[i] = split(next[i], centre, products.row_norms[i]);
#pragma unroll
    for (int j = 0; j < 2; ++j) columns[threadIdx.x + ROWS * j] = split(next[4 + j], centre, products.column_norms[j]);
#pragma unroll
    for (int i = 0; i < 7; ++i) next[i] = load_pack<IS_ALIGNED>(vectors[i], low + 16 + own, d);
    __syncthreads();
    products.add(x, columns);
  }
}

// Returns false, to all threads, if some distance was too small beside its norms to keep its digits.
template <bool IS_ALIGNED>
__device__ __forceinline__ bool fill_tensor(const Source<float>& source, Tile<float>& tile, int column, int width) {
  Products products = {};
  multiply<IS_ALIGNED>(source, tile, column, width, products);
#pragma unroll
  for (int j = 0; j < 2; ++j) {
    const int place = threadIdx.x / 4 + 32 * j;
    const float norm = warp_sum(products.column_norms[j], 4);
    if (threadIdx.x % 4 == 0) tile.halves.norms[place] = place < width ? norm : FAR_AWAY;
  }
  __syncthreads();
  // Rounding grows with d. A squared distance below 1 would also feel float16's smallest step.
  const float least_share = fmaxf(1 / 16.f, source.d / 16384.f);
  const int thread = fresh_thread_index(), first = (thread & 3) * 2;
  float worst = FAR_AWAY;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int row = tensor_row(thread, i);
    const int self = tile.rows[row] - column;
    const bool holds_self = self >= 0 && self < width && self % 8 / 2 == first / 2;
    const float row_norm = warp_sum(products.row_norms[i], 4);
    if (holds_self) {
#pragma unroll
      for (int j = 0; j < 16; ++j)
        if (j / 2 * 8 + first + j % 2 == self) products.dot(i, j) = -FAR_AWAY;
    }
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      const int place = j / 2 * 8 + first + j % 2;
      const float norms = row_norm + tile.halves.norms[place], square = fmaf(-2, products.dot(i, j), norms);
      worst = fminf(worst, fmaf(-least_share, norms, square));
      tile.values[place][row] = fast_sqrt(square) * (1 / TO_HALF_RANGE);
    }
    if (holds_self) tile.values[self][row] = 0;
  }
  return !__syncthreads_or(worst < 1);
}
#endif
