#pragma once

#include "worker/compilers/cuda_compiler.hpp"
#include "worker/nvcc/protocol.hpp"

// nvcc describes its toolkit, and is in every build: build systems ask it for the version, and it makes device links.

namespace cufarm::worker {

/// Asks for the toolkit's version and SMs, and which of the `hosts` it accepts. Throws BadInput without an answer.
Toolkit describe_toolkit(const Prober& prober, const Layout& layout, std::span<const InstalledCompiler> hosts);

/// Why it refuses a host compiler, in its own words. Nothing when it accepts it.
std::optional<std::string> refusal_of(const Prober& prober, const Layout& layout, const fs::path& cxx);

/// Puts nvcc and the shim on the stage, and returns the config for `shim_journal`.
nvcc::ShimConfig place_nvcc(Stage& stage, const BuildSpec& spec, const CompilerSetup& setup);

/// A new script that runs `linker`, after the device link that its objects lack.
fs::path write_link_interceptor(Stage& stage, const fs::path& linker);

/// Puts the shim in the place of one of the toolkit's programs.
void stand_in_for_tool(Stage& stage, const Layout& layout, const std::string& name);

}  // namespace cufarm::worker
