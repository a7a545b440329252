#include <fmt/core.h>

#include <map>

#include "common/report/causes.hpp"
#include "common/report/report.hpp"
#include "common/report/wording.hpp"
#include "common/text.hpp"

namespace cufarm::report {
namespace {

/// GitHub shows no more of each level for one step.
constexpr int kMostAnnotations = 10;
constexpr std::size_t kLongestAnnotation = 4000;

/// As the runner's ActionCommand reads it. `printable` leaves no carriage return.
std::string command_data(std::string_view raw) {
  return text::replace_all(text::replace_all(text::shortened(printable(raw), kLongestAnnotation), "%", "%25"), "\n",
                           "%0A");
}

std::string command_property(std::string_view raw) {
  return text::replace_all(text::replace_all(command_data(raw), ":", "%3A"), ",", "%2C");
}

}  // namespace

std::string annotations(const Run& run) {
  std::string commands;
  std::map<std::string_view, int> counts;
  const auto add = [&](std::string_view level, const std::optional<Place>& place, std::string_view title,
                       std::string_view words) {
    if (++counts[level] > kMostAnnotations) return;
    const auto where = place ? fmt::format("file={},line={},", command_property(place->file), place->line) : "";
    commands += fmt::format("::{} {}title={}::{}\n", level, where, command_property(title), command_data(words));
  };
  const auto headline = headline_of(run);
  const bool passes = headline.is(Verdict::pass);
  for (const auto& cause : causes_in_project(run)) {
    const auto& finding = cause.finding;
    if (finding.severity == Severity::note || !is_new(finding, run)) continue;
    add(finding.severity == Severity::error && !passes ? "error" : "warning", line_of(finding), finding.kind,
        words_of(cause));
  }
  if (!passes && (counts["error"] == 0 || !headline.is(Verdict::fail)))
    add("error", std::nullopt, fmt::format("cufarm: {}", headline.word), headline.reason);
  return commands;
}

}  // namespace cufarm::report
