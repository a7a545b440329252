#pragma once

#include "worker/build/build.hpp"

namespace cufarm::worker {

/// The program of worker/smoke/kernels, for this toolkit, host compiler, SM and RDC mode. Nothing of a project goes
/// into it, so a worker compiles it once for all runs. Throws FarmFault.
fs::path built_in_kernels(const BuildContext& context, const Toolkit& toolkit, const InstalledCompiler& compiler, Sm sm,
                          bool rdc, const CudaCompilerId& cuda_compiler = {});

}  // namespace cufarm::worker
