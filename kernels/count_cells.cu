// Passes over labels: their range, their cells in a contingency table, and their renumbering.
#include "tables.cuh"

constexpr int LOAD_BYTES = 16;  // The widest load keeps enough bytes in flight to fill the memory bus.
constexpr int MOST_THREADS = 1024;

template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
  T labels[N];
};

// The branch is uniform. Rows of a stack, and slices, need not be aligned.
template <class T, int N>
__device__ __forceinline__ Pack<T, N> load_pack(const T* __restrict__ labels, i64 index) {
  if (reinterpret_cast<u64>(labels) % sizeof(Pack<T, N>) == 0)
    return reinterpret_cast<const Pack<T, N>*>(labels)[index];
  Pack<T, N> pack;
#pragma unroll
  for (int i = 0; i < N; ++i) pack.labels[i] = labels[index * N + i];
  return pack;
}

// Calls visit(cell) for each sample of this block's piece that is on both axes. Null rows read as all 0.
template <class A, class B, class Visit>
__device__ __forceinline__ void for_each_cell(const A* __restrict__ rows, const B* __restrict__ columns, i64 n,
                                              const Table& table, int pieces, Visit visit) {
  constexpr int N = LOAD_BYTES / (sizeof(A) > sizeof(B) ? sizeof(A) : sizeof(B));
  const A row_low = A(table.rows.low);
  const B column_low = B(table.columns.low);
  const u32 height = table.rows.span, width = table.columns.span;
  const auto place = [&](A row_label, B column_label) {
    const A row = row_label - row_low;
    const B column = column_label - column_low;
    if (row < height && column < width) visit(u32(row) * width + u32(column));
  };
  if (rows) rows += table.rows.source * n;
  columns += table.columns.source * n;

  const i64 packs = n / N, piece = blockIdx.x % pieces;
  const i64 share = (packs + piece_threads(pieces) - 1) / piece_threads(pieces) * blockDim.x;
  const i64 stop = min(packs, share * (piece + 1));
  for (i64 index = share * piece + threadIdx.x; index < stop; index += blockDim.x) {
    const Pack<A, N> first = rows ? load_pack<A, N>(rows, index) : Pack<A, N>{};
    const Pack<B, N> second = load_pack<B, N>(columns, index);
#pragma unroll
    for (int i = 0; i < N; ++i) place(first.labels[i], second.labels[i]);
  }
  const i64 leftover = packs * N + threadIdx.x;
  if (piece == 0 && leftover < n) place(rows ? rows[leftover] : A(0), columns[leftover]);
}

// This is a privatised histogram: each thread block counts in shared memory. A small table is held
// `copies` times (a power of two), interleaved, so that lanes which hit the same cell use different banks.
template <class A, class B>
__global__ void __launch_bounds__(MOST_THREADS, 1)
count_in_shared(const A* __restrict__ rows, const B* __restrict__ columns, i64 n,
                const i64* __restrict__ layout, int pieces, int copies, u64* __restrict__ counts) {
  GM_DYNAMIC_SHARED(u32, local);
  const Table table = table_of_block(layout, pieces);
  const int cells = table.rows.span * table.columns.span;
  for (int i = threadIdx.x; i < cells * copies; i += blockDim.x) local[i] = 0;
  __syncthreads();

  u32* own = local + (threadIdx.x & (copies - 1));
  for_each_cell(rows, columns, n, table, pieces, [&](u32 cell) { atomicAdd(own + cell * copies, 1u); });
  __syncthreads();

  for (int cell = threadIdx.x; cell < cells; cell += blockDim.x) {
    u32 count = 0;
    for (int copy = 0; copy < copies; ++copy) count += local[cell * copies + copy];
    if (count) atomicAdd(counts + table.first_key + cell, u64(count));
  }
}

constexpr int CACHE_BITS = 12, CACHE_SLOTS = 1 << CACHE_BITS;
constexpr u32 UNCLAIMED = 0xffffffffu;

// This counts tables that are too large for shared memory. Atomics on one address serialise, so the first cell
// to reach a slot of a direct-mapped cache is counted there. Hot cells, as of giant clusters, tend to come first.
template <class A, class B>
__global__ void __launch_bounds__(MOST_THREADS, 1)
count_in_global(const A* __restrict__ rows, const B* __restrict__ columns, i64 n,
                const i64* __restrict__ layout, int pieces, u64* __restrict__ counts) {
  __shared__ u32 owners[CACHE_SLOTS], cached[CACHE_SLOTS];
  const Table table = table_of_block(layout, pieces);
  counts += table.first_key;
  for (int slot = threadIdx.x; slot < CACHE_SLOTS; slot += blockDim.x) {
    owners[slot] = UNCLAIMED;
    cached[slot] = 0;
  }
  __syncthreads();

  for_each_cell(rows, columns, n, table, pieces, [&](u32 cell) {
    const u32 slot = cell * 2654435761u >> (32 - CACHE_BITS);  // Fibonacci hashing spreads the diagonal.
    const u32 owner = atomicCAS(owners + slot, UNCLAIMED, cell);
    if (owner == cell || owner == UNCLAIMED)
      atomicAdd(cached + slot, 1u);
    else
      atomicAdd(counts + cell, u64(1));
  });
  __syncthreads();

  for (int slot = threadIdx.x; slot < CACHE_SLOTS; slot += blockDim.x)
    if (cached[slot]) atomicAdd(counts + owners[slot], u64(cached[slot]));
}

// A table that is too large to hold densely is counted by sorting these keys and run-length encoding them.
template <class A, class B>
__global__ void write_keys(const A* __restrict__ rows, const B* __restrict__ columns, i64 n,
                           const i64* __restrict__ layout, int pieces, i64* __restrict__ keys) {
  const Table table = table_of_block(layout, pieces);
  for (i64 i = piece_thread(pieces); i < n; i += piece_threads(pieces)) {
    const u64 row = A(rows[table.rows.source * n + i] - A(table.rows.low));
    const u64 column = B(columns[table.columns.source * n + i] - B(table.columns.low));
    const bool inside = row < u64(table.rows.span) && column < u64(table.columns.span);
    keys[blockIdx.x / pieces * n + i] = inside ? table.first_key + i64(row * table.columns.span + column) : -1;
  }
}

// Flipping `sign_bit` orders signed labels as unsigned ones. Each row gets the maximum of its complements and
// its own maximum, so that `bounds` can start at zero.
template <class T>
__global__ void find_bounds(const T* __restrict__ stack, i64 n, T sign_bit, int pieces,
                            u64* __restrict__ bounds) {
  constexpr int N = LOAD_BYTES / sizeof(T);
  const i64 source = blockIdx.x / pieces;
  const T* labels = stack + source * n;
  T low = T(~T(0)), high = 0;
  const auto include = [&](T label) {
    label ^= sign_bit;
    low = label < low ? label : low;
    high = label > high ? label : high;
  };
  for (i64 index = piece_thread(pieces); index < n / N; index += piece_threads(pieces)) {
    const Pack<T, N> pack = load_pack<T, N>(labels, index);
#pragma unroll
    for (int i = 0; i < N; ++i) include(pack.labels[i]);
  }
  if (const i64 leftover = n / N * N + piece_thread(pieces); leftover < n) include(labels[leftover]);

  const u64 complement = warp_max(~u64(low)), greatest = warp_max(u64(high));
  if (threadIdx.x % WARP == 0) {
    atomicMax(bounds + 2 * source, complement);
    atomicMax(bounds + 2 * source + 1, greatest);
  }
}

template <class T>
__global__ void look_up(const T* __restrict__ labels, i64 n, i64 low, const i32* __restrict__ lookup, u64 span,
                        i32* __restrict__ codes) {
  for (i64 i = global_thread(); i < n; i += global_threads()) {
    const T position = labels[i] - T(low);
    codes[i] = position < span ? lookup[position] : -1;
  }
}
