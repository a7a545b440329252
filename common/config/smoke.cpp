#include "common/config/smoke.hpp"

#include <fmt/core.h>

#include <cmath>
#include "common/config/values.hpp"
#include "common/gpus.hpp"
#include "common/smoke/drift.hpp"
#include "common/text.hpp"

namespace cufarm::config {
namespace {

constexpr int kLongestWait = 7 * 24 * 60 * 60;

int seconds_of(const Value& value, int least) { return number_of(value, least, kLongestWait, "a number of seconds"); }

std::optional<Sanitizer> sanitizer_of(const Value& value) {
  const auto name = text::lower(text::trim(text_of(value)));
  if (name == "false") return std::nullopt;
  if (const auto tool = enum_from<Sanitizer>(name == "true" ? "memcheck" : name)) return tool;
  refuse(value, fmt::format("'{}' is not a sanitizer: write memcheck, racecheck, initcheck or synccheck", value.text));
}

std::string ctest_command(const Value& value) {
  // Without --no-tests, a pattern that picks nothing would pass.
  return text::shell_line(std::vector<std::string>{"ctest", "--verbose", "--no-tests=error", "-R", text_of(value)});
}

double tolerance_of(const Value& value) {
  const auto number = smoke::to_number(text::trim(text_of(value)));
  if (!number || !std::isfinite(*number) || *number < 0)
    refuse(value, fmt::format("'{}' is not a tolerance: write a number such as 1e-5", value.text));
  return *number;
}

SmokeTest read_test(const Value& table) {
  SmokeTest test;
  const auto set_command = [&](std::string command) {
    if (!test.command.empty()) refuse(table, "a smoke test has a command or a ctest pattern, not both");
    test.command = std::move(command);
  };
  const auto drift = [&]() -> DriftCheck& { return test.drift ? *test.drift : test.drift.emplace(); };
  const auto read_drift = [&](const Value& value) {
    auto& file = drift().file;
    if (text::lower(text::trim(text_of(value))) == "output") return;
    file = path_of(value);
    if (file.empty() || file == "true" || file == "false") refuse(value, R"(write "output", or the name of a file)");
  };
  read_table(table, {{"name", [&](const Value& v) { test.name = text::trim(text_of(v)); }},
                     {"command", [&](const Value& v) { set_command(command_of(v)); }},
                     {"ctest", [&](const Value& v) { set_command(ctest_command(v)); }},
                     {"timeout", [&](const Value& v) { test.timeout = seconds_of(v, 1); }},
                     {"exit_status", [&](const Value& v) { test.exit_status = number_of(v, 0, 255, "a status"); }},
                     {"output", [&](const Value& v) { test.output = text_of(v); }},
                     {"drift", read_drift},
                     {"tolerance", [&](const Value& v) { drift().tolerance.relative = tolerance_of(v); }},
                     {"absolute_tolerance", [&](const Value& v) { drift().tolerance.absolute = tolerance_of(v); }},
                     {"sanitizer", [&](const Value& v) { test.sanitizer = sanitizer_of(v); }}});
  if (test.name.empty() || test.command.empty()) refuse(table, "each smoke test needs a name and a command");
  return test;
}

/// A misspelt target would require nothing, and nobody would notice.
Sm parse_required(std::string_view spelling) {
  const auto choice = SmChoice::parse(spelling);
  if (!choice.sm || (find_gpu(choice.sm->number) == nullptr && choice.sm->number < known_gpus().back().sm)) {
    throw BadInput(fmt::format("'{}' is not one known target: write true, false or a list of SMs", spelling));
  }
  return *choice.sm;
}

}  // namespace

std::vector<SmokeTest> read_smoke_tests(const Value& value) {
  std::vector<SmokeTest> tests;
  for (const auto& table : items_of(value)) {
    auto test = read_test(table);
    if (std::ranges::count(tests, test.name, &SmokeTest::name) != 0) {
      refuse(table, fmt::format("the name '{}' is used twice", test.name));
    }
    tests.push_back(std::move(test));
  }
  return tests;
}

void read_gpu_table(const Value& table, SmokeSettings& settings) {
  const auto read_require = [&](const Value& value) {
    if (value.text == "true" || value.text == "false") {
      settings.require_all = truth_of(value);
    } else {
      settings.required_sms = axis_of(value, parse_required);
    }
  };
  read_table(table, {{"require", read_require},
                     {"wait", [&](const Value& v) { settings.wait = seconds_of(v, 0); }},
                     {"time_budget", [&](const Value& v) { settings.time_budget = seconds_of(v, 0); }}});
}

}  // namespace cufarm::config
