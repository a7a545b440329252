#include "common/gate/parts.hpp"

#include <algorithm>

#include <set>
#include "common/error.hpp"
#include "common/gate/builds.hpp"
#include "common/kernels/review.hpp"
#include "common/smoke/across_builds.hpp"

namespace cufarm::gate {
namespace {

/// Of two answers for one build, the worse one counts.
template <class Build>
void add_builds(std::vector<Build>& builds, const std::vector<Build>& more) {
  for (const auto& build : more) {
    const auto known = std::ranges::find(builds, build.key, &Build::key);
    if (known == builds.end()) {
      builds.push_back(build);
    } else if (known->status == Status::cancelled || works(build) == false) {
      *known = build;
    }
  }
}

void add_part(Run& whole, const Run& part) {
  if (part.snapshot != whole.snapshot) throw BadInput("the parts are of different sources");
  add_builds(whole.cells, part.cells);
  add_builds(whole.shipped, part.shipped);
  for (const auto& each : part.inferred) {
    if (std::ranges::count(whole.inferred, each) == 0) whole.inferred.push_back(each);
  }
  if (part.state != RunState::done) whole.state = part.state;
  whole.created_at = std::min(whole.created_at, part.created_at);
  whole.finished_at = std::max(whole.finished_at, part.finished_at);
}

void keep_common(std::vector<std::string>& lines, const std::vector<std::string>& others) {
  std::erase_if(lines, [&](const std::string& line) { return std::ranges::count(others, line) == 0; });
}

}  // namespace

Run join_parts(std::span<const PartResult> parts) {
  auto [run, base, rules] = parts.front();
  std::set unchecked(rules.unchecked.begin(), rules.unchecked.end());
  for (const auto& part : parts.subspan(1)) {
    if (part.base.has_value() != base.has_value() || part.run.gate_details.has_value() != run.gate_details.has_value())
      throw BadInput("only some of the parts have a base");
    add_part(run, part.run);
    if (base) add_part(*base, part.base.value());
    unchecked.insert(part.rules.unchecked.begin(), part.rules.unchecked.end());
    rules.same_settings = rules.same_settings && part.rules.same_settings;
    rules.over_budget.insert(part.rules.over_budget.begin(), part.rules.over_budget.end());
    auto& [worse, total] = rules.kernel_changes;
    worse.insert(worse.end(), part.rules.kernel_changes.worse.begin(), part.rules.kernel_changes.worse.end());
    total += part.rules.kernel_changes.total;
    kernels::sort_changes(worse);
    worse.resize(std::min(worse.size(), kMostKernelChanges));
    if (run.gate_details) keep_common(run.gate_details->notes, part.run.gate_details.value().notes);
  }
  // One part that reads a file to its end has checked it.
  for (const auto& part : parts) {
    for (const auto& file : part.rules.checked) unchecked.erase(file);
  }
  rules.unchecked.assign(unchecked.begin(), unchecked.end());
  if (run.cells.empty() && run.shipped.empty()) return run;
  smoke::compare_tests(run.cells, run.shipped);
  if (base) smoke::compare_tests(base->cells, base->shipped);
  const auto decision = decide_verdict(run.cells, run.shipped, rules.expectations).value_or(Decision{});
  run.verdict = decision.verdict;
  run.verdict_reason = decision.reason;
  if (run.gate_details) show_judgement(run, judge(run, base ? &*base : nullptr, rules));
  return run;
}

}  // namespace cufarm::gate
