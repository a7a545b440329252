#include "server/scheduler/planner.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "common/matrix/toolchains.hpp"
#include "server/scheduler/run_state.hpp"
#include "server/store/queue.hpp"

namespace cufarm::server {

using store::Connection;
using store::Id;

namespace {

/// Few enough that other writes don't wait long.
constexpr std::size_t kPlansInOneWrite = 16;

Plan plan_with(const RunSpec& spec, std::span<const ToolkitOffer> offers) {
  auto config = spec.config;
  config.build = spec.request.build;
  auto plan = plan_run(config, offers, spec.request.shipped);
  if (spec.request.listing) keep_cell(plan, spec.request.listing->key);
  return plan;
}

}  // namespace

std::optional<Plan> Planner::plan(const RunSpec& spec) {
  const auto& workers = context_.workers;
  auto plan = plan_with(spec, workers.offers_to_plan_with());
  if (!plan.waiting_for.empty()) return std::nullopt;
  if (const auto part = context_.options.part; part.count > 1) keep_part(plan, part);
  if (!spec.config.matrix.toolkits.empty()) return plan;
  // The run takes every toolkit of the farm, so it waits for the workers that are still starting.
  if (workers.awaits_toolkits()) return std::nullopt;
  const auto first = workers.first_arrival();
  if (const auto now = context_.now(); first && now >= *first && now < *first + context_.options.settle) {
    note_change();
    return std::nullopt;
  }
  return plan;
}

void Planner::store_plan(Connection& db, Id run, const Plan& plan) const {
  auto failed = store::failures_of_previous_run(db, run);
  if (failed.empty()) failed = context_.options.failed_before;
  std::ranges::sort(failed);
  store::set_failed_before(db, run, failed);

  // Jobs are leased in the order of their ids. What failed last time goes first, since its author waits for that.
  const auto has_failed = [&](const BuildKey& task) { return std::ranges::binary_search(failed, task.key); };
  std::map<std::string, std::optional<Id>> job_of;
  for (const bool urgent : {true, false}) {
    for (const auto& job : plan.jobs) {
      if (std::ranges::any_of(job.tasks, has_failed) != urgent) continue;
      const auto id = store::insert_job(db, run, job);
      for (const auto& task : job.tasks) job_of[task.key] = id;
    }
  }
  for (const auto& cell : plan.cells) store::insert_build(db, run, cell, job_of[cell.key]);
  for (const auto& shipped : plan.shipped) store::insert_build(db, run, shipped, job_of[shipped.key]);
  store::set_plan(db, run, {plan.expectations, plan.run_sms, plan.ships, plan.smoke});
  store::join_work_in_flight(db, run);
  end_if_complete(db, run, context_.now());
}

bool Planner::try_to_plan(Connection& db, Id run) {
  if (store::get_run(db, run).finished_at) return false;
  std::optional<Plan> ready;
  try {
    ready = plan(RunSpec(store::request_of(db, run)));
  } catch (const BadInput& error) {
    // Some faults of a matrix, such as its size, show only beside the workers' offers.
    store::end_run(db, run, RunState::done, {Verdict::error, error.what()}, context_.now());
    return true;
  }
  if (ready) store_plan(db, run, *ready);
  return ready.has_value();
}

void Planner::plan_waiting_runs() {
  if (!may_plan_.exchange(false)) return;
  try {
    // Read inside a write, so that it also sees the runs whose commit is under way.
    const auto runs = context_.database.write(&store::unplanned_runs);
    for (std::size_t first = 0; first < runs.size(); first += kPlansInOneWrite) {
      const auto batch = std::span(runs).subspan(first, std::min(kPlansInOneWrite, runs.size() - first));
      const auto planned = context_.database.write([&](Connection& db) {
        std::vector<Id> changed;
        std::ranges::copy_if(batch, std::back_inserter(changed), [&](Id run) { return try_to_plan(db, run); });
        return changed;
      });
      for (const auto run : planned) context_.announce_change(run);
    }
  } catch (...) {
    note_change();
    throw;
  }
}

std::optional<std::string> missing_worker(const store::Job& job, std::span<const ToolkitOffer> offers) {
  if (job.queued == 0 || toolchain_for(job, offers)) return std::nullopt;
  return worker_needed(job);
}

std::vector<ToolkitVersion> wanted_toolkits(Connection& db, std::span<const ToolkitOffer> offers) {
  constexpr std::size_t kMostRuns = 100;
  auto runs = store::unplanned_runs(db);
  runs.resize(std::min(runs.size(), kMostRuns));
  std::set<ToolkitVersion> wanted;
  for (const auto run : runs) {
    if (!store::get_run(db, run).trusted) continue;
    try {
      for (const auto version : RunSpec(store::request_of(db, run)).config.matrix.toolkits) {
        if (std::ranges::count(offers, version, &ToolkitOffer::version) == 0) wanted.insert(version);
      }
    } catch (const BadInput&) {
      // The planner is about to end this run.
      continue;
    }
  }
  return {wanted.begin(), wanted.end()};
}

std::vector<std::string> waiting_for(store::Connection& db, const store::RunRecord& run,
                                     std::span<const ToolkitOffer> offers) {
  if (run.finished_at) return {};
  if (!store::plan_of(db, run.id)) {
    try {
      return plan_with(RunSpec(store::request_of(db, run.id)), offers).waiting_for;
    } catch (const BadInput& error) {
      // The workers have changed since it was accepted, and the planner is about to end it for this reason.
      return {error.what()};
    }
  }
  std::vector<std::string> missing;
  const auto add = [&](const std::optional<std::string>& worker) {
    if (worker && std::ranges::count(missing, *worker) == 0) missing.push_back(*worker);
  };
  for (auto& job : store::jobs_of(db, run.id)) {
    if (toolchain_for(job, offers)) continue;
    job.queued += static_cast<int>(store::joined_builds(db, job.id).size());
    add(missing_worker(job, offers));
  }
  for (const auto& needs : store::unserved_smoke(db, run.id)) add(smoke::gpu_needed(needs));
  return missing;
}

}  // namespace cufarm::server
