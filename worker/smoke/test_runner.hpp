#pragma once

#include "common/smoke/settings.hpp"
#include "worker/smoke/gpu_sandbox.hpp"
#include "worker/smoke/manifest.hpp"

namespace cufarm::worker {

/// Runs one of the project's tests in its unpacked bundle, and gathers what it left: single results, and numbers.
smoke::ProcessResult run_test(const GpuSandbox& gpu, const Manifest& manifest, os::Environment env,
                              const SmokeTest& test);

}  // namespace cufarm::worker
