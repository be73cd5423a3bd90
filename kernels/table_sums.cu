// Passes over the cells and margins of contingency tables. Dense tables pass null for their keys.
#include "tables.cuh"

// label_loops.py has the same numbers. A total of the columns follows that of the rows, so `+ side` selects one.
enum Total { SAMPLES, ROW_NOISE, COLUMN_NOISE, CELL_PAIRS, ROW_PAIRS, COLUMN_PAIRS, ROWS, COLUMNS, N_TOTALS };
enum Sum { LOG_B_OVER_Z, LOG_A_OVER_Z, Z_OVER_B, Z_OVER_A, LOG_N_OVER_A, LOG_N_OVER_B, N_SUMS };

struct Cell {
  i64 row, column;
};

__device__ __forceinline__ Cell cell_at(const Table& table, const i64* keys, i64 slot) {
  const u64 offset = (keys ? keys[slot] : slot) - table.first_key;
  const i64 row = offset / u64(table.columns.span);
  return {row, i64(offset) - row * table.columns.span};
}

// This is warp aggregation: neighbouring cells mostly share their row, and then one atomic serves them all.
__device__ __forceinline__ void add_to_margin(u64* sizes, i64 position, u64 count) {
  if (__all_sync(ALL_LANES, position == __shfl_sync(ALL_LANES, position, 0))) {
    count = warp_sum(count);
    if (threadIdx.x % WARP != 0) return;
  }
  if (count) atomicAdd(sizes + position, count);
}

__device__ __forceinline__ void add_to_total(u64* total, u64 value) {
  value = block_total(value);
  if (threadIdx.x == 0 && value) atomicAdd(total, value);
}

__global__ void sum_margins(const i64* __restrict__ layout, int pieces, const i64* __restrict__ counts,
                            const i64* __restrict__ keys, u64* __restrict__ margins, u64* __restrict__ totals) {
  const Table table = table_of_block(layout, pieces);
  u64* sizes = margins + table.first_margin;
  const i64 thread = piece_thread(pieces), threads = piece_threads(pieces), lane = threadIdx.x % WARP;
  u64 samples = 0, pairs = 0;
  // Whole warps stay in the loop, for the shuffles. Lanes past the end add 0 to the last cell.
  for (i64 slot = table.first_slot + thread; slot - lane < table.end_slot; slot += threads) {
    const u64 count = slot < table.end_slot ? counts[slot] : 0;
    if (!__any_sync(ALL_LANES, count != 0)) continue;
    const Cell cell = cell_at(table, keys, min(slot, table.end_slot - 1));
    add_to_margin(sizes, cell.row, count);
    add_to_margin(sizes + table.rows.span, cell.column, count);
    samples += count;
    if (cell.row != table.rows.noise && cell.column != table.columns.noise) pairs += count * (count - 1);
  }
  totals += i64(blockIdx.x / pieces) * N_TOTALS;
  add_to_total(totals + SAMPLES, samples);
  add_to_total(totals + CELL_PAIRS, pairs);
}

// Moves noise from the margins to the totals, and adds up what is left.
__global__ void total_margins(const i64* __restrict__ layout, int pieces, u64* __restrict__ margins,
                              u64* __restrict__ totals) {
  const Table table = table_of_block(layout, pieces);
  totals += i64(blockIdx.x / pieces) * N_TOTALS;
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const Axis axis = side ? table.columns : table.rows;
    u64* sizes = margins + table.first_margin + side * table.rows.span;
    u64 pairs = 0, occupied = 0;
    for (i64 position = piece_thread(pieces); position < axis.span; position += piece_threads(pieces)) {
      const u64 size = sizes[position];
      if (position == axis.noise) {
        totals[ROW_NOISE + side] = size;
        sizes[position] = 0;
      } else {
        pairs += size * (size - 1);
        occupied += size > 0;
      }
    }
    add_to_total(totals + ROW_PAIRS + side, pairs);
    add_to_total(totals + ROWS + side, occupied);
  }
}

// Writes the largest cell of each column to its place among the margins. Noise samples are alone in their cells.
__global__ void find_largest(const i64* __restrict__ layout, int pieces, const i64* __restrict__ counts,
                             const i64* __restrict__ keys, u64* __restrict__ largest) {
  const Table table = table_of_block(layout, pieces);
  largest += table.first_margin + table.rows.span;
  for (i64 slot = table.first_slot + piece_thread(pieces); slot < table.end_slot; slot += piece_threads(pieces)) {
    const u64 count = counts[slot];
    if (count == 0) continue;
    const Cell cell = cell_at(table, keys, slot);
    if (cell.column != table.columns.noise)
      atomicMax(largest + cell.column, cell.row == table.rows.noise ? u64(1) : count);
  }
}

__global__ void total_largest(const i64* __restrict__ layout, int pieces, const u64* __restrict__ largest,
                              u64* __restrict__ totals) {
  const Table table = table_of_block(layout, pieces);
  largest += table.first_margin + table.rows.span;
  u64 sum = 0;
  for (i64 column = piece_thread(pieces); column < table.columns.span; column += piece_threads(pieces))
    sum += largest[column];
  add_to_total(totals + blockIdx.x / pieces, sum);
}

// Each block writes its own sums, for the host to add in a fixed order.
__global__ void sum_ratios(const i64* __restrict__ layout, int pieces, const i64* __restrict__ counts,
                           const i64* __restrict__ keys, const i64* __restrict__ margins,
                           const i64* __restrict__ samples, double* __restrict__ results) {
  const Table table = table_of_block(layout, pieces);
  const i64 *sizes = margins + table.first_margin, height = table.rows.span, n = samples[blockIdx.x / pieces];
  const i64 thread = piece_thread(pieces), threads = piece_threads(pieces);
  double sums[N_SUMS] = {};
  for (i64 slot = table.first_slot + thread; slot < table.end_slot; slot += threads) {
    const i64 count = counts[slot];
    if (count == 0) continue;
    const Cell cell = cell_at(table, keys, slot);
    const i64 row_size = sizes[cell.row], column_size = sizes[height + cell.column];
    const i64 z = row_size && column_size ? count : 1;  // A noise sample is alone in its cell.
    const i64 a = max(row_size, i64(1)), b = max(column_size, i64(1));
    sums[LOG_B_OVER_Z] += count * log_ratio(b, z);
    sums[LOG_A_OVER_Z] += count * log_ratio(a, z);
    sums[Z_OVER_B] += count * (double(z) / b);
    sums[Z_OVER_A] += count * (double(z) / a);
  }
  for (i64 position = thread; position < height + table.columns.span; position += threads) {
    const i64 size = sizes[position];
    const double term = size ? size * log_ratio(n, size) : 0.0;
    sums[LOG_N_OVER_A] += position < height ? term : 0.0;
    sums[LOG_N_OVER_B] += position < height ? 0.0 : term;
  }
#pragma unroll
  for (int which = 0; which < N_SUMS; ++which) {
    const double sum = block_total(sums[which]);
    if (threadIdx.x == 0) results[i64(blockIdx.x) * N_SUMS + which] = sum;
  }
}
