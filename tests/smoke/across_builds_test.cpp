#include "common/smoke/across_builds.hpp"

#include "common/config/config.hpp"
#include "common/diagnosis/causes.hpp"
#include "common/gate/policy.hpp"
#include "common/report/report.hpp"
#include "common/smoke/drift.hpp"
#include "common/smoke/evaluator.hpp"
#include "tests/smoke/results.hpp"
#include "tests/support/catch.hpp"

namespace cufarm::test {
namespace {

using Ending = smoke::TestCase::Ending;

const SmokeTest kFoundRunner{.name = "ctest", .command = "ctest", .found = true};
const SmokeTest kWithDrift{.name = "sum", .command = "./sum", .drift = DriftCheck{.tolerance = {1e-3, 1e-9}}};

Cell cell_after(const std::string& toolkit, int sm, const SmokeTest& test, const smoke::ProcessResult& ending) {
  Cell cell;
  cell.toolkit = ToolkitVersion::parse(toolkit);
  cell.sm = Sm{sm};
  cell.key = toolkit + ":" + std::to_string(sm);
  cell.status = Status::pass;
  smoke::Evaluator evaluator({cell.toolkit, cell.sm, card_of(90), "/src"});
  evaluator.add_test(test, ending);
  smoke::attach(cell, evaluator.outcome());
  return cell;
}

Cell cell_with_cases(int sm, std::vector<smoke::TestCase> cases, const SmokeTest& test = kFoundRunner) {
  const bool fails = std::ranges::any_of(cases, [](const auto& one) { return one.ending != Ending::passed; });
  return cell_after("12.9", sm, test,
                    {.code = fails ? 8 : 0, .output = "Errors while running CTest", .cases = std::move(cases)});
}

Run run_with(std::vector<Cell> cells) {
  Run run;
  run.state = RunState::done;
  run.cells = std::move(cells);
  smoke::compare_tests(run.cells, run.shipped);
  return run;
}

std::string smoke_of(const Run& run) {
  return text::join(to_strings(run.cells, [](const Cell& cell) { return std::string(name_of(cell.smoke)); }), " ");
}

TEST_CASE("A found test counts where it passes in another cell, and is a note where it fails everywhere") {
  const smoke::TestCase needs_data{"data", Ending::failed, "no such file\n"};
  auto run = run_with({cell_with_cases(75, {{"sum", Ending::failed, "got 0\n"}, needs_data}),
                       cell_with_cases(90, {{"sum"}, needs_data})});
  const bool is_repeated = GENERATE(false, true);
  if (is_repeated) smoke::compare_tests(run.cells, run.shipped);
  CHECK(smoke_of(run) == "fail not-run");
  CHECK(kinds_of(run.cells[0].findings) == "error wrong-result, note failing-tests");
  const auto cause = diagnosis::causes_of(run.cells, run.shipped).at(0);
  CHECK(cause.finding.message == "the smoke test 'ctest: sum' fails");
  CHECK(cause.finding.hint.ends_with("It ended with: got 0"));
  CHECK(cause.boundary == "fails below sm_90");
  const auto junit = report::render(report::Format::junit, run, "");
  CHECK_THAT(junit, ContainsSubstring(R"(name="ctest: sum" time="0.000"><failure)") && ContainsSubstring("got 0"));
  CHECK_THAT(junit, ContainsSubstring(R"(name="ctest: data" time="0.000"><skipped)"));
}

TEST_CASE("A found test's timeout counts only where it is far quicker elsewhere, and a runner's crash counts") {
  const auto beside = [](std::int64_t duration_ms, Cell cell) {
    return smoke_of(run_with({std::move(cell), cell_with_cases(90, {{"sum", Ending::passed, "", duration_ms}})}));
  };
  const auto stopped = cell_with_cases(75, {{"sum", Ending::timed_out, "", 60'000}});
  CHECK(beside(100, stopped) == "fail pass");
  CHECK(beside(30'000, stopped) == "not-run pass");
  CHECK(beside(100, cell_after("12.9", 75, kFoundRunner, {.code = 139})) == "fail pass");
  CHECK(beside(100, cell_with_cases(75, {{"sum", Ending::failed, "ModuleNotFoundError: No module named 'a'"}})) ==
        "not-run pass");
}

TEST_CASE("A module that pytest can't import in one cell counts") {
  CHECK(smoke_of(run_with({cell_with_cases(75, {{"test_k", Ending::failed}}),
                           cell_with_cases(90, {{"test_k.test_sum"}})})) == "fail pass");
}

TEST_CASE("A test that passed on the base blocks under each policy, and one that is removed doesn't") {
  const gate::Rules rules{.policy = GENERATE(Policy::strict, Policy::no_regressions)};
  const auto base = run_with({cell_with_cases(75, {{"sum"}, {"old"}})});
  const auto gate_of = [&](std::vector<smoke::TestCase> cases) {
    return gate::judge(run_with({cell_with_cases(75, std::move(cases))}), &base, rules).outcome;
  };
  CHECK(gate_of({{"sum", Ending::failed}, {"old"}}) == Verdict::fail);
  CHECK(gate_of({{"sum"}}) == Verdict::pass);
  CHECK(gate_of({{"sum"}, {"old", Ending::skipped}}) == Verdict::pass);
  CHECK(gate_of({{"all", Ending::failed, "ModuleNotFoundError: No module named 'renamed'"}}) == Verdict::error);
  CHECK(gate_of({{"sum"}, {"new", Ending::failed}}) == Verdict::pass);
}

TEST_CASE("A named runner's tests each have a result, and a newly failing one blocks") {
  const SmokeTest named{.name = "unit", .command = "ctest"};
  const auto base = run_with({cell_with_cases(75, {{"a", Ending::failed}, {"b"}}, named)});
  CHECK(results_of(base.cells[0].smoke_results, SmokeSuite::project) == "unit fail, unit: a fail, unit: b pass");
  CHECK(kinds_of(base.cells[0].findings) == "error wrong-result");
  CHECK(gate::judge(base, &base, {.policy = Policy::no_regressions}).outcome == Verdict::pass);
  const auto change = run_with({cell_with_cases(75, {{"a", Ending::failed}, {"b"}, {"c", Ending::failed}}, named)});
  CHECK(gate::judge(change, &base, {.policy = Policy::no_regressions})
            .reason.starts_with("breaks the smoke test 'unit: c'"));
}

TEST_CASE("Drift is reported where the numbers part, among the cells and from the base") {
  const auto printing = [](const std::string& toolkit, int sm, const std::string& sum) {
    return cell_after(toolkit, sm, kWithDrift,
                      {.output = "On sm_" + std::to_string(sm) + " the sum is " + sum + ".\n"});
  };
  const auto boundary = [](const Run& run) { return diagnosis::causes_of(run.cells, run.shipped).at(0).boundary; };
  const auto by_sm = run_with({printing("12.9", 70, "0"), printing("12.9", 75, "nan"), printing("12.9", 80, "256.1"),
                               printing("12.9", 90, "256")});
  CHECK(smoke_of(by_sm) == "fail fail pass pass");
  CHECK(boundary(by_sm) == "differs below sm_80");
  CHECK_THAT(by_sm.cells[0].findings.at(0).hint, ContainsSubstring("number 1 is 0, and not 256"));
  CHECK(boundary(run_with({printing("12.9", 80, "1"), printing("13.0", 80, "1 1")})) == "differs from 13.0 on");
  CHECK(smoke_of(run_with({printing("12.9", 80, "unknown")})) == "fail");

  const gate::Rules rules{.policy = GENERATE(Policy::strict, Policy::no_regressions)};
  const auto base = run_with({printing("12.9", 80, "0")});
  CHECK(gate::judge(run_with({printing("12.9", 80, "1e-10")}), &base, rules).outcome == Verdict::pass);
  CHECK(gate::judge(run_with({printing("12.9", 80, "1e-3")}), &base, rules).outcome == Verdict::fail);
}

TEST_CASE("Numbers are read as programs print them") {
  CHECK(text::join(smoke::numbers_in("x=-1.5e-3,[2;+.5]\r\ninfo sm_75 0x10 -inf 6.5f 7."), " ") ==
        "-1.5e-3 2 +.5 0x10 -inf 6.5 7");
}

}  // namespace
}  // namespace cufarm::test
