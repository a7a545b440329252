#include "server/store/cluster_jobs.hpp"

namespace cufarm::server::store {
namespace {

std::string select_cluster_jobs(const char* rest) {
  return std::string(
             "SELECT name, provider_id, state, reason, node, pool, recipe, token_id, submitted_at, joined_at, ended_at"
             " FROM cluster_jobs ") +
         rest;
}

}  // namespace

static void read_row(Query& row, ClusterJob& job) {
  row.read(job.name, job.id, job.state, job.reason, job.node, job.pool, job.settings_digest, job.token,
           job.submitted_at, job.joined_at, job.ended_at);
}

static void read_row(Query& row, WaitingBuilds& waiting) {
  row.read(Columns<Toolchain>{waiting.needs}, waiting.jobs, waiting.builds, waiting.newest_run);
}

static void read_row(Query& row, WaitingSmoke& waiting) { row.read(waiting.needs, waiting.tasks); }

void insert_cluster_job(Connection& db, const ClusterJob& job) {
  db.run("INSERT INTO cluster_jobs (name, state, pool, recipe, token_id, submitted_at) VALUES (?, ?, ?, ?, ?, ?)",
         job.name, job.state, job.pool, job.settings_digest, job.token, job.submitted_at);
}

void update_cluster_job(Connection& db, const ClusterJob& job) {
  db.run("UPDATE cluster_jobs SET provider_id = ?, state = ?, reason = ?, node = ?, ended_at = ? WHERE name = ?",
         job.id, job.state, job.reason, job.node, job.ended_at, job.name);
}

void note_joined(Connection& db, const std::string& job, Time now) {
  db.run("UPDATE cluster_jobs SET joined_at = ? WHERE name = ?", now, job);
}

void delete_cluster_job(Connection& db, const std::string& job) {
  db.run("DELETE FROM cluster_jobs WHERE name = ?", job);
}

std::optional<ClusterJob> find_cluster_job(Connection& db, const std::string& job) {
  return db.find<ClusterJob>(select_cluster_jobs("WHERE name = ?"), job);
}

std::vector<ClusterJob> open_cluster_jobs(Connection& db) {
  return db.all<ClusterJob>(select_cluster_jobs("WHERE ended_at IS NULL ORDER BY submitted_at, name"));
}

std::vector<ClusterJob> cluster_jobs_ended_between(Connection& db, Time from, Time to, int limit) {
  return db.all<ClusterJob>(select_cluster_jobs("WHERE ended_at BETWEEN ? AND ? ORDER BY ended_at DESC LIMIT ?"), from,
                            to, limit);
}

std::vector<WaitingBuilds> waiting_builds(Connection& db) {
  return db.all<WaitingBuilds>(
      "SELECT j.platform, j.toolkit, j.host_compiler, j.cuda_compiler, count(*), sum(j.queued), max(r.created_at)"
      " FROM jobs j CROSS JOIN runs r ON r.id = j.run_id WHERE j.queued > 0"
      " GROUP BY j.platform, j.toolkit, j.host_compiler, j.cuda_compiler ORDER BY min(j.id)");
}

std::vector<WaitingSmoke> waiting_smoke(Connection& db) {
  return db.all<WaitingSmoke>(
      "SELECT needs, count(*) FROM smoke_tasks INDEXED BY queued_smoke WHERE status = 'pending' AND lease_id IS NULL"
      " GROUP BY needs ORDER BY min(build_id)");
}

Time newest_run(Connection& db) {
  return db.get<Time>("SELECT max(created_at) FROM runs WHERE id = (SELECT max(id) FROM runs)");
}

}  // namespace cufarm::server::store
