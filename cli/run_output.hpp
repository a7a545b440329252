#pragma once

#include <functional>

#include "cli/command.hpp"
#include "cli/view/run_view.hpp"
#include "proto/client.hpp"

namespace cufarm::cli {

/// Follows the gate if the run has one, and otherwise the verdict. A run with neither is a farm error.
ExitStatus exit_status_of(const Run& run);

/// `--json`, `--reports` and `--patch`: how a command gives a run's result.
struct RunOutput {
  bool json = false;
  std::optional<std::filesystem::path> reports;
  std::optional<std::filesystem::path> patch;

  void declare(Command& command);
  void declare_patch(Command& command);

  /// With `--patch`, asks for one if the run has failed, and saves it. `finish` waits for the search to end.
  /// Returns the run with what was found. A search that fails changes nothing else.
  Run with_patch(const proto::Client& client, Run run, const std::function<Run()>& finish) const;

  /// Prints the run on standard output, and saves the reports.
  void show(const Run& run, const LogLocator& locate_log, std::string_view run_url = {}) const;
};

}  // namespace cufarm::cli
