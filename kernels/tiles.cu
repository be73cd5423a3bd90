// Reduces tiles, so that no distance reaches device memory. reductions.py says what each kernel computes.
// After a tile is filled, each thread walks along one of its rows.
#include "fill.cuh"
#include "tensor.cuh"

[[maybe_unused]] constexpr int FARTHEST = 1, RATIO = 2, REACH = 3;  // These are the numbers of Rule in work.py.
[[maybe_unused]] constexpr int LONGEST_RUN = 32, LEVELS = 6;

// The launch bounds ask for as many thread blocks on a multiprocessor as spill no registers.
template <class T>
constexpr int BLOCKS = sizeof(T) == 8 ? 2 : 3;
#if __CUDA_ARCH__ <= 900
[[maybe_unused]] constexpr int TENSOR_BLOCKS = 3;
#else
[[maybe_unused]] constexpr int TENSOR_BLOCKS = 2;
#endif

template <class T>
__device__ __forceinline__ T infinity() { return T(__longlong_as_double(0x7ffLL << 52)); }

// This is a thread's row in one tile of an item. A thread past the last row repeats it and writes nothing.
struct Row {
  int first, count;
  bool is_real;
  int position;  // This indexes `rows`.
  i64 place;     // This indexes the results.
};

template <class T, class Body>
__device__ __forceinline__ void for_rows(const Item& item, const i64* rows, Tile<T>& tile, Body body) {
  for (int first = item.row_start; first < item.row_stop; first += ROWS) {
    const int count = min(ROWS, item.row_stop - first);
    const int position = first + min(int(threadIdx.x), count - 1);
    tile.set_rows(rows + first, count);
    body(Row{first, count, int(threadIdx.x) < count, position, item.out + position - item.row_start});
  }
}

// Calls `visit(column, value)` along this thread's row.
template <int METHOD, class T, class Visit>
__device__ __forceinline__ void for_values(const Source<T>& source, const Item& item, Tile<T>& tile, Visit visit,
                                           const T* origin = nullptr) {
  for (int column = item.column_start; column < item.column_stop; column += Tile<T>::COLUMNS) {
    const int width = min(Tile<T>::COLUMNS, item.column_stop - column);
    fill<METHOD>(source, tile, column, width, origin);
#pragma unroll 2
    for (int j = 0; j < width; ++j) visit(column + j, tile.values[j][threadIdx.x]);
  }
}

// The item lives in shared memory, to leave the registers to the tiles.
__device__ __forceinline__ const Item& own_item(const i64* items) {
  __shared__ Item item;
  const i64* fields = items + 6 * i64(blockIdx.x);
  if (threadIdx.x == 0) item = {int(fields[0]), int(fields[1]), int(fields[2]), int(fields[3]), fields[4], fields[5]};
  __syncthreads();
  return item;
}

// Sums in float32 stay short: there are four, of at most 16 values each.
template <class T>
__device__ __forceinline__ double row_sum(const Tile<T>& tile, int width) {
  T partials[4] = {};
  if (width == Tile<T>::COLUMNS) {
#pragma unroll
    for (int j = 0; j < Tile<T>::COLUMNS; ++j) partials[j % 4] += tile.values[j][threadIdx.x];
  } else {
#pragma unroll 1
    for (int j = 0; j < width; j += 4) {
#pragma unroll
      for (int e = 0; e < 4; ++e)
        if (j + e < width) partials[e] += tile.values[j + e][threadIdx.x];
    }
  }
  return double((partials[0] + partials[1]) + (partials[2] + partials[3]));
}

// Neighbouring threads share a column, and each gets its whole sum.
template <class T>
__device__ __forceinline__ double column_sum(Tile<T>& tile, int count) {
  constexpr int SHARERS = ROWS / Tile<T>::COLUMNS, SIZE = Pack<T>::SIZE, OWN = ROWS / SHARERS;
  const u32 thread = fresh_thread_index();
  const int first = thread % SHARERS * OWN;
  T* values = tile.values[thread / SHARERS] + first;
  Pack<T> partials = {};
  if (count == ROWS) {
#pragma unroll
    for (int i = 0; i < OWN; i += SIZE) {
      // Sharers start on different banks.
      const Pack<T> pack = pack_at(values[(i + first / 4) % OWN]);
#pragma unroll
      for (int e = 0; e < SIZE; ++e) partials.at[e] += pack.at[e];
    }
  } else {
#pragma unroll 1
    for (int i = 0; i < min(OWN, count - first); i += SIZE) {
#pragma unroll
      for (int e = 0; e < SIZE; ++e)
        if (first + i + e < count) partials.at[e] += values[i + e];
    }
  }
  T sum = 0;
#pragma unroll
  for (int e = 0; e < SIZE; e += 2) sum += partials.at[e] + partials.at[e + 1];
  return double(warp_sum(sum, SHARERS));
}

// Sums in float32 stay short, as in `row_sum`.
template <class T>
__device__ __forceinline__ double weighted_row_sum(const Tile<T>& tile, int width, const T* weights) {
  const u32 thread = fresh_thread_index();
  T partials[4] = {};
#pragma unroll 1
  for (int j = 0; j < width; j += 4) {
#pragma unroll
    for (int e = 0; e < 4; ++e)
      if (j + e < width) partials[e] += tile.values[j + e][thread] * __ldg(weights + j + e);
  }
  return double((partials[0] + partials[1]) + (partials[2] + partials[3]));
}

template <int METHOD, bool WEIGHTED, class T>
__device__ __forceinline__ void add_sums(const Source<T> source, const i64* rows, const i64* items, double* out,
                                         bool mirrored, [[maybe_unused]] const T* weights) {
  constexpr int COLUMNS = Tile<T>::COLUMNS, SHARERS = ROWS / COLUMNS;
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  [[maybe_unused]] int patience = 2;  // Data that keep failing on tensor cores stop trying them.
  for_rows(item, rows, tile, [&](const Row& row) {
    double sum = 0;
    for (int column = mirrored ? max(item.column_start, row.first) : item.column_start; column < item.column_stop;
         column += COLUMNS) {
      const int width = min(COLUMNS, item.column_stop - column);
      bool is_filled = false;
#ifdef GM_HAS_TENSOR_TILES
      if constexpr (METHOD >= TENSOR) {
        is_filled = patience > 0 && fill_tensor<METHOD == TENSOR>(source, tile, column, width);
        patience = min(patience + (is_filled ? 1 : -1), 16);
      }
#endif
      if (!is_filled) fill<METHOD>(source, tile, column, width);
      if constexpr (WEIGHTED) sum += weighted_row_sum(tile, width, weights + column);
      else sum += row_sum(tile, width);
      if (mirrored && column + width > row.first + row.count) {
        if constexpr (WEIGHTED) {
          const int thread = fresh_thread_index();
          const T weight = weights[row.first + min(thread, row.count - 1)];
#pragma unroll 2
          for (int j = 0; j < width; ++j) tile.values[j][thread] *= weight;
          __syncthreads();
        }
        const double mirror = column_sum(tile, row.count);
        const int thread = fresh_thread_index(), j = u32(thread) / SHARERS;
        if (thread % SHARERS == 0 && j < width && column + j >= row.first + row.count)
          out[item.extra + column + j - item.column_start] += mirror;
      }
    }
    const int thread = fresh_thread_index();
    if (thread < row.count) out[item.out + (row.first - item.row_start + thread)] += sum;
  });
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, METHOD >= TENSOR ? TENSOR_BLOCKS : BLOCKS<T>)
    tile_sums(TILE_PARAMETERS, double* out, bool mirrored) {
  add_sums<METHOD, false>(TILE_SOURCE, rows, items, out, mirrored, static_cast<const T*>(nullptr));
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, METHOD >= TENSOR ? TENSOR_BLOCKS : 2)
    tile_weighted_sums(TILE_PARAMETERS, double* out, bool mirrored, const T* weights) {
  add_sums<METHOD, true>(TILE_SOURCE, rows, items, out, mirrored, weights);
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, 2)
    tile_range_sums(TILE_PARAMETERS, const i64* ranges, const T* weights, double* out) {
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  for_rows(item, rows, tile, [&](const Row& row) {
    double sum = 0;
    const i64* range = ranges + 2 * item.extra;
    for (i64 left_over = item.column_stop - item.column_start; left_over > 0; range += 2) {
      const int start = int(range[0]), stop = int(range[1]);
      for (int column = start; column < stop; column += Tile<T>::COLUMNS) {
        const int width = min(Tile<T>::COLUMNS, stop - column);
        fill<METHOD>(TILE_SOURCE, tile, column, width);
        sum += weighted_row_sum(tile, width, weights + column);
      }
      left_over -= stop - start;
    }
    if (row.is_real) out[row.place] += sum;
  });
}

// Each thread halves its own row of a stretch level by level, so no barrier is needed.
template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, BLOCKS<T>)
    tile_spread(TILE_PARAMETERS, const i64* edges, const i32* runs, double* out, i64 stride, const T* weights) {
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  for_rows(item, rows, tile, [&](const Row& row) {
    for (int column = item.column_start; column < item.column_stop; column += Tile<T>::COLUMNS) {
      const int width = min(Tile<T>::COLUMNS, item.column_stop - column);
      fill<METHOD>(TILE_SOURCE, tile, column, width);
      for (int j = 0; weights && j < width; ++j) tile.values[j][threadIdx.x] *= weights[column + j];
      for (int base = 0; base < width && row.is_real; base += LONGEST_RUN) {
        const i64* edge = edges + i64(column + base) / LONGEST_RUN * LEVELS * 2;
        auto value = [&](int j) -> T& { return tile.values[base + j][threadIdx.x]; };
        for (int count = min(LONGEST_RUN, width - base); count > 0; count /= 2, edge += 2) {
          for (i64 i = edge[0]; i < edge[1]; ++i) out[row.place + runs[i] / LONGEST_RUN * stride] += value(runs[i] % LONGEST_RUN);
          for (int j = 0; j < count / 2; ++j) value(j) = value(2 * j) + value(2 * j + 1);
        }
      }
    }
  });
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, 2)
    tile_fold(TILE_PARAMETERS, const i32* labels, const i32* closes, const double* shares, double* sums, i64 n,
              i32* nearest, const T* weights) {
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  for_rows(item, rows, tile, [&](const Row& row) {
    const i32 label = labels[row.position];
    double running = row.is_real ? sums[row.place] : 0, best = row.is_real ? sums[2 * n + row.place] : 0;
    i32 winner = -1;
    T partial = 0;
    for_values<METHOD>(TILE_SOURCE, item, tile, [&](int column, T value) {
      const i32 cluster = closes[column];
      partial += weights ? value * weights[column] : value;
      if (cluster >= 0 || column % 16 == 0) running += partial, partial = 0;
      if (cluster < 0) return;
      if (cluster == label && row.is_real) sums[n + row.place] = running;
      if (cluster != label && running * shares[cluster] < best) best = running * shares[cluster], winner = cluster;
      running = 0;
    });
    if (row.is_real) sums[row.place] = running + partial;
    if (row.is_real && winner >= 0) sums[2 * n + row.place] = best, nearest[row.place] = winner;
  });
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, BLOCKS<T>)
    tile_least(TILE_PARAMETERS, int rule, const i32* row_labels, const i32* column_labels, const T* row_weights,
               const T* column_weights, double* least, i32* columns) {
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  for_rows(item, rows, tile, [&](const Row& row) {
    const i32 label = row_labels[row.position];
    const T weight = rule >= RATIO ? row_weights[row.position] : T(0);
    T best = infinity<T>();
    i32 winner = -1;
    for (int first = item.column_start; first < item.column_stop; first += Tile<T>::COLUMNS) {
      const int width = min(Tile<T>::COLUMNS, item.column_stop - first);
      fill<METHOD>(TILE_SOURCE, tile, first, width);
#pragma unroll 2
      for (int column = first; column < first + width; ++column) {
        const T value = tile.values[column - first][threadIdx.x];
        T score = -value;
        if (rule == RATIO) score = value == 0 ? T(0) : value / (weight + column_weights[column]);
        else if (rule == REACH) score = fmax(value, fmax(weight, column_weights[column]));
        else if (rule != FARTHEST) score = value + column_weights[column];
        if ((column_labels[column] == label) == (rule == FARTHEST) && score < best) best = score, winner = column;
      }
      if (rule == REACH && !__syncthreads_or(fmax(weight, column_weights[first + width - 1]) < best)) break;
    }
    if (row.is_real) least[row.place] = best, columns[row.place] = winner;
  });
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, BLOCKS<T>)
    tile_inverse_powers(TILE_PARAMETERS, int exponent, bool is_halved, T zero, T least_ratio, double* out, i64 n) {
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  for_rows(item, rows, tile, [&](const Row& row) {
    T nearest = T(sizeof(T) == 4 ? 0x1p127 : 0x1p1023);
    double sum = 0;
    auto value = [&](int j) { return tile.values[j][threadIdx.x] > zero ? tile.values[j][threadIdx.x] : infinity<T>(); };
    // This is exponentiation by squaring, from the exponent's highest bit down.
    auto term = [&](T distance) {
      const T ratio = fmax(nearest / distance, least_ratio), base = is_halved ? sqrt(ratio) : ratio;
      T result = base;
#pragma unroll 1
      for (int bit = 30 - __clz(exponent); bit >= 0; --bit) result *= exponent >> bit & 1 ? result * base : result;
      return result;
    };
    for (int column = item.column_start; column < item.column_stop; column += Tile<T>::COLUMNS) {
      const int width = min(Tile<T>::COLUMNS, item.column_stop - column);
      fill<METHOD>(TILE_SOURCE, tile, column, width);
      const T before = nearest;
      T partial = 0;
#pragma unroll 2
      for (int j = 0; j < width; ++j) nearest = fmin(nearest, value(j));
#pragma unroll 2
      for (int j = 0; j < width; ++j) partial += term(value(j));
      sum = sum * term(before) + partial;
    }
    if (row.is_real) out[row.place] = nearest, out[n + row.place] = sum;
  });
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, BLOCKS<T>)
    tile_select(TILE_PARAMETERS, const i32* row_labels, const i32* column_labels, const T* bias, const T* limits,
                bool* mask, i64 stride) {
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  for_rows(item, rows, tile, [&](const Row& row) {
    const i32 label = row_labels[row.position];
    const T limit = limits[row.position];
    for_values<METHOD>(TILE_SOURCE, item, tile, [&](int column, T value) {
      const int j = column - item.column_start;
      const bool passes = (value + __ldg(bias + item.extra + j) <= limit) & (__ldg(column_labels + column) != label);
      if (row.is_real) mask[row.place + j * stride] = passes;
    });
  });
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, BLOCKS<T>) tile_store(TILE_PARAMETERS, T* out, i64 stride) {
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  for_rows(item, rows, tile, [&](const Row& row) {
    for_values<METHOD>(TILE_SOURCE, item, tile, [&](int column, T value) {
      if (row.is_real) out[row.place + (column - item.column_start) * stride] = value;
    });
  });
}

template <class T, int METHOD>
__global__ void __launch_bounds__(ROWS, BLOCKS<T>)
    tile_quadratic(TILE_PARAMETERS, const T* origins, const T* linear, double* out, i64 n) {
  __shared__ Tile<T> tile;
  const Item& item = own_item(items);
  for_rows(item, rows, tile, [&](const Row& row) {
    const T* x = left + i64(tile.rows[threadIdx.x]) * d;
    double form = 0, length = 0;
    T form_partial = 0, length_partial = 0;
    auto visit = [&](int column, T value) {
      const T u = x[column - item.column_start] - origins[column];
      form_partial += u * (value - linear[column]), length_partial += u * u;
      if (column % 16 == 0) form += form_partial, length += length_partial, form_partial = length_partial = 0;
    };
    for_values<METHOD>(TILE_SOURCE, item, tile, visit, origins + item.column_start);
    if (row.is_real) out[row.place] = form + form_partial, out[n + row.place] = length + length_partial;
  });
}
