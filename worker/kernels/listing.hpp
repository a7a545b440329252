#pragma once

#include "worker/kernels/measure.hpp"

namespace cufarm::worker {

/// Compiles the kernel's source again for its PTX and SASS. What goes wrong is in the listing's `problem`.
KernelListing list_kernel(Build& build, const CompiledKernel& kernel);

}  // namespace cufarm::worker
