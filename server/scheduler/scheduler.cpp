#include "server/scheduler/scheduler.hpp"

#include <spdlog/spdlog.h>

#include "common/matrix/toolchains.hpp"
#include "server/scheduler/context.hpp"
#include "server/scheduler/dispatch.hpp"
#include "server/scheduler/run_state.hpp"
#include "server/store/gates.hpp"
#include "server/store/jobs.hpp"
#include "server/store/queue.hpp"

namespace cufarm::server {

using store::Connection;
using store::Id;

namespace {

/// Looking for absent workers visits them all, so a request for a job does it only this often.
constexpr std::chrono::milliseconds kAbsenceCheck{100};

std::string offer_of(const proto::LeaseRequest& request) {
  if (!request.gpu) return text::counted(request.toolkits.size(), "toolkit");
  return request.gpu->model + (request.gpu->fault ? ", out of service: " + *request.gpu->fault : "");
}

}  // namespace

Scheduler::Scheduler(store::Database& database, const store::Files& files, Events& events, const Options& options)
    : context_{database, files, events, options} {
  expect_toolkits({options.expected_toolkits});
  database.write([&](Connection& db) {
    const auto now = context_.now();
    store::renew_leases(db, now + options.lease);
    store::shorten_waits(db, now);
    for (const auto& worker : store::busy_workers(db)) context_.workers.announce(worker, now);
    if (!store::bundles_in_use(db).empty()) gpu_grace_end_ = now + options.lease;
  });
}

void Scheduler::announce(const proto::LeaseRequest& request) {
  if (const std::scoped_lock lock(mutex_); context_.workers.announce(request, context_.now())) {
    spdlog::info("worker {} offers {}", request.worker, offer_of(request));
    note_new_offers();
  }
  catch_up(true);
}

void Scheduler::expect_toolkits(ExpectedToolkits toolkits) {
  if (context_.workers.expect_toolkits(std::move(toolkits))) planner_.note_change();
}

void Scheduler::note_install(ToolkitVersion toolkit, const std::string& news) {
  constexpr std::size_t kLongestNews = 600;
  const std::scoped_lock lock(news_mutex_);
  install_news_[toolkit] = text::shortened(text::join(text::split(news, " \n"), " "), kLongestNews);
  context_.events.publish(Events::kWorkersTopic);
}

void Scheduler::add_install_news(std::vector<std::string>& waiting_for) {
  const std::scoped_lock lock(news_mutex_);
  for (auto& need : waiting_for) {
    for (const auto& [toolkit, news] : install_news_) {
      if (need == worker_needed(toolkit, {})) need += " (" + news + ")";
    }
  }
}

Id Scheduler::submit(const store::Origin& origin, const RunSpec& spec, const fs::path& snapshot,
                     const store::GateTerms* gate) {
  catch_up();
  // Before the blob is kept, so that a request which is refused leaves nothing.
  const auto offers = context_.workers.offers_to_plan_with();
  auto plan = planner_.plan(spec);
  if (!snapshot.empty()) context_.files.add_blob(snapshot);
  // A large source takes long to store, and workers may have come or gone meanwhile.
  if (offers != context_.workers.offers_to_plan_with()) plan.reset();
  const auto run = context_.database.write([&](Connection& db) {
    const auto id = store::insert_run(db, origin, spec.request, context_.now());
    if (gate != nullptr) store::insert_gate(db, id, *gate);
    if (plan) {
      planner_.store_plan(db, id, *plan);
    } else {
      planner_.try_to_plan(db, id);  // the worker that it waits for may have come since
    }
    return id;
  });
  spdlog::info("run {} of {} was submitted", run, origin.project);
  context_.announce_change(run);
  return run;
}

Id Scheduler::submit_error(const store::Origin& origin, const std::string& reason, const store::GateTerms* gate) {
  const auto run = context_.database.write([&](Connection& db) {
    const auto id = store::insert_run(db, origin, {}, context_.now());
    store::end_run(db, id, RunState::done, {Verdict::error, reason}, context_.now());
    if (gate != nullptr) store::insert_gate(db, id, *gate);
    return id;
  });
  context_.announce_change(run);
  return run;
}

void Scheduler::reuse(Id run, const store::GateTerms* gate) {
  context_.database.write([&](Connection& db) {
    store::raise_priority(db, run);
    if (gate != nullptr) store::insert_gate(db, run, *gate);
  });
  context_.announce_change(run);
}

void Scheduler::cancel(Id run) {
  context_.database.write([&](Connection& db) { cancel_run(db, run, context_.now()); });
  context_.announce_change(run);
}

void Scheduler::retry(Id run, std::span<const std::string> keys) {
  context_.database.write([&](Connection& db) { reopen_builds(db, run, keys); });
  planner_.note_change();
  catch_up();
  context_.announce_change(run);
}

void Scheduler::tick() {
  catch_up();
  // A worker that was woken for a job may have hung up before it took it.
  context_.wake_workers();
}

void Scheduler::catch_up(bool for_a_lease) {
  const std::scoped_lock lock(mutex_);
  leases_.expire_overdue();
  if (!for_a_lease || std::chrono::abs(context_.now() - absence_checked_) >= kAbsenceCheck) drop_absent_workers();
  planner_.plan_waiting_runs();
  review_smoke_waits();
}

void Scheduler::review_smoke_waits() {
  const auto is_due = [&](Connection& db) { return context_.smoke(db).has_waits_to_review(gpu_grace_end_); };
  const auto review = [&](Connection& db) { return context_.smoke(db).review_waits(gpu_grace_end_); };
  if (!context_.database.read(is_due)) return;
  for (const auto run : context_.database.write(review)) context_.announce_change(run);
}

void Scheduler::drop_absent_workers() {
  absence_checked_ = context_.now();
  auto absent = context_.workers.absent(context_.now() - context_.options.lease);
  if (absent.empty()) return;
  for (const auto& lease : context_.database.read(&store::active_leases)) absent.erase(lease.worker);
  for (const auto& worker : absent) {
    spdlog::info("worker {} has gone", worker);
    context_.workers.remove(worker);
    note_new_offers();
  }
}

void Scheduler::note_new_offers() {
  if (auto offers = context_.workers.offers(); offers != offers_) {
    offers_ = std::move(offers);
    planner_.note_change();
  }
  context_.events.publish(Events::kWorkersTopic);
}

void SchedulerContext::wake_workers() const {
  auto idle = workers.idle();
  if (idle.empty()) return;
  if (const auto gpus = workers.gpus(); !gpus.empty()) {
    const auto demands = database.read(&store::smoke_demands);
    for (const auto& group : idle) {
      const auto& gpu = group.announcement->gpu;
      // One is enough: when it takes its task, the next is woken.
      if (gpu && smoke_task_for(*gpu, demands, gpus)) workers.wake({group.announcement, 1});
    }
  }
  for (const auto& group : workers_to_wake(database.read(&store::demands), std::move(idle))) workers.wake(group);
}

void SchedulerContext::announce_change(store::Id run) const {
  events.publish(Events::run_topic(run));
  wake_workers();
}

}  // namespace cufarm::server
