#pragma once

#include "common/smoke/settings.hpp"
#include "worker/smoke/gpu_sandbox.hpp"
#include "worker/smoke/manifest.hpp"

namespace cufarm::worker {

/// Puts the build's environment into the sandbox, and the programs that the tests name and the machine lacks. What is
/// missing is installed as for a build. Returns the tests' variables. Throws FarmFault without that environment.
os::Environment provide_for_tests(const BuildContext& context, GpuSandbox& gpu, const Manifest& manifest,
                                  ToolkitVersion toolkit, std::span<const SmokeTest> tests);

}  // namespace cufarm::worker
