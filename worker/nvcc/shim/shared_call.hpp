#pragma once

#include <map>
#include <string>

#include "worker/nvcc/shim/cached_compiler.hpp"

namespace cufarm::shim {

/// A call as it would run for one SM.
struct SmCall {
  std::string sm;
  nvcc::Arguments ran;    ///< with the options files that rewriting leaves alone
  nvcc::Arguments whole;  ///< with none
};

/// The whole call, as the cache knows it.
CompilerCommand command_of(const SmCall& call);

struct SharedCall {
  SmCall primary;
  std::vector<SmCall> secondaries;
  nvcc::CMakeProbe probe = nvcc::CMakeProbe::none;
  std::string cwd;
};

/// The call's result for one secondary SM.
struct SmResult {
  std::optional<std::string> errors;  ///< what it would have printed, if its exit status is the primary's
  std::string why;                    ///< or else why the SM diverges
  std::string group_key;              ///< SMs that diverge with the same reason and key may still share a build
  bool cached = false;
  std::string resources;
};

struct SharedResult {
  CommandResult primary;
  std::vector<SmResult> sm_results;  ///< one for each secondary
};

/// Runs the primary's call exactly as a build of its own would, and for each secondary only what depends on the SM.
SharedResult run_shared_call(const SharedCall& call, const nvcc::ShimConfig& config, CachedCompiler& compiler);

}  // namespace cufarm::shim
