#include "common/smoke/across_builds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <set>
#include "common/smoke/drift.hpp"
#include "common/smoke/outcome.hpp"
#include "common/text.hpp"

namespace cufarm::smoke {
namespace {

using Builds = std::vector<BuildResult*>;

/// The shortest time in which each found test passed. A runner counts as passed where any of its tests did.
struct Passes {
  std::map<std::string, std::int64_t> tests;
  std::map<std::string, std::int64_t> runners;

  void add(const BuildResult& build) {
    const auto note = [](auto& times, const std::string& name, std::int64_t time) {
      auto& least = times.try_emplace(name, time).first->second;
      least = std::min(least, time);
    };
    std::set<std::string> has_pass;
    for (const auto& result : build.smoke_results) {
      if (!result.found || result.status != SmokeStatus::pass) continue;
      note(tests, result.name, result.duration_ms);
      if (result.part_of) has_pass.insert(*result.part_of);
    }
    for (const auto& result : build.smoke_results) {
      if (has_pass.contains(result.name)) note(runners, result.name, result.duration_ms);
    }
  }

  /// JIT and the time budget are the farm's, so a timeout counts only where the test is far quicker elsewhere.
  bool convict(const SmokeResult& result, bool has_parts) const {
    constexpr int kFarQuicker = 10;
    // pytest reports a module that it can't import in the place of that module's tests.
    const auto below = tests.lower_bound(result.name + '.');
    if (result.part_of && below != tests.end() && below->first.starts_with(result.name + '.')) return true;
    const auto& times = has_parts || tests.contains(result.name) ? tests : runners;
    const auto passed = times.find(result.name);
    return passed != times.end() && (result.kind != "timeout" || passed->second * kFarQuicker < result.duration_ms);
  }
};

void fail_build(BuildResult& build, Finding finding) {
  constexpr std::ptrdiff_t kMostErrors = 20;
  build.smoke = SmokeStatus::fail;
  build.smoke_reason.reset();
  if (std::ranges::count(build.findings, Severity::error, &Finding::severity) < kMostErrors)
    build.findings.push_back(std::move(finding));
  std::ranges::stable_sort(build.findings, {}, &Finding::severity);
}

void judge_found_tests(BuildResult& build, const Passes& passes) {
  constexpr std::size_t kMostNamed = 5;
  auto& results = build.smoke_results;
  std::vector<std::string> excused;
  std::string first_words;
  for (auto& result : results) {
    if (result.counts || is_told_by_parts(result, results)) continue;
    const bool has_parts = !result.part_of && std::ranges::count(results, result.name, &SmokeResult::part_of) > 0;
    result.counts = passes.convict(result, has_parts);
    if (result.counts) fail_build(build, finding_of(result));
    if (!result.counts) excused.push_back("'" + result.name + "'");
    if (!result.counts && first_words.empty()) first_words = last_words_of(result.output);
  }
  std::erase_if(build.findings, [](const Finding& finding) { return finding.kind == "failing-tests"; });
  if (excused.empty()) return;
  if (excused.size() > kMostNamed) {
    excused[kMostNamed - 1] = fmt::format("{} more", excused.size() - kMostNamed + 1);
    excused.resize(kMostNamed);
  }
  build.findings.push_back(
      make_finding("failing-tests", Severity::note,
                   "tests that were found fail, and no other build shows why: " + text::listed(excused),
                   "They may need data, arguments, time or a package, so they don't count. To make one count, name it "
                   "in [[smoke]]. " +
                       first_words));
}

void judge_numbers(BuildResult& build, const std::string& name, const BuildResult& reference,
                   const std::string& where) {
  const auto has_numbers = [&](const SmokeResult& each) {
    return each.name == name && each.numbers && each.status == SmokeStatus::pass;
  };
  const auto result = std::ranges::find_if(build.smoke_results, has_numbers);
  const auto other = std::ranges::find_if(reference.smoke_results, has_numbers);
  if (result == build.smoke_results.end() || other == reference.smoke_results.end()) return;
  const auto drift = drift_between(result->numbers.value(), other->numbers.value());
  if (!drift) return;
  const auto [relative, absolute] = result->numbers.value().tolerance;
  auto finding = make_finding("drift", Severity::error,
                              fmt::format("the smoke test '{}' computes other numbers than {}", name, where),
                              fmt::format("In {}, {}. The tolerance is {}, or {} in absolute terms.",
                                          build.short_label(false), *drift, relative, absolute));
  finding.fingerprint = fingerprint_of(finding, name);
  result->status = SmokeStatus::fail;
  result->kind = finding.kind;
  result->reason = fmt::format("{} as {}", *drift, where);
  fail_build(build, std::move(finding));
}

/// A fallback is for older GPUs, and a change of behaviour comes with a newer toolkit. So the reference is the newest
/// SM on the oldest toolkit.
bool is_better_reference(const BuildResult* a, const BuildResult* b) {
  return std::tuple(b->required, b->sm.has_value(), b->cuda_compiler.is_default(), a->toolkit, b->sm) <
         std::tuple(a->required, a->sm.has_value(), a->cuda_compiler.is_default(), b->toolkit, a->sm);
}

void compare_variant(Builds builds) {
  Passes passes;
  for (const auto* build : builds) passes.add(*build);
  std::ranges::stable_sort(builds, is_better_reference);
  std::map<std::string, const BuildResult*> references;
  for (auto* build : builds) {
    judge_found_tests(*build, passes);
    for (auto& result : build->smoke_results) {
      if (result.numbers && result.status == SmokeStatus::pass) references.try_emplace(result.name, build);
    }
    for (const auto& [name, reference] : references)
      judge_numbers(*build, name, *reference, "in " + reference->short_label(false));
  }
}

}  // namespace

void compare_tests(std::span<Cell> cells, std::span<ShippedBuild> shipped) {
  // Variants are meant to differ.
  std::map<std::string, Builds> variants;
  const auto add = [&](BuildResult& build) {
    if (!build.smoke_results.empty()) variants[build.variant].push_back(&build);
  };
  std::ranges::for_each(cells, add);
  std::ranges::for_each(shipped, add);
  for (auto& [name, builds] : variants) compare_variant(std::move(builds));
}

void compare_tests_with_base(Run& change, const Run& base) {
  std::map<std::string_view, const BuildResult*> before;
  each_build(base, [&](const BuildResult& build) { before[build.key] = &build; });
  each_build(change, [&](BuildResult& build) {
    const auto* old = before[build.key];
    if (old == nullptr) return;
    Passes passes;
    passes.add(*old);
    judge_found_tests(build, passes);
    for (const auto& result : old->smoke_results) {
      if (result.numbers) judge_numbers(build, result.name, *old, "on the base");
    }
  });
}

}  // namespace cufarm::smoke
