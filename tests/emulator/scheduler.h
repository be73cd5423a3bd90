// What compiled kernels may ask of the scheduler. Like the kernels, it includes no system header.
#pragma once

struct dim3 {
  unsigned x, y, z;
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr int LANES = 32;

// Runs once when a warp or a block has met. It reads and updates the record that each thread brought.
using Combine = void (*)(void* const* records, int count);

// Suspend this thread until its whole warp, or block, has reached the same line.
void meet_warp(unsigned mask, void* record, Combine combine, int line);
void meet_block(void* record, Combine combine, int line);

// Stands for __launch_bounds__, at the top of a kernel's body.
void require_launch_bounds(unsigned most_threads, unsigned least_blocks = 0);

extern void* dynamic_shared;

}  // namespace emulator
