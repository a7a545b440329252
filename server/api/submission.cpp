#include "server/api/submission.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "server/api/call.hpp"
#include "server/base/refusal.hpp"

namespace cufarm::server::api {
namespace {

using proto::Submission;
using Axis = std::vector<std::string>;

constexpr std::size_t kLargestJson = 1 << 20;

/// Null when the name is no axis. Singular and plural both serve.
Axis* axis_named(MatrixRequest& matrix, const std::string& spelling) {
  auto name = text::replace_all(spelling, "-", "_");
  if (name.ends_with('s')) name.pop_back();
  const auto axes = listed_axes();
  const auto axis = std::ranges::find(axes, name, &MatrixAxis::name);
  return axis == axes.end() ? nullptr : &(matrix.*axis->spellings);
}

std::vector<std::string> axis_names(std::string_view MatrixAxis::* name) {
  std::vector<std::string> names;
  for (const auto& axis : listed_axes()) names.emplace_back(axis.*name);
  return names;
}

/// Returns whether there is such a field. An empty value, as a form sends it, sets nothing.
bool set_field(Submission& submission, const std::string& name, const std::string& value) {
  const std::map<std::string, std::optional<std::string>*> texts{{"repo", &submission.repo},
                                                                 {"ref", &submission.ref},
                                                                 {"commit", &submission.commit},
                                                                 {"parent", &submission.parent},
                                                                 {"project", &submission.project},
                                                                 {"base", &submission.base},
                                                                 {"config", &submission.config},
                                                                 {"base_snapshot", &submission.base_snapshot},
                                                                 {"base_commit", &submission.base_commit}};
  if (const auto field = texts.find(name); field != texts.end()) {
    // An empty config counts: it replaces the source's own.
    if (name == "config") submission.config = value;
    if (name != "config" && !text::trim(value).empty()) *field->second = text::trim(value);
    return true;
  }
  const std::map<std::string, bool*> flags{{"shipped", &submission.shipped},
                                           {"share", &submission.share},
                                           {"cache", &submission.cache},
                                           {"fix", &submission.fix}};
  const auto flag = flags.find(name);
  if (flag == flags.end()) return false;
  if (!value.empty()) *flag->second = parse_flag(name, value);
  return true;
}

std::vector<std::string> fields_and(std::vector<std::string> names) {
  names.insert(names.begin(), {"repo", "ref", "commit", "parent", "project", "base", "base_snapshot", "base_commit",
                               "config", "shipped", "share", "cache", "fix"});
  return names;
}

std::string spelling_of(const boost::json::value& value, const std::string& field) {
  if (value.is_string()) return std::string(value.get_string());
  if (value.is_structured() || value.is_null()) throw BadInput(fmt::format("the field '{}' must hold text", field));
  if (!value.is_double()) return proto::serialize_json(value);
  // Keep the ".0": the toolkit 13.0 and the SM 8.0 aren't valid as "13" and "8".
  const double number = value.get_double();
  return std::trunc(number) == number ? fmt::format("{:.1f}", number) : fmt::format("{:.6g}", number);
}

/// The parser reads 12.10 as 12.1, so this looks at the raw text.
void refuse_ambiguous_toolkit(const std::string& json) {
  static const RE2 number(R"re("toolkits?"\s*:\s*(?:\[(?:[^\]"]|"[^"]*")*?)?\b(\d+\.1)0\b)re");
  if (std::string version; RE2::PartialMatch(json, number, &version)) {
    throw BadInput(fmt::format("as a number, {0}0 is the same as {0}: write the toolkit in quotes", version));
  }
}

void read_matrix(const boost::json::value& json, MatrixRequest& matrix) {
  if (!json.is_object()) throw BadInput(R"(the field 'matrix' must be an object, such as {"sm": ["75", "86"]})");
  for (const auto& field : json.get_object()) {
    const std::string name(field.key());
    auto* axis = axis_named(matrix, name);
    if (axis == nullptr) refuse_name("matrix field", name, axis_names(&MatrixAxis::list));
    if (field.value().is_array()) {
      for (const auto& value : field.value().get_array()) axis->push_back(spelling_of(value, "matrix." + name));
    } else if (!field.value().is_null()) {
      axis->push_back(spelling_of(field.value(), "matrix." + name));
    }
  }
}

void read_build(const boost::json::value& json, BuildRequest& build) {
  proto::read_json(json, build, "build");
  const std::vector<std::string> known{"subdir", "args", "targets", "packages"};
  for (const auto& field : json.get_object()) {
    if (const std::string name(field.key()); std::ranges::count(known, name) == 0)
      refuse_name("build field", name, known);
  }
}

/// Returns whether the query parameter is one of the build's.
bool set_build_field(BuildRequest& build, const std::string& name, const std::string& value) {
  const std::map<std::string, std::vector<std::string>*> lists{
      {"arg", &build.args}, {"target", &build.targets}, {"package", &build.packages}};
  if (name == "subdir" && !value.empty()) build.subdir = value;
  if (lists.contains(name) && !value.empty()) lists.at(name)->push_back(value);
  return name == "subdir" || lists.contains(name);
}

void read_body(const boost::json::value& json, Submission& submission) {
  if (!json.is_object()) throw BadInput(R"(the JSON must be an object, such as {"repo": "https://..."})");
  for (const auto& field : json.get_object()) {
    const std::string name(field.key());
    if (field.value().is_null()) continue;
    if (name == "matrix") {
      read_matrix(field.value(), submission.matrix);
    } else if (name == "build") {
      read_build(field.value(), submission.build);
    } else if (axis_named(submission.matrix, name) != nullptr) {
      throw BadInput(fmt::format("the field '{}' belongs inside 'matrix'", name));
    } else if (Submission probe; !set_field(probe, name, "")) {
      refuse_name("field", name, fields_and({"matrix", "build"}));
    } else {
      set_field(submission, name, spelling_of(field.value(), name));
    }
  }
}

void read_query(const http::Request& request, SubmitRequest& result) {
  auto& submission = result.submission;
  for (const auto& [name, value] : request.query) {
    if (auto* axis = axis_named(submission.matrix, name)) {
      // A plus in a query decodes as a space, and people don't escape those of g++.
      const bool is_compiler = name.ends_with("_compiler");
      if (!value.empty()) axis->push_back(is_compiler ? text::replace_all(value, "g  ", "g++") : value);
    } else if (name != "filename" && !set_build_field(submission.build, name, value) &&
               !set_field(submission, name, value)) {
      auto known = fields_and(axis_names(&MatrixAxis::name));
      known.insert(known.end(), {"filename", "subdir", "arg", "target", "package"});
      refuse_name("query parameter", name, known);
    }
  }
}

/// A tar file may start with a brace too, since it starts with a file name. But it pads that name with zeros.
bool looks_like_json(const std::string& head) {
  const auto start = text::decode(head);
  const auto trimmed = text::trim(start);
  return (trimmed.starts_with('{') || trimmed.starts_with('[')) && start.find('\0') == std::string::npos;
}

}  // namespace

SubmitRequest read_submission(const http::Request& request) {
  if (request.media_type() == "multipart/form-data") {
    throw Refusal(Refusal::unsupported_media,
                  "send the archive as the body itself, not in a form: with curl, use --data-binary @FILE");
  }
  SubmitRequest result;
  const auto body = os::OpenFile::to_read(request.upload);
  const auto head = body.read(0, 512);
  const bool is_text = head.find('\0') == std::string::npos;
  result.filename = text::trim(request.parameter("filename").value_or(""));
  const bool is_json =
      looks_like_json(head) || (request.media_type() == "application/json" && is_text && !head.empty());
  if (is_json && !result.is_one_source()) {
    if (body.size() > kLargestJson) throw Refusal(Refusal::too_large, "the JSON is larger than 1 MiB");
    const auto json = text::decode(body.read(0, kLargestJson));
    read_body(proto::parse_json(json), result.submission);
    refuse_ambiguous_toolkit(json);
  } else {
    result.has_archive = !head.empty();
  }
  read_query(request, result);
  if (result.is_one_source() && head.empty()) throw BadInput(fmt::format("'{}' is empty", result.filename));
  if (!result.has_archive && !result.submission.repo) {
    throw BadInput("there is no source: send JSON with a 'repo', or a tar or zip archive as the body");
  }
  return result;
}

}  // namespace cufarm::server::api
