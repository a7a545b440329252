#include "common/smoke/outcome.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <iterator>
#include "common/text.hpp"

namespace cufarm::smoke {

bool is_told_by_parts(const SmokeResult& result, std::span<const SmokeResult> all) {
  return !result.part_of && std::ranges::any_of(all, [&](const SmokeResult& part) {
    return part.part_of == result.name && part.status == SmokeStatus::fail;
  });
}

std::string last_words_of(std::string_view output) {
  constexpr std::size_t kLongestQuote = 200;
  const auto lines = text::lines(text::trim(output));
  return lines.empty() ? "It printed nothing." : "It ended with: " + text::shortened(lines.back(), kLongestQuote);
}

Finding finding_of(const SmokeResult& result) {
  auto hint = last_words_of(result.output);
  if (result.found) hint.insert(0, "It passes in another build. ");
  if (result.start == Start::jit)
    hint.insert(0,
                fmt::format("It ran by JIT, so code that asks for the device's properties sees the {}. ", result.card));
  auto finding = make_finding(result.kind.value_or("wrong-result"), Severity::error, result.reason.value_or(""), hint);
  // The same test may crash in one build and end with another status in the next.
  finding.fingerprint = fingerprint_of(finding, result.name);
  return finding;
}

Outcome as_required(Outcome outcome) {
  // For a project that names no tests, it is enough that its code loaded on the GPU.
  const bool shown = !outcome.results.empty() && std::ranges::all_of(outcome.results, [](const SmokeResult& result) {
    return result.found || (result.suite != SmokeSuite::project && result.status == SmokeStatus::pass);
  });
  if (outcome.status == SmokeStatus::not_run && !shown) outcome.status = SmokeStatus::error;
  return outcome;
}

void attach(BuildResult& build, Outcome outcome) {
  build.smoke = outcome.status;
  build.smoke_reason = std::move(outcome.reason);
  build.smoke_results = std::move(outcome.results);
  if (outcome.findings.empty()) return;
  std::ranges::move(outcome.findings, std::back_inserter(build.findings));
  std::ranges::stable_sort(build.findings, {}, &Finding::severity);
}

}  // namespace cufarm::smoke
