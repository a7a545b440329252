#pragma once

#include "server/api/call.hpp"
#include "server/kernels/table.hpp"

// What the routes about kernels share.

namespace cufarm::server::api {

/// The run that the parameter `base` names, if there is one.
std::optional<store::RunRecord> base_run_of(const Call& call, store::Connection& db);

/// Throws Refusal unless that cell passed, and was measured.
store::MeasuredCell measured_cell(store::Connection& db, const store::RunRecord& run, const std::string& key);

/// The one that the path and the parameter `file` name, in the first cell that has it. Throws Refusal.
Kernel named_kernel(const Call& call, store::KernelReader& reader, std::span<const store::MeasuredCell> cells);

}  // namespace cufarm::server::api
