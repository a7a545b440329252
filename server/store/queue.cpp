#include "server/store/queue.hpp"

#include <algorithm>

#include "server/store/runs.hpp"

namespace cufarm::server::store {
namespace {

/// Each candidate may itself wait for an earlier run, so the newest few are enough.
constexpr int kMostCandidates = 8;

/// The unfinished runs of the same source whose scope `run` may read, newest first.
std::vector<Id> runs_of_same_source(Connection& db, Id run) {
  return db.all<Id>(
      "SELECT t.id FROM runs r CROSS JOIN run_settings ours ON ours.run_id = r.id"
      " CROSS JOIN runs t INDEXED BY open_runs_of_snapshot CROSS JOIN run_settings theirs ON theirs.run_id = t.id"
      " WHERE r.id = ?1 AND t.snapshot = r.snapshot AND t.project_id = r.project_id AND t.finished_at IS NULL"
      " AND t.id < ?1 AND (t.trusted OR (NOT r.trusted AND theirs.cache_circle = ours.cache_circle))"
      " ORDER BY t.id DESC LIMIT ?2",
      run, kMostCandidates);
}

}  // namespace

static void read_row(Query& row, Demand& demand) {
  row.read(demand.id, Columns<Toolchain>{demand.needs}, demand.scheduled, demand.jobs, demand.oldest_job, demand.since,
           demand.next.project, demand.next.leases, demand.next.last_lease, demand.next.job);
}

std::vector<Demand> demands(Connection& db) {
  auto found = db.all<Demand>(
      "SELECT d.id, d.platform, d.toolkit, d.host_compiler, d.cuda_compiler, d.scheduled, d.jobs, j.id, r.created_at,"
      " t.project_id, t.leases, t.last_lease,"
      " (SELECT min(id) FROM jobs WHERE project_id = t.project_id AND demand_id = d.id AND queued > 0)"
      " FROM demands d"
      " CROSS JOIN jobs j ON j.id = (SELECT min(id) FROM jobs WHERE demand_id = d.id AND queued > 0)"
      " CROSS JOIN runs r ON r.id = j.run_id"
      " CROSS JOIN turns t ON t.demand_id = d.id AND t.project_id ="
      "  (SELECT project_id FROM turns WHERE demand_id = d.id ORDER BY leases, last_lease, project_id LIMIT 1)"
      " WHERE d.jobs > 0");
  std::ranges::sort(found, {}, &Demand::oldest_job);
  return found;
}

void raise_priority(Connection& db, Id run) { db.run("UPDATE runs SET scheduled = 0 WHERE id = ? AND scheduled", run); }

void join_work_in_flight(Connection& db, Id run) {
  const auto request = request_of(db, run);
  // Results that depend on a fetch step aren't cached, so there would be nothing to wait for.
  if (!request.cache || !request.build.fetch.empty()) return;
  for (const auto other : runs_of_same_source(db, run)) {
    const auto theirs = request_of(db, other);
    if (!theirs.cache || theirs.share != request.share) continue;
    // Nobody should wait for a scheduled build that hasn't started, since all other work goes before it.
    // A shipped build's result also depends on the GPUs that its run's plan names.
    db.run(
        "UPDATE builds SET awaited_job_id = (SELECT t.job_id FROM builds t CROSS JOIN jobs j ON j.id = t.job_id"
        "   WHERE t.run_id = ?2 AND t.key = builds.key AND t.status = 'pending'"
        "   AND (j.queued = 0 OR NOT (SELECT scheduled FROM runs WHERE id = ?2))"
        "   AND j.settings = (SELECT settings FROM jobs WHERE id = builds.job_id))"
        " WHERE run_id = ?1 AND status = 'pending' AND awaited_job_id IS NULL AND (sm IS NOT NULL OR"
        "   (SELECT plan FROM run_settings WHERE run_id = ?1) = (SELECT plan FROM run_settings WHERE run_id = ?2))",
        run, other);
  }
}

std::vector<std::string> joined_builds(Connection& db, Id job) {
  return db.all<std::string>(
      "SELECT key FROM builds WHERE job_id = ? AND +status = 'pending' AND +awaited_job_id IS NOT NULL", job);
}

void shift_waits(Connection& db, std::chrono::milliseconds step) {
  db.run("UPDATE outbox SET due_at = due_at + ? WHERE due_at IS NOT NULL", step.count());
  db.run("UPDATE checks SET due_at = due_at + ? WHERE state = 'waiting'", step.count());
  db.run("UPDATE forges SET paused_until = paused_until + ? WHERE paused_until > 0", step.count());
  db.run("UPDATE forges SET reconcile_at = reconcile_at + ?", step.count());
  db.run("UPDATE smoke_tasks SET waits_until = waits_until + ? WHERE status = 'pending' AND lease_id IS NULL",
         step.count());
}

void shorten_waits(Connection& db, Time now) {
  // Work that was postponed after a forge error keeps its time, unless that is later than any backoff could make it.
  const Time latest = now + std::chrono::hours(1);
  db.run("UPDATE outbox SET due_at = ?1 WHERE due_at > ?1 AND (attempts = 0 OR due_at > ?2)", now, latest);
  db.run("UPDATE checks SET due_at = ?1 WHERE state = 'waiting' AND due_at > ?1 AND (attempts = 0 OR due_at > ?2)", now,
         latest);
  db.run("UPDATE forges SET paused_until = ?1 WHERE paused_until > ?1", latest);
  // Deliveries are lost while the server is down.
  db.run("UPDATE forges SET reconcile_at = ?1 WHERE reconcile_at > ?1", now);
}

FarmCounts read_farm_counts(Connection& db) {
  const auto count = [&](std::string_view sql) { return db.get<std::int64_t>(sql); };
  FarmCounts counts{
      .open_runs = count("SELECT count(*) FROM runs WHERE finished_at IS NULL"),
      .unplanned_runs = count("SELECT count(*) FROM run_settings s CROSS JOIN runs r ON r.id = s.run_id"
                              " WHERE s.plan IS NULL AND r.finished_at IS NULL"),
      .queued_smoke_tasks = count(
          "SELECT count(*) FROM smoke_tasks INDEXED BY oldest_smoke WHERE status = 'pending' AND lease_id IS NULL"),
      .active_leases = count("SELECT count(*) FROM leases WHERE state = 'active'"),
      .busy_workers = count("SELECT count(DISTINCT worker) FROM leases WHERE state = 'active'"),
      .waiting_checks = count("SELECT count(*) FROM checks WHERE state = 'waiting'"),
      .unsent_messages = count("SELECT count(*) FROM outbox WHERE due_at IS NOT NULL"),
      .failing_messages = count("SELECT count(*) FROM outbox WHERE due_at IS NOT NULL AND attempts > 0"),
      .database_bytes = count("PRAGMA page_count") * count("PRAGMA page_size")};
  for (Query query(db, "SELECT name, label, count FROM tallies"); query.next();) {
    std::string name;
    std::string label;
    query.read(name, label);
    query.read(counts.tallies[name][label]);
  }
  return counts;
}

}  // namespace cufarm::server::store
