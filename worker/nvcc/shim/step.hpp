#pragma once

#include "worker/nvcc/protocol.hpp"
#include "worker/nvcc/shim/system.hpp"

namespace cufarm::shim {

/// Runs one of nvcc's steps. With a config, it takes the result from the cache, by the step's options and input.
class StepRunner {
 public:
  StepRunner(std::string program, std::optional<nvcc::ShimConfig> config)
      : program_(std::move(program)), config_(std::move(config)) {}

  /// Prints nothing. Without `may_run`, it gives nothing unless the step is cached.
  std::optional<Finished> capture(const Words& argv, Capture capture, bool may_run = true) const;
  /// Ends as the step would have, with its messages.
  int run(const Words& argv) const;

 private:
  std::string program_;
  std::optional<nvcc::ShimConfig> config_;
};

}  // namespace cufarm::shim
