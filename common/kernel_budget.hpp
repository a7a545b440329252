#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/build_key.hpp"
#include "common/kernel.hpp"

namespace cufarm {

/// A figure that a budget can limit, by its key in cufarm.toml.
struct BudgetFigure {
  std::string_view key;
  int KernelFigures::* figure;
  std::string_view unit;
  bool is_least = false;
};

constexpr auto kBudgetFigures = std::to_array<BudgetFigure>({
    {"spills", &KernelFigures::spill_stores, "bytes of spills"},
    {"registers", &KernelFigures::registers, "registers"},
    {"code_bytes", &KernelFigures::code_bytes, "bytes of code"},
    {"stack", &KernelFigures::stack, "bytes of stack"},
    {"shared", &KernelFigures::shared, "bytes of shared memory"},
    {"min_threads", &KernelFigures::max_threads, "threads in its largest block", true},
});

/// One `[[budget]]` entry of cufarm.toml.
struct KernelBudget {
  struct Limit {
    const BudgetFigure* on;
    int value;
  };

  std::vector<std::string> kernels;  ///< shell patterns; empty for all
  BuildPattern cells;
  std::vector<Limit> limits;
};

}  // namespace cufarm
