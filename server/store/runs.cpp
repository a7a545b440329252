#include "server/store/runs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/gate/builds.hpp"
#include "server/store/builds.hpp"
#include "server/store/projects.hpp"

namespace cufarm::server::store {
namespace {

constexpr std::string_view kRunsFirst = " FROM runs r CROSS JOIN projects p ON p.id = r.project_id";

/// Starting from the projects, SQLite reads only the newest runs of each, and steps over none that the filter drops.
std::string tables_for(const RunFilter& filter) {
  if (!filter.project && !filter.public_only) return std::string(kRunsFirst);
  // Without the hint, SQLite picks an index that saves a sort but scans the runs of every other branch.
  return fmt::format(" FROM projects p CROSS JOIN runs r {} ON r.project_id = p.id",
                     filter.default_branch ? "INDEXED BY runs_of_branch" : "");
}

std::string select_runs(std::string_view rest, std::string_view tables = kRunsFirst) {
  return fmt::format(
      "SELECT r.id, p.name, p.public, r.state, r.verdict, r.verdict_reason, r.repo, r.ref, r.commit_id, r.base,"
      " r.snapshot, r.trusted, r.submitter, r.created_at, r.finished_at, r.parent{} {}",
      tables, rest);
}

/// SQL for the branch that counts as the default of the project `p`: the first of these names that has a trusted run.
/// If a default branch is set but has no run, runs that name no branch are used.
std::string effective_default_branch() {
  const auto if_built = [](std::string_view name, std::string_view condition) {
    return fmt::format(
        "(SELECT branch FROM runs INDEXED BY runs_of_branch WHERE project_id = p.id AND trusted"
        " AND base IS NULL AND branch = {} AND {}), ",
        name, condition);
  };
  constexpr std::string_view unset = "p.default_branch IS NULL";
  return "coalesce(" + if_built("p.default_branch", "true") + if_built("'main'", unset) + if_built("'master'", unset) +
         if_built("'HEAD'", "true") + if_built("'develop'", unset) + if_built("'trunk'", unset) +
         if_built("p.first_branch", unset) + if_built("'(detached HEAD)'", "true") + "'(no repository)')";
}

/// Only the conditions that apply are written, so that SQLite can use its indexes. They take parameters 1 to 3.
std::string where(const RunFilter& filter) {
  std::string sql = " WHERE true";
  if (filter.project) sql += " AND p.id = ?1";
  if (filter.ref) sql += " AND r.ref IS nullif(?2, '')";
  if (filter.before) sql += " AND r.id < ?3";
  if (filter.done) sql += " AND r.state = 'done'";
  if (filter.public_only) sql += " AND p.public";
  if (filter.default_branch)
    sql += " AND r.trusted AND r.base IS NULL AND r.branch IN ('HEAD', " + effective_default_branch() + ")";
  return sql;
}

bool works(Connection& db, Id build) {
  const auto result = result_of(db, build);
  bool works = false;
  each_build(result, [&](const BuildResult& only) { works = gate::works(only) == true; });
  return works;
}

/// The options that runs were submitted with. A list of projects asks for hundreds, of which most have the same text.
class SubmittedOptions {
 public:
  struct Options {
    std::string matrix;
    bool is_whole = false;  ///< the run built all that its config names
  };

  explicit SubmittedOptions(Connection& db) : db_(db) {}

  const Options& of(Id run) {
    const auto [entry, is_new] =
        by_request_.try_emplace(db_.get<std::string>("SELECT request FROM run_settings WHERE run_id = ?", run));
    if (!is_new) return entry->second;
    const auto request = request_of(db_, run);
    const auto matrix = proto::encode(request.matrix);
    return entry->second = {matrix + (request.shipped ? "shipped" : ""),
                            request.shipped && request.overrides.empty() && matrix == proto::encode(MatrixRequest{})};
  }

 private:
  Connection& db_;
  std::map<std::string, Options> by_request_;
};

/// For a project whose CI always passes matrix options: the newest run with the options that are used most often.
/// `runs` are newest first. In a tie, the options that were used earlier win.
Id last_with_usual_options(SubmittedOptions& options, const std::vector<RunRecord>& runs) {
  std::map<std::string, std::vector<Id>> by_options;
  const std::vector<Id>* usual = nullptr;
  for (const auto& run : runs) {
    auto& alike = by_options[options.of(run.id).matrix];
    alike.push_back(run.id);
    if (usual == nullptr || alike.size() >= usual->size()) usual = &alike;
  }
  return usual == nullptr ? 0 : usual->front();
}

}  // namespace

static void read_row(Query& row, RunRecord& run) {
  row.read(run.id, run.project, run.is_public, run.state, run.verdict, run.verdict_reason, run.repo, run.ref,
           run.commit, run.base, run.snapshot, run.trusted, run.submitter, run.created_at, run.finished_at, run.parent);
}

static void read_row(Query& row, RunRequest& request) { row.read(request, request.config); }

Id insert_run(Connection& db, const Origin& origin, const RunRequest& request, Time now) {
  const auto run = db.insert(
      "INSERT INTO runs (project_id, state, repo, ref, commit_id, base, snapshot, trusted, submitter, scheduled,"
      " created_at, parent) VALUES (?, 'queued', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      ensure_project(db, origin.project, now), origin.repo, origin.ref, origin.commit, origin.base, origin.snapshot,
      origin.trusted, origin.submitter, origin.scheduled, now, origin.parent);
  db.run("INSERT INTO run_settings (run_id, request, config, cache_circle) VALUES (?, ?, ?, nullif(?, ''))", run,
         request, Bytes{request.config}, origin.cache_namespace);
  return run;
}

std::optional<RunRecord> find_run(Connection& db, Id run) {
  return db.find<RunRecord>(select_runs("WHERE r.id = ?"), run);
}

RunRecord get_run(Connection& db, Id run) { return db.get<RunRecord>(select_runs("WHERE r.id = ?"), run); }

RunRequest request_of(Connection& db, Id run) {
  return db.get<RunRequest>("SELECT request, config FROM run_settings WHERE run_id = ?", run);
}

std::vector<std::string> env_values(Connection& db, Id run) {
  return db.all<std::string>(
      "SELECT e.value FROM run_settings, json_each(request, '$.build.env') e WHERE run_id = ?1"
      " UNION SELECT e.value FROM jobs, json_each(settings, '$.env') e WHERE run_id = ?1",
      run);
}

std::string cache_namespace_of(Connection& db, Id run) {
  return db.get<std::string>("SELECT cache_circle FROM run_settings WHERE run_id = ?", run);
}

std::vector<std::string> failures_of_previous_run(Connection& db, Id run) {
  return db.all<std::string>(
      "SELECT b.key FROM runs r CROSS JOIN builds b WHERE r.id = ? AND b.status = 'fail' AND b.run_id = coalesce("
      " (SELECT max(id) FROM runs WHERE project_id = r.project_id AND ref IS r.ref AND state = 'done'),"
      " (SELECT max(id) FROM runs WHERE project_id = r.project_id AND state = 'done'))",
      run);
}

std::vector<std::string> failed_before(Connection& db, Id run) {
  return db.get<std::vector<std::string>>("SELECT failed_before FROM run_settings WHERE run_id = ?", run);
}

void set_failed_before(Connection& db, Id run, const std::vector<std::string>& keys) {
  if (!keys.empty()) db.run("UPDATE run_settings SET failed_before = ? WHERE run_id = ?", keys, run);
}

std::optional<RunPlan> plan_of(Connection& db, Id run) {
  return db.find<RunPlan>("SELECT plan FROM run_settings WHERE run_id = ? AND plan IS NOT NULL", run);
}

std::vector<RunRecord> list_runs(Connection& db, const RunFilter& filter, int limit) {
  return db.all<RunRecord>(select_runs(where(filter) + " ORDER BY r.id DESC LIMIT ?4", tables_for(filter)),
                           filter.project, filter.ref, filter.before, limit);
}

std::vector<RunRecord> standing_runs(Connection& db, Id project) {
  constexpr int most_runs = 30;
  auto runs = list_runs(db, {.project = project, .default_branch = true, .done = true}, 2);
  SubmittedOptions options(db);
  const auto is_whole = [&](const RunRecord& run) { return options.of(run.id).is_whole; };
  if (runs.size() < 2) return runs;
  const auto snapshot = runs.front().snapshot;
  if (runs.back().snapshot != snapshot && is_whole(runs.front())) return {runs.front()};

  runs = list_runs(db, {.project = project, .default_branch = true, .done = true}, most_runs);
  const auto whole = std::ranges::find_if(runs, is_whole);
  const Id oldest = whole == runs.end() ? last_with_usual_options(options, runs) : whole->id;
  std::erase_if(runs, [&](const RunRecord& run) { return run.id < oldest && run.snapshot != snapshot; });
  return runs;
}

std::vector<RunRecord> open_runs(Connection& db, Id after, int limit) {
  return db.all<RunRecord>(select_runs("WHERE r.finished_at IS NULL AND r.id > ? ORDER BY r.id LIMIT ?"), after, limit);
}

std::vector<Id> unplanned_runs(Connection& db) {
  return db.all<Id>(
      "SELECT s.run_id FROM run_settings s CROSS JOIN runs r ON r.id = s.run_id"
      " WHERE s.plan IS NULL AND r.finished_at IS NULL ORDER BY s.run_id");
}

std::optional<FailureStart> first_failure(Connection& db, const RunFilter& filter, const std::string& key) {
  const auto sql =
      "SELECT r.id, b.id, b.status FROM runs r CROSS JOIN projects p ON p.id = r.project_id"
      " CROSS JOIN builds b ON b.run_id = r.id AND b.key = ?4" +
      where(filter) + " ORDER BY r.id DESC";
  std::optional<FailureStart> first;
  for (Query query(db, sql, filter.project, filter.ref, filter.before, key); query.next();) {
    Id run = 0;
    Id build = 0;
    Status status{};
    query.read(run, build, status);
    if (status == Status::pass && works(db, build)) {
      if (first) first->last_working = run;
      break;
    }
    if (status == Status::pass || status == Status::fail) first = {run};
  }
  return first;
}

void set_plan(Connection& db, Id run, const RunPlan& plan) {
  db.run("UPDATE run_settings SET plan = ? WHERE run_id = ?", plan, run);
}

void start_run(Connection& db, Id run, Time now) {
  db.run("UPDATE runs SET state = 'running', started_at = coalesce(started_at, ?) WHERE id = ? AND state = 'queued'",
         now, run);
}

void end_run(Connection& db, Id run, RunState state, const Decision& decision, Time now) {
  db.run("UPDATE runs SET state = ?, verdict = ?, verdict_reason = ?, finished_at = ? WHERE id = ?", state,
         decision.verdict, decision.reason, now, run);
}

void set_verdict(Connection& db, Id run, const Decision& decision) {
  db.run("UPDATE runs SET verdict = ?, verdict_reason = ? WHERE id = ?", decision.verdict, decision.reason, run);
}

void reopen_run(Connection& db, Id run) {
  db.run(
      "UPDATE runs SET state = 'queued', verdict = NULL, verdict_reason = NULL, finished_at = NULL"
      " WHERE id = ? AND finished_at IS NOT NULL",
      run);
}

}  // namespace cufarm::server::store
