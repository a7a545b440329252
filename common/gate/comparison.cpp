#include "common/gate/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <concepts>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "common/choices.hpp"
#include "common/coverage/rules.hpp"
#include "common/diagnosis/findings.hpp"
#include "common/smoke/drift.hpp"
#include "common/smoke/outcome.hpp"
#include "common/text.hpp"

namespace cufarm::gate {
namespace {

std::vector<const Finding*> not_among(const BuildResult& build, const BuildResult& other) {
  std::vector<const Finding*> findings;
  for (const auto& finding : build.findings) {
    const auto is_same = [&](const Finding& f) {
      return f.fingerprint == finding.fingerprint && f.severity == finding.severity;
    };
    if (std::ranges::none_of(other.findings, is_same)) findings.push_back(&finding);
  }
  return findings;
}

/// A fingerprint includes the file, so a finding that moved to another file is matched by its kind and message.
std::vector<const Finding*> added_findings(const BuildResult& now, const BuildResult& before) {
  auto gone = not_among(before, now);
  std::vector<const Finding*> added;
  for (const auto* finding : not_among(now, before)) {
    const auto origin = std::ranges::find_if(gone, [&](const Finding* old) {
      return old->file != finding->file && old->kind == finding->kind && old->severity == finding->severity &&
             old->message == finding->message;
    });
    if (origin == gone.end()) {
      added.push_back(finding);
    } else {
      gone.erase(origin);
    }
  }
  return added;
}

/// Each of the project's own tests that passed or failed.
std::map<std::string, const SmokeResult*> smoke_answers(const BuildResult* build) {
  std::map<std::string, const SmokeResult*> answers;
  for (const auto& result : build != nullptr ? std::span(build->smoke_results) : std::span<const SmokeResult>()) {
    if (result.suite != SmokeSuite::project) continue;
    if (result.status == SmokeStatus::pass) answers.try_emplace(result.name, &result);
    if (result.status == SmokeStatus::fail) answers[result.name] = &result;
  }
  return answers;
}

void compare_smoke(const BuildResult& now, const BuildResult* before, Difference& result) {
  auto earlier = smoke_answers(before);
  const bool never_ran = before != nullptr && before->status == Status::fail;
  bool has_failure = false;
  for (const auto& [name, test] : smoke_answers(&now)) {
    const auto* old = earlier[name];
    const bool passed = old != nullptr && old->status == SmokeStatus::pass;
    const auto drift =
        passed && test->numbers && old->numbers ? smoke::drift_between(*test->numbers, *old->numbers) : std::nullopt;
    has_failure |= test->status == SmokeStatus::fail;
    if (drift)
      result.regressions.push_back({fmt::format("changes the numbers of the smoke test '{}' in", name), *drift});
    if (drift || test->status == SmokeStatus::pass || smoke::is_told_by_parts(*test, now.smoke_results)) continue;
    if (!test->counts && !(passed && test->kind != "timeout")) continue;
    // The base may have run the same runner without this test, or from a release that knew no single tests.
    const auto* runner = test->part_of ? earlier[*test->part_of] : nullptr;
    const bool is_added =
        old == nullptr && runner != nullptr &&
        (runner->status == SmokeStatus::pass || smoke::is_told_by_parts(*runner, before->smoke_results));
    if (passed || is_added) {
      const auto own = std::ranges::find(now.findings, test->reason, &Finding::message);
      const auto cause = own != now.findings.end() ? cause_of(&*own)
                         : test->reason            ? one_line(*test->reason)
                                                   : cause_of(first_error(now));
      result.regressions.push_back({fmt::format("breaks the smoke test '{}' in", name), cause});
    } else if (old == nullptr && runner == nullptr && !never_ran) {
      result.unknowns.push_back({fmt::format("the base has no result for the failing smoke test '{}' in", name)});
    }
  }
  // A smoke failure without a failing test of the project means that the GPU couldn't load the code.
  if (now.smoke == SmokeStatus::fail && !has_failure && (before == nullptr || before->smoke != SmokeStatus::fail)) {
    result.regressions.push_back({"no longer loads on a GPU in", cause_of(first_error(now))});
  }
}

/// Whether the change owes an answer for a test of the base's. It may remove or skip one that the config doesn't name.
bool is_missed(const SmokeResult& test, const BuildResult& before, const BuildResult& now) {
  const bool passed = test.status == SmokeStatus::pass;
  if (!test.found && !test.part_of) return passed;
  const auto same = std::ranges::find(now.smoke_results, test.name, &SmokeResult::name);
  if (same == now.smoke_results.end() || same->reason == smoke::kSkippedByRunner ||
      same->reason == smoke::kOverTimeBudget)
    return false;
  return passed || std::ranges::any_of(before.smoke_results, [&](const SmokeResult& part) {
           return part.part_of == test.name && part.status == SmokeStatus::pass;
         });
}

void compare_failure(const BuildResult& now, const BuildResult* before, Difference& result) {
  if (before == nullptr || !(was_built(*before) || before->status == Status::unsupported)) {
    result.unknowns.push_back({"the base has no result for the failing", cause_of(first_error(now))});
  } else if (before->status != Status::fail) {
    result.regressions.push_back({"breaks", cause_of(first_error(now))});
  } else {
    for (const auto* finding : result.new_findings) {
      if (finding->severity == Severity::error) result.regressions.push_back({"adds an error to", cause_of(finding)});
    }
    // A new error may be among those that were cut off.
    if (std::cmp_greater_equal(std::ranges::count(now.findings, Severity::error, &Finding::severity),
                               diagnosis::kMostFindings)) {
      result.unknowns.push_back({"there are too many errors to compare in"});
    }
  }
}

bool is_worse(Start now, Start before) {
  return coverage::starts(before) ? !coverage::starts(now) : before == Start::partial && now == Start::none;
}

void compare_coverage(const ShippedBuild& now, const ShippedBuild* before, Difference& result) {
  if (before == nullptr || !was_built(*before)) {
    result.unknowns.push_back({"the base has no coverage to compare with for"});
    return;
  }
  std::set<Sm> lost;
  bool unmeasured = false;
  for (const auto& [sm, start] : before->coverage) {
    const auto found = now.coverage.find(sm);
    unmeasured |= found == now.coverage.end() && start != Start::none;
    if (found != now.coverage.end() && is_worse(found->second, start)) lost.insert(Sm::parse(sm));
  }
  if (!lost.empty()) result.regressions.push_back({"loses " + text::listed(spelt(lost, "sm_")) + " in"});
  if (unmeasured) result.unknowns.push_back({"the base has coverage that wasn't measured for"});
}

template <class Build>
Difference compare_build(const Build& now, const Build* before, const Labels& labels) {
  const BuildResult nothing;
  Difference result{.now = &now, .before = before, .label = labels.of(now)};
  result.new_findings = added_findings(now, before != nullptr ? *result.before : nothing);
  if (now.status == Status::fail) compare_failure(now, before, result);
  if (now.status == Status::unsupported && before != nullptr && before->status == Status::pass) {
    result.regressions.push_back({"breaks", cause_of(now.findings.empty() ? nullptr : &now.findings.front())});
  }
  if (now.status != Status::pass) return result;

  compare_smoke(now, before, result);
  if constexpr (std::same_as<Build, ShippedBuild>) compare_coverage(now, before, result);
  // A new promise can be broken with no loss of coverage.
  const bool is_explained = !result.regressions.empty() || !result.unknowns.empty();
  if (!is_explained && before != nullptr && works(*before) == true && works(now) == false) {
    result.regressions.push_back({"breaks", cause_of(first_error(now))});
  }
  return result;
}

template <class Build>
void compare_builds(const std::vector<Build>& builds, const std::vector<Build>& base, const Labels& labels,
                    std::vector<Difference>& differences, std::vector<Difference>& removed) {
  std::map<std::string_view, const Build*> unmatched;
  for (const auto& before : base) unmatched[before.key] = &before;
  for (const auto& build : builds) {
    differences.push_back(compare_build(build, std::exchange(unmatched[build.key], nullptr), labels));
  }
  for (const auto& before : base) {
    if (unmatched[before.key] != nullptr) removed.push_back({.before = &before, .label = labels.of(before)});
  }
}

Trend trend_of(const Difference& difference) {
  const auto* now = difference.now;
  const auto* before = difference.before;
  if (!difference.regressions.empty()) return Trend::broken;
  if (before == nullptr) return Trend::added;
  if (now == nullptr) return Trend::removed;
  // A failing smoke test counts as fixed only if it ran again and passed.
  const bool is_retested = before->smoke != SmokeStatus::fail || now->smoke == SmokeStatus::pass;
  if (works(*before) == false && works(*now) == true && is_retested) return Trend::fixed;
  const bool is_alike = now->status == before->status && works(*now) == works(*before);
  return is_alike && difference.unknowns.empty() ? Trend::unchanged : Trend::changed;
}

}  // namespace

BuildChange Difference::summary() const {
  StatementList lines;
  for (const auto& [verb, cause] : regressions) lines.add(verb, label, cause);
  return {subject().key, trend_of(*this), lines.lines()};
}

std::vector<Difference> compare(const Run& change, const Run& base) {
  const Labels labels(change, base);
  std::vector<Difference> differences;
  std::vector<Difference> removed;
  compare_builds(change.cells, base.cells, labels, differences, removed);
  compare_builds(change.shipped, base.shipped, labels, differences, removed);
  std::ranges::move(removed, std::back_inserter(differences));
  return differences;
}

StatementList lost_results(const std::vector<Difference>& differences, bool gpus) {
  StatementList lost;
  for (const auto& difference : differences) {
    const auto* before = difference.before;
    if (before == nullptr || !before->required || !was_built(*before)) continue;
    if (difference.now == nullptr) lost.add("only the base has a result for", difference.label);
    if (difference.now == nullptr || difference.now->status != Status::pass || !gpus) continue;
    const auto answers = smoke_answers(difference.now);
    for (const auto& [name, test] : smoke_answers(before)) {
      if (!answers.contains(name) && is_missed(*test, *before, *difference.now)) {
        lost.add(fmt::format("only the base has a result for the smoke test '{}' in", name), difference.label);
      }
    }
  }
  return lost;
}

}  // namespace cufarm::gate
