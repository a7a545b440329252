#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/build_settings.hpp"
#include "worker/sandbox/limits.hpp"
#include "worker/toolkit/toolkit.hpp"

// What a build is given: by its worker, by its job, and for itself.

namespace cufarm::worker {

/// What the operator lets a worker install for a build.
struct InstallPolicy {
  bool automatic = false;  ///< toolkits, their components, and the packages of the farm's own table
  bool components = false;
  std::vector<std::string> packages;                 ///< shell patterns of further names
  std::function<void(const std::string&)> announce;  ///< is told of each installation, as the build's log is
};

/// A program from the PATH of the user who runs `cufarm check`.
struct UserTool {
  std::string name;
  fs::path program;
  std::vector<fs::path> shown;  ///< the files and folders that it needs
};

struct CacheSettings {
  std::uint64_t size = std::uint64_t{10} << 30;  ///< of `cache/` in the worker's home
  bool on_server = true;  ///< off for an embedded worker: its folder is the server's, or its server is soon gone
};

/// The same for every job of one worker.
struct WorkerSettings {
  fs::path home;
  fs::path scratch;              ///< this worker's private folder
  std::vector<fs::path> hidden;  ///< the farm's own folders, which no build may see
  Limits limits;
  bool sandbox = true;
  int cores = 1;  ///< how many compilers the worker's builds may run together
  InstallPolicy installs;
  CacheSettings cache;
  std::vector<fs::path> user_path;  ///< the folders from which builds may take programs; empty on a farm
};

/// The cache entries that one job may see: this worker's, then the server's. A key is a SHA-256 in hex.
/// It is thread-safe, and never throws: an entry that is damaged or out of reach is a miss.
class Cache {
 public:
  Cache() = default;
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  virtual ~Cache() = default;

  /// The nearest entry with this key.
  virtual std::optional<std::string> get(const std::string& key) = 0;
  /// Each different entry with this key. It is for entries that get rewritten, where the nearest may be out of date.
  virtual std::vector<std::string> get_every(const std::string& key) = 0;
  /// Replaces the entry in the job's own scope.
  virtual void put(const std::string& key, std::string_view value) = 0;
  /// That scope's name. Nothing when what is put there won't be found again by this job.
  virtual std::optional<std::string> scope() const = 0;
};

/// What all the builds of one job have in common.
struct BuildContext {
  WorkerSettings worker;
  std::span<const Toolkit> toolkits;  ///< all that the worker had when the job began, oldest first
  fs::path snapshot;
  bool trusted = false;  ///< whether a fetch step may run
  std::stop_token stop;
  Cache* cache = nullptr;  ///< for compiles
};

/// What to build, and how its compiler calls are changed.
struct BuildSpec {
  const Toolkit* toolkit = nullptr;
  CudaCompilerId cuda_compiler;
  InstalledCompiler host_compiler;
  BuildSettings settings;  ///< its `nvcc_flags` win over the project's own, as with two `-std`
  std::optional<Sm> sm;    ///< empty for the shipped build, which keeps the project's targets
  Rdc rdc = Rdc::project;
  /// For trying a remedy on a shipped build: each of these targets becomes another, or is dropped.
  std::map<Sm, std::optional<Sm>> retarget;
  std::optional<Environment> environment;
  std::vector<std::string> inferred_packages;  ///< those of the settings' packages that the farm chose
  std::vector<UserTool> tools;
  std::optional<fs::path> pytorch;      ///< the user's own, which stands for that package
  std::vector<fs::path> toolkit_paths;  ///< where the project expects a toolkit, or its nvcc
  std::optional<fs::path> downloads;    ///< a configured copy of the source and the products to start from
  bool online = false;                  ///< whether every step has the network
  int parallel = 1;
  bool keeps_specific_targets = true;  ///< whether a call that is only for `a` or `f` targets keeps those
  bool settings_hold_sm = false;       ///< whether the settings were made for `sm`, from ones with `{sm}`
  /// An SM whose build has just been done. This one then takes its objects from the cache where they would do.
  std::optional<Sm> primary;

  /// The GPU that the build finds when it asks the machine.
  Sm card() const { return sm.value_or(settings.reference_sm); }
};

}  // namespace cufarm::worker
