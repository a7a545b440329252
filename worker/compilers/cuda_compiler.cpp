#include "worker/compilers/cuda_compiler.hpp"

#include <fmt/core.h>

#include "common/error.hpp"

namespace cufarm::worker {

extern const CudaCompiler kNvcc;
extern const CudaCompiler kClang;

std::span<const CudaCompiler* const> cuda_compilers() {
  static constexpr std::array all{&kNvcc, &kClang};
  return all;
}

const CudaCompiler& cuda_compiler(const CudaCompilerId& id) {
  for (const auto* compiler : cuda_compilers()) {
    if (compiler->family == id.family) return *compiler;
  }
  throw FarmFault(fmt::format("this worker has no CUDA compiler named {}", id.family));
}

}  // namespace cufarm::worker
