#include "server/scheduler/leases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/os/crypto.hpp"
#include "server/base/refusal.hpp"
#include "server/scheduler/run_state.hpp"
#include "server/store/gates.hpp"
#include "server/store/jobs.hpp"
#include "server/store/projects.hpp"
#include "server/store/runs.hpp"

namespace cufarm::server {
namespace {

using store::LeaseState;

constexpr int kMostFreeExpiries = 10;
constexpr int kMostSharedTries = 2;

/// A worker also learns of a cancel from its heartbeat, so heartbeats are frequent however long the lease is.
int heartbeat_ms(std::chrono::milliseconds lease) {
  return static_cast<int>(std::clamp<std::int64_t>(lease.count() / 4, 1, 2000));
}

[[noreturn]] void refuse_lease(store::Id job, std::string_view why) {
  throw Refusal(Refusal::conflict, fmt::format("the lease on job {} is lost: {}", job, why));
}

/// What a worker chose for the base's build with this key, beyond what was detected for both sides.
std::optional<std::vector<Inferred>> choices_of_base(store::Connection& db, store::Id run, const std::string& key,
                                                     const BuildSettings& settings) {
  const auto base_run = store::find_gate(db, run).value().base_run;
  const auto build = base_run ? store::find_build(db, *base_run, key) : std::nullopt;
  if (!build || (build->status != Status::pass && build->status != Status::fail)) return std::nullopt;
  const auto result = store::result_of(db, build->id);
  auto choices = choices_in(build->sm ? result.cells.at(0).inferred : result.shipped.at(0).inferred);
  std::erase_if(choices, [&](const Inferred& each) { return std::ranges::count(settings.inferred, each) > 0; });
  return choices;
}

proto::TaskReport silence_report(const store::LeaseRecord& lease) {
  return {.status = Status::error,
          .retry = true,
          .findings = {make_finding("farm-fault", Severity::error, "the worker went silent during this build",
                                    fmt::format("This is the farm's fault, not the project's. See why the worker {} "
                                                "stopped, then retry the run.",
                                                lease.worker))}};
}

}  // namespace

store::LeaseRecord Leases::open(const proto::LeaseRequest& worker, store::Id job_id, proto::Lease& lease) const {
  const auto job = store::get_job(db_, job_id);
  static_cast<Configuration&>(lease) = job;
  lease.job = std::to_string(job.id);
  lease.token = os::random_hex(16);
  lease.heartbeat_ms = heartbeat_ms(options_.lease);
  lease.run = std::to_string(job.run);
  lease.trusted = store::get_run(db_, job.run).trusted;
  lease.build = store::settings_of(db_, job.id);
  const auto expires_at = now_ + options_.lease;
  const auto id = store::insert_lease(db_, job.id, lease.token, worker, now_, expires_at);
  return {id, job.id, job.run, worker.worker, LeaseState::active, expires_at};
}

std::vector<std::string> Leases::cache_scopes(const store::RunRecord& run) const {
  if (!store::request_of(db_, run.id).cache) return {};
  // `cufarm check` names its project after the folder, and another folder name is no reason to build again.
  if (options_.disposable) return {std::string(kCheckScope)};
  const auto project = os::sha256(run.project);
  const auto trusted = "trusted-" + project;
  if (run.trusted) return {trusted};
  auto cache_namespace = store::cache_namespace_of(db_, run.id);
  // The time keeps it apart from a run with the same id on another farm that shares a worker.
  if (cache_namespace.empty())
    cache_namespace = std::to_string(run.id) + " " + std::to_string(run.created_at.time_since_epoch().count());
  return {"untrusted-" + os::sha256(project + cache_namespace), trusted};
}

std::optional<std::string> Leases::base_snapshot(store::Id run) const {
  const auto gate = store::find_gate(db_, run);
  return gate && gate->terms.base_build ? std::optional(gate->terms.base_snapshot) : std::nullopt;
}

Claim<proto::BuildLease> Leases::claim(const proto::LeaseRequest& worker, const Assignment& assignment) const {
  proto::BuildLease lease;
  const auto record = open(worker, assignment.job, lease);
  const auto run = store::get_run(db_, record.run);
  const auto plan = store::plan_of(db_, run.id).value();
  static_cast<Toolchain&>(lease) = assignment.toolchain;
  lease.snapshot = run.snapshot;
  lease.base_snapshot = base_snapshot(run.id);
  lease.network =
      run.trusted && (options_.allow_network || store::find_project(db_, run.project).value().allow_network);
  // A job that workers keep releasing may be too long for them as one shared build, so it is then built SM by SM.
  const auto request = store::request_of(db_, run.id);
  lease.listing = request.listing;
  lease.share = request.share && store::count_releases(db_, record.job) < kMostSharedTries;
  lease.cache_scopes = cache_scopes(run);
  lease.run_sms = plan.run_sms;
  lease.ships = plan.ships;
  lease.promised = plan.expectations.promised;

  auto builds = store::queued_builds(db_, record.job);
  const auto failed = store::failed_before(db_, run.id);
  std::stable_partition(builds.begin(), builds.end(),
                        [&](const BuildKey& build) { return std::ranges::binary_search(failed, build.key); });
  const auto is_on_last_attempt = [&](const store::BuildRecord& build) {
    return build.faults > 0 && build.faults + 1 >= options_.max_attempts;
  };
  lease.alone = !builds.empty() && is_on_last_attempt(builds.front());
  if (!lease.alone) std::erase_if(builds, is_on_last_attempt);
  builds.resize(lease.alone ? 1 : (builds.size() + assignment.parts - 1) / assignment.parts);
  for (const auto& build : builds) {
    store::assign_build(db_, build.id, record.id, assignment.toolchain);
    lease.tasks.push_back({build.key, build.sm});
    lease.refresh |= build.refresh;
  }
  if (lease.base_snapshot && !builds.empty())
    lease.base_choices = choices_of_base(db_, run.id, builds.front().key, lease.build);
  store::start_run(db_, run.id, now_);
  return {record, std::move(lease)};
}

store::LeaseRecord Leases::require(const LeaseKey& key) const {
  const auto lease = store::find_lease(db_, key.job, key.token);
  if (!lease) refuse_lease(key.job, "the server doesn't know its token");
  if (lease->state == LeaseState::cancelled) refuse_lease(key.job, "its run was cancelled");
  if (lease->state == LeaseState::released) refuse_lease(key.job, "it was released");
  const bool overdue = lease->state == LeaseState::active && lease->expires_at <= now_;
  if (overdue || lease->state == LeaseState::expired) refuse_lease(key.job, "it expired");
  return *lease;
}

std::optional<store::BuildRecord> Leases::held_build(const store::LeaseRecord& lease, const std::string& key) const {
  auto build = store::find_build(db_, lease.run, key);
  if (!build || build->job != lease.job) throw BadInput(fmt::format("job {} has no task '{}'", lease.job, key));
  if (build->lease != lease.id || build->status != Status::pending) return std::nullopt;
  return build;
}

void Leases::extend(const store::LeaseRecord& lease) const {
  store::extend_lease(db_, lease.id, now_ + options_.lease);
}

bool Leases::retries(const store::BuildRecord& build, const proto::TaskReport& report) const {
  return report.status == Status::error && report.retry && build.faults + 1 < options_.max_attempts;
}

void Leases::apply_report(const store::BuildRecord& build, const proto::TaskReport& report,
                          const std::optional<std::string>& log) const {
  if (report.status == Status::error) store::count_fault(db_, build.id);
  if (retries(build, report)) {
    store::requeue_build(db_, build.id);
  } else {
    store::end_build(db_, build.id, report, log);
  }
}

void Leases::accept(const store::LeaseRecord& lease, const store::BuildRecord& build, const proto::TaskReport& report,
                    const std::optional<std::string>& log) const {
  apply_report(build, report, log);
  if (report.status == Status::fail && report.minimum) apply_minimum(db_, lease.run, build, *report.minimum);
  end_if_all_reported(lease);
}

bool Leases::grant_extra_attempt(const store::LeaseRecord& lease, const store::BuildRecord& build) const {
  if (build.faults + 1 >= 2 * options_.max_attempts) return false;
  store::count_fault(db_, build.id);
  store::requeue_build(db_, build.id);
  end_if_all_reported(lease);
  return true;
}

void Leases::end_if_all_reported(const store::LeaseRecord& lease) const {
  if (!store::builds_held_by(db_, lease.id).empty()) return;
  store::end_lease(db_, lease.id, LeaseState::completed, now_);
  end_if_complete(db_, lease.run, now_);
}

store::LeaseRecord Leases::release(const LeaseKey& key) const {
  const auto known = store::find_lease(db_, key.job, key.token);
  auto lease = known && known->state == LeaseState::released ? *known : require(key);
  if (lease.state == LeaseState::active) {
    for (const auto& build : store::builds_held_by(db_, lease.id)) store::requeue_build(db_, build.id);
    store::end_lease(db_, lease.id, LeaseState::released, now_);
  }
  return lease;
}

bool Leases::keeps_attempts(const store::LeaseRecord& lease) const {
  return !store::had_heartbeat(db_, lease.id) &&
         store::count_leases_without_heartbeat(db_, lease.job) < kMostFreeExpiries;
}

void Leases::expire(const store::LeaseRecord& lease) const {
  const bool keeps = keeps_attempts(lease);
  for (const auto& build : store::builds_held_by(db_, lease.id)) {
    if (keeps) {
      store::requeue_build(db_, build.id);
    } else {
      apply_report(build, silence_report(lease), std::nullopt);
    }
  }
  store::end_lease(db_, lease.id, LeaseState::expired, now_);
  end_if_complete(db_, lease.run, now_);
}

}  // namespace cufarm::server
