// Finds sums of absolute differences by binary search in sorted coordinates. See add_absolute_sums in point_loops.py.
#include "common.cuh"

// Each thread takes one cluster and row. Neighbours search the same knots, whose upper levels stay in the cache.
template <class T>
__global__ void add_absolute_sums(const T* coordinates, int d, i64 n, const T* knots, const double* costs,
                                  const double* slopes, i64 longest, const i64* sizes, i64 k, double* out) {
  const i64 cluster = global_thread() / n, row = global_thread() % n;
  if (cluster >= k) return;
  const int size = int(sizes[cluster]);
  double sum = 0;
  for (int f = 0; f < d; ++f) {
    const i64 table = (cluster * d + f) * longest;
    const T x = coordinates[f * n + row], *y = knots + table;
    int below = 0;
    for (int length = size; length > 1; length -= length / 2) below += y[below + length / 2] < x ? length / 2 : 0;
    below += y[below] < x;
    // From the knot on the median's side the sum only grows, so nothing cancels.
    const double slope = slopes ? slopes[(cluster * d + f) * (longest + 1) + below] : below - (size - below);
    const int knot = below - (slope > 0);
    sum += costs[table + knot] + slope * (double(x) - y[knot]);
  }
  out[cluster * n + row] += sum;
}
