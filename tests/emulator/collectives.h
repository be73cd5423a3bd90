// Barriers, shuffles and votes. Each thread brings a record to a meeting, which fills in its result.
#pragma once

namespace emulator {

template <class T>
struct Shuffle {
  T offered, received;
  int source;

  static void combine(void* const* records, int count) {
    for (int lane = 0; lane < count; ++lane) {
      auto& own = *static_cast<Shuffle*>(records[lane]);
      own.received = static_cast<Shuffle*>(records[own.source])->offered;
    }
  }
};

template <class T>
T shuffle(unsigned mask, T value, int source, int line) {
  Shuffle<T> record{value, value, source};
  meet_warp(mask, &record, Shuffle<T>::combine, line);
  return record.received;
}

inline void combine_bits(void* const* records, int count) {
  unsigned bits = 0;
  for (int i = 0; i < count; ++i) bits |= *static_cast<unsigned*>(records[i]);
  for (int i = 0; i < count; ++i) *static_cast<unsigned*>(records[i]) = bits;
}

inline int lane() { return threadIdx.x % LANES; }

}  // namespace emulator

// Threads that wait at different lines have diverged.
#define CALLER int line = __builtin_LINE()

inline void __syncthreads(CALLER) { emulator::meet_block(nullptr, nullptr, line); }
inline void __syncwarp(unsigned mask = ~0u, CALLER) { emulator::meet_warp(mask, nullptr, nullptr, line); }

inline int __syncthreads_or(int predicate, CALLER) {
  unsigned bits = predicate != 0;
  emulator::meet_block(&bits, emulator::combine_bits, line);
  return bits;
}

inline unsigned __ballot_sync(unsigned mask, int predicate, CALLER) {
  unsigned bits = unsigned(predicate != 0) << emulator::lane();
  emulator::meet_warp(mask, &bits, emulator::combine_bits, line);
  return bits;
}

inline int __any_sync(unsigned mask, int predicate, CALLER) { return __ballot_sync(mask, predicate, line) != 0; }
inline int __all_sync(unsigned mask, int predicate, CALLER) { return !__any_sync(mask, !predicate, line); }

// `width` cuts the warp into groups. A lane whose source is out of reach keeps its own value.
template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = emulator::LANES, CALLER) {
  return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)), line);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = emulator::LANES, CALLER) {
  const int lane = emulator::lane(), source = lane ^ bits;
  return emulator::shuffle(mask, value, source / width <= lane / width ? source : lane, line);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, int step, int width = emulator::LANES, CALLER) {
  const int lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width + step < width ? lane + step : lane, line);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, int step, int width = emulator::LANES, CALLER) {
  const int lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width >= step ? lane - step : lane, line);
}

#undef CALLER
