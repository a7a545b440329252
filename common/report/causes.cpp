#include "common/report/causes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/report/wording.hpp"

namespace cufarm::report {
namespace {

constexpr std::string_view kRegression = "regression";

/// A build can get worse with no new error, as when it loses a GPU.
std::vector<Cause> regressions_without_error(const Run& run) {
  std::vector<Cause> causes;
  each_build(run, [&](const BuildResult& build) {
    const auto* change = change_in(run, build);
    const auto is_new_error = [&](const Finding& f) { return f.severity == Severity::error && is_new(f, run); };
    if (change == nullptr || (was_built(build) && std::ranges::any_of(build.findings, is_new_error))) return;
    for (const auto& line : change->regressions) {
      const auto severity = build.required ? Severity::error : Severity::warning;
      causes.push_back({.finding = make_finding(std::string(kRegression), severity, line, ""), .keys = {build.key}});
    }
  });
  return causes;
}

}  // namespace

std::vector<Cause> causes_in_project(const Run& run) {
  auto causes = run.causes;
  std::erase_if(causes,
                [statuses = statuses_of(run)](const Cause& cause) { return !is_the_projects(cause, statuses); });
  for (auto& cause : regressions_without_error(run)) causes.push_back(std::move(cause));
  return causes;
}

bool is_new(const Finding& finding, const Run& run) {
  const auto& gate = run.gate_details;
  return !gate || !gate->changes || finding.kind == kRegression ||
         std::ranges::count(gate->new_fingerprints, finding.fingerprint) != 0;
}

std::string words_of(const Cause& cause) {
  const auto& finding = cause.finding;
  auto words = finding.message;
  if (!cause.boundary.empty()) words += fmt::format(" ({})", cause.boundary);
  if (!finding.hint.empty()) words += "\n" + finding.hint;
  if (finding.remedy) words += fmt::format("\n{}: {}", label_of(*finding.remedy), finding.remedy->description);
  return words;
}

std::optional<Place> line_of(const Finding& finding) {
  if (!finding.file || finding.file->starts_with('/')) return finding.edit_at;
  return Place{*finding.file, std::max(finding.line.value_or(1), 1)};
}

}  // namespace cufarm::report
