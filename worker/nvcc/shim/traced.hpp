#pragma once

#include <optional>

#include "worker/nvcc/cache_entry.hpp"
#include "worker/nvcc/protocol.hpp"
#include "worker/nvcc/shim/file_hashes.hpp"
#include "worker/nvcc/shim/system.hpp"

namespace cufarm::shim {

/// In a command, the folder that is made for the run and removed after it.
constexpr std::string_view kOwnFolder = "<own folder>";

/// Set for the steps of a run whose code goes into no program.
constexpr const char* kTrialVariable = "CUFARM_TRIAL";

struct CompilerCommand {
  Words words;
  std::string sm;  ///< empty in a shipped build
  Words sources;   ///< the files that a compiler is sure to read
  bool keeps_cubins = false;
  bool is_pass = false;  ///< it leaves the build no file
  /// Machine code that goes into the object beside the call's own, by SM, so that nvlink can be tried for each.
  std::map<std::string, std::string> other_cubins;
  std::string host_compiler;  ///< the program to run, for a host compile
  bool by_clang = false;

  bool is_host() const { return !host_compiler.empty(); }
};

struct Traced {
  nvcc::Effects effects;
  std::optional<nvcc::Inputs> inputs;  ///< nothing when the run can't be replayed
  int signal = 0;
};

/// Runs the real compiler under the tracer. It prints nothing.
Traced run_traced(const nvcc::ShimConfig& config, const CompilerCommand& command, Words environment,
                  FileHashCache& hashes);

}  // namespace cufarm::shim
