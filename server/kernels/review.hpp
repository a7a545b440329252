#pragma once

#include "common/kernels/review.hpp"
#include "server/store/kernels.hpp"

namespace cufarm::server {

/// Of each cell of the run against the base's with the same key.
kernels::Review review_runs(store::Connection& db, store::Id run, std::optional<store::Id> base,
                            std::vector<KernelBudget> budgets = {});

/// Of the run's cells on one toolkit against those on another.
kernels::Review review_toolkits(store::Connection& db, store::Id run, ToolkitVersion toolkit, ToolkitVersion base);

}  // namespace cufarm::server
