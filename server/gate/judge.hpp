#pragma once

#include "common/gate/parts.hpp"
#include "server/scheduler/scheduler.hpp"

namespace cufarm::server {

/// Of a run that has ended.
gate::PartResult part_result(store::Database& database, const store::Files& files, store::Id run);

/// Decides gates, from the database and the snapshots alone. For one thread.
class Judge {
 public:
  Judge(store::Database& database, const store::Files& files, Scheduler& scheduler, Events& events)
      : database_(database), files_(files), scheduler_(scheduler), events_(events) {}

  /// Finds or starts the base's run for each gate that needs one, and judges those whose runs have ended.
  void step();

 private:
  void choose_base(store::Id run);
  void judge(store::Id run);

  store::Database& database_;
  const store::Files& files_;
  Scheduler& scheduler_;
  Events& events_;
};

}  // namespace cufarm::server
