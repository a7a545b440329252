// The built-in kernels. They compile with every toolkit from 11.0 on, for every target.

#include <cuda_fp16.h>

#include "check.cuh"

#ifdef __CUDA_ARCH__
constexpr int kArchitecture = __CUDA_ARCH__;
#else
constexpr int kArchitecture = 0;
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
__device__ double atomicAdd(double* total, double amount) {
  auto* word = reinterpret_cast<unsigned long long*>(total);
  for (unsigned long long seen = *word;;) {
    const unsigned long long found = atomicCAS(word, seen, __double_as_longlong(__longlong_as_double(seen) + amount));
    if (found == seen) return __longlong_as_double(seen);
    seen = found;
  }
}
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
__device__ __half atomicAdd(__half* total, __half amount) {
  const size_t address = reinterpret_cast<size_t>(total);
  auto* word = reinterpret_cast<unsigned*>(address & ~size_t{3});
  const unsigned shift = (address & 2) * 8;
  for (unsigned seen = *word;;) {
    const __half before = __ushort_as_half(static_cast<unsigned short>(seen >> shift));
    const unsigned sum = __half_as_ushort(__float2half(__half2float(before) + __half2float(amount)));
    const unsigned found = atomicCAS(word, seen, (seen & ~(0xFFFFu << shift)) | (sum << shift));
    if (found == seen) return before;
    seen = found;
  }
}
#endif

__global__ void tell_architecture(int* out) { *out = kArchitecture; }

__global__ void square(int* out) { out[thread_number()] = thread_number() * thread_number(); }

/// Even threads add to one total and odd ones to its neighbour, which for halves lies in the same word.
template <class T>
__global__ void add_up(T* totals, T amount) {
  atomicAdd(totals + thread_number() % 2, amount);
}

__global__ void sum_warps(int* sums) {
  int sum = thread_number();
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xFFFFFFFFu, sum, step);
  if (threadIdx.x % 32 == 0) sums[thread_number() / 32] = sum;
}

__global__ void reverse_blocks(int* out) {
  __shared__ int tile[kBlockSize];
  tile[threadIdx.x] = thread_number();
  __syncthreads();
  out[thread_number()] = tile[kBlockSize - 1 - threadIdx.x];
}

#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)
__device__ int triple(int value);

__global__ void call_across(int* out) { out[thread_number()] = triple(thread_number()); }
#endif

#ifdef WITH_DEVICE_LAUNCH
__global__ void launch_square(int* out) { square<<<kBlocks, kBlockSize>>>(out); }
#endif

template <class T>
void check_atomic(const char* name, double amount) {
  check<T, 2>(
      name, [=](T* totals) { add_up<<<kBlocks, kBlockSize>>>(totals, static_cast<T>(amount)); },
      [=](int) { return amount * kThreads / 2; });
}

/// Prints "arch ARCH MACHINE": what the running code was compiled as, and the SM of its machine code.
bool identify() {
  int architecture[1];
  if (!run("launch", architecture, [](int* out) { tell_architecture<<<1, 1>>>(out); })) return false;
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, tell_architecture);
  std::printf("arch %d %d\n", architecture[0], attributes.binaryVersion);
  return true;
}

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (!identify()) return 1;
  const auto squared = [](int i) { return i * i; };
  check<int, kThreads>("launch", [](int* out) { square<<<kBlocks, kBlockSize>>>(out); }, squared);
  check_atomic<float>("atomic-float", 1.25);
  check_atomic<double>("atomic-double", 1 + 1.0 / (1 << 30));
  check_atomic<__half>("atomic-half", 0.5);
  check<int, kThreads / 32>(
      "warp-shuffle", [](int* sums) { sum_warps<<<kBlocks, kBlockSize>>>(sums); },
      [](int warp) { return warp * 32 * 32 + 31 * 32 / 2; });
  check<int, kThreads>(
      "shared-memory", [](int* out) { reverse_blocks<<<kBlocks, kBlockSize>>>(out); },
      [](int i) { return i / kBlockSize * kBlockSize + kBlockSize - 1 - i % kBlockSize; });
#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)
  check<int, kThreads>(
      "device-call", [](int* out) { call_across<<<kBlocks, kBlockSize>>>(out); }, [](int i) { return 3 * i; });
#endif
#ifdef WITH_DEVICE_LAUNCH
  check<int, kThreads>("device-launch", [](int* out) { launch_square<<<1, 1>>>(out); }, squared);
#endif
}
