// The functions that the kernels write in PTX, under #ifndef GM_EMULATED.
#pragma once

namespace emulator {
#ifdef __aarch64__
using Float16 = __fp16;
#else
using Float16 = _Float16;
#endif

inline unsigned half_bits(float x) { return __builtin_bit_cast(unsigned short, Float16(x)); }
}  // namespace emulator

inline float fast_sqrt(float x) { return sqrtf(x); }
inline int fresh_thread_index() { return threadIdx.x; }
inline double float_to_double(float x) { return x; }
inline float half_to_float(unsigned short bits) { return __builtin_bit_cast(emulator::Float16, bits); }
inline float2 unpack_halves(unsigned bits) { return {half_to_float(bits), half_to_float(bits >> 16)}; }

inline unsigned pack_halves(float low, float high) {
  return emulator::half_bits(low) | emulator::half_bits(high) << 16;
}

namespace emulator {

// One lane's part of C (16 x 8) += A (16 x 16) B (16 x 8). Lane 4 g + t holds, for h in {0, 1}:
//   a[r], half h:  A[g + 8 (r % 2)][2 t + 8 (r / 2) + h]
//   b[r], half h:  B[2 t + 8 r + h][g]
//   c[2 r + h]:    C[g + 8 r][2 t + h]
struct Fragments {
  float* c;
  const unsigned *a, *b;
};

inline void multiply_fragments(void* const* records, int) {
  float a[16][16], b[16][8], product[16][8] = {};
  for (int lane = 0; lane < LANES; ++lane) {
    const Fragments& own = *static_cast<Fragments*>(records[lane]);
    const int g = lane / 4, t = lane % 4;
    for (int h = 0; h < 2; ++h) {
      for (int r = 0; r < 4; ++r) a[g + r % 2 * 8][2 * t + r / 2 * 8 + h] = half_to_float(own.a[r] >> 16 * h);
      for (int r = 0; r < 2; ++r) b[2 * t + 8 * r + h][g] = half_to_float(own.b[r] >> 16 * h);
    }
  }
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
      for (int column = 0; column < 8; ++column) product[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < LANES; ++lane) {
    float* c = static_cast<Fragments*>(records[lane])->c;
    for (int i = 0; i < 4; ++i) c[i] += product[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
  }
}

}  // namespace emulator

inline void mma_m16n8k16(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2],
                         int line = __builtin_LINE()) {
  emulator::Fragments record{c, a, b};
  emulator::meet_warp(~0u, &record, emulator::multiply_fragments, line);
}
