#include "common/kernels/review.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <unordered_map>

#include "common/text.hpp"

namespace cufarm::kernels {
namespace {

/// By a quarter, and by enough to matter.
bool has_grown(int now, int before, int least) { return now - before >= std::max(least, before / 4); }

/// Fills in the concerns and the rank. A new kernel can only spill.
void weigh(KernelChange& change) {
  const auto& now = change.kernel;
  auto before = change.before.value_or(static_cast<const KernelFigures&>(now));
  if (!change.before) before.spill_stores = 0;
  const auto add = [&](int rank, bool is_worse, int KernelFigures::* figure, std::string_view words) {
    if (!is_worse) return;
    if (change.concerns.empty()) change.rank = rank;
    const auto was = change.before ? fmt::format("was {}", before.*figure) : "a new kernel";
    change.concerns.push_back(fmt::format("{} ({})", fmt::format(fmt::runtime(words), now.*figure), was));
  };
  add(0, has_grown(now.spill_stores, before.spill_stores, 1), &KernelFigures::spill_stores, "spills {} bytes");
  add(1, now.occupancy < before.occupancy, &KernelFigures::occupancy, "{}% occupancy");
  add(2, now.max_threads < before.max_threads, &KernelFigures::max_threads, "blocks of at most {} threads");
  add(3, has_grown(now.registers, before.registers, 8), &KernelFigures::registers, "{} registers");
  add(3, has_grown(now.stack, before.stack, 64), &KernelFigures::stack, "{} bytes of stack");
  add(3, has_grown(now.shared, before.shared, 1024), &KernelFigures::shared, "{} bytes of shared memory");
  add(3, has_grown(now.code_bytes, before.code_bytes, 1024), &KernelFigures::code_bytes, "{} bytes of code");
}

bool names_kernel(const std::string& pattern, const std::string& name) {
  const auto matches = [&](const std::string& text) {
    return text == pattern || ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
  };
  return matches(name) || matches(bare_name(name, true)) || matches(bare_name(name, false));
}

}  // namespace

std::string bare_name(std::string_view name, bool qualified) {
  auto bare = text::replace_all(name, "(anonymous namespace)::", "");
  bare.erase(std::min(bare.find_first_of("<("), bare.size()));
  return bare.substr(bare.find_last_of(qualified ? " " : " :") + 1);
}

std::vector<const Kernel*> counterparts(std::span<const Kernel> now, std::span<const Kernel> before) {
  std::unordered_map<std::string_view, std::vector<const Kernel*>> unmatched;
  for (const auto& kernel : before) unmatched[kernel.name].push_back(&kernel);
  std::vector<const Kernel*> found(now.size());
  for (const bool may_have_moved : {false, true}) {
    for (std::size_t i = 0; i < now.size(); ++i) {
      auto& namesakes = unmatched[now[i].name];
      const auto match = may_have_moved ? namesakes.begin() : std::ranges::find(namesakes, now[i].file, &Kernel::file);
      if (found[i] != nullptr || match == namesakes.end()) continue;
      found[i] = *match;
      namesakes.erase(match);
    }
  }
  // A template's instance may be in one more source than it was.
  std::unordered_map<std::string_view, const Kernel*> any;
  for (const auto& kernel : before) any.try_emplace(kernel.name, &kernel);
  for (std::size_t i = 0; i < now.size(); ++i) {
    const auto* namesake = found[i] == nullptr ? any[now[i].name] : nullptr;
    if (namesake != nullptr && static_cast<const KernelFigures&>(*namesake) == now[i]) found[i] = namesake;
  }
  return found;
}

void Review::add(const BuildKey& cell, const std::string& label, std::span<const Kernel> now,
                 const std::vector<Kernel>* before) {
  const auto earlier = before != nullptr ? counterparts(now, *before) : std::vector<const Kernel*>(now.size());
  for (std::size_t i = 0; i < now.size(); ++i) {
    check_budgets(cell, now[i], earlier[i]);
    if (before == nullptr || (earlier[i] != nullptr && static_cast<const KernelFigures&>(*earlier[i]) == now[i]))
      continue;
    KernelChange change{.kernel = now[i], .key = cell.key, .label = label};
    if (earlier[i] != nullptr) change.before = static_cast<const KernelFigures&>(*earlier[i]);
    weigh(change);
    if (!change.concerns.empty()) worse_.push_back(std::move(change));
  }
}

void Review::check_budgets(const BuildKey& cell, const Kernel& kernel, const Kernel* before) {
  constexpr std::size_t kMostOfCell = 10;
  constexpr std::size_t kLongestName = 120;
  for (const auto& budget : budgets_) {
    bool is_named = budget.kernels.empty();
    for (const auto& pattern : budget.kernels) {
      if (!names_kernel(pattern, kernel.name)) continue;
      used_patterns_.insert(pattern);
      is_named = true;
    }
    if (!is_named) continue;
    for (const auto& [on, limit] : budget.limits) {
      const int value = kernel.*on->figure;
      const auto exceeds = [&, on = on](int other) { return on->is_least ? value < other : value > other; };
      if (!exceeds(limit) || (before != nullptr && !exceeds(before->*on->figure)) || !budget.cells.matches(cell, {}))
        continue;
      if (auto& lines = excesses_[cell.key]; lines.size() < kMostOfCell) {
        lines.push_back(fmt::format("{} in {} has {} {}, and its budget is {}",
                                    text::shortened(kernel.name, kLongestName), kernel.file, value, on->unit, limit));
      }
    }
  }
}

void sort_changes(std::vector<KernelChange>& changes) {
  std::ranges::stable_sort(changes, {}, [](const KernelChange& change) {
    const auto before = change.before.value_or(KernelFigures{});
    const auto& now = change.kernel;
    return std::tuple(change.rank, before.spill_stores - now.spill_stores, now.occupancy - before.occupancy,
                      before.code_bytes - now.code_bytes);
  });
}

KernelChanges Review::changes(std::size_t most) const {
  KernelChanges changes{worse_, static_cast<int>(worse_.size())};
  sort_changes(changes.worse);
  changes.worse.resize(std::min(most, worse_.size()));
  return changes;
}

std::vector<std::string> Review::unused_patterns() const {
  std::vector<std::string> lines;
  for (const auto& budget : budgets_) {
    for (const auto& pattern : budget.kernels) {
      if (!used_patterns_.contains(pattern))
        lines.push_back("a budget names '" + pattern + "', and no kernel has that name");
    }
  }
  return lines;
}

}  // namespace cufarm::kernels
