#pragma once

#include <map>
#include <set>
#include <span>

#include "common/kernel_budget.hpp"

namespace cufarm::kernels {

/// A kernel is known by its name, so it may move. Its file tells it only from namesakes. Null where `before` has none.
std::vector<const Kernel*> counterparts(std::span<const Kernel> now, std::span<const Kernel> before);

/// Whether two cells differ in no more than their toolkits and host compilers.
inline bool are_alike(const BuildKey& cell, BuildKey other) {
  other.toolkit = cell.toolkit;
  other.host_compiler = cell.host_compiler;
  return BuildKey::of(other, other.sm).key == cell.key;
}

/// Compares cells with earlier ones, and holds them to the budgets.
class Review {
 public:
  explicit Review(std::vector<KernelBudget> budgets = {}) : budgets_(std::move(budgets)) {}

  /// With no `before`, nothing has changed, and each excess is new.
  void add(const BuildKey& cell, const std::string& label, std::span<const Kernel> now,
           const std::vector<Kernel>* before);

  /// At most so many are listed.
  KernelChanges changes(std::size_t most) const;
  /// By the cell's key, its first few excesses that are new or have grown: "k() in k.cu has 70 registers, and its
  /// budget is 64".
  const std::map<std::string, std::vector<std::string>>& excesses() const { return excesses_; }
  /// A line for each pattern that named no kernel.
  std::vector<std::string> unused_patterns() const;

 private:
  void check_budgets(const BuildKey& cell, const Kernel& kernel, const Kernel* before);

  std::vector<KernelBudget> budgets_;
  std::vector<KernelChange> worse_;
  std::map<std::string, std::vector<std::string>> excesses_;
  std::set<std::string> used_patterns_;
};

/// The gravest first.
void sort_changes(std::vector<KernelChange>& changes);

/// "gemm" for "void ns::gemm<float>(float*)", with `qualified` "ns::gemm".
std::string bare_name(std::string_view name, bool qualified);

}  // namespace cufarm::kernels
