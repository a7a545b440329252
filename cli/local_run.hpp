#pragma once

#include <functional>

#include "cli/local_farm.hpp"
#include "cli/run_request.hpp"

namespace cufarm::cli {

/// A run on a farm in this process, as `check` and `fix` make it.
struct LocalRun {
  /// Gets the run once it has ended, while its farm and the packed source are still there.
  using OnEnd =
      std::function<ExitStatus(LocalFarm& farm, const Run& run, const fs::path& snapshot, const Config& config)>;

  RunRequest request;
  MatrixPart part;
  bool allow_network = false;
  worker::WorkerOptions* worker_options = nullptr;

  void declare(Command& command);
  /// All but the request.
  void declare_machine(Command& command);
  ExitStatus run(const OnEnd& on_end) const;
};

}  // namespace cufarm::cli
