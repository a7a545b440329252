#pragma once

#include <stop_token>
#include <string>

#include <vector>
#include "cli/command.hpp"
#include "cli/remote.hpp"
#include "cli/run_output.hpp"

// What the commands about a run share: waiting for it, printing it, and naming its builds.

namespace cufarm::cli {

/// Shows progress until the run ends, its gate is decided and, `with_fix`, any search for a patch is over. It retries
/// while the server restarts. Returns nothing if `stop` is requested first.
std::optional<Run> follow(const proto::Client& client, const std::string& id, const std::stop_token& stop,
                          bool with_fix);

/// `--server`, `--wait` and the output, for the commands about a run on a server.
struct RunWatcher {
  Remote remote;
  bool wait = false;
  RunOutput output;
  bool with_fix = false;  ///< `wait` also waits for the run's patch

  void declare(Command& command);

  bool waits() const { return wait || output.reports || output.patch; }

  /// Prints the run. If it waits, it does so when the run has ended, and returns the verdict's status.
  ExitStatus show(const std::string& id) const;
};

/// The keys of the builds that `pattern` picks. It is a key, or parts of one: 12.9:86, sm_75, 13.0:shipped.
/// Throws BadInput, with the run's keys, when it picks none.
std::vector<std::string> builds_named(const Run& run, const std::string& pattern);

}  // namespace cufarm::cli
