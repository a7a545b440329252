// On a GPU it prints what the driver says of each kernel, and the largest block that launches.
#include <cstdio>
#include <initializer_list>

template <int kCount>
__device__ __forceinline__ void mix(float* p) {
  float v[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) v[i] = p[i * 32 + threadIdx.x % 32];
  for (int round = 0; round < p[0]; ++round) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) v[i] = v[i] * v[(i + 7) % kCount] + round;
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) p[i * 32 + threadIdx.x % 32] = v[i];
}

__device__ __noinline__ float pick(const float* p, int which) {
  float some[20];
  for (int i = 0; i < 20; ++i) some[i] = p[i];
  return some[which];
}

namespace {
__global__ void tiled(float* p) {
  __shared__ float tile[64];
  tile[threadIdx.x % 64] = *p;
  __syncthreads();
  *p = tile[3];
}
}  // namespace

static __global__ void __launch_bounds__(96) calling(float* p, int which) { *p = pick(p, which); }
extern "C" __global__ void __launch_bounds__(1024, 1) spilling(float* p) { mix<72>(p); }
template <int kCount>
__global__ void wide(float* p) { mix<kCount>(p); }

static void report(const void* kernel, float* memory) {
  cudaFuncAttributes said{};
  cudaFuncGetAttributes(&said, kernel);
  int which = 0;
  void* arguments[] = {&memory, &which};
  int threads = 1025;
  while (threads > 0 && cudaLaunchKernel(kernel, 1, threads, arguments, 0, nullptr) != cudaSuccess) --threads;
  std::printf("%d %zu %zu %d %d\n", said.numRegs, said.localSizeBytes, said.sharedSizeBytes, said.maxThreadsPerBlock, threads);
}

int main() {
  float* memory = nullptr;
  cudaMalloc(&memory, 1 << 16);
  cudaMemset(memory, 0, 1 << 16);
  for (const void* kernel : {(void*)tiled, (void*)calling, (void*)spilling, (void*)wide<64>}) report(kernel, memory);
  return cudaDeviceSynchronize();
}
