#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/matrix/part.hpp"
#include "common/offer.hpp"

namespace cufarm::server {

namespace cluster {
struct Settings;
}

using Clock = std::function<std::chrono::system_clock::time_point()>;

/// The cache scope of `cufarm check` and `cufarm init`.
constexpr std::string_view kCheckScope = "check";

/// How much history a server keeps. Zero is no limit. What a gate needs stays, and so do `kept_runs`.
struct Retention {
  std::chrono::days age{90};                     ///< of a run, from its end
  std::uint64_t size = std::uint64_t{50} << 30;  ///< of the database, the snapshots and the logs together
};

/// What clients may ask of a server. An anonymous client is one that has shown no valid token.
struct TrafficLimits {
  int connections = 20'000;        ///< fewer when the process may not open enough files
  int token_rate = 20'000;         ///< requests a second, for each token
  int anonymous_rate = 500;        ///< and for the anonymous clients of each address
  std::chrono::seconds burst{10};  ///< this much of a rate may be used at once
  /// For the heads and bodies in memory: those of all anonymous clients, and as much again for the others.
  std::uint64_t memory = std::uint64_t{256} << 20;
  /// For a request's head, and then for each piece of a body in either direction.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
};

/// A reading of the machine's two clocks. Their difference shows a step of the first, and a long gap a suspension.
struct MachineTime {
  std::chrono::system_clock::time_point wall = std::chrono::system_clock::now();
  std::chrono::steady_clock::time_point steady = std::chrono::steady_clock::now();
};

struct Options {
  std::filesystem::path data;             ///< created if missing; `toolkits/` and `work/` in it are left to workers
  std::string listen = "127.0.0.1:8080";  ///< HOST:PORT, [IPV6]:PORT, :PORT or PORT; port 0 takes a free one
  /// A lease lasts this long after its last heartbeat, and a silent worker counts as gone after as long.
  std::chrono::milliseconds lease = std::chrono::seconds(60);
  /// A run that names no toolkits takes those of all live workers. So that workers which start together all count,
  /// it isn't planned until this long after the first of them has come. Zero suits a farm with one worker.
  std::chrono::milliseconds settle = std::chrono::seconds(1);
  std::chrono::milliseconds forge_poll{100};  ///< how often the threads for checks, gates and the outbox look for work
  int max_attempts = 3;                       ///< for each build, while it ends in a fault of the farm
  std::uint64_t upload_limit = std::uint64_t{2} << 30;
  std::uint64_t log_limit = std::uint64_t{256} << 20;  ///< for each build; the rest is dropped
  std::uint64_t cache_size = std::uint64_t{10} << 30;  ///< of `cache/` in the data folder, which workers there share
  /// It serves one `cufarm check`: nothing needs to outlast a crash, and all runs have the cache scope of checks.
  bool disposable = false;
  bool allow_network = false;  ///< as if every project had that setting
  /// Those of a worker that is about to call in. With them a run is planned, or refused, as it is submitted.
  std::vector<ToolkitOffer> expected_toolkits;
  /// The keys that a run builds first, when the farm has no failures of its project on record.
  std::vector<std::string> failed_before;
  MatrixPart part;  ///< the share of each run that is built
  /// What git and a forge's client may reach besides public addresses, as in os::AddressRules.
  std::vector<std::string> allowed_addresses;
  std::filesystem::path program = "/proc/self/exe";  ///< the cufarm that inspects uploads, in a process of its own
  TrafficLimits traffic;
  Retention retention;
  std::shared_ptr<const cluster::Settings> cluster;  ///< where to start workers, if anywhere
  Clock clock = [] { return std::chrono::system_clock::now(); };
  std::function<MachineTime()> machine_clock = [] { return MachineTime(); };
};

}  // namespace cufarm::server
