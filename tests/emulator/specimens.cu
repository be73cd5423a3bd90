// Kernels that test the emulator: sound ones first, then ones with a planted bug. All take the same
// arguments, and are launched as 2 blocks of 64 threads over 128 elements.

__global__ void shuffles(const int* in, int* out) {
  const int i = global_thread(), x = in[i];
  out[i] = __shfl_sync(ALL_LANES, x, 3, 8);
  out[i + 128] = __shfl_xor_sync(ALL_LANES, x, 5);
  out[i + 256] = __shfl_down_sync(ALL_LANES, x, 3, 16);
  out[i + 384] = __shfl_up_sync(ALL_LANES, x, 3, 16);
}

__global__ void votes(const int* in, int* out) {
  const int i = global_thread();
  out[i] = __ballot_sync(ALL_LANES, in[i] % 3 == 0);
  out[i + 128] = __syncthreads_or(in[i] == 70);
}

__global__ void arrival_order(const int*, int* out) { out[1 + atomicAdd(out, 1)] = global_thread(); }

// in: A (16 x 16) and then B (16 x 8). out: C (16 x 8), to which their product is added.
__global__ void matrix_product(const int* in, int* out) {
  if (global_thread() >= WARP) return;
  const int row = threadIdx.x / 4, pair = threadIdx.x % 4 * 2;
  auto of_a = [&](int i, int k) { return pack_halves(in[16 * i + k], in[16 * i + k + 1]); };
  auto of_b = [&](int k, int j) { return pack_halves(in[256 + 8 * k + j], in[256 + 8 * (k + 1) + j]); };
  const u32 a[4] = {of_a(row, pair), of_a(row + 8, pair), of_a(row, pair + 8), of_a(row + 8, pair + 8)};
  const u32 b[2] = {of_b(pair, row), of_b(pair + 8, row)};
  const int cells[4] = {8 * row + pair, 8 * row + pair + 1, 8 * (row + 8) + pair, 8 * (row + 8) + pair + 1};
  float c[4];
  for (int i = 0; i < 4; ++i) c[i] = out[cells[i]];
  mma_m16n8k16(c, a, b);
  for (int i = 0; i < 4; ++i) out[cells[i]] = c[i];
}

__global__ void round_to_half(const int* in, int* out) {
  const u32 packed = pack_halves(in[global_thread()], -in[global_thread()]);
  out[global_thread()] = unpack_halves(packed).x;
  out[global_thread() + 128] = half_to_float(packed >> 16);
}

template <bool BARRIER>
__global__ void broadcast_first(const int* in, int* out) {
  __shared__ int first;
  if (threadIdx.x == 0) first = in[global_thread()];
  if (BARRIER) __syncthreads();
  out[global_thread()] = first;
}

template <class T>
__device__ T& scratch() {
  __shared__ T value;
  return value;
}

// Only the first block writes what all of them read.
__global__ void stale_shared(const int*, int* out) {
  GM_DYNAMIC_SHARED(int, dynamic);
  if (blockIdx.x == 0) scratch<int>() = dynamic[0] = 7;
  out[global_thread()] = threadIdx.x % 2 ? scratch<int>() : dynamic[0];
}

__global__ void barrier_after_exit(const int*, int*) {
  if (threadIdx.x < 40) __syncthreads();
}

__global__ void two_barriers(const int*, int*) {
  if (threadIdx.x < 32) __syncthreads();
  else __syncthreads();
}

__global__ void shuffle_after_exit(const int* in, int* out) {
  if (threadIdx.x != 5) out[threadIdx.x] = warp_sum(in[threadIdx.x]);
}

__global__ void partial_mask(const int*, int*) { __syncwarp(0xffff); }

__global__ void __launch_bounds__(WARP, 2) narrow_bounds(const int*, int*) {}

__global__ void large_static(const int*, int* out) {
  __shared__ int table[12 * 1024];
  out[0] = table[0];
}

__global__ void past_global(const int* in, int* out) { out[global_thread()] = in[global_thread() + 1]; }

template <class T>
__global__ void past_static(const int*, int*) {
  __shared__ T row[64];
  T* volatile pointer = row;  // hides the size from UBSan, as a call to a helper would
  pointer[threadIdx.x + 1] = 0;
}

__global__ void past_dynamic(const int*, int*) {
  GM_DYNAMIC_SHARED(int, row);
  row[threadIdx.x + 1] = 0;
}

__global__ void narrow_offset(const int* in, int* out) { out[0] = in[threadIdx.x] * (1 << 26); }

__global__ void misaligned(const int* in, int* out) { out[0] = reinterpret_cast<const int4*>(in + 1)->x; }
