#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "server/scheduler/worker_registry.hpp"
#include "server/store/queue.hpp"

// Who gets which work. This file only decides. Demands come with the oldest job first.

namespace cufarm::server {

struct Assignment {
  store::Id job = 0;
  Toolchain toolchain;
  std::size_t parts = 1;  ///< the worker takes one of this many equal parts of the job's queued builds
};

/// Chooses among the jobs that a worker can build. Scheduled runs come last, and otherwise projects take turns, so that
/// each holds an equal share of the workers. So that nothing starves, the oldest job is passed over only
/// `kMostSkips` times once it has waited `kLongWait`.
class Dispatcher {
 public:
  static constexpr std::chrono::hours kLongWait{1};
  static constexpr int kMostSkips = 3;

  /// A job is split only when more workers are `idle` than other jobs can occupy, because each part repeats the
  /// configure step and the host code.
  std::optional<Assignment> assign(std::span<const ToolkitOffer> offers, std::span<const store::Demand> demands,
                                   std::span<const WorkerRegistry::Idle> idle, Time now);

 private:
  bool must_take_oldest(const store::Demand& oldest, Time now);

  std::map<store::Id, int> skips_;  ///< by demand
};

/// Chooses one idle worker for each queued job, while there are idle workers.
std::vector<WorkerRegistry::Idle> workers_to_wake(std::span<const store::Demand> demands,
                                                  std::vector<WorkerRegistry::Idle> idle);

}  // namespace cufarm::server
