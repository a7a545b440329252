#include <torch/extension.h>

torch::Tensor soft_clip(const torch::Tensor& values, double limit);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("soft_clip", &soft_clip); }
