#include <cuda_fp16.h>
#include <torch/extension.h>

__device__ inline at::Half atomicAdd(at::Half* total, at::Half value) {
#ifdef MENDED
  return atomicAdd(reinterpret_cast<__half*>(total), static_cast<__half>(value));
#else
  return atomicAdd(total, value);
#endif
}

__global__ void add_up(at::Half* total, const at::Half* parts) { atomicAdd(total, parts[threadIdx.x]); }

torch::Tensor total_of(const torch::Tensor& parts) {
  auto total = torch::zeros({1}, parts.options());
  add_up<<<1, parts.numel()>>>(total.data_ptr<at::Half>(), parts.data_ptr<at::Half>());
  return total;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("total_of", &total_of); }
