// Builds a tree over points in two or three dimensions, and interpolates on its boxes. Each thread block takes
// one task. tree_loops.py says what each kernel computes.
#include "common.cuh"

[[maybe_unused]] constexpr int THREADS = 128, MOST_NODES = 12;

// The thread block is one warp.
template <class T>
__global__ void bounding_boxes(const T* points, int d, const i64* tasks, double* boxes) {
  const i64 start = tasks[2 * i64(blockIdx.x)], stop = tasks[2 * i64(blockIdx.x) + 1];
  for (int axis = 0; axis < d; ++axis) {
    T low = points[start * d + axis], high = low;
    for (i64 row = start + threadIdx.x; row < stop; row += WARP) {
      low = fmin(low, points[row * d + axis]);
      high = fmax(high, points[row * d + axis]);
    }
    low = -warp_max(-low), high = warp_max(high);
    if (threadIdx.x == 0) boxes[2 * i64(blockIdx.x) * d + axis] = low, boxes[(2 * i64(blockIdx.x) + 1) * d + axis] = high;
  }
}

template <class T>
__global__ void morton_keys(const T* points, int d, const i64* tasks, const double* frames, int bits, int row_bits,
                            i64* keys) {
  const i64* task = tasks + 4 * i64(blockIdx.x);
  const double* frame = frames + task[2] * (d + 1);
  for (i64 row = task[0] + threadIdx.x; row < task[1]; row += blockDim.x) {
    i64 key = task[2] << (d * bits + row_bits) | row;
    for (int axis = 0; axis < d; ++axis) {
      const i64 cell = i64(fmin((points[row * d + axis] - frame[axis]) * frame[d], double((1 << bits) - 1)));
      for (int bit = 0; bit < bits; ++bit) key |= (cell >> bit & 1) << (row_bits + d * bit + axis);
    }
    keys[task[3] + row - task[0]] = key;
  }
}

// Holds a grid, and the Lagrange bases of one point for each thread. A grid in two dimensions takes the last
// two of three axes, and the first then has the single basis 1.
struct Bases {
  double nodes[3][MOST_NODES], weights[3][MOST_NODES], units[3];
  double at[3][MOST_NODES][THREADS + 1];  // Padding each line avoids bank conflicts.

  template <class T>
  __device__ __forceinline__ void read_grid(const T* grid, int d, int degree) {
    const int axis = threadIdx.x / degree, j = threadIdx.x % degree, own = 3 - d + axis;
    const int stride = own == 2 ? 1 : own == 1 ? degree : degree * degree;
    if (axis < d) nodes[own][j] = grid[j * stride * d + axis];
    __syncthreads();
    if (axis < d) {
      const double unit = 1 / (nodes[own][degree - 1] - nodes[own][0]);
      double product = 1;
      for (int other = 0; other < degree; ++other)
        if (other != j) product *= (nodes[own][j] - nodes[own][other]) * unit;
      weights[own][j] = 1 / product;
      if (j == 0) units[own] = unit;
    }
    __syncthreads();
  }

  // Prefix and suffix products need no division, and so no special case for a point that is a node.
  template <class T>
  __device__ __forceinline__ void evaluate(const T* point, int d, int degree, double factor) {
    at[0][0][threadIdx.x] = 1;
    for (int axis = 3 - d; axis < 3; ++axis) {
      const double x = point[axis - (3 - d)];
      double running = axis == 2 ? factor : 1;
      for (int j = 0; j < degree; ++j) {
        at[axis][j][threadIdx.x] = running * weights[axis][j];
        running *= (x - nodes[axis][j]) * units[axis];
      }
      running = 1;
      for (int j = degree - 1; j >= 0; --j) {
        at[axis][j][threadIdx.x] *= running;
        running *= (x - nodes[axis][j]) * units[axis];
      }
    }
  }
};

// Each thread first takes a point, and then sums the bases of all points for its own share of the grid.
template <class T>
__global__ void __launch_bounds__(THREADS) anterpolate(const T* points, int d, const i64* tasks, int degree, double* weights) {
  __shared__ Bases bases;
  const i64* task = tasks + 5 * i64(blockIdx.x);
  const int size = degree * degree * (d == 3 ? degree : 1);
  bases.read_grid(points + task[0] * d, d, degree);
  for (int field = 1; field < 5; field += 2) {
    for (i64 first = task[field]; first < task[field + 1]; first += THREADS) {
      const int count = int(min(i64(THREADS), task[field + 1] - first));
      if (threadIdx.x < count) bases.evaluate(points + (first + threadIdx.x) * d, d, degree, weights[first + threadIdx.x]);
      __syncthreads();
      for (int node = threadIdx.x; node < size; node += THREADS) {
        const int a = node / degree / degree, b = node / degree % degree, c = node % degree;
        double sum = 0;
        for (int i = 0; i < count; ++i) sum += bases.at[0][a][i] * bases.at[1][b][i] * bases.at[2][c][i];
        weights[task[0] + node] += sum;
      }
      __syncthreads();
    }
  }
}

template <class T>
__global__ void __launch_bounds__(THREADS)
    interpolate(const T* points, int d, const i64* tasks, const i64* rows, int degree, double* values) {
  __shared__ Bases bases;
  const i64* task = tasks + 3 * i64(blockIdx.x);
  const double* known = values + task[0];
  bases.read_grid(points + rows[task[0]] * d, d, degree);
  for (i64 place = task[1] + threadIdx.x; place < task[2]; place += THREADS) {
    bases.evaluate(points + rows[place] * d, d, degree, 1);
    double sum = 0;
    for (int ab = 0; ab < degree * (d == 3 ? degree : 1); ++ab) {
      double line = 0;
      for (int c = 0; c < degree; ++c) line += known[ab * degree + c] * bases.at[2][c][threadIdx.x];
      sum += line * bases.at[0][ab / degree][threadIdx.x] * bases.at[1][ab % degree][threadIdx.x];
    }
    values[place] += sum;
  }
}
