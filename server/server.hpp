#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>

#include "common/gate/parts.hpp"
#include "server/base/grant.hpp"
#include "server/base/options.hpp"

namespace cufarm::server {

/// Serves from construction to destruction, on threads of its own. It logs through spdlog's default logger.
class Server {
 public:
  /// Throws BadInput for an address that can't be read, and FarmFault when the address or the data folder is taken,
  /// or the database is lost or from a newer release.
  explicit Server(Options options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Prompt: long polls and event streams are released, and fetches are stopped.
  ~Server();

  /// "http://127.0.0.1:8080", with the real port. Loopback stands in for a wildcard address.
  std::string url() const;

  /// From now on submissions get 503, and so does /healthz. Returns when those in progress have their answers, or
  /// after `limit`, or on `stop`. Workers and webhooks are still served.
  void drain(std::chrono::milliseconds limit, const std::stop_token& stop);

  /// A token that is never stored, and ends with this server.
  std::string mint_token(const Grant& grant);

  /// The dashboard's `page` as a link that signs its user in. The token is in the fragment, so no log sees it.
  std::string sign_in_url(const std::string& token, const std::string& page = "/") const;

  /// For a server whose options name a part of the matrix.
  gate::PartResult part_result(const std::string& run);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cufarm::server
