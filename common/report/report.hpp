#pragma once

#include <array>
#include <string>
#include <string_view>

#include "common/result.hpp"

// A run's result for other programs and pages. Text from a project is escaped in each format, and a build
// that didn't pass never reads as passed. A run that has a gate is reported by its gate.

namespace cufarm::report {

enum class Format { markdown, junit, sarif, badge, annotations, code_quality };
constexpr std::array<std::string_view, 6> names_of(Format) {
  return {"markdown", "junit", "sarif", "badge", "annotations", "code-quality"};
}

/// GitHub-flavoured Markdown that fits a forge's comment, and notifies nobody. It links to `run_url` if there is one.
std::string markdown(const Run& run, std::string_view run_url = {});

/// Its parts, for a page with another heading: the gate of a run that has one, and all that follows it.
std::string markdown_gate(const Run& run);
std::string markdown_sections(const Run& run);

/// JUnit XML, with a test case for each cell and shipped build, one for the verdict and one for a gate.
std::string junit(const Run& run);

/// SARIF 2.1.0, with a result for each cause in the project. Faults of the farm are notifications.
std::string sarif(const Run& run);

/// GitHub's workflow commands, which put findings on their lines. A gated run has those that its base doesn't.
std::string annotations(const Run& run);

/// GitLab's code quality report, with an entry for each cause in the project.
std::string code_quality(const Run& run);

/// An SVG badge with the run's verdict, or its gate.
std::string badge(const Run& run);

/// The SVG badge of a project that has no run to show.
std::string badge_not_tested();

/// One of the above, chosen by `format`.
inline std::string render(Format format, const Run& run, std::string_view run_url = {}) {
  switch (format) {
    case Format::markdown: return markdown(run, run_url);
    case Format::junit: return junit(run);
    case Format::sarif: return sarif(run);
    case Format::badge: return badge(run);
    case Format::annotations: return annotations(run);
    case Format::code_quality: return code_quality(run);
  }
  return {};
}

/// The Content-Type of `format`.
constexpr std::string_view media_type(Format format) {
  constexpr std::array types{"text/markdown; charset=utf-8", "application/xml; charset=utf-8",
                             "application/sarif+json",       "image/svg+xml",
                             "text/plain; charset=utf-8",    "application/json"};
  return types.at(static_cast<std::size_t>(format));
}

}  // namespace cufarm::report
