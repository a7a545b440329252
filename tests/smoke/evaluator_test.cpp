#include "common/smoke/evaluator.hpp"

#include "common/config/config.hpp"
#include "common/error.hpp"
#include "common/smoke/fit.hpp"
#include "common/smoke/sanitizer.hpp"
#include "tests/smoke/results.hpp"
#include "tests/support/catch.hpp"

// Outputs of the built-in kernels, the driver and the sanitizer are as an H100 with driver 580 gave them.

namespace cufarm::test {
namespace {

using smoke::Evaluator;
using smoke::ModuleLoad;
using smoke::ProcessResult;
using enum SmokeSuite;

const SmokeTest kSum{.name = "sum", .command = "./sum", .output = "total 256"};
const ProcessResult kBuiltInsPass{.output = "arch 750 90\nlaunch pass\natomic-half pass\n"};

constexpr std::string_view kOutOfBounds = R"(========= COMPUTE-SANITIZER
========= Invalid __global__ write of size 4 bytes
=========     at [clone far(int *)] deep(int *)+0xc0 in /usr/local/cuda/include/deep.h:4
=========     by thread (0,0,0) in block (0,0,0)
=========     Access to 0x7f0186800000 is out of bounds
=========         Device Frame: far(int *)+0x20 in /src/lib/../race.cu:5
========= 
========= Target application returned an error
========= ERROR SUMMARY: 2 errors
)";

Evaluator evaluator_for(const std::string& toolkit, std::optional<Sm> sm = Sm{75}, const std::string& driver = "13.0") {
  return Evaluator({ToolkitVersion::parse(toolkit), sm, card_of(90, driver), "/src"});
}

std::string summary_of(const smoke::Outcome& outcome) {
  return std::string(name_of(outcome.status)) + ": " + kinds_of(outcome.findings);
}

TEST_CASE("cufarm.toml gives smoke tests and what is required") {
  const auto smoke = parse_config(R"([gpu]
require = ["sm_75", 9.0]
wait = 5
[[smoke]]
name = "a"
command = "./a"
timeout = 7
exit_status = 3
output = "ok"
sanitizer = true
[[smoke]]
name = "b"
ctest = "^blend$")",
                                  "cufarm.toml")
                         .smoke;
  CHECK(smoke.wait == 5);
  CHECK((smoke.is_required(Sm{90}) && !smoke.is_required(Sm{86}) && !smoke.is_required(std::nullopt)));
  const auto& test = smoke.tests.at(0);
  CHECK((test.timeout == 7 && test.exit_status == 3 && test.output == "ok" && test.sanitizer == Sanitizer::memcheck));
  CHECK(smoke.tests.at(1).command == "ctest --verbose --no-tests=error -R '^blend$'");
  CHECK(parse_config("gpu.require = true", "x").smoke.is_required(std::nullopt));

  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {"smoke = [{ name = 'a', command = 'a', ctest = 'a' }]", "not both"},
           {"smoke = [{ name = 'a', command = 'a', timeout = '5m' }]", "'5m' isn't a number of seconds"},
           {"smoke = [{ name = 'a', command = 'a', exit_status = 256 }]", "from 0 to 255"},
           {"smoke = [{ name = 'a', command = 'a', sanitizer = 'asan' }]", "write memcheck"},
           {"gpu.require = [84]", "'84' is not one known target"},
           {"gpu.wait = -1", "from 0"}}) {
    std::string message;
    try {
      parse_config(text, "cufarm.toml");
    } catch (const BadInput& error) {
      message = error.what();
    }
    CAPTURE(message);
    CHECK(text::contains(message, problem));
  }
}

TEST_CASE("A cell fits the cards that run its code, natively at best") {
  const auto fit = [](const char* sm, const GpuOffer& card, bool required = false) {
    return smoke::fit_of({"linux-x86_64", {12, 9}, Sm::parse(sm), {}, required}, card);
  };
  CHECK(fit("80", card_of(86)) > fit("80", card_of(90)));
  CHECK(fit("80", card_of(90)) > fit("80", card_of(90, "12.4")));
  CHECK(fit("80", card_of(90, "12.4")) > 0);
  CHECK(fit("80", card_of(90, "12.4"), true) == 0);
  CHECK(fit("90", card_of(90, "12.4"), true) > 0);
  CHECK(fit("90a", card_of(90)) > 0);
  CHECK(fit("90a", card_of(100)) == 0);
  CHECK(fit("100", card_of(90)) == 0);
  auto other = card_of(90);
  other.platform = "linux-aarch64";
  CHECK(fit("90", other) == 0);
}

TEST_CASE("Built-in kernels never make smoke pass or fail") {
  auto evaluator = evaluator_for("13.0");
  SECTION("when they pass") {
    evaluator.add_built_ins(kBuiltInsPass);
    CHECK(results_of(evaluator.outcome().results, built_in) == "launch pass jit, atomic-half pass jit");
    CHECK(evaluator.outcome().results.at(0).cuda_arch == 750);
    CHECK(summary_of(evaluator.outcome()) == "not-run: ");
    CHECK(evaluator.outcome().reason == "the project names no smoke tests, and none were found");
    CHECK(smoke::as_required(evaluator.outcome()).status == SmokeStatus::not_run);
  }
  SECTION("when one is wrong, and then a failed test is not the project's fault") {
    evaluator.add_built_ins(
        {.output = "arch 750 90\nlaunch pass\natomic-half wrong value 0 is 3, and should be 512\n"});
    CHECK(summary_of(evaluator.outcome()) == "not-run: warning wrong-result");
    CHECK(smoke::as_required(evaluator.outcome()).status == SmokeStatus::error);
    evaluator.add_test(kSum, {.code = 1});
    CHECK(summary_of(evaluator.outcome()) == "error: warning wrong-result");
  }
  SECTION("when they are another SM's") {
    evaluator.add_built_ins({.output = "arch 860 90\nlaunch pass\n"});
    CHECK(results_of(evaluator.outcome().results, built_in) == "launch error");
  }
  SECTION("when their program dies on the way") {
    evaluator.add_built_ins({.code = 139, .output = "arch 750 75\nlaunch pass\n"});
    CHECK(results_of(evaluator.outcome().results, built_in) == "launch pass native, all error");
  }
}

TEST_CASE("A test's ending gives its status and kind") {
  const std::vector<std::pair<ProcessResult, std::string>> cases{
      {{.output = "total 256\n"}, "pass: "},
      {{.output = "total 0\n"}, "fail: error wrong-result"},
      {{.code = 1, .output = "total 256\n"}, "fail: error wrong-result"},
      {{.code = 127, .output = "/bin/sh: 1: ./sum: not found\n"}, "fail: error wrong-result"},
      {{.code = 1, .output = "unspecified launch failure\n"}, "fail: error device-fault"},
      {{.code = 1, .output = "cudaErrorNoKernelImageForDevice\n"}, "fail: error no-kernel-image"},
      {{.code = 137, .output = "total 256\n", .timed_out = true}, "fail: error timeout"},
      // The driver is new enough, so these words excuse nothing.
      {{.code = 1, .output = "CUDA driver version is insufficient\n"}, "fail: error wrong-result"},
      {{.code = 127, .output = "/bin/sh: 1: python3: not found\n"}, "error: "},
      {{.code = 1, .output = "./sum: /lib/libc.so.6: version `GLIBC_2.38' not found\n"}, "error: "},
      {{.code = 137, .limit = "its memory limit of 1 MiB"}, "error: "}};
  for (const auto& [ending, expected] : cases) {
    auto evaluator = evaluator_for("13.0");
    evaluator.add_built_ins(kBuiltInsPass);
    evaluator.add_test(kSum, ending);
    CAPTURE(ending.output);
    CHECK(summary_of(evaluator.outcome()) == expected);
  }
}

TEST_CASE("A driver that is older than the toolkit is the farm's limit") {
  auto old_major = evaluator_for("13.0", Sm{90}, "12.9");
  CHECK(old_major.skips(kSum));
  CHECK(summary_of(old_major.outcome()) == "not-run: note driver-too-old");

  auto new_ptx = evaluator_for("13.2");
  CHECK_FALSE(new_ptx.is_blocked());
  new_ptx.add_built_ins(
      {.code = 1, .output = "launch cuda 222 the provided PTX was compiled with an unsupported toolchain.\n"});
  CHECK(new_ptx.skips(kSum));
  CHECK(summary_of(new_ptx.outcome()) == "not-run: note ptx-too-new");
  CHECK(smoke::as_required(new_ptx.outcome()).status == SmokeStatus::error);
}

TEST_CASE("A missing kernel image fails only where coverage promised one") {
  const std::vector<ModuleLoad> refused{{.error = 209}};
  auto predicted = evaluator_for("13.0", std::nullopt);
  predicted.add_load("sum", refused, Start::none);
  CHECK(predicted.skips(kSum));
  CHECK(summary_of(predicted.outcome()) == "not-run: warning no-kernel-image");

  auto unpredicted = evaluator_for("13.0", std::nullopt);
  unpredicted.add_load("sum", refused, Start::jit);
  CHECK(summary_of(unpredicted.outcome()) == "fail: error no-kernel-image");
}

TEST_CASE("A sanitizer's report fails a test that otherwise passes, at the project's line") {
  auto test = kSum;
  test.sanitizer = Sanitizer::memcheck;
  const auto outcome_of = [&](const std::string& report) {
    auto evaluator = evaluator_for("13.0");
    evaluator.add_test(test, {.output = "total 256" + report});
    return evaluator.outcome();
  };
  const auto outcome = outcome_of(std::string(kOutOfBounds).append(kOutOfBounds));
  REQUIRE(summary_of(outcome) == "fail: error device-fault");
  CHECK(outcome.findings[0].message == "Invalid __global__ write of size 4 bytes in deep(int *)");
  CHECK((outcome.findings[0].file == "race.cu" && outcome.findings[0].line == 5));

  const auto race =
      outcome_of(R"(========= Error: Race reported between Write access at race(int *)+0xa0 in /src/ramp.cu:2
=========     and Read access at race(int *)+0xb0 in /src/ramp.cu:3 [4 hazards]
========= RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings))");
  CHECK((race.findings.at(0).message == "Race reported in race(int *)" && race.findings[0].line == 2));

  CHECK(summary_of(outcome_of("========= ERROR SUMMARY: 0 errors\n")) == "pass: ");
  CHECK(summary_of(outcome_of("========= Something new\n========= ERROR SUMMARY: 1 error\n")) ==
        "fail: error device-fault");
  CHECK(summary_of(outcome_of("========= Error: Device not supported\n========= ERROR SUMMARY: 1 error\n")) ==
        "error: ");
  CHECK(summary_of(outcome_of("")) == "error: ");
}

TEST_CASE("A test that didn't really run is neither a pass nor the project's failure") {
  const auto status_of = [](const SmokeTest& test, const ProcessResult& ending) {
    auto evaluator = evaluator_for("12.9", Sm{90}, "12.4");
    evaluator.add_test(test, ending);
    return std::string(name_of(evaluator.outcome().status));
  };
  const SmokeTest plain{.name = "t", .command = "t"};
  CHECK(status_of(plain, {.cases = smoke::read_ctest_output("1/1 Test #1: gpu ...***Skipped 0.0 sec\n")}) == "not-run");
  CHECK(status_of(plain, {.code = 1, .output = "ImportError: libcudnn.so.9: cannot open shared object file"}) ==
        "error");
  CHECK(status_of(plain, {.code = 1, .output = "cudaErrorCallRequiresNewerDriver"}) == "not-run");
  const SmokeTest refuses{.name = "t", .command = "t", .exit_status = 1};
  CHECK(status_of(refuses, {.code = 1, .output = "version `GLIBC_2.38' not found"}) == "error");
  CHECK(status_of(refuses, {.code = 1, .output = "refused, as it should be"}) == "pass");
  const auto warned = smoke::read_sanitizer_report(
      "========= Warning: Race reported between Write access at f()+0xa0 in /src/a.cu:2\n", "/src");
  CHECK(warned.obstacle);
}

}  // namespace
}  // namespace cufarm::test
