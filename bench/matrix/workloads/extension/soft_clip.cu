#include <ATen/ATen.h>

template <typename T>
__global__ void clip_each(const T* values, T* clipped, int64_t count, T limit) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) clipped[i] = limit * tanh(values[i] / limit);
}

at::Tensor soft_clip(const at::Tensor& values, double limit) {
  TORCH_CHECK(values.is_cuda() && values.is_contiguous(), "the values must be contiguous, and on a GPU");
  auto clipped = at::empty_like(values);
  const int64_t count = values.numel();
  AT_DISPATCH_FLOATING_TYPES(values.scalar_type(), "soft_clip", [&] {
    clip_each<<<(count + 255) / 256, 256>>>(values.data_ptr<scalar_t>(), clipped.data_ptr<scalar_t>(), count,
                                            static_cast<scalar_t>(limit));
  });
  return clipped;
}
