#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/build_settings.hpp"
#include "common/matrix/verdict.hpp"
#include "common/result.hpp"
#include "common/smoke/settings.hpp"
#include "proto/submission.hpp"
#include "server/store/sqlite.hpp"

namespace cufarm::server::store {

/// Where a run's source came from.
struct Origin {
  std::string project;
  std::optional<std::string> repo;
  std::optional<std::string> ref;
  std::optional<std::string> commit;
  std::optional<std::string> base;
  std::string snapshot;
  bool trusted = false;
  std::string submitter;
  /// For an untrusted run: names the runs that may share its cache entries. Empty for none. It isn't read back.
  std::string cache_namespace;
  /// The farm started it by itself, so it has low priority. It isn't read back.
  bool scheduled = false;
  std::optional<std::string> parent;  ///< the only parent of `commit`, if that is known
};

struct RunRecord : Origin {
  Id id = 0;
  bool is_public = false;
  RunState state = RunState::queued;
  std::optional<Verdict> verdict;
  std::optional<std::string> verdict_reason;
  Time created_at;
  std::optional<Time> finished_at;
};

/// What was asked of a run. This and the workers' offers are all that planning needs.
struct RunRequest {
  std::string config;  ///< stored beside the JSON, since it may be UTF-16
  MatrixRequest matrix;
  BuildRequest overrides;
  BuildSettings build;  ///< with the system detected
  bool shipped = true;
  bool share = true;
  bool gpus = true;  ///< whether its code may reach GPU workers
  bool cache = true;
  std::optional<ListingRequest> listing;  ///< the run then has only that cell
};
BOOST_DESCRIBE_STRUCT(RunRequest, (), (matrix, overrides, build, shipped, share, gpus, cache, listing))

/// What is kept of a plan beside its jobs and builds.
struct RunPlan {
  Expectations expectations;
  std::vector<Sm> run_sms;
  std::vector<std::string> ships;
  SmokeSettings smoke;
};
BOOST_DESCRIBE_STRUCT(RunPlan, (), (expectations, run_sms, ships, smoke))

struct RunFilter {
  std::optional<Id> project;
  std::optional<std::string> ref;  ///< empty for the runs that have none
  bool default_branch = false;     ///< only trusted runs of it
  bool done = false;
  bool public_only = false;
  std::optional<Id> before;
};

Id insert_run(Connection& db, const Origin& origin, const RunRequest& request, Time now);

std::optional<RunRecord> find_run(Connection& db, Id run);
RunRecord get_run(Connection& db, Id run);
RunRequest request_of(Connection& db, Id run);
std::optional<RunPlan> plan_of(Connection& db, Id run);
/// The values of every variant's variables.
std::vector<std::string> env_values(Connection& db, Id run);
std::string cache_namespace_of(Connection& db, Id run);

/// The keys that failed in the latest finished run of the same ref, or else of the same project.
std::vector<std::string> failures_of_previous_run(Connection& db, Id run);
/// The keys that the run builds first, sorted.
std::vector<std::string> failed_before(Connection& db, Id run);
void set_failed_before(Connection& db, Id run, const std::vector<std::string>& keys);

/// Newest first.
std::vector<RunRecord> list_runs(Connection& db, const RunFilter& filter, int limit);
/// The runs that make up the default branch's state, newest first: those of its latest source, and those since the last
/// one that built the whole matrix of its config.
std::vector<RunRecord> standing_runs(Connection& db, Id project);
/// Those that haven't ended, oldest first.
std::vector<RunRecord> open_runs(Connection& db, Id after, int limit);
std::vector<Id> unplanned_runs(Connection& db);

struct FailureStart {
  Id first_failing = 0;
  std::optional<Id> last_working;
};
/// Among the filter's runs, the first in which this build didn't work since it last did. Nothing if it worked last.
std::optional<FailureStart> first_failure(Connection& db, const RunFilter& filter, const std::string& key);

void set_plan(Connection& db, Id run, const RunPlan& plan);
void start_run(Connection& db, Id run, Time now);
void end_run(Connection& db, Id run, RunState state, const Decision& decision, Time now);
/// For a run that has ended.
void set_verdict(Connection& db, Id run, const Decision& decision);
void reopen_run(Connection& db, Id run);

}  // namespace cufarm::server::store
