#include "server/scheduler/smoke.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "server/scheduler/run_state.hpp"
#include "server/store/runs.hpp"

namespace cufarm::server {
namespace {

using store::Id;

smoke::Needs needs_of(const SmokeSettings& settings, const Toolchain& toolchain, std::optional<Sm> sm) {
  return {
      .platform = toolchain.platform,
      .toolkit = toolchain.toolkit,
      .sm = sm,
      .required = settings.is_required(sm),
      .sanitizer = std::ranges::any_of(settings.tests, [](const auto& test) { return test.sanitizer.has_value(); })};
}

void give_tests(proto::Lease& lease, const SmokeSettings& settings) {
  lease.smoke_tests = settings.tests;
  lease.test_budget = settings.tests.empty() ? settings.time_budget : 0;
}

}  // namespace

std::optional<Id> smoke_task_for(const GpuOffer& gpu, std::span<const store::SmokeDemand> demands,
                                 std::span<const GpuOffer> gpus) {
  for (const auto& demand : demands) {
    const int fit = smoke::fit_of(demand.needs, gpu);
    if (fit > 0 && fit >= smoke::best_fit(demand.needs, gpus)) return demand.oldest;
  }
  return std::nullopt;
}

SmokeTasks::SmokeTasks(store::Connection& db, const Options& options, const WorkerRegistry& workers)
    : db_(db),
      options_(options),
      gpus_(workers.gpus()),
      live_and_expected_(workers.expected_gpus()),
      now_(time_of(options.clock)) {
  live_and_expected_.insert(live_and_expected_.end(), gpus_.begin(), gpus_.end());
}

void SmokeTasks::ask_for_bundles(Id run, proto::BuildLease& lease) const {
  if (!store::request_of(db_, run).gpus) return;
  const auto settings = store::plan_of(db_, run).value().smoke;
  give_tests(lease, settings);
  for (auto& task : lease.tasks) task.smoke = is_awaited(needs_of(settings, lease, task.sm));
}

void SmokeTasks::open(Id run, const store::BuildRecord& build, const proto::TaskReport& report) const {
  const auto settings = store::plan_of(db_, run).value().smoke;
  auto needs = needs_of(settings, build, build.sm);
  needs.coverage = report.coverage;
  smoke::Outcome outcome;
  if (!store::request_of(db_, run).gpus) {
    outcome.reason = "the project doesn't let forks use the farm's GPUs";
  } else if (report.bundle) {
    store::queue_smoke(db_, build.id, run, needs, *report.bundle);
    return;
  } else if (report.bundle_fault) {
    outcome = {.status = settings.tests.empty() ? SmokeStatus::not_run : SmokeStatus::error,
               .reason = report.bundle_fault};
  } else {
    outcome.reason =
        may_come(needs) ? "no GPU could run it when it was built" : smoke::why_no_gpu(needs, live_and_expected_);
  }
  end(build.id, run, needs, std::move(outcome));
}

std::optional<Claim<proto::SmokeLease>> SmokeTasks::claim(const proto::LeaseRequest& worker) const {
  const auto chosen = smoke_task_for(worker.gpu.value(), store::smoke_demands(db_), gpus_);
  if (!chosen) return std::nullopt;
  const auto task = store::get_smoke(db_, *chosen);
  proto::SmokeLease lease;
  const auto record = Leases(db_, options_).open(worker, task.job, lease);
  lease.tasks = {{task.key, task.needs.sm}};
  give_tests(lease, store::plan_of(db_, task.run).value().smoke);
  lease.bundle = task.bundle;
  store::assign_smoke(db_, task.build, record.id);
  return {{record, std::move(lease)}};
}

void SmokeTasks::end(Id build, Id run, const smoke::Needs& needs, smoke::Outcome outcome) const {
  if (needs.required) outcome = smoke::as_required(std::move(outcome));
  store::end_smoke(db_, build, run, outcome);
}

void SmokeTasks::apply_report(const store::SmokeTask& task, const proto::SmokeReport& report) const {
  auto outcome = report.outcome;
  if (outcome.status == SmokeStatus::error) {
    if (report.retry && task.faults + 1 < options_.max_attempts) {
      store::requeue_smoke(db_, task.build, task.faults + 1);
      return;
    }
    // A project without smoke tests of its own isn't held up by a GPU's error.
    if (store::plan_of(db_, task.run).value().smoke.tests.empty()) outcome.status = SmokeStatus::not_run;
  }
  end(task.build, task.run, task.needs, std::move(outcome));
}

void SmokeTasks::accept(const store::LeaseRecord& lease, const proto::SmokeReport& report) const {
  const auto task = store::smoke_held_by(db_, lease.id);
  if (!task) return;
  apply_report(*task, report);
  store::end_lease(db_, lease.id, store::LeaseState::completed, now_);
  end_if_complete(db_, lease.run, now_);
}

void SmokeTasks::release(const store::LeaseRecord& lease) const {
  if (const auto task = store::smoke_held_by(db_, lease.id)) store::requeue_smoke(db_, task->build, task->faults);
}

void SmokeTasks::expire(const store::LeaseRecord& lease) const {
  if (const auto task = store::smoke_held_by(db_, lease.id)) {
    apply_report(*task, {.outcome = {.status = SmokeStatus::error,
                                     .reason = fmt::format("the GPU worker {} went silent", lease.worker)},
                         .retry = true});
  }
}

std::vector<store::SmokeTask> SmokeTasks::overdue() const {
  auto tasks = store::overdue_smoke(db_, now_);
  std::erase_if(tasks, [&](const auto& task) { return !is_awaited(task.needs); });
  for (const auto& demand : store::smoke_demands(db_)) {
    if (!is_awaited(demand.needs)) std::ranges::move(store::queued_smoke(db_, demand.needs), std::back_inserter(tasks));
  }
  return tasks;
}

bool SmokeTasks::has_waits_to_review(Time earliest) const {
  const auto demands = store::smoke_demands(db_);
  const auto is_stale = [&](const store::SmokeDemand& demand) {
    return smoke::best_fit(demand.needs, gpus_) > 0 ? demand.any_waits : !demand.all_wait;
  };
  if (std::ranges::any_of(demands, is_stale)) return true;
  return !demands.empty() && now_ >= earliest && !overdue().empty();
}

std::vector<Id> SmokeTasks::review_waits(Time earliest) const {
  std::set<Id> changed;
  for (const auto& demand : store::smoke_demands(db_)) {
    if (smoke::best_fit(demand.needs, gpus_) > 0) {
      if (demand.any_waits) store::end_smoke_waits(db_, demand.needs);
    } else if (!demand.all_wait) {
      for (const auto& task : store::queued_smoke(db_, demand.needs)) {
        const int wait = store::plan_of(db_, task.run).value().smoke.wait;
        store::begin_smoke_wait(db_, task.build, now_ + std::chrono::seconds(wait));
        changed.insert(task.run);
      }
    }
  }
  for (const auto& task : now_ < earliest ? std::vector<store::SmokeTask>() : overdue()) {
    end(task.build, task.run, task.needs,
        {.reason = may_come(task.needs) ? "the cluster gave no GPU within gpu.wait"
                                        : smoke::why_no_gpu(task.needs, live_and_expected_)});
    end_if_complete(db_, task.run, now_);
    changed.insert(task.run);
  }
  return {changed.begin(), changed.end()};
}

}  // namespace cufarm::server
