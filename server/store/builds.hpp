#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.hpp"
#include "proto/work.hpp"
#include "server/store/sqlite.hpp"

// Cells and shipped builds share one table.

namespace cufarm::server::store {

/// A build as the scheduler sees it: without its findings.
struct BuildRecord : BuildKey {
  Id id = 0;
  bool required = true;
  Status status = Status::pending;
  std::optional<Id> job;
  std::optional<Id> lease;
  int faults = 0;
  std::optional<std::int64_t> duration_ms;
  std::optional<std::string> log;  ///< a blob
  bool refresh = false;            ///< it takes nothing from the cache
  std::optional<Minimum> minimum;
};

/// A run's builds in the order of its plan.
struct Results {
  std::vector<Cell> cells;
  std::vector<ShippedBuild> shipped;
};

/// The sources and the nvcc commands of one build.
struct Calls {
  std::vector<std::string> files;
  std::vector<std::string> commands;
};

void insert_build(Connection& db, Id run, const BuildResult& build, std::optional<Id> job);

std::optional<BuildRecord> find_build(Connection& db, Id run, const std::string& key);
std::vector<BuildRecord> builds_of(Connection& db, Id run);
/// The builds that a lease holds, and has yet to report.
std::vector<BuildRecord> builds_held_by(Connection& db, Id lease);
std::vector<BuildRecord> queued_builds(Connection& db, Id job);

Results results_of(Connection& db, Id run);
/// The result holds just that one build.
Results result_of(Connection& db, Id build);
std::vector<Finding> findings_of(Connection& db, Id build);
Calls calls_of(Connection& db, Id build);
std::map<Status, int> count_builds(Connection& db, Id run);
bool has_pending_builds(Connection& db, Id run);

/// `compiler` is the worker's exact release of the planned host compiler.
void assign_build(Connection& db, Id build, Id lease, const Toolchain& toolchain);
void requeue_build(Connection& db, Id build);
void count_fault(Connection& db, Id build);
void end_build(Connection& db, Id build, const proto::TaskReport& report, const std::optional<std::string>& log);
/// Makes a build optional although its plan requires it, because it is below the project's minimum.
void set_not_required(Connection& db, Id build, bool not_required);
void cancel_builds(Connection& db, Id run);
/// Marks an ended build so that `revive_builds` queues it again, and it then bypasses the cache.
void mark_for_rebuild(Connection& db, Id build);
/// Queues the builds that ended as `error` or `cancelled` again, with their attempts reset. Returns their number.
int revive_builds(Connection& db, Id run);

/// A log of up to this size is committed with its build's result. A longer one is a blob.
constexpr std::size_t kLongestShortLog = 16 * 1024;

void keep_short_log(Connection& db, Id build, std::string_view content);
std::optional<std::string> short_log_of(Connection& db, Id build);

}  // namespace cufarm::server::store
