#include "server/cluster/decide.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "common/error.hpp"
#include "common/matrix/toolchains.hpp"
#include "server/scheduler/dispatch.hpp"

namespace cufarm::server::cluster {
namespace {

using store::WaitingBuilds;
using store::WaitingSmoke;

/// A smoke task takes seconds, and a GPU is expensive.
constexpr double kTasksForOneGpu = 16;
constexpr double kRoundingError = 1e-6;
constexpr Time kEpoch;

/// One pool's part of the waiting work, counted in workers.
struct PoolDemand {
  const PoolState* state = nullptr;
  int coming = 0;        ///< its jobs whose workers haven't reached the server yet
  int room = 0;          ///< how many more it may start now
  bool stalled = false;  ///< one of those is overdue
  double load = 0;
  bool wanted = false;  ///< some work fits it, so its pending jobs keep their place in the queue

  const Pool& pool() const { return state->pool; }
  bool is_failing() const { return state->backoff.has_value(); }
  std::span<const ToolkitOffer> toolkits() const {
    return state->offers ? std::span(state->offers->toolkits) : std::span<const ToolkitOffer>();
  }
  void want_one() {
    wanted = true;
    load = std::max(load, 1.0);
  }
  int to_start() const { return std::clamp(static_cast<int>(std::ceil(load - kRoundingError)) - coming, 0, room); }
};

PoolDemand demand_of(const PoolState& state, const FarmState& farm) {
  PoolDemand demand{.state = &state, .room = state.pool.max_workers};
  int retries = 0;
  for (const auto& job : farm.jobs) {
    if (job.pool != state.pool.name) continue;
    --demand.room;
    if (!job.joined_at) ++demand.coming;
    demand.stalled = demand.stalled || is_overdue(job, farm.now);
    if (state.backoff && job.submitted_at >= state.backoff->at) ++retries;
  }
  if (state.backoff) demand.room = std::min(demand.room, farm.now < state.backoff->retry_at ? 0 : 1 - retries);
  demand.room = std::max(demand.room, 0);
  return demand;
}

/// How many of the run's toolchains these offers lack.
std::size_t count_missing(const UnplannedRun& run, std::span<const ToolkitOffer> offers) {
  try {
    return select_toolchains(run.matrix, offers).waiting_for.size();
  } catch (const BadInput&) {
    // The scheduler will end the run with this error, so it needs no worker.
    return 0;
  }
}

class Allocator {
 public:
  explicit Allocator(const FarmState& farm) : farm_(farm) {
    for (const auto& state : farm.pools) {
      if (state.pool.max_workers > 0) demands_.push_back(demand_of(state, farm));
    }
    std::ranges::stable_sort(demands_, {}, &PoolDemand::is_failing);
  }

  void place(const UnplannedRun& run);
  void place(const WaitingBuilds& builds);
  void place(const WaitingSmoke& smoke);
  ScalingDecision decision() const;

 private:
  /// Fills the pools that `fit`, the best first. `workers` says how many of a pool's the whole work would occupy.
  /// Returns whether all of it found room.
  bool spread(const std::function<int(const PoolDemand&)>& fit, const std::function<double(const Pool&)>& workers);
  /// Asks for one worker in each CPU pool that has had none since then, to learn its toolkits.
  void explore(Time since);

  const FarmState& farm_;
  std::vector<PoolDemand> demands_;
};

bool Allocator::spread(const std::function<int(const PoolDemand&)>& fit,
                       const std::function<double(const Pool&)>& workers) {
  std::vector<PoolDemand*> fitting;
  for (auto& demand : demands_) {
    if (fit(demand) > 0) fitting.push_back(&demand);
  }
  std::ranges::stable_sort(fitting, {}, [&](const PoolDemand* demand) {
    return std::pair(demand->is_failing() || demand->stalled, -fit(*demand));
  });
  double left = 1;
  for (auto* demand : fitting) {
    const double whole = workers(demand->pool());
    const double taken = std::clamp(demand->coming + demand->room - demand->load, 0.0, std::max(0.0, left * whole));
    demand->wanted = true;
    demand->load += taken;
    left -= taken / whole;
  }
  return left < kRoundingError;
}

void Allocator::explore(Time since) {
  for (auto& demand : demands_) {
    const auto& offers = demand.state->offers;
    if (!demand.pool().has_gpus() && (!offers || offers->joined_at < since)) demand.want_one();
  }
}

void Allocator::place(const UnplannedRun& run) {
  // A run that names no toolkits is built on all of them, so every pool's must be known.
  if (run.matrix.toolkits.empty()) explore(kEpoch);
  auto offers = farm_.live_toolkits;
  auto missing = count_missing(run, offers);
  std::vector<PoolDemand*> needed;
  for (auto& demand : demands_) {
    auto more = offers;
    std::ranges::copy(demand.toolkits(), std::back_inserter(more));
    if (const auto less = count_missing(run, more); less < missing) {
      needed.push_back(&demand);
      offers = std::move(more);
      missing = less;
    }
  }
  if (missing > 0) return explore(run.submitted_at);
  // The run needs all these pools at once. While one is failing, workers of the others would only idle.
  if (std::ranges::any_of(needed, &PoolDemand::is_failing)) {
    std::erase_if(needed, [](const PoolDemand* demand) { return !demand->is_failing(); });
    explore(kEpoch);
  }
  for (auto* demand : needed) demand->want_one();
}

void Allocator::place(const WaitingBuilds& builds) {
  const auto serve = [&](std::span<const ToolkitOffer> offers) {
    return toolchain_for(builds.needs, offers).has_value();
  };
  if (serve(farm_.idle_toolkits)) return;
  const auto fit = [&](const PoolDemand& demand) { return serve(demand.toolkits()) ? 1 : 0; };
  // A worker takes whole jobs, until it has a build for each CPU.
  const auto workers = [&](const Pool& pool) { return std::min<double>(builds.jobs, 1.0 * builds.builds / pool.cpus); };
  if (spread(fit, workers)) return;
  const bool anybody_can = serve(farm_.live_toolkits) || std::ranges::any_of(demands_, fit);
  explore(anybody_can ? kEpoch : builds.newest_run);
}

void Allocator::place(const WaitingSmoke& smoke) {
  const auto fits = [&](const GpuOffer& gpu) { return smoke::fit_of(smoke.needs, gpu) > 0; };
  const auto live = static_cast<double>(std::ranges::count_if(farm_.live_gpus, fits));
  const double workers = smoke.tasks / kTasksForOneGpu - live;
  if (workers <= 0) return;
  const auto fit = [&](const PoolDemand& demand) { return smoke::best_fit(smoke.needs, demand.state->known_gpus()); };
  if (spread(fit, [&](const Pool&) { return workers; })) return;
  for (auto& demand : demands_) {
    if (std::ranges::any_of(demand.state->possible_gpus(farm_.newest_run), fits)) demand.want_one();
  }
}

ScalingDecision Allocator::decision() const {
  ScalingDecision decision;
  for (const auto& demand : demands_) {
    decision.start.insert(decision.start.end(), static_cast<std::size_t>(demand.to_start()), demand.pool().name);
  }
  for (const auto& job : farm_.jobs) {
    const auto wants = [&](const PoolDemand& demand) { return demand.wanted && demand.pool().name == job.pool; };
    if (job.state == ClusterJobState::pending && !job.joined_at && std::ranges::none_of(demands_, wants)) {
      decision.cancel.push_back(job.name);
    }
  }
  return decision;
}

}  // namespace

ScalingDecision decide(const FarmState& farm) {
  Allocator allocator(farm);
  for (const auto& builds : farm.builds) allocator.place(builds);
  for (const auto& run : farm.runs) allocator.place(run);
  for (const auto& smoke : farm.smoke) allocator.place(smoke);
  return allocator.decision();
}

}  // namespace cufarm::server::cluster
