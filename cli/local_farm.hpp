#pragma once

#include <optional>
#include <set>

#include "cli/embedded_worker.hpp"
#include "common/config/config.hpp"
#include "proto/client.hpp"

namespace cufarm::cli {

/// Asks before a source's fetch step gets this machine's network.
class NetworkConsent {
 public:
  explicit NetworkConsent(bool allows_all) : allows_all_(allows_all) {}

  /// Throws BadInput unless the config has no such step, or a terminal answers yes.
  void require(const Config& config, const std::stop_token& stop);

 private:
  bool allows_all_;
  std::set<std::string> allowed_;
};

/// A server on loopback and its worker, both in this process.
class LocalFarm {
 public:
  /// Installs what the matrix needs. Of the `server` options, it sets those that make a farm for one user.
  LocalFarm(const MatrixSettings& matrix, const worker::WorkerOptions& worker, server::Options server);

  const proto::Client& client() const { return client_; }
  server::Server& server() { return server_; }

  /// Builds the run to its end, with any search for a patch. After Ctrl-C it is cancelled, and has the results that
  /// were in by then. So is one that needs another worker.
  Run finish(const std::string& id);

 private:
  std::unique_ptr<worker::Worker> idle_;
  server::Server server_;
  proto::Client client_;
  std::stop_source give_up_;
  std::optional<EmbeddedWorker> working_;
};

}  // namespace cufarm::cli
