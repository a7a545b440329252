#include "common/report/report.hpp"

#include <fmt/core.h>

#include "common/report/markdown_text.hpp"
#include "proto/json.hpp"
#include "tests/support/catch.hpp"

// The browser suite gives these formats to a real XML parser and to the SARIF schema.

using namespace cufarm;

namespace {

Cell cell_of(int sm, Status status, const std::string& variant = "default") {
  Cell cell;
  cell.key = fmt::format("{}-sm{}", variant, sm);
  cell.toolkit = {12, 9};
  cell.host_compiler = {"gcc", "12.2.0"};
  cell.variant = variant;
  cell.sm = Sm{sm};
  cell.status = status;
  return cell;
}

/// sm_100 passes, and sm_50 ends as `status` because of `finding`.
Run run_with(Status status, const Finding& finding) {
  Run run{.id = "7", .project = "blend", .state = RunState::done, .verdict = Verdict::fail};
  run.cells = {cell_of(100, Status::pass), cell_of(50, status)};
  run.cells.back().findings = {finding};
  run.causes = {{finding, "fails below sm_60", {run.cells.back().key}}};
  return run;
}

Finding atomic_finding() {
  return {.kind = "atomic-no-overload",
          .file = "src/caf\u00E9 1.cu",
          .line = 2,
          .message = "no atomicAdd for <double> & \"friends\"\x1B",
          .hint = "Guard it with { and }.",
          .fingerprint = "1:abc"};
}

boost::json::value sarif_run(const Run& run) { return proto::parse_json(report::sarif(run)).at("runs").at(0); }

}  // namespace

TEST_CASE("Markdown gives the cause, then the matrix with SMs in numeric order") {
  const auto page = report::markdown(run_with(Status::fail, atomic_finding()), "http://farm/runs/7");
  CHECK(page.starts_with("## cufarm: fail\n"));
  CHECK_THAT(page, ContainsSubstring("`atomic-no-overload` in `src/caf\u00E9 1.cu:2`"));
  CHECK_THAT(page, ContainsSubstring("fails below sm\\_60"));
  CHECK_THAT(page, ContainsSubstring("| Toolchain | sm_50 | sm_100 |\n| --- | --- | --- |\n"
                                     "| CUDA 12.9, gcc 12.2.0 | **fail** | pass |\n"));
  CHECK(page.ends_with("(<http://farm/runs/7>)\n"));
}

TEST_CASE("only a verified remedy is called verified") {
  auto finding = atomic_finding();
  const bool verified = GENERATE(true, false);
  finding.remedy = Remedy{"add -rdc=true", verified};
  const auto format = GENERATE(report::Format::markdown, report::Format::junit, report::Format::sarif);
  CHECK_THAT(report::render(format, run_with(Status::fail, finding)),
             ContainsSubstring(verified ? "Verified fix" : "Unverified fix"));
}

TEST_CASE("untrusted text does nothing in Markdown") {
  using namespace report::markdown_text;
  CHECK(prose("<b>[a](b)|\n*c*") == "\\<b\\>\\[a\\](b)\\| \\*c\\*");
  CHECK(prose("ask @ann about #12") == "ask @&#8288;ann about \\#&#8288;12");
  CHECK(prose("http://a www.b") == "http\\:&#8288;//a www\\.&#8288;b");
  CHECK(prose("/merge") == "\\/merge");
  CHECK(prose_with_code("use `#if <a>` for <b> `") == "use `#if <a>` for \\<b\\> \\`");
  CHECK(prose_with_code("`a``<b>`") == "\\`a\\`\\`\\<b\\>\\`");
  CHECK(code("a `` b\n/merge`") == "``` a `` b /merge` ```");
  CHECK(block("```\r\n# a\rb") == "    ```\n    # a\uFFFDb");
}

TEST_CASE("a long text is cut between characters") {
  std::string accents = "x";
  for (int i = 0; i < 1000; ++i) accents += "\u00E9";
  CHECK(report::markdown_text::prose(accents).ends_with("\u00E9…"));
}

TEST_CASE("the Markdown of a huge run fits a comment, and says what it left out") {
  auto finding = atomic_finding();
  finding.message = finding.hint = std::string(100000, '*');
  auto run = run_with(Status::fail, finding);
  run.causes.resize(300, run.causes.front());
  for (int i = 0; i < 5000; ++i) run.cells.push_back(cell_of(50 + i % 10, Status::unsupported, std::to_string(i / 10)));
  const auto page = report::markdown(run);
  CHECK(page.size() < 65536);
  CHECK_THAT(page, ContainsSubstring("Causes left out for length"));
  CHECK_THAT(page, ContainsSubstring("Rows left out for length"));
}

TEST_CASE("in JUnit, no status but pass reads as passed") {
  const auto [status, element] = GENERATE(table<Status, std::string>({{Status::fail, "<failure "},
                                                                      {Status::error, "<error "},
                                                                      {Status::pending, "<error "},
                                                                      {Status::cancelled, "<error "},
                                                                      {Status::unsupported, "<skipped "}}));
  auto run = run_with(status, atomic_finding());
  const std::string start = R"(name="sm_50" time="0.000">)";
  CHECK_THAT(report::junit(run), ContainsSubstring(start + element));
  CHECK_THAT(report::junit(run), ContainsSubstring(R"(name="sm_100" time="0.000"></testcase>)"));
  run.cells.back().required = false;
  CHECK_THAT(report::junit(run), ContainsSubstring(start + "<skipped "));
}

TEST_CASE("JUnit fails for a failed smoke test, and for a verdict that no build explains") {
  Run run{.state = RunState::done, .verdict = Verdict::fail, .verdict_reason = "a promised GPU is left out"};
  run.cells = {cell_of(80, Status::pass), cell_of(86, Status::pass)};
  CHECK_THAT(report::junit(run), ContainsSubstring(R"(tests="3" failures="1" errors="0")"));
  run.cells.back().smoke = SmokeStatus::fail;
  CHECK_THAT(report::junit(run), ContainsSubstring(R"(tests="3" failures="2" errors="0")"));
}

TEST_CASE("JUnit escapes markup, and drops the characters that XML forbids") {
  CHECK_THAT(report::junit(run_with(Status::fail, atomic_finding())),
             ContainsSubstring("message=\"fail: no atomicAdd for &lt;double> &amp; &quot;friends&quot;\uFFFD\""));
}

TEST_CASE("a SARIF result has its place as a URI, and no placeholders") {
  const auto result = sarif_run(run_with(Status::fail, atomic_finding())).at("results").at(0);
  CHECK(result.at("ruleId") == "atomic-no-overload");
  CHECK(result.at_pointer("/locations/0/physicalLocation/artifactLocation/uri") == "src/caf%C3%A9%201.cu");
  CHECK(result.at_pointer("/locations/0/physicalLocation/region/startLine") == 2);
  CHECK(result.at_pointer("/message/text").as_string().ends_with("Guard it with {{ and }}."));
}

TEST_CASE("SARIF doesn't blame the project for a fault of the farm") {
  auto run = run_with(Status::error, make_finding("farm-fault", Severity::error, "the disk is full", ""));
  run.verdict = Verdict::error;
  const auto analysis = sarif_run(run);
  CHECK(analysis.at("results").as_array().empty());
  CHECK(analysis.at_pointer("/invocations/0/executionSuccessful") == false);
  CHECK_THAT(report::sarif(run), ContainsSubstring("the disk is full"));
}

TEST_CASE("SARIF has what GitHub's code scanning requires, also for a kind that is unknown") {
  auto finding = atomic_finding();
  finding.kind = GENERATE("atomic-no-overload", "missing-dependency", "of-a-later-version");
  finding.excerpt = Excerpt{1, {"", "caf\u00E9();"}};
  const auto analysis = sarif_run(run_with(Status::fail, finding));
  const auto& rule = analysis.at_pointer("/tool/driver/rules/0");
  CHECK(rule.at("id").as_string() == finding.kind);
  for (const auto* part : {"shortDescription", "fullDescription", "help"}) {
    CHECK(rule.at(part).at("text").as_string().size() > 20);
  }
  CHECK(analysis.at_pointer("/results/0/partialFingerprints/primaryLocationLineHash") == "abc:1");
  CHECK(proto::serialize_json(analysis.at_pointer("/results/0/locations/0/physicalLocation/region")) ==
        R"({"startLine":2,"startColumn":1,"endLine":2,"endColumn":8})");
}

TEST_CASE("each format gives a shut gate, its reason and an override, whatever the verdict") {
  Run run{.state = RunState::done, .verdict = Verdict::pass, .gate = Verdict::fail, .gate_reason = "loses Pascal"};
  run.cells = {cell_of(86, Status::pass)};
  run.gate_details = GateDetails{.base = "main", .blockers = {"loses Pascal"}};
  CHECK(report::markdown(run).starts_with("## cufarm: fail\n"));
  CHECK_THAT(report::junit(run), ContainsSubstring(R"(name="gate" time="0.000"><failure message="loses Pascal">)"));
  CHECK(sarif_run(run).at_pointer("/properties/outcome") == "fail");
  CHECK_THAT(report::badge(run), ContainsSubstring(">failing<"));

  run.gate = Verdict::pass;
  run.gate_reason = "overridden by Ann, as planned";
  run.gate_details->overridden.emplace();
  for (const auto format : {report::Format::markdown, report::Format::junit, report::Format::sarif}) {
    CHECK_THAT(report::render(format, run),
               ContainsSubstring("loses Pascal") && ContainsSubstring("by Ann, as planned"));
  }

  run.gate.reset();
  CHECK(report::markdown(run).starts_with("## cufarm: pending\n"));
  CHECK_THAT(report::junit(run), ContainsSubstring(R"(failures="0" errors="1")"));
}

TEST_CASE("each format gives a build's sources, the skipped ones and its Thrust") {
  auto run = run_with(Status::fail, atomic_finding());
  run.cells.front().sources = Sources{1, 21, {"k_1.cu", "k_2.cu"}};
  run.cells.front().thrust = "1.11.0";
  run.cells.back().sources = Sources{21, 21};
  CHECK_THAT(report::markdown(run), ContainsSubstring("- CUDA 12.9 has Thrust 1.11.0.\n"
                                                      "- 1 of 21 CUDA sources compiled in sm\\_100 on CUDA 12.9. "
                                                      "Skipped: `k_1.cu`, `k_2.cu` and 18 more.\n"
                                                      "- 21 of 21 CUDA sources compiled in sm\\_50 on CUDA 12.9.\n"));
  CHECK_THAT(report::junit(run), ContainsSubstring("<system-out>1 of 21 CUDA sources compiled\n"
                                                   "Skipped: k_1.cu, k_2.cu and 18 more\nThrust 1.11.0\n"));
  const auto build = sarif_run(run).at_pointer("/properties/builds/0");
  CHECK(proto::serialize_json(build.at("sources")) == R"({"compiled":1,"total":21,"skipped":["k_1.cu","k_2.cu"]})");
  CHECK(build.at("thrust") == "1.11.0");
}

TEST_CASE("only a finished run that passed gets a passing badge") {
  const auto words = [](RunState state, std::optional<Verdict> verdict) {
    return report::badge({.state = state, .verdict = verdict});
  };
  CHECK_THAT(words(RunState::done, Verdict::pass), ContainsSubstring(">passing<"));
  CHECK_THAT(words(RunState::done, Verdict::fail), ContainsSubstring(">failing<"));
  CHECK_THAT(words(RunState::done, Verdict::error), ContainsSubstring(">no answer<"));
  CHECK_THAT(words(RunState::running, std::nullopt), ContainsSubstring(">running<"));
  CHECK_THAT(words(RunState::cancelled, Verdict::pass), ContainsSubstring(">cancelled<"));
  CHECK_THAT(report::badge_not_tested(), ContainsSubstring(">not tested<"));
}

TEST_CASE("annotations escape what the runner would read, and stop at its limit") {
  auto finding = atomic_finding();
  finding.file = "a,b::c%.cu";
  finding.message = "one\r\n::add-mask::two\r%0A";
  auto run = run_with(Status::fail, finding);
  CHECK(report::annotations(run) ==
        "::error file=a%2Cb%3A%3Ac%25.cu,line=2,title=atomic-no-overload::one%0A::add-mask::two\uFFFD%250A "
        "(fails below sm_60)%0AGuard it with { and }.\n");
  run.causes.resize(12, run.causes[0]);
  CHECK(std::ranges::count(report::annotations(run), '\n') == 10);

  run = run_with(Status::error, finding);
  run.verdict = Verdict::error;
  CHECK(report::annotations(run).starts_with("::error title=cufarm%3A error::"));
  CHECK(report::code_quality(run) == "[]\n");
}
