// Distances between sparse rows. See sparse_distances in point_loops.py.
#include "common.cuh"

constexpr double CANCELLED = 1e-3;  // Below this share of the two norms, a result has cancelled, and is redone.

struct SparseRow {
  const i32* indexes;
  const double* values;
  i64 size;
};

__device__ __forceinline__ SparseRow row_of(const i64* starts, const i32* indexes, const double* values, i64 row) {
  return {indexes + starts[row], values + starts[row], starts[row + 1] - starts[row]};
}

__device__ __forceinline__ double term(double gap, int p) { return p == 2 ? gap * gap : fabs(gap); }

__device__ double by_merging(SparseRow x, SparseRow y, int p) {
  double total = 0;
  for (i64 i = 0, j = 0; i < x.size || j < y.size;) {
    const bool takes_x = j == y.size || (i < x.size && x.indexes[i] <= y.indexes[j]);
    const bool takes_y = i == x.size || (j < y.size && y.indexes[j] <= x.indexes[i]);
    total += term((takes_x ? x.values[i] : 0) - (takes_y ? y.values[j] : 0), p);
    i += takes_x, j += takes_y;
  }
  return total;
}

// Each thread block takes one row. Only the features that two rows share make their distance less than the
// sum of their norms. A feature lists each column once, so taking features in turn needs no atomics.
__global__ void sparse_distances(const i64* left_starts, const i32* left_indexes, const double* left_values,
                                 const i64* rows, const i64* right_starts, const i32* right_indexes,
                                 const double* right_values, const i64* feature_starts, const i32* feature_indexes,
                                 const double* feature_values, const double* norms, i64 n, int p, bool root,
                                 double* out) {
  const SparseRow x = row_of(left_starts, left_indexes, left_values, rows[blockIdx.x]);
  double *shared = out + blockIdx.x * n, norm = 0;
  for (i64 column = threadIdx.x; column < n; column += blockDim.x) shared[column] = 0;
  for (i64 i = 0; i < x.size; ++i) {
    const SparseRow users = row_of(feature_starts, feature_indexes, feature_values, x.indexes[i]);
    const double a = x.values[i];
    norm += term(a, p);
    __syncthreads();
    for (i64 j = threadIdx.x; j < users.size; j += blockDim.x) {
      const double b = users.values[j];
      shared[users.indexes[j]] += p == 2 ? 2 * a * b : fabs(a) + fabs(b) - fabs(a - b);
    }
  }
  __syncthreads();
  for (i64 column = threadIdx.x; column < n; column += blockDim.x) {
    const double both = norm + norms[column];
    double distance = both - shared[column];
    if (distance < CANCELLED * both)
      distance = by_merging(x, row_of(right_starts, right_indexes, right_values, column), p);
    shared[column] = root ? sqrt(distance) : distance;
  }
}
