#include <cstdio>

// The first sum has no code for older GPUs. The second is rounded differently there.
__global__ void add_up(float* sums) {
#if __CUDA_ARCH__ >= 800
  sums[0] = __reduce_add_sync(0xffffffffu, threadIdx.x);
  sums[1] = (0.1f + 1000.0f) - 1000.0f;
#else
  sums[1] = 0.1f + (1000.0f - 1000.0f);
#endif
}

int main(int count, char**) {
  float* on_device;
  float sums[2];
  cudaMalloc(&on_device, sizeof sums);
  cudaMemset(on_device, 0, sizeof sums);
  add_up<<<1, 32>>>(on_device);
  if (cudaMemcpy(sums, on_device, sizeof sums, cudaMemcpyDeviceToHost) != cudaSuccess) return 2;
  std::printf("rounded %.9f\nlanes %g\n", sums[1], sums[0]);
  return count > 1 && sums[0] != 496;
}
