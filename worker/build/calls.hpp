#pragma once

#include <functional>
#include <span>
#include <vector>

#include "common/axes.hpp"
#include "worker/compilers/call.hpp"

// What a build's compiler calls mean. Nothing here runs anything.

namespace cufarm::worker {

/// A build may exit with 0 although a call failed. That still fails it, unless the call was a feature test or a retry
/// succeeded. This marks those calls as probes. `is_submitted` tells a snapshot's file from a generated one.
void excuse_handled_failures(std::vector<CompilerCall>& calls,
                             const std::function<bool(const fs::path&)>& is_submitted);

/// Whether the calls show that this toolkit and host compiler work together.
bool toolchain_worked(std::span<const CompilerCall> calls);

bool all_have_result(const std::vector<CompilerCall>& calls, Sm secondary);

}  // namespace cufarm::worker
