#pragma once

#include "worker/compilers/cuda_compiler.hpp"
#include "worker/nvcc/protocol.hpp"

namespace cufarm::worker {

/// Gives the shim on this stage its config, and reads the records that it writes. The stage must outlive the result.
std::unique_ptr<CallJournal> shim_journal(const Stage& stage, nvcc::ShimConfig config);

}  // namespace cufarm::worker
