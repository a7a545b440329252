#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cctype>
#include <set>

#include <map>
#include "common/finding_kinds.hpp"
#include "common/gate/builds.hpp"
#include "common/os/url.hpp"
#include "common/report/causes.hpp"
#include "common/report/fixes.hpp"
#include "common/report/report.hpp"
#include "common/report/wording.hpp"
#include "common/text.hpp"

namespace cufarm::report {
namespace {

namespace json = boost::json;

constexpr std::string_view kSchema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Even in SARIF's plain text, braces are placeholders and "[a](b)" is a link.
json::object message_of(std::string_view raw) {
  const auto braced = text::replace_all(text::replace_all(printable(raw), "{", "{{"), "}", "}}");
  return {{"text", text::replace_all(braced, "](", "] (")}};
}

json::array strings_of(std::span<const std::string> strings) {
  json::array list;
  for (const auto& string : strings) list.emplace_back(printable(string));
  return list;
}

/// The finding's whole line, or the start of its file.
json::object region_of(const Finding& finding) {
  const int line = std::max(finding.line.value_or(1), 1);
  std::ptrdiff_t width = 1;
  if (const auto& excerpt = finding.excerpt) {
    const auto index = static_cast<std::size_t>(line - excerpt->first_line);
    const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
    if (index < excerpt->lines.size())
      width = std::max(width, std::ranges::count_if(excerpt->lines[index], starts_character));
  }
  return {{"startLine", line}, {"startColumn", 1}, {"endLine", line}, {"endColumn", width + 1}};
}

json::object artifact_of(const std::string& path) {
  const auto uri = text::replace_all(os::percent_encode(path), "%2F", "/");
  return uri.starts_with('/') ? json::object{{"uri", "file://" + uri}}
                              : json::object{{"uri", uri}, {"uriBaseId", "SRCROOT"}};
}

/// Code scanning refuses a result with no location, so a finding with none points at its edit, or at the source's root.
json::object location_of(Finding finding) {
  if (!finding.file && finding.edit_at) finding = {.file = finding.edit_at->file, .line = finding.edit_at->line};
  return {{"physicalLocation", json::object{{"artifactLocation", artifact_of(finding.file.value_or("."))},
                                            {"region", region_of(finding)}}}};
}

json::array related_locations(const Finding& finding) {
  json::array locations;
  const auto add = [&](const Place& place, std::string_view words) {
    auto location = location_of({.file = place.file, .line = place.line});
    location["id"] = locations.size();
    location["message"] = message_of(words);
    locations.push_back(location);
  };
  if (finding.edit_at) add(*finding.edit_at, "The line to edit");
  for (const auto& place : finding.places) add(place, "Also here");
  return locations;
}

/// The patch's changes to the files in which it mends this finding. They were proven with the rest of the patch.
json::array fixes_for(const Finding& finding, const Fix& fix) {
  std::set<std::string> files;
  std::vector<std::string> descriptions;
  for (const auto& mend : fix.fixed) {
    if (std::ranges::count(mend.fingerprints, finding.fingerprint) == 0) continue;
    files.insert(mend.files.begin(), mend.files.end());
    descriptions.push_back(mend.description);
  }
  std::map<std::string, json::array> by_file;
  for (const auto& [file, first, count, lines] :
       files.empty() ? std::vector<Replacement>() : replacements_in(fix.patch)) {
    const json::object region{{"startLine", first}, {"startColumn", 1}, {"endLine", first + count}, {"endColumn", 1}};
    if (files.contains(file))
      by_file[file].push_back(
          json::object{{"deletedRegion", region}, {"insertedContent", json::object{{"text", lines}}}});
  }
  json::array changes;
  for (const auto& [file, list] : by_file)
    changes.push_back(json::object{{"artifactLocation", artifact_of(file)}, {"replacements", list}});
  if (changes.empty()) return {};
  return {
      json::value(json::object{{"description", message_of(text::listed(descriptions))}, {"artifactChanges", changes}})};
}

json::object result_of(const Run& run, const Cause& cause) {
  const auto& finding = cause.finding;
  const auto fingerprint = printable(finding.fingerprint);
  // Code scanning reads only the second, which has the form HASH:OCCURRENCE.
  const json::object fingerprints{{"cufarm/v1", fingerprint},
                                  {"primaryLocationLineHash", fingerprint.substr(fingerprint.find(':') + 1) + ":1"}};
  json::object result{
      {"ruleId", printable(finding.kind)},      {"level", name_of(finding.severity)},
      {"message", message_of(words_of(cause))}, {"locations", json::array{json::value(location_of(finding))}},
      {"partialFingerprints", fingerprints},    {"properties", json::object{{"builds", strings_of(cause.keys)}}}};
  if (auto related = related_locations(finding); !related.empty()) result["relatedLocations"] = related;
  if (auto fixes = run.fix ? fixes_for(finding, *run.fix) : json::array(); !fixes.empty()) result["fixes"] = fixes;
  if (run.gate_details && run.gate_details->changes) {
    result["baselineState"] = is_new(finding, run) ? "new" : "unchanged";
  }
  return result;
}

json::object rule_of(const std::string& kind) {
  const auto info = kind_info(kind);
  return {{"id", kind},
          {"shortDescription", json::object{{"text", info.title}}},
          {"fullDescription", json::object{{"text", fmt::format("{}. {}", info.title, info.help)}}},
          {"help", json::object{{"text", info.help}, {"markdown", info.help}}}};
}

json::object properties_of(const Run& run, const BuildResult& build) {
  json::object properties{
      {"key", printable(build.key)}, {"status", name_of(build.status)}, {"required", build.required}};
  if (const auto& sources = build.sources) {
    properties["sources"] = json::object{
        {"compiled", sources->compiled}, {"total", sources->total}, {"skipped", strings_of(sources->skipped)}};
  }
  if (build.thrust) properties["thrust"] = printable(*build.thrust);
  if (const auto* change = change_in(run, build)) {
    properties["change"] = name_of(change->change);
    properties["regressions"] = strings_of(change->regressions);
  }
  return properties;
}

json::object properties_of(const Run& run) {
  const auto headline = headline_of(run);
  json::array builds;
  each_build(run, [&](const BuildResult& build) { builds.push_back(properties_of(run, build)); });
  json::object properties{{"run", printable(run.id)},
                          {"project", printable(run.project)},
                          {"outcome", headline.word},
                          {"verdict", outcome_of(run)},
                          {"builds", builds}};
  for (const auto& [setting, value, reason] : run.inferred) {
    auto& list = properties.emplace("inferred", json::array()).first->value().as_array();
    list.push_back(
        json::object{{"setting", printable(setting)}, {"value", printable(value)}, {"reason", printable(reason)}});
  }
  if (const auto& details = run.gate_details) {
    properties["gate"] = headline.word;
    properties["gate_reason"] = printable(headline.reason);
    properties["blockers"] = strings_of(details->blockers);
  }
  return properties;
}

json::object notification(std::string_view level, const json::object& message) {
  return {{"level", level}, {"message", message}};
}

}  // namespace

std::string sarif(const Run& run) {
  const auto headline = headline_of(run);
  json::array notifications;
  if (!headline.is(Verdict::pass) || run.gate) {
    const auto words = fmt::format("{}{}: {}", run.gate ? "gate " : "", headline.word, headline.reason);
    notifications.push_back(notification(headline.is(Verdict::pass) ? "note" : "error", message_of(words)));
  }

  const auto statuses = statuses_of(run);
  std::set<std::string> kinds;
  json::array results;
  for (const auto& cause : causes_in_project(run)) {
    kinds.insert(printable(cause.finding.kind));
    results.push_back(result_of(run, cause));
  }
  for (const auto& cause : run.causes) {
    if (!is_the_projects(cause, statuses))
      notifications.push_back(notification(name_of(cause.finding.severity), message_of(words_of(cause))));
  }
  json::array rules;
  for (const auto& kind : kinds) rules.push_back(rule_of(kind));

  const json::object invocation{{"executionSuccessful", headline.is(Verdict::pass) || headline.is(Verdict::fail)},
                                {"toolExecutionNotifications", notifications}};
  const json::object analysis{{"tool", json::object{{"driver", json::object{{"name", "cufarm"}, {"rules", rules}}}}},
                              {"invocations", json::array{json::value(invocation)}},
                              {"columnKind", "unicodeCodePoints"},
                              {"results", results},
                              {"properties", properties_of(run)}};
  const json::object log{{"$schema", kSchema}, {"version", "2.1.0"}, {"runs", json::array{json::value(analysis)}}};
  return json::serialize(log) + "\n";
}

}  // namespace cufarm::report
