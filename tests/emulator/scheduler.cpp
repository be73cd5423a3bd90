// Runs a grid on one host thread: a block at a time, with one fiber for each CUDA thread.
#include "scheduler.h"

#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <vector>

dim3 threadIdx, blockIdx, blockDim, gridDim;
void* emulator::dynamic_shared;

namespace {
using emulator::Combine;
using emulator::LANES;

constexpr int MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = 128 << 10;
constexpr int POISON = 0xff;  // NaN in every float type, and -1 in every signed integer

enum class Order { forward, reverse, shuffled };
enum class State { ready, at_warp_meeting, at_block_meeting, finished };

struct Span {
  char* start;
  size_t bytes;
};

// Mirrored by _Launch in raw_module.py.
struct Launch {
  void (*kernel)(void** arguments);
  void** arguments;
  const Span* static_shared;
  size_t static_count, dynamic_bytes;
  unsigned blocks, threads;
  Order order;
};

using Context = void* [5];  // what __builtin_setjmp saves

struct Fiber {
  Context context;
  char* stack;
  State state;
  int line;
  Combine combine;
};

Fiber fibers[MOST_THREADS];
void* records[MOST_THREADS];
Context scheduler;
const Launch* current;
std::string error;
std::minstd_rand shuffler;

// swapcontext makes a system call at each switch, so ucontext only starts a fiber and these builtins
// do the rest. GCC requires that the two are in different functions.
[[gnu::noipa]] void jump_to(Context context) { __builtin_longjmp(context, 1); }

[[gnu::noipa]] void suspend(State state, void* record = nullptr, Combine combine = nullptr, int line = 0) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.state = state;
  fiber.line = line;
  fiber.combine = combine;
  records[threadIdx.x] = record;
  if (!__builtin_setjmp(fiber.context)) jump_to(scheduler);
}

// A fiber outlives its block, so that only its first use pays for a stack and a ucontext.
void run_kernels_forever() {
  while (true) {
    current->kernel(current->arguments);
    suspend(State::finished);
  }
}

void start(Fiber& fiber, int thread) {
  static ucontext_t entry;
  fiber.stack = static_cast<char*>(malloc(STACK_BYTES));
  getcontext(&entry);
  entry.uc_stack.ss_sp = fiber.stack;
  entry.uc_stack.ss_size = STACK_BYTES - 64 * thread;  // staggered, or all stacks share a few cache sets
  makecontext(&entry, run_kernels_forever, 0);
  setcontext(&entry);
}

[[gnu::noipa]] void resume(int thread) {
  threadIdx.x = thread;
  if (__builtin_setjmp(scheduler)) return;
  if (fibers[thread].stack) jump_to(fibers[thread].context);
  start(fibers[thread], thread);
}

// After an error, fibers are stuck in the middle of a kernel.
void discard_fibers() {
  for (Fiber& fiber : fibers) {
    free(fiber.stack);
    fiber.stack = nullptr;
  }
}

void abort_thread(const char* reason) {
  error = reason;
  suspend(State::finished);
}

std::vector<int> in_launch_order(int count) {
  std::vector<int> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  if (current->order == Order::reverse) std::reverse(indexes.begin(), indexes.end());
  if (current->order == Order::shuffled) std::shuffle(indexes.begin(), indexes.end(), shuffler);
  return indexes;
}

// Holds the meeting that threads [first, first + count) wait at. False if there is none, or it is broken.
bool hold_meeting(int first, int count, State meeting, const char* broken) {
  Fiber *begin = fibers + first, *end = begin + count;
  const Fiber* waiting = std::find_if(begin, end, [&](const Fiber& fiber) { return fiber.state == meeting; });
  if (waiting == end) return false;
  auto is_there = [&](const Fiber& fiber) {
    return fiber.state == meeting && fiber.line == waiting->line && fiber.combine == waiting->combine;
  };
  if (!std::all_of(begin, end, is_there)) {
    error = "line " + std::to_string(waiting->line) + ": " + broken;
    return false;
  }
  if (waiting->combine) waiting->combine(records + first, count);
  for (Fiber* fiber = begin; fiber != end; ++fiber) fiber->state = State::ready;
  return true;
}

// A warp runs all the way to the next __syncthreads before another starts, and a lane all the way to
// the next warp operation. No legal schedule exposes a missing barrier more.
void run_warp(int warp, const std::vector<int>& lanes) {
  do {
    for (int lane : lanes) {
      if (error.empty() && fibers[LANES * warp + lane].state == State::ready) resume(LANES * warp + lane);
    }
  } while (error.empty() && hold_meeting(LANES * warp, LANES, State::at_warp_meeting,
                                         "a warp operation was not reached by all 32 lanes"));
}

void run_block() {
  const int threads = current->threads, warps = (threads + LANES - 1) / LANES;
  memset(emulator::dynamic_shared, POISON, current->dynamic_bytes);
  for (size_t i = 0; i < current->static_count; ++i) {
    memset(current->static_shared[i].start, POISON, current->static_shared[i].bytes);
  }
  for (int i = 0; i < LANES * warps; ++i) fibers[i].state = i < threads ? State::ready : State::finished;
  do {
    const std::vector<int> lanes = in_launch_order(LANES);
    for (int warp : in_launch_order(warps)) run_warp(warp, lanes);
  } while (error.empty() && hold_meeting(0, threads, State::at_block_meeting,
                                         "__syncthreads was not reached by all threads"));
}

}  // namespace

void emulator::meet_warp(unsigned mask, void* record, Combine combine, int line) {
  if (mask != ~0u) abort_thread("only warp operations on all 32 lanes are emulated");
  suspend(State::at_warp_meeting, record, combine, line);
}

void emulator::meet_block(void* record, Combine combine, int line) {
  suspend(State::at_block_meeting, record, combine, line);
}

void emulator::require_launch_bounds(unsigned most_threads, unsigned) {
  if (blockDim.x > most_threads) abort_thread("the block is larger than __launch_bounds__ allows");
}

// Returns what went wrong, or an empty string.
extern "C" const char* run_grid(const Launch* launch) {
  current = launch;
  error.clear();
  shuffler.seed(launch->blocks);
  gridDim = {launch->blocks, 1, 1};
  blockDim = {launch->threads, 1, 1};
  emulator::dynamic_shared = malloc(launch->dynamic_bytes);  // of exactly this size, for ASan to guard
  for (int block : in_launch_order(launch->blocks)) {
    blockIdx.x = block;
    if (error.empty()) run_block();
  }
  if (!error.empty()) discard_fibers();
  free(emulator::dynamic_shared);
  return error.c_str();
}
