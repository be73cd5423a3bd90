// Finds the expectation of log(b / z), where z is the overlap of random sets of a and b out of n samples that both
// hold one given sample: z - 1 is hypergeometric. Its probabilities are built outwards from the mode, from
// ratios of neighbours, and divided by their sum. Unlike log-gamma, that loses no digits as n grows.
#include "tables.cuh"

constexpr double NEGLIGIBLE = 1e-19;       // A walk stops at this share of the mode's probability.
constexpr double REACH = 10;               // A normal density is negligible at this many standard deviations.
constexpr double LONG_WALK = 64 * 64;      // From this variance on, a warp shares a walk.
constexpr double HUGE_VARIANCE = 1 << 28;  // From here, the third term of the Taylor series is below rounding.

struct Overlap {
  i64 n, a, b;

  // This is right to within one. It counts from the nearer end, where a double is precise enough.
  __device__ i64 mode() const {
    const i64 small = min(a, b), large = max(a, b);
    const i64 estimate =
        large > n / 2 ? small - i64(double(n - large) / n * small) : i64(double(large) / n * small) + 1;
    return max(estimate, max(a - (n - b), i64(1)));
  }
  __device__ double variance() const { return double(a) / n * b * (double(n - a) / n) * (double(n - b) / n); }
  __device__ bool can_be(i64 z) const { return z >= 1 && z >= a - (n - b) && z <= a && z <= b; }

  // Returns P(z) / P(z - step), for a possible z and a step of 1 or -1.
  __device__ double ratio(i64 z, int step) const {
    const i64 upper = step > 0 ? z : z + 1;
    const double rise = double(a - upper + 1) * double(b - upper + 1);
    const double fall = double(upper - 1) * double(n - a - b + upper);
    return step > 0 ? rise / fall : fall / rise;
  }
};

struct Stretch {
  double total = 0, weights = 0, last = 1;
};

// Walks up to `length` steps on from z, with weights relative to that of z.
__device__ __forceinline__ Stretch walk(const Overlap& overlap, i64 z, int step, i64 length) {
  Stretch stretch;
  for (i64 taken = 0; taken < length && stretch.last >= NEGLIGIBLE; ++taken) {
    z += step;
    stretch.last *= overlap.can_be(z) ? overlap.ratio(z, step) : 0.0;
    if (stretch.last > 0) stretch.total += stretch.last * log_ratio(overlap.b, z);
    stretch.weights += stretch.last;
  }
  return stretch;
}

__device__ __forceinline__ double expectation_by_thread(const Overlap& overlap) {
  const i64 mode = overlap.mode();
  const Stretch up = walk(overlap, mode, 1, overlap.n), down = walk(overlap, mode, -1, overlap.n);
  return (log_ratio(overlap.b, mode) + up.total + down.total) / (1 + up.weights + down.weights);
}

// Lanes take consecutive stretches. A prefix product of the lanes' last weights anchors each.
__device__ __forceinline__ double expectation_by_warp(const Overlap& overlap) {
  const int lane = threadIdx.x % WARP;
  const i64 mode = overlap.mode(), length = i64(REACH * sqrt(overlap.variance()) / WARP) + 1;
  double total = 0, weights = 0;
  for (int step = -1; step <= 1; step += 2) {
    double reached = 1;
    for (i64 offset = lane * length; reached >= NEGLIGIBLE; offset += WARP * length) {
      const Stretch stretch = walk(overlap, mode + step * offset, step, length);
      double product = stretch.last;
      for (int distance = 1; distance < WARP; distance *= 2) {
        const double earlier = __shfl_up_sync(ALL_LANES, product, distance);
        if (lane >= distance) product *= earlier;
      }
      const double before = __shfl_up_sync(ALL_LANES, product, 1);
      const double anchor = reached * (lane ? before : 1.0);
      total += anchor * stretch.total;
      weights += anchor * stretch.weights;
      reached *= __shfl_sync(ALL_LANES, product, WARP - 1);
    }
  }
  return (log_ratio(overlap.b, mode) + warp_sum(total)) / (1 + warp_sum(weights));
}

__device__ __forceinline__ double expectation_by_series(const Overlap& overlap) {
  const double others = double(overlap.b - 1) / (overlap.n - 1), mean = 1 + (overlap.a - 1) * others;
  return log1p((overlap.n - overlap.a) * others / mean) + overlap.variance() / (2 * mean * mean);
}

// Each thread block takes one item (n, a, start, stop). Short walks take a thread each, and long ones a warp.
__global__ void expected_log_ratios(const i64* __restrict__ items, const i64* __restrict__ sizes,
                                    const double* __restrict__ weights, double* __restrict__ results) {
  const i64* item = items + 4 * i64(blockIdx.x);
  const i64 n = item[0], a = item[1], start = item[2], stop = item[3];
  double total = 0;
  bool has_long_walks = false;
  for (i64 j = start + threadIdx.x; j < stop; j += blockDim.x) {
    const Overlap overlap{n, a, sizes[j]};
    if (overlap.variance() < LONG_WALK)
      total += weights[j] * expectation_by_thread(overlap);
    else
      has_long_walks = true;
  }
  if (__syncthreads_or(has_long_walks)) {
    for (i64 j = start + threadIdx.x / WARP; j < stop; j += blockDim.x / WARP) {
      const Overlap overlap{n, a, sizes[j]};
      if (overlap.variance() < LONG_WALK) continue;
      const bool is_huge = overlap.variance() > HUGE_VARIANCE;
      const double expectation = is_huge ? expectation_by_series(overlap) : expectation_by_warp(overlap);
      if (threadIdx.x % WARP == 0) total += weights[j] * expectation;
    }
  }
  total = block_total(total);
  if (threadIdx.x == 0) results[blockIdx.x] = total;
}
