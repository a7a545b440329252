#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "common/gate/builds.hpp"
#include "common/report/report.hpp"
#include "common/report/wording.hpp"
#include "common/report/xml.hpp"
#include "common/smoke/outcome.hpp"
#include "common/text.hpp"

namespace cufarm::report {
namespace {

/// The element that says how a test case ended. JUnit reads a case that has none as passed.
enum class Ending { passed, failure, error, skipped };
constexpr std::array<std::string_view, 4> names_of(Ending) { return {"", "failure", "error", "skipped"}; }

struct TestCase {
  std::string group;
  std::string name;
  Ending ending = Ending::passed;
  std::string message;
  std::string details;  ///< the findings
  std::string output;
  std::int64_t duration_ms = 0;

  /// Turns a failure or an error into a skip, which isn't a pass but doesn't fail the CI job that reads the report.
  void excuse(const std::string& why) {
    if (ending != Ending::failure && ending != Ending::error) return;
    ending = Ending::skipped;
    message = why + "; " + message;
  }
};

std::string describe(std::span<const Finding> findings) {
  std::string details;
  for (const auto& finding : findings) {
    if (finding.file) details += place_of(finding) + ": ";
    details += fmt::format("{}: {} [{}]\n", name_of(finding.severity), finding.message, finding.kind);
    if (!finding.hint.empty()) details += fmt::format("  {}\n", finding.hint);
    if (finding.remedy) details += fmt::format("  {}: {}\n", label_of(*finding.remedy), finding.remedy->description);
  }
  return details;
}

std::string inputs_of(const BuildResult& build) {
  std::string lines;
  if (const auto& sources = build.sources) {
    lines += share_of(*sources) + "\n";
    if (sources->compiled < sources->total) {
      lines += fmt::format("Skipped: {}\n", skipped_of(*sources, sources->skipped.size(), one_line));
    }
  }
  for (const auto& each : build.inferred) lines += fmt::format("Inferred {}: {}\n", setting_of(each), each.reason);
  if (build.thrust) lines += fmt::format("Thrust {}\n", *build.thrust);
  return lines;
}

std::pair<Ending, std::string> ending_of(const BuildResult& build) {
  const auto smoke = build.smoke;
  if (build.status == Status::pass) {
    if (gate::works(build) == false) {
      return {Ending::failure, smoke == SmokeStatus::fail ? "smoke test: fail" : "a promised GPU can't start it"};
    }
    if (smoke == SmokeStatus::error || smoke == SmokeStatus::pending) {
      return {Ending::error, fmt::format("smoke test: {}", name_of(smoke))};
    }
    return {Ending::passed, ""};
  }
  std::string message(name_of(build.status));
  if (!build.findings.empty()) message += ": " + build.findings.front().message;
  if (build.status == Status::unsupported) return {Ending::skipped, message};
  return {build.status == Status::fail ? Ending::failure : Ending::error, message};
}

TestCase case_of(const Run& run, const BuildResult& build, std::string group, std::string name) {
  auto [ending, message] = ending_of(build);
  TestCase test{std::move(group),
                std::move(name),
                ending,
                message,
                describe(build.findings),
                inputs_of(build),
                build.duration_ms.value_or(0)};
  const auto* change = change_in(run, build);
  if (change != nullptr && change->change == Trend::broken) {
    test.ending = Ending::failure;
    test.message = "newly broken: " + text::join(change->regressions, "; ");
  }
  if (!build.required) test.excuse("not required");
  const auto& gate = run.gate_details;
  const bool is_old = gate && gate->policy == Policy::no_regressions && gate->changes && change == nullptr;
  if (is_old && test.ending == Ending::failure) test.excuse("no worse than on the base");
  if (run.gate == Verdict::pass) test.excuse("the gate is open");
  return test;
}

/// A test's failure is excused when that of its build is.
void add_smoke_cases(std::vector<TestCase>& tests, const BuildResult& build) {
  const auto whole = tests.back();
  for (const auto& result : build.smoke_results) {
    if (result.suite != SmokeSuite::project || smoke::is_told_by_parts(result, build.smoke_results)) continue;
    const auto ending = result.status == SmokeStatus::pass    ? Ending::passed
                        : result.status == SmokeStatus::fail  ? Ending::failure
                        : result.status == SmokeStatus::error ? Ending::error
                                                              : Ending::skipped;
    auto& test = tests.emplace_back(TestCase{whole.group + ", " + whole.name, result.name, ending,
                                             result.reason.value_or(""), "", result.output, result.duration_ms});
    if (whole.ending == Ending::passed || whole.ending == Ending::skipped) test.excuse("it doesn't count");
  }
}

TestCase case_of(std::string name, const Headline& headline) {
  const auto ending = headline.is(Verdict::pass)   ? Ending::passed
                      : headline.is(Verdict::fail) ? Ending::failure
                                                   : Ending::error;
  return {"run", std::move(name), ending, headline.reason};
}

/// A run can fail with no failing build: a promised GPU may be left out, or nothing may have been built.
std::vector<TestCase> cases_of_run(const Run& run) {
  if (!run.gate_details) return {case_of("verdict", headline_of(run))};
  auto verdict = case_of("verdict", {outcome_of(run), run.verdict_reason.value_or("there is none yet")});
  verdict.excuse("the gate decides");
  auto gate = case_of("gate", headline_of(run));
  gate.details = text::join(run.gate_details->blockers, "\n");
  gate.output = gate.message + "\n";
  for (const auto& note : run.gate_details->notes) gate.output += note + "\n";
  return {verdict, gate};
}

void add_case(pugi::xml_node suite, const TestCase& test) {
  const auto seconds = fmt::format("{:.3f}", static_cast<double>(test.duration_ms) / 1000);
  const auto element =
      add_element(suite, "testcase", {{"classname", test.group}, {"name", test.name}, {"time", seconds}});
  if (test.ending != Ending::passed)
    add_element(element, name_of(test.ending), {{"message", test.message}}, test.details);
  const auto output = test.output + (test.ending == Ending::passed ? test.details : "");
  if (!output.empty()) add_element(element, "system-out", {}, output);
  suite.append_child(pugi::node_pcdata).set_value("\n");
}

}  // namespace

std::string junit(const Run& run) {
  auto tests = cases_of_run(run);
  for (const auto& cell : run.cells) {
    tests.push_back(case_of(run, cell, cell.label(), "sm_" + cell.sm->name()));
    add_smoke_cases(tests, cell);
  }
  for (const auto& build : run.shipped) {
    tests.push_back(case_of(run, build, build.label(), "shipped build"));
    add_smoke_cases(tests, build);
  }

  const auto count = [&](Ending ending) {
    return std::to_string(std::ranges::count(tests, ending, &TestCase::ending));
  };
  const auto add_totals = [&](pugi::xml_node parent, std::string_view element, const std::string& name) {
    return add_element(parent, element,
                       {{"name", name},
                        {"tests", std::to_string(tests.size())},
                        {"failures", count(Ending::failure)},
                        {"errors", count(Ending::error)}});
  };
  pugi::xml_document document;
  auto suite = add_totals(add_totals(document, "testsuites", "cufarm"), "testsuite", run.project);
  suite.append_attribute("skipped") = count(Ending::skipped).c_str();
  suite.text() = "\n";
  for (const auto& test : tests) add_case(suite, test);
  const auto body = to_text(document, pugi::format_raw | pugi::format_no_empty_element_tags);
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + body + "\n";
}

}  // namespace cufarm::report
