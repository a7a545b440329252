#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/config/config.hpp"
#include "common/finding.hpp"
#include "common/offer.hpp"

namespace cufarm {

/// A toolkit with one host compiler and one CUDA compiler: one row of the matrix.
struct OfferedToolchain {
  ToolkitOffer toolkit;  ///< with the host compilers of every worker that has it
  HostCompiler host_compiler;
  bool refused = false;  ///< the toolkit doesn't accept this compiler
  CudaCompilerOffer cuda_compiler;
};

struct ToolchainSelection {
  std::vector<OfferedToolchain> toolchains;  ///< by platform, then oldest toolkit first
  std::vector<std::string> waiting_for;
};

/// Nothing is waited for that the matrix excludes. Throws BadInput for a toolkit that is neither known nor offered.
ToolchainSelection select_toolchains(const MatrixSettings& matrix, std::span<const ToolkitOffer> offers);

/// The compilers that a worker with these offers would build with, if it can. Any release of a major version serves.
std::optional<Toolchain> toolchain_for(const Toolchain& needed, std::span<const ToolkitOffer> offers);

/// "a worker with CUDA 12.6 and gcc-12": what a planned job waits for when no live worker can build it.
std::string worker_needed(std::optional<ToolkitVersion> toolkit, std::vector<std::string> compilers);
std::string worker_needed(const Toolchain& needed);

/// The `host-compiler` finding of a refused toolchain.
Finding refused_compiler(const OfferedToolchain& toolchain);

/// One offer for each platform and version. The default compiler doesn't depend on which worker came first.
std::vector<ToolkitOffer> merge_offers(std::span<const ToolkitOffer> offers);

/// Why its CUDA compiler can't build with its toolkit, or for this target, if it can't.
std::optional<Finding> refusal_by_cuda_compiler(const OfferedToolchain& toolchain, std::optional<Sm> sm);

}  // namespace cufarm
