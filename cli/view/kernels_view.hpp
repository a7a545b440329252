#pragma once

#include <span>
#include <string>

#include "cli/view/terminal.hpp"
#include "common/result.hpp"

namespace cufarm::cli {

/// One cell's heaviest kernels, as a table below its totals.
std::string render_kernels(const std::string& label, const KernelTotals& totals, std::vector<Kernel> kernels,
                           const Terminal& terminal);

/// Empty when none got worse.
std::string render_kernel_changes(const std::string& heading, const KernelChanges& changes, const Terminal& terminal);

/// One line on the cells in which kernels spill. Empty when none does.
std::string render_spills(const Run& run, const Terminal& terminal);

}  // namespace cufarm::cli
