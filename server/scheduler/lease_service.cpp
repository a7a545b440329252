#include "server/scheduler/lease_service.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/matrix/toolchains.hpp"
#include "server/base/refusal.hpp"
#include "server/store/builds.hpp"
#include "server/store/jobs.hpp"
#include "server/store/queue.hpp"
#include "server/store/runs.hpp"

namespace cufarm::server {

using store::Connection;

template <class AnyLease, class Take>
std::optional<AnyLease> LeaseService::claim(const proto::LeaseRequest& request, const std::shared_ptr<Waker>& waker,
                                            bool waits, const Take& take) {
  // The wait is registered inside the write, so no wake-up is lost: a job is either seen here, or queued by a later
  // write that sees the wait.
  auto claimed = context_.database.write([&](Connection& db) -> std::optional<Claim<AnyLease>> {
    context_.workers.end_wait(request.worker, waker);
    if (quarantine_.period_of(request.worker, context_.now())) return std::nullopt;
    auto taken = take(db);
    if (!taken && waits) context_.workers.begin_wait(request.worker, waker);
    return taken;
  });
  if (!claimed) return std::nullopt;
  const auto& record = claimed->record;
  logs_.begin(record);
  spdlog::debug("worker {} took job {} of run {}", request.worker, record.job, record.run);
  context_.announce_change(record.run);
  return std::move(claimed->lease);
}

std::optional<proto::BuildLease> LeaseService::lease(const proto::LeaseRequest& request,
                                                     const std::shared_ptr<Waker>& waker, bool waits) {
  return claim<proto::BuildLease>(request, waker, waits, [&](Connection& db) {
    std::optional<Claim<proto::BuildLease>> claimed;
    if (const auto job =
            dispatcher_.assign(request.toolkits, store::demands(db), context_.workers.idle(), context_.now())) {
      claimed = context_.leases(db).claim(request, *job);
      context_.smoke(db).ask_for_bundles(claimed->record.run, claimed->lease);
    }
    return claimed;
  });
}

std::optional<proto::SmokeLease> LeaseService::lease_smoke(const proto::LeaseRequest& request,
                                                           const std::shared_ptr<Waker>& waker, bool waits) {
  return claim<proto::SmokeLease>(request, waker, waits,
                                  [&](Connection& db) { return context_.smoke(db).claim(request); });
}

os::OpenFile LeaseService::snapshot(const LeaseKey& key) {
  return context_.files.open_blob(context_.database.read(
      [&](Connection& db) { return store::get_run(db, context_.leases(db).require(key).run).snapshot; }));
}

os::OpenFile LeaseService::base_snapshot(const LeaseKey& key) {
  const auto snapshot = context_.database.read([&](Connection& db) {
    const auto leases = context_.leases(db);
    return leases.base_snapshot(leases.require(key).run);
  });
  if (!snapshot) throw Refusal(Refusal::not_found, "this job's run has no base");
  return context_.files.open_blob(*snapshot);
}

void LeaseService::set_progress(const LeaseKey& key, BuildProgress progress) {
  const auto [lease, build] = context_.database.read([&](Connection& db) {
    const auto leases = context_.leases(db);
    const auto held = leases.require(key);
    return std::pair(held, leases.held_build(held, progress.key));
  });
  if (!build) return;
  progress_.set(build->id, lease.id, std::move(progress), context_.now());
  context_.events.publish(Events::run_topic(lease.run));
}

void LeaseService::heartbeat(const LeaseKey& key) try {
  context_.database.write([&](Connection& db) {
    const auto leases = context_.leases(db);
    const auto lease = leases.require(key);
    leases.extend(lease);
    context_.workers.hear_from(lease.worker, context_.now());
  });
} catch (const FarmFault&) {
  outages_.note_failure();
  throw;
}

void LeaseService::append_log(const LeaseKey& key, const std::string& task, std::uint64_t offset,
                              std::string_view chunk) {
  if (const auto run = logs_.append(key, task, offset, chunk)) context_.events.publish(Events::log_topic(*run, task));
}

void LeaseService::report(const LeaseKey& key, const proto::TaskReport& report) {
  if (report.bundle && !bundles_.has(*report.bundle)) throw BadInput("the report names a bundle that wasn't uploaded");
  // Hashing and syncing a large log must not hold up the scheduler, so the lease is checked before it and after.
  const auto log = logs_.seal(key, report);
  const auto lease = context_.database.write([&](Connection& db) {
    const auto leases = context_.leases(db);
    auto current = leases.require(key);
    if (const auto build = leases.held_build(current, report.key)) {
      if (report.status == Status::pass) context_.smoke(db).open(current.run, *build, report);
      if (note_report(db, current, report) && leases.grant_extra_attempt(current, *build)) return current;
      if (log && log->content) store::keep_short_log(db, build->id, *log->content);
      leases.accept(current, *build, report, log ? log->blob : std::nullopt);
    }
    return current;
  });
  if (log) context_.files.remove_log(log->build);
  context_.workers.hear_from(lease.worker, context_.now());
  context_.announce_change(lease.run);
}

bool LeaseService::note_report(Connection& db, const store::LeaseRecord& lease, const proto::TaskReport& report) {
  if (report.status == Status::pass || report.status == Status::fail) quarantine_.note_result(lease.worker);
  if (report.status != Status::error || !report.retry) return false;
  const auto job = store::get_job(db, lease.job);
  const bool others_can_build =
      std::ranges::any_of(context_.workers.workers(), [&](const WorkerRegistry::Worker& other) {
        const auto& offer = *other.announcement;
        return offer.worker != lease.worker && toolchain_for(job, offer.toolkits) &&
               !quarantine_.period_of(offer.worker, context_.now());
      });
  const auto reason = report.findings.empty() ? "a fault of the farm" : report.findings.front().message;
  return quarantine_.note_fault(lease.worker, reason, others_can_build, context_.now());
}

void LeaseService::add_bundle(const LeaseKey& key, const fs::path& file, const std::string& name) {
  context_.database.read([&](Connection& db) { context_.leases(db).require(key); });
  bundles_.add(file, name);
}

os::OpenFile LeaseService::bundle(const LeaseKey& key) {
  const auto task = context_.database.read(
      [&](Connection& db) { return store::smoke_held_by(db, context_.leases(db).require(key).id); });
  if (!task) throw BadInput(fmt::format("this lease on job {} holds no smoke task", key.job));
  return bundles_.open(task->bundle);
}

void LeaseService::report(const LeaseKey& key, const proto::SmokeReport& report) {
  const auto lease = context_.database.write([&](Connection& db) {
    auto current = context_.leases(db).require(key);
    context_.smoke(db).accept(current, report);
    return current;
  });
  context_.workers.hear_from(lease.worker, context_.now());
  context_.announce_change(lease.run);
}

void LeaseService::release(const LeaseKey& key) {
  const auto lease = context_.database.write([&](Connection& db) {
    auto released = context_.leases(db).release(key);
    context_.smoke(db).release(released);
    return released;
  });
  if (lease.state == store::LeaseState::active) context_.workers.note_leaving(lease.worker);
  context_.announce_change(lease.run);
}

void LeaseService::recover(std::chrono::milliseconds clock_step) {
  context_.database.write([&](Connection& db) {
    store::renew_leases(db, context_.now() + context_.options.lease);
    store::shift_waits(db, clock_step);
  });
  for (const auto& worker : context_.workers.workers())
    context_.workers.hear_from(worker.announcement->worker, context_.now());
  spdlog::warn("the server was held up, or its clock was stepped, so each lease has a new term");
}

void LeaseService::expire_overdue() {
  outages_.check([this](std::chrono::milliseconds step) { recover(step); });
  const auto overdue = [&](Connection& db) { return store::overdue_leases(db, context_.now()); };
  if (context_.database.read(overdue).empty()) return;
  const auto expired = context_.database.write([&](Connection& db) {
    auto leases = overdue(db);
    for (const auto& lease : leases) {
      const auto rules = context_.leases(db);
      if (rules.keeps_attempts(lease)) {
        context_.smoke(db).release(lease);
      } else {
        context_.smoke(db).expire(lease);
      }
      rules.expire(lease);
    }
    return leases;
  });
  for (const auto& lease : expired) {
    spdlog::warn("worker {} went silent in job {} of run {}", lease.worker, lease.job, lease.run);
    context_.announce_change(lease.run);
  }
}

void OutageWatch::check(const std::function<void(std::chrono::milliseconds)>& recover) {
  const auto now = options_.machine_clock();
  const auto gap = now.steady - checked_.steady;
  const auto step = std::chrono::round<std::chrono::milliseconds>(now.wall - checked_.wall - gap);
  if (failed_ || gap > options_.lease / 2 || std::chrono::abs(step) > std::chrono::seconds(1)) {
    recover(step);
    failed_ = false;
  }
  checked_ = now;
}

}  // namespace cufarm::server
