#pragma once

#include <optional>

#include "proto/work.hpp"
#include "worker/build/build.hpp"
#include "worker/kernels/names.hpp"

namespace cufarm::worker {

/// The project's .cu files below the build's folder, and any other file that nvcc compiled as CUDA. One counts as
/// compiled when nvcc was given it for the build's own target, or a source that includes it.
Sources count_sources(const Build& build, const std::string& subdir = {});

/// Measures and diagnoses a build that has run. If it passed, it is packed into `bundle` for a GPU.
proto::TaskReport report_on(Build& build, const proto::BuildLease& lease, KernelNames& names,
                            const std::optional<fs::path>& bundle);

}  // namespace cufarm::worker
