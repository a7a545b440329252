#pragma once

#include "common/axes.hpp"
#include "common/kernel.hpp"

// What a kernel's resources allow on one SM, by the rules of the toolkit's cuda_occupancy.h.

namespace cufarm::kernels {

/// In threads. `launch_bound` is zero when there is none.
int largest_block(int registers, int launch_bound, Sm sm);

/// In percent, at the best block size, and with no dynamic shared memory.
int occupancy_of(const KernelFigures& kernel, Sm sm);

/// What the driver takes for each block.
inline int reserved_shared_bytes(Sm sm) { return sm.number >= 80 ? 1024 : 0; }

}  // namespace cufarm::kernels
