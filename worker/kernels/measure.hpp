#pragma once

#include "proto/kernels.hpp"
#include "worker/build/build.hpp"
#include "worker/kernels/names.hpp"

namespace cufarm::worker {

/// A kernel, and the compile that made it.
struct CompiledKernel : Kernel {
  std::string symbol;
  const CompilerCall* call = nullptr;
  fs::path source;  ///< as the build saw it
};

struct Measurement {
  std::vector<CompiledKernel> kernels;  ///< by file and name
  std::int64_t code_bytes = 0;
};

/// Of a cell's build, for its own SM. Throws FarmFault.
Measurement measure_kernels(const Build& build, KernelNames& names);

}  // namespace cufarm::worker
