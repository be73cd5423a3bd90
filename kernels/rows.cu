// Single passes over the rows of X, in float64. point_loops.py says what each kernel computes.
// A row goes to `lanes` neighbouring threads, a power of two, so that narrow rows waste none of a warp.
#include "ptx.cuh"

struct Half {
  u16 bits;
};

template <class E>
__device__ __forceinline__ double widen(E value) { return double(value); }
__device__ __forceinline__ double widen(float value) { return float_to_double(value); }
__device__ __forceinline__ double widen(Half value) { return half_to_float(value.bits); }

#define MATRIX_PARAMETERS const E *strided_x, i64 row_stride, i64 column_stride, int d, int lanes
#define X_AT(row, f) widen(strided_x[(row) * row_stride + (f) * column_stride])

__device__ __forceinline__ i64 own_row(int lanes) { return global_thread() >> (__ffs(lanes) - 1); }
__device__ __forceinline__ int own_lane(int lanes) { return threadIdx.x & (lanes - 1); }

template <class E, class T>
__global__ void scaled_rows(MATRIX_PARAMETERS, const i64* rows, i64 n, double scale, T* __restrict__ out, int width) {
  const i64 i = own_row(lanes);
  if (i >= n) return;
  const i64 row = rows[i];
#pragma unroll 4
  for (int f = own_lane(lanes); f < width; f += lanes) out[i * width + f] = f < d ? T(X_AT(row, f) * scale) : T(0);
}

// Returns the rounding error of a - b, by TwoSum.
__device__ __forceinline__ double two_sum_error(double a, double b) {
  const double kept = (a - b) - a;
  return (a - ((a - b) - kept)) - (b + kept);
}

template <class E>
__global__ void unit_rows(MATRIX_PARAMETERS, i64 n, bool centred, bool low_words, double* out, bool* is_empty) {
  const i64 row = min(own_row(lanes), n - 1);  // Spare threads take part in the sums, and write nothing.
  const int lane = own_lane(lanes);
  // Values are halved only where their differences could overflow, since halving rounds subnormals.
  const double half = centred && fabs(X_AT(row, 0)) > 1 ? 0.5 : 1, base = centred ? X_AT(row, 0) * half : 0;
  auto value = [&](int f) { return X_AT(row, f) * half - base; };
  double largest = 0, mean = 0, squares = 0;
  for (int f = lane; f < d; f += lanes) largest = fmax(largest, fabs(value(f)));
  largest = warp_max(largest, lanes);
  const double unit = largest > 0 ? largest : 1;
  for (int f = lane; f < d && centred; f += lanes) mean += value(f) / unit;
  mean = warp_sum(mean, lanes) / d;
  for (int f = lane; f < d; f += lanes) {
    const double share = value(f) / unit - mean;
    squares += share * share;
  }
  squares = warp_sum(squares, lanes);
  if (own_row(lanes) >= n) return;
  const double scale = squares > 0 ? 1 / sqrt(squares) : 0;
  for (int f = lane; f < d; f += lanes) {
    const double share = value(f) / unit, rounded = (share - mean) * scale;
    out[row * d + f] = rounded;
    if (!low_words) continue;
    const double lost = (fma(-share, unit, value(f)) + two_sum_error(X_AT(row, f) * half, base)) / unit;
    out[row * d + f] = fma(share - mean, scale, -rounded) + (lost + two_sum_error(share, mean)) * scale;
  }
  if (lane == 0) is_empty[row] = largest == 0;
}

// A warp sums `lanes` coordinates over one piece of a cluster. `bounds` holds where each of the k clusters
// starts, in rows and then in pieces. Without `order` the rows are sorted, and without `anchors` those are 0.
template <class E>
__global__ void piece_sums(MATRIX_PARAMETERS, const i64* order, const i64* bounds, int k, int length,
                           const double* anchors, const double* weights, double* out) {
  const i64* first_pieces = bounds + k + 1;
  const int chunks = (d + lanes - 1) / lanes;
  const i64 piece = global_thread() / WARP / chunks;
  if (piece >= first_pieces[k]) return;
  int cluster = 0;
  for (int span = k; span > 1; span -= span / 2) cluster += first_pieces[cluster + span / 2] <= piece ? span / 2 : 0;
  const i64 start = bounds[cluster] + (piece - first_pieces[cluster]) * length;
  const int count = int(min(i64(length), bounds[cluster + 1] - start));
  const int f = int(global_thread() / WARP % chunks) * lanes + own_lane(lanes), sharer = threadIdx.x % WARP / lanes;
  double sum = 0;
  if (f < d) {
    const double anchor = anchors ? anchors[i64(cluster) * d + f] : 0;
    const int step = WARP / lanes;
    int i = sharer;
    // Eight loads are in flight, to cover the latency of rows that lie far apart.
    for (; i + 7 * step < count; i += 8 * step) {
      i64 rows[8];
      E values[8];
#pragma unroll
      for (int e = 0; e < 8; ++e) rows[e] = order ? order[start + i + e * step] : start + i + e * step;
#pragma unroll
      for (int e = 0; e < 8; ++e) values[e] = strided_x[rows[e] * row_stride + f * column_stride];
#pragma unroll
      for (int e = 0; e < 8; ++e) sum += (widen(values[e]) - anchor) * (weights ? weights[rows[e]] : 1);
    }
    for (; i < count; i += step) {
      const i64 row = order ? order[start + i] : start + i;
      sum += (X_AT(row, f) - anchor) * (weights ? weights[row] : 1);
    }
  }
  for (int step = lanes; step < WARP; step *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, step);
  if (f < d && sharer == 0) out[piece * d + f] = sum;
}

// Goes through the rows by cluster, so that each centroid stays in the first-level cache. Without the launch
// bounds, the compiler saves registers by waiting for each load in turn.
template <class E>
__global__ void __launch_bounds__(256, 3) radii(MATRIX_PARAMETERS, const i64* order, i64 n, const i32* sorted_codes, const double* anchors,
                      const double* offsets, double* out) {
  const i64 i = min(own_row(lanes), n - 1), row = order[i], centroid = i64(sorted_codes[i]) * d;
  const E* x = strided_x + row * row_stride;
  const double *anchor = anchors + centroid, *offset = offsets + centroid;
  const i64 step = lanes * column_stride;
  constexpr int BATCH = 16;  // This many loads are in flight.
  auto squares_over = [&](double unit) {
    double sum = 0;
    for (int low = own_lane(lanes); low < d; low += BATCH * lanes) {
      E values[BATCH] = {};
      const E* next = x + low * column_stride;
#pragma unroll
      for (int e = 0; e < BATCH; ++e)
        if (low + e * lanes < d) values[e] = *next, next += step;
#pragma unroll
      for (int e = 0; e < BATCH; ++e) {
        const int f = low + e * lanes;
        const double gap = f < d ? (widen(values[e]) - anchor[f] - offset[f]) * unit : 0;
        sum += gap * gap;
      }
    }
    return warp_sum(sum, lanes);
  };
  double squares = squares_over(1);
  const double unit = squares >= 1e280 ? 0x1p-600 : squares <= 1e-280 ? 0x1p600 : 1;
  if (__ballot_sync(ALL_LANES, unit != 1)) squares = squares_over(unit);
  if (own_row(lanes) < n && own_lane(lanes) == 0) out[row] = sqrt(squares) / unit;
}
