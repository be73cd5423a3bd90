// Euclidean tiles in float32 on tensor cores, as |x|² + |y|² - 2 x·y about the centre of the columns' cluster.
// Each coordinate is split into two float16 values, which hold 22 of its 24 bits.
#pragma once
#include "tile.cuh"

#if defined(GM_EMULATED) || __CUDA_ARCH__ >= 800
#define GM_HAS_TENSOR_TILES

constexpr float TO_HALF_RANGE = 0x1p-34f;  // coordinates are below 2^48, so differences come to under 2^15
constexpr float FAR_AWAY = 1e30f;

// Coordinates f to f + 3, with zeros past d.
__device__ __forceinline__ float4 load_four(const float* vector, int f, int d) {
  if (d % 4 == 0) return f < d ? *reinterpret_cast<const float4*>(vector + f) : float4{};
  return {f < d ? vector[f] : 0, f + 1 < d ? vector[f + 1] : 0, f + 2 < d ? vector[f + 2] : 0,
          f + 3 < d ? vector[f + 3] : 0};
}

// Gives the high halves in x and y and the low ones in z and w, and adds the squares to `norm`.
__device__ __forceinline__ uint4 split(float4 point, float4 scaled_centre, float& norm) {
  const float a = fmaf(point.x, TO_HALF_RANGE, -scaled_centre.x), b = fmaf(point.y, TO_HALF_RANGE, -scaled_centre.y);
  const float c = fmaf(point.z, TO_HALF_RANGE, -scaled_centre.z), e = fmaf(point.w, TO_HALF_RANGE, -scaled_centre.w);
  norm += fmaf(a, a, fmaf(b, b, fmaf(c, c, e * e)));
  const u32 first = pack_halves(a, b), second = pack_halves(c, e);
  const float2 ab = unpack_halves(first), ce = unpack_halves(second);
  return {first, second, pack_halves(a - ab.x, b - ab.y), pack_halves(c - ce.x, e - ce.y)};
}

// A warp takes 32 rows and all 64 columns. Lane 4 g + t holds rows g, g + 8, g + 16 and g + 24, and columns
// 2 t and 2 t + 1 of each eight.
struct Products {
  float dots[2][8][4], row_norms[4], column_norms[2];

  __device__ __forceinline__ float& dot(int i, int j) { return dots[i / 2][j / 2][i % 2 * 2 + j % 2]; }

  // Both sides order a step's 16 coordinates alike, so a lane may take four neighbouring ones.
  __device__ __forceinline__ void add(const uint4 (&x)[4], const uint4* columns) {
#pragma unroll
    for (int n = 0; n < 8; ++n) {
      const uint4 y = columns[WARP * n + threadIdx.x % WARP];
      const u32 y_high[2] = {y.x, y.y}, y_low[2] = {y.z, y.w};
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        const uint4 upper = x[2 * m], lower = x[2 * m + 1];
        const u32 x_high[4] = {upper.x, lower.x, upper.y, lower.y}, x_low[4] = {upper.z, lower.z, upper.w, lower.w};
        // Tensor cores truncate their sums, which would bias a long one. So each step starts from zero.
        float part[4] = {};
        mma_m16n8k16(part, x_low, y_high);
        mma_m16n8k16(part, x_high, y_low);
        mma_m16n8k16(part, x_high, y_high);
#pragma unroll
        for (int e = 0; e < 4; ++e) dots[m][n][e] += part[e];
      }
    }
  }
};

__device__ __forceinline__ int tensor_row(int i) { return threadIdx.x / WARP * WARP + threadIdx.x % WARP / 4 + 8 * i; }

__device__ __forceinline__ void multiply(const Source<float>& source, Tile<float>& tile, i64 column, int width,
                                         Products& products) {
  const int d = source.d, own = threadIdx.x % 4 * 4;
  const float* vectors[7];
#pragma unroll
  for (int i = 0; i < 4; ++i) vectors[i] = source.left + i64(tile.rows[tensor_row(i)]) * d;
#pragma unroll
  for (int j = 0; j < 2; ++j) vectors[4 + j] = source.right + (column + min(int(threadIdx.x) / 4 + 32 * j, width - 1)) * d;
  vectors[6] = source.centres + i64(source.right_codes[column]) * d;
  float4 next[7];
#pragma unroll
  for (int i = 0; i < 7; ++i) next[i] = load_four(vectors[i], own, d);
  for (int low = 0; low < d; low += 16) {
    const float4 centre = {next[6].x * TO_HALF_RANGE, next[6].y * TO_HALF_RANGE, next[6].z * TO_HALF_RANGE,
                           next[6].w * TO_HALF_RANGE};
    uint4 x[4], *columns = tile.halves.columns[low / 16 % 2];  // two buffers, so one barrier a step
#pragma unroll
    for (int i = 0; i < 4; ++i) x[i] = split(next[i], centre, products.row_norms[i]);
#pragma unroll
    for (int j = 0; j < 2; ++j) columns[threadIdx.x + ROWS * j] = split(next[4 + j], centre, products.column_norms[j]);
#pragma unroll
    for (int i = 0; i < 7; ++i) next[i] = load_four(vectors[i], low + 16 + own, d);
    __syncthreads();
    products.add(x, columns);
  }
}

// Returns false, to all threads, if some distance was too small beside its norms to keep its digits.
__device__ __forceinline__ bool fill_tensor(const Source<float>& source, Tile<float>& tile, i64 column, int width) {
  Products products = {};
  multiply(source, tile, column, width, products);
#pragma unroll
  for (int j = 0; j < 2; ++j) {
    const int place = threadIdx.x / 4 + 32 * j;
    const float norm = warp_sum(products.column_norms[j], 4);
    if (threadIdx.x % 4 == 0) tile.halves.norms[place] = place < width ? norm : FAR_AWAY;
  }
  __syncthreads();
  // Rounding grows with d. A squared distance below 1 would also feel float16's smallest step.
  const float least_share = fmaxf(1 / 16.f, source.d / 16384.f);
  const int first = threadIdx.x % 4 * 2;
  float worst = FAR_AWAY;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int row = tensor_row(i);
    const i64 self = tile.rows[row] - column;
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
