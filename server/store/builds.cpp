#include "server/store/builds.hpp"

#include <fmt/core.h>

#include <utility>
#include "common/smoke/across_builds.hpp"
#include "server/store/kernels.hpp"

namespace cufarm::server::store {
namespace {

std::string select_builds(std::string_view condition) {
  static const auto select =
      "SELECT " + column_names<BuildKey>() +
      ", id, required AND NOT excused, status, job_id, lease_id, faults, duration_ms, log, refresh, minimum";
  return fmt::format("{} FROM builds WHERE {} ORDER BY id", select, condition);
}

void store_result(Connection& db, Id build, const proto::TaskReport& report) {
  db.run(
      "INSERT OR REPLACE INTO build_results (build_id, findings, coverage, artifacts, packages, files, commands)"
      " VALUES (?, ?, ?, ?, ?, ?, ?)",
      build, report.findings, report.coverage, report.artifacts, report.packages, report.files, report.commands);
}

}  // namespace

static void read_row(Query& row, BuildRecord& build) {
  row.read(Columns<BuildKey>{build}, build.id, build.required, build.status, build.job, build.lease, build.faults,
           build.duration_ms, build.log, build.refresh, build.minimum);
}

static void read_row(Query& row, Calls& calls) { row.read(calls.files, calls.commands); }

static Results results_where(Connection& db, std::string_view column, Id id) {
  const auto sql = fmt::format(
      "SELECT {}, required AND NOT excused, status, duration_ms, minimum, reused, thrust, sources, inferred, findings, "
      "packages,"
      " (SELECT totals FROM build_kernels k WHERE k.build_id = builds.id),"
      " (SELECT outcome FROM smoke_tasks s WHERE s.build_id = builds.id), coverage, artifacts"
      " FROM builds LEFT JOIN build_results ON build_id = id WHERE {} = ? ORDER BY id",
      column_names<BuildKey>(), column);
  Results results;
  for (Query query(db, sql, id); query.next();) {
    BuildResult build;
    smoke::Outcome smoked;
    query.read(Columns<BuildKey>{build}, build.required, build.status, build.duration_ms, build.minimum, build.reused,
               build.thrust, build.sources, build.inferred, build.findings, build.packages, build.kernel_totals,
               smoked);
    smoke::attach(build, std::move(smoked));
    if (build.sm) {
      results.cells.push_back({std::move(build)});
    } else {
      auto& shipped = results.shipped.emplace_back(ShippedBuild{std::move(build)});
      query.read(shipped.coverage, shipped.artifacts);
    }
  }
  return results;
}

void insert_build(Connection& db, Id run, const BuildResult& build, std::optional<Id> job) {
  static const auto sql =
      fmt::format("INSERT INTO builds (run_id, required, status, job_id, {}) VALUES (?, ?, ?, ?, {})",
                  column_names<BuildKey>(), placeholders<BuildKey>());
  const auto id = db.insert(sql, run, build.required, build.status, job, Columns<const BuildKey>{build});
  if (!build.findings.empty()) store_result(db, id, {.findings = build.findings});
}

std::optional<BuildRecord> find_build(Connection& db, Id run, const std::string& key) {
  return db.find<BuildRecord>(select_builds("run_id = ? AND key = ?"), run, key);
}

std::vector<BuildRecord> builds_of(Connection& db, Id run) {
  return db.all<BuildRecord>(select_builds("run_id = ?"), run);
}

std::vector<BuildRecord> builds_held_by(Connection& db, Id lease) {
  return db.all<BuildRecord>(select_builds("lease_id = ? AND status = 'pending'"), lease);
}

std::vector<BuildRecord> queued_builds(Connection& db, Id job) {
  // The unary plus stops SQLite from using the index on lease_id, which would scan every build without a lease.
  return db.all<BuildRecord>(
      select_builds("job_id = ? AND status = 'pending' AND +lease_id IS NULL AND awaited_job_id IS NULL"), job);
}

Results results_of(Connection& db, Id run) {
  auto results = results_where(db, "run_id", run);
  smoke::compare_tests(results.cells, results.shipped);
  return results;
}

Results result_of(Connection& db, Id build) {
  const auto ran_in = db.find<Id>(
      "SELECT run_id FROM smoke_tasks WHERE build_id = ? AND json_array_length(outcome, '$.results') > 0", build);
  if (!ran_in) return results_where(db, "id", build);
  // What its tests show depends on the run's other builds.
  auto results = results_of(db, *ran_in);
  const auto key = db.get<std::string>("SELECT key FROM builds WHERE id = ?", build);
  const auto is_other = [&](const BuildKey& each) { return each.key != key; };
  std::erase_if(results.cells, is_other);
  std::erase_if(results.shipped, is_other);
  return results;
}

std::vector<Finding> findings_of(Connection& db, Id build) {
  auto result = result_of(db, build);
  if (!result.cells.empty()) return std::move(result.cells.front().findings);
  return result.shipped.empty() ? std::vector<Finding>() : std::move(result.shipped.front().findings);
}

Calls calls_of(Connection& db, Id build) {
  return db.find<Calls>("SELECT files, commands FROM build_results WHERE build_id = ?", build).value_or(Calls());
}

std::map<Status, int> count_builds(Connection& db, Id run) {
  std::map<Status, int> counts;
  for (Query query(db, "SELECT status, count(*) FROM builds WHERE run_id = ? GROUP BY status", run); query.next();) {
    Status status{};
    query.read(status);
    query.read(counts[status]);
  }
  return counts;
}

bool has_pending_builds(Connection& db, Id run) {
  return db.has("SELECT id FROM builds WHERE run_id = ? AND status = 'pending' LIMIT 1", run);
}

void assign_build(Connection& db, Id build, Id lease, const Toolchain& toolchain) {
  db.run("UPDATE builds SET lease_id = ?, host_compiler = ?, cuda_compiler = ? WHERE id = ?", lease,
         toolchain.host_compiler, toolchain.cuda_compiler, build);
}

void requeue_build(Connection& db, Id build) { db.run("UPDATE builds SET lease_id = NULL WHERE id = ?", build); }

void count_fault(Connection& db, Id build) { db.run("UPDATE builds SET faults = faults + 1 WHERE id = ?", build); }

void end_build(Connection& db, Id build, const proto::TaskReport& report, const std::optional<std::string>& log) {
  db.run(
      "UPDATE builds SET status = ?, duration_ms = ?, log = ?, reused = ?, thrust = ?, minimum = ?, sources = ?, "
      "inferred = ?"
      " WHERE id = ?",
      report.status, report.duration_ms, log, report.reused, report.thrust, report.minimum, report.sources,
      report.inferred, build);
  store_result(db, build, report);
  store_kernels(db, build, report);
  if (!report.fix_its.empty()) db.run("UPDATE build_results SET fix_its = ? WHERE build_id = ?", report.fix_its, build);
  if (!report.stopped.empty()) db.run("UPDATE build_results SET stopped = ? WHERE build_id = ?", report.stopped, build);
}

void set_not_required(Connection& db, Id build, bool not_required) {
  db.run("UPDATE builds SET excused = ? WHERE id = ?", not_required, build);
}

void cancel_builds(Connection& db, Id run) {
  db.run("UPDATE builds SET status = 'cancelled' WHERE run_id = ? AND status = 'pending'", run);
}

void mark_for_rebuild(Connection& db, Id build) {
  db.run("UPDATE builds SET status = 'cancelled', refresh = 1 WHERE id = ?", build);
}

int revive_builds(Connection& db, Id run) {
  constexpr std::string_view revivable = "run_id = ? AND status IN ('error', 'cancelled') AND job_id IS NOT NULL";
  for (const auto* table : {"build_results", "build_kernels"})
    db.run(fmt::format("DELETE FROM {} WHERE build_id IN (SELECT id FROM builds WHERE {})", table, revivable), run);
  return db.run(fmt::format("UPDATE builds SET status = 'pending', lease_id = NULL, faults = 0, duration_ms = NULL,"
                            " log = NULL, reused = NULL, excused = 0, thrust = NULL, minimum = NULL, sources = NULL, "
                            "inferred = NULL WHERE {}",
                            revivable),
                run);
}

void keep_short_log(Connection& db, Id build, std::string_view content) {
  db.run("INSERT OR REPLACE INTO build_logs (build_id, content) VALUES (?, ?)", build, Bytes{content});
}

std::optional<std::string> short_log_of(Connection& db, Id build) {
  return db.find<std::string>("SELECT content FROM build_logs WHERE build_id = ?", build);
}

}  // namespace cufarm::server::store
