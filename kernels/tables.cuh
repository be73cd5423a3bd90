// A batch of contingency tables, as gpumetrics/_backends/label_loops.py defines it.
#pragma once
#include "common.cuh"

// Labels are read as unsigned: subtracting `low` modulo their width is then right for signed ones too,
// and one comparison with `span` checks both ends.
struct Axis {
  i64 source, low, span, noise;
};

struct Table {
  Axis rows, columns;
  i64 first_key, first_margin, first_slot, end_slot;
};
static_assert(sizeof(Table) == 12 * sizeof(i64), "one row of a layout");

// Each table is shared by `pieces` consecutive blocks.
__device__ __forceinline__ Table table_of_block(const i64* layout, int pieces) {
  return reinterpret_cast<const Table*>(layout)[blockIdx.x / pieces];
}
__device__ __forceinline__ i64 piece_thread(int pieces) {
  return i64(blockIdx.x % pieces) * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ i64 piece_threads(int pieces) { return i64(pieces) * blockDim.x; }

// Gives the first thread the sum over a thread block of whole warps, in a fixed order.
template <class T>
__device__ __forceinline__ T block_total(T value) {
  __shared__ T of_warp[WARP];
  value = warp_sum(value);
  __syncthreads();  // The previous call may still be reading.
  if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = value;
  __syncthreads();
  if (threadIdx.x == 0)
    for (int warp = 1; warp < blockDim.x / WARP; ++warp) value += of_warp[warp];
  return value;
}

// Returns log(whole / part), to full relative precision even where the two are close.
__device__ __forceinline__ double log_ratio(i64 whole, i64 part) {
  return log1p(double(whole - part) / double(part));
}
