#include "common/gate/policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "common/gate/comparison.hpp"
#include "common/smoke/across_builds.hpp"
#include "common/text.hpp"

namespace cufarm::gate {
namespace {

using Lines = std::vector<std::string>;

void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

template <class Predicate>
bool any_build(const Run& run, const Predicate& predicate) {
  return std::ranges::any_of(run.cells, predicate) || std::ranges::any_of(run.shipped, predicate);
}

/// A copy of `change` in which builds on a new toolkit aren't required, unless the base has a result on it.
Run with_advisory_toolkits(Run change, const Run& base, const Rules& rules, Lines& notes) {
  for (const auto toolkit : rules.new_toolkits) {
    if (any_build(base, [&](const BuildResult& b) { return b.toolkit == toolkit && was_built(b); })) continue;
    std::size_t failures = 0;
    each_build(change, [&](BuildResult& build) {
      if (build.toolkit != toolkit) return;
      build.required = false;
      failures += build.status == Status::fail ? 1 : 0;
    });
    notes.push_back(fmt::format("CUDA {} is new to the farm, and advisory until the base has a result on it: {}",
                                toolkit.name(), text::counted(failures, "failing build")));
  }
  return change;
}

Decision decide(const Run& run, const Expectations& expectations) {
  return decide_verdict(run.cells, run.shipped, expectations).value_or(Decision{.reason = "a build is still pending"});
}

/// Why results are missing. A `fail` verdict wouldn't mention them, so the failures are set aside first.
Lines gaps_of(Run run, Expectations expectations) {
  if (!any_build(run, [](const BuildResult& build) { return build.required && was_built(build); })) {
    const auto decision = decide(run, expectations);
    return {decision.verdict == Verdict::pass ? "no required build has a result" : decision.reason};
  }
  each_build(run, [](BuildResult& build) {
    if (build.status == Status::fail) build.required = false;
    if (build.smoke == SmokeStatus::fail) build.smoke = SmokeStatus::not_run;
  });
  expectations.promised.clear();
  const auto decision = decide(run, expectations);
  return decision.verdict == Verdict::pass ? Lines{} : Lines{decision.reason};
}

Lines failures_of(const Run& run, const Decision& decision) {
  const Labels labels(run);
  StatementList failures;
  each_build(run, [&](const auto& build) {
    if (build.required && works(build) == false)
      failures.add("fails in", labels.of(build), cause_of(first_error(build)));
  });
  return failures.empty() ? Lines{decision.reason} : failures.lines();
}

struct GateReasons {
  Lines failures;
  Lines gaps;
  std::string success;
};

GateReasons apply_strict(const Run& change, const Rules& rules) {
  const auto decision = decide(change, rules.expectations);
  if (decision.verdict == Verdict::fail) return {.failures = failures_of(change, decision)};
  if (decision.verdict == Verdict::error) return {.gaps = {decision.reason}};
  return {.gaps = gaps_of(change, rules.expectations), .success = decision.reason};
}

using Differences = std::vector<Difference>;

Lines of_required_builds(const Differences& differences, std::vector<Statement> Difference::* statements) {
  StatementList list;
  for (const auto& difference : differences) {
    if (difference.now == nullptr || !difference.now->required) continue;
    for (const auto& [verb, cause] : difference.*statements) list.add(verb, difference.label, cause);
  }
  return list.lines();
}

GateReasons apply_no_regressions(const Run& change, const Run& base, const Differences& differences,
                                 const Rules& rules) {
  GateReasons found{.failures = of_required_builds(differences, &Difference::regressions), .success = "no regressions"};
  const auto unknowns = of_required_builds(differences, &Difference::unknowns);
  if (!unknowns.empty() && base.state == RunState::cancelled) {
    found.gaps.push_back(fmt::format("the base's run was cancelled: `cufarm retry {}` builds it again", base.id));
  }
  // Unchecked files aren't reported beside a regression, which is often why they weren't compiled.
  if (found.failures.empty() && !rules.unchecked.empty()) {
    found.gaps.push_back("the change is unchecked: no compiler got through " + short_list(rules.unchecked));
  }
  append(found.gaps, gaps_of(change, rules.expectations));
  append(found.gaps, unknowns);
  if (const auto decision = decide(change, rules.expectations); found.gaps.empty()) {
    if (decision.verdict == Verdict::error) found.gaps.push_back(decision.reason);
    found.success += decision.verdict == Verdict::pass ? ": " : ", though ";
    found.success += decision.reason;
  }
  return found;
}

/// Each excess is a regression of its cell, under either policy.
void apply_budgets(Differences& differences, const Rules& rules, GateReasons& found, Lines& notes) {
  StatementList excesses;
  StatementList undated;
  StatementList unmeasured;
  for (auto& difference : differences) {
    const auto* cell = difference.now;
    if (cell == nullptr || !cell->sm || cell->status != Status::pass || !rules.has_budgets) continue;
    if (!cell->kernel_totals && cell->required)
      unmeasured.add("has budgets, and no kernels were measured in", difference.label);
    const auto lines = rules.over_budget.find(cell->key);
    for (const auto& line : lines == rules.over_budget.end() ? Lines() : lines->second) {
      // Without the base's figures, the excess may be an old one.
      const auto* old = difference.before;
      if (old != nullptr && !old->kernel_totals && old->status != Status::unsupported) {
        const bool is_gap = cell->required && old->status != Status::fail;
        (is_gap ? unmeasured : undated)
            .add("is over a budget, and the base has no figures for", difference.label, line);
        continue;
      }
      difference.regressions.push_back({"breaks a budget in", line});
      if (cell->required) excesses.add("breaks a budget in", difference.label, line);
    }
  }
  append(found.failures, excesses.lines());
  append(found.gaps, unmeasured.lines());
  append(notes, undated.lines());
}

std::vector<BuildChange> changes_among(const Differences& differences) {
  std::vector<BuildChange> changes;
  for (const auto& difference : differences) {
    if (auto summary = difference.summary(); summary.change != Trend::unchanged) changes.push_back(std::move(summary));
  }
  return changes;
}

Lines new_fingerprints(const Differences& differences) {
  std::set<std::string> fingerprints;
  for (const auto& difference : differences) {
    for (const auto* finding : difference.new_findings) fingerprints.insert(finding->fingerprint);
  }
  return {fingerprints.begin(), fingerprints.end()};
}

std::string_view scheme_of(std::string_view fingerprint) { return fingerprint.substr(0, fingerprint.find(':')); }

}  // namespace

Judgement judge(const Run& change, const Run* base, const Rules& rules) {
  if (change.state != RunState::done) return {.reason = "the run was cancelled"};
  if (change.cells.empty() && change.shipped.empty()) {
    return {.reason = change.verdict_reason.value_or("nothing was built")};
  }
  Judgement judgement;
  auto judged = base != nullptr ? with_advisory_toolkits(change, *base, rules, judgement.notes) : change;
  if (base != nullptr) smoke::compare_tests_with_base(judged, *base);
  const Run nothing;
  auto differences = compare(judged, base != nullptr ? *base : nothing);
  auto found = base != nullptr && rules.policy == Policy::no_regressions
                   ? apply_no_regressions(judged, *base, differences, rules)
                   : apply_strict(judged, rules);
  apply_budgets(differences, rules, found, judgement.notes);
  judgement.kernel_changes = rules.kernel_changes;
  if (base != nullptr) {
    judgement.changes = changes_among(differences);
    const auto lost = lost_results(differences, rules.gpus).lines();
    append(found.gaps, lost);
    if (lost_results(differences, true).lines() != lost) {
      judgement.notes.emplace_back("the smoke tests didn't run, because this project keeps forks from its GPUs");
    }
  }
  if (!rules.same_settings && found.failures.empty() && found.gaps.empty())
    found.gaps.emplace_back("the change and its base were built with different settings: write them in cufarm.toml");
  judgement.new_fingerprints = new_fingerprints(differences);

  judgement.outcome = !found.failures.empty() ? Verdict::fail : found.gaps.empty() ? Verdict::pass : Verdict::error;
  judgement.blockers = std::move(found.failures);
  append(judgement.blockers, found.gaps);
  judgement.reason = judgement.blockers.empty() ? found.success : judgement.blockers.front();
  return judgement;
}

void show_judgement(Run& run, const Judgement& judgement) {
  auto& details = run.gate_details.value();
  run.gate = judgement.outcome;
  run.gate_reason = judgement.reason;
  details.blockers = judgement.blockers;
  details.new_fingerprints = judgement.new_fingerprints;
  details.changes = judgement.changes;
  details.kernel_changes = judgement.kernel_changes;
  append(details.notes, judgement.notes);
}

bool serves_as_base(const Run& base, const Run& change, std::span<const ToolkitVersion> new_toolkits) {
  const auto sample = fingerprint_of(Finding{});
  const auto is_comparable = [&](const Finding& f) { return scheme_of(f.fingerprint) == scheme_of(sample); };
  std::set<std::string_view> answered;
  each_build(base, [&](const BuildResult& build) {
    const bool faulty = build.status == Status::error || build.status == Status::cancelled;
    if (!faulty && std::ranges::all_of(build.findings, is_comparable)) answered.insert(build.key);
  });
  return !any_build(change, [&](const BuildResult& build) {
    // Whether a build below the project's minimum is required depends on the base's answer.
    return (build.required || build.minimum) && !answered.contains(build.key) &&
           std::ranges::count(new_toolkits, build.toolkit) == 0;
  });
}

}  // namespace cufarm::gate
