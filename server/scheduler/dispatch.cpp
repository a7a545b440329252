#include "server/scheduler/dispatch.hpp"

#include <algorithm>
#include <tuple>

#include "common/matrix/toolchains.hpp"

namespace cufarm::server {
namespace {

bool serves(const WorkerRegistry::Idle& group, const store::Demand& demand) {
  return toolchain_for(demand.needs, group.announcement->toolkits).has_value();
}

/// The lowest rank is served first.
auto rank_of(const store::Demand& demand) {
  const auto& next = demand.next;
  return std::tuple(demand.scheduled, next.leases, next.last_lease, next.project, next.job);
}

std::size_t parts_for(const store::Demand& taken, std::span<const store::Demand> demands,
                      std::span<const WorkerRegistry::Idle> idle) {
  std::vector<WorkerRegistry::Idle> helpers;
  std::size_t workers = 1;
  for (const auto& group : idle) {
    if (!serves(group, taken)) continue;
    helpers.push_back(group);
    workers += group.workers;
  }
  if (helpers.empty()) return 1;
  std::size_t jobs = 0;
  for (const auto& demand : demands) {
    if (std::ranges::any_of(helpers, [&](const auto& helper) { return serves(helper, demand); })) jobs += demand.jobs;
  }
  return (workers + jobs - 1) / std::max<std::size_t>(jobs, 1);
}

}  // namespace

std::optional<Assignment> Dispatcher::assign(std::span<const ToolkitOffer> offers,
                                             std::span<const store::Demand> demands,
                                             std::span<const WorkerRegistry::Idle> idle, Time now) {
  const store::Demand* oldest = nullptr;
  const store::Demand* fairest = nullptr;
  for (const auto& demand : demands) {
    if (!toolchain_for(demand.needs, offers)) continue;
    if (oldest == nullptr) oldest = &demand;
    if (fairest == nullptr || rank_of(demand) < rank_of(*fairest)) fairest = &demand;
  }
  if (oldest == nullptr) return std::nullopt;

  const bool takes_oldest = fairest->next.job == oldest->oldest_job || must_take_oldest(*oldest, now);
  if (takes_oldest) skips_.erase(oldest->id);
  const auto& taken = takes_oldest ? *oldest : *fairest;
  return Assignment{takes_oldest ? taken.oldest_job : taken.next.job, toolchain_for(taken.needs, offers).value(),
                    parts_for(taken, demands, idle)};
}

bool Dispatcher::must_take_oldest(const store::Demand& oldest, Time now) {
  return now - oldest.since >= kLongWait && ++skips_[oldest.id] > kMostSkips;
}

std::vector<WorkerRegistry::Idle> workers_to_wake(std::span<const store::Demand> demands,
                                                  std::vector<WorkerRegistry::Idle> idle) {
  std::vector<std::size_t> unserved;
  unserved.reserve(demands.size());
  for (const auto& demand : demands) unserved.push_back(demand.jobs);
  for (auto& group : idle) {
    auto left = group.workers;
    for (std::size_t i = 0; i < demands.size(); ++i) {
      const auto woken = serves(group, demands[i]) ? std::min(left, unserved[i]) : 0;
      left -= woken;
      unserved[i] -= woken;
    }
    group.workers -= left;
  }
  std::erase_if(idle, [](const WorkerRegistry::Idle& group) { return group.workers == 0; });
  return idle;
}

}  // namespace cufarm::server
