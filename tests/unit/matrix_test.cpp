#include <algorithm>

#include "common/error.hpp"
#include "common/gpus.hpp"
#include "common/matrix/plan.hpp"
#include "common/matrix/toolchains.hpp"
#include "common/text.hpp"
#include "tests/support/catch.hpp"

using namespace cufarm;
using Words = std::vector<std::string>;

namespace {

ToolkitOffer offer(std::string_view version, const Words& accepted = {"gcc 12.2.0"}, const Words& refused = {}) {
  const auto* release = find_release(ToolkitVersion::parse(version));
  ToolkitOffer result{"linux-x86_64", release->version, release->sms, release->default_sm};
  for (const auto& name : accepted) result.host_compilers.push_back(HostCompiler::parse(name));
  for (const auto& name : refused) result.refused_host_compilers.push_back(HostCompiler::parse(name));
  return result;
}

std::vector<ToolkitOffer> farm() {
  return {offer("13.0"), offer("11.8", {"gcc 10.4.0"}, {"gcc 12.2.0"}), offer("12.9"), offer("13.0")};
}

Plan plan_of(const std::string& matrix, const std::vector<ToolkitOffer>& offers = farm()) {
  return plan_run(parse_config("build.system = 'make'\n[matrix]\n" + matrix, "test"), offers, true);
}

std::string sms_on(const Plan& plan, std::string_view toolkit) {
  Words names;
  for (const auto& cell : plan.cells) {
    if (cell.toolkit.name() == toolkit) names.push_back(cell.sm->name());
  }
  return text::join(names, " ");
}

template <class Build>
Words keys_of(const std::vector<Build>& builds) {
  Words keys;
  for (const auto& build : builds) keys.push_back(build.key);
  return keys;
}

Plan all_passed(Plan plan) {
  const auto pass = [](BuildResult& build) {
    if (build.status == Status::pending) build.status = Status::pass;
  };
  std::ranges::for_each(plan.cells, pass);
  std::ranges::for_each(plan.shipped, pass);
  return plan;
}

std::string verdict_of(const Plan& plan) {
  const auto decision = decide_verdict(plan.cells, plan.shipped, plan.expectations);
  return decision ? std::string(name_of(decision->verdict)) + ": " + decision->reason : "undecided";
}

}  // namespace

TEST_CASE("plan: with no matrix, every toolkit builds each generation's lowest SM and each GeForce series") {
  const auto plan = plan_of("");
  CHECK(sms_on(plan, "11.8") == "35 50 52 60 61 70 75 80 86 89 90");
  CHECK(sms_on(plan, "12.9") == "50 52 60 61 70 75 80 86 89 90 100 120");
  CHECK(sms_on(plan, "13.0") == "75 80 86 89 90 100 120");
  CHECK(plan.cells.front().key == "linux-x86_64:11.8:gcc-10:default:35:project");
  CHECK(plan.shipped.back().key == "linux-x86_64:13.0:gcc-12:default:shipped");
  CHECK(plan.jobs.size() == 6);
}

TEST_CASE("plan: a group stands for what each toolkit has") {
  CHECK(sms_on(plan_of("sm = ['ampere', 86, '90a']"), "12.9") == "80 86 87 90a");
  CHECK(sms_on(plan_of("sm = 'all-major'"), "11.8") == "35 50 60 70 80 90");
  CHECK(sms_on(plan_of("sm = 'all-major'"), "13.0") == "75 80 90 100 110 120");
  CHECK(sms_on(plan_of("sm = 'all'"), "13.0") == "75 80 86 87 88 89 90 100 103 110 120 121");
}

TEST_CASE("plan: a job holds the cells of one toolchain, variant and RDC mode") {
  const auto plan =
      plan_of("toolkits = 12.9\nsm = [86, 50]\nrdc = 'off,on'\n[[variant]]\nname = 'g'\nnvcc_flags = '-G'");
  REQUIRE(plan.jobs.size() == 3);
  CHECK(keys_of(plan.jobs[1].tasks) == Words{"linux-x86_64:12.9:gcc-12:g:50:on", "linux-x86_64:12.9:gcc-12:g:86:on"});
  CHECK(plan.jobs[1].build.nvcc_flags == Words{"-G"});
  CHECK_FALSE(plan.jobs[2].tasks.at(0).sm);
  CHECK(toolchain_for(plan.jobs[0], std::array{offer("12.9", {"gcc 13.1.0", "gcc 12.4.0"})}));
  CHECK_FALSE(toolchain_for(plan.jobs[0], std::array{offer("12.9", {"gcc 13.1.0"})}));
  CHECK_FALSE(toolchain_for(plan.jobs[0], std::array{offer("13.0")}));
}

TEST_CASE("plan: a target that a toolkit lacks is unsupported, and says which toolkit has it") {
  const auto plan = plan_of("toolkits = [11.8, 13.0]\nsm = [50, 120]");
  REQUIRE(plan.cells.size() == 4);
  CHECK(plan.cells[1].status == Status::unsupported);
  CHECK(plan.cells[1].findings.at(0).kind == "unsupported-arch");
  CHECK_THAT(plan.cells[1].findings.at(0).hint, ContainsSubstring("CUDA 12.8 or newer"));
  CHECK_THAT(plan.cells[2].findings.at(0).hint, ContainsSubstring("CUDA 12.9 or older"));
  CHECK(keys_of(plan.jobs.at(0).tasks) == Words{plan.cells[0].key});
  CHECK(sms_on(plan_of("sm = 'kepler'"), "13.0") == "35");
}

TEST_CASE("plan: a host compiler that a toolkit refuses is unsupported") {
  const auto plan = plan_of("toolkits = 11.8\nsm = 75\nhost_compilers = ['gcc-10', 'gcc-12', 'gcc-14']");
  REQUIRE(plan.cells.size() == 3);
  CHECK(plan.cells[0].status == Status::pending);
  CHECK(plan.cells[1].findings.at(0).kind == "host-compiler");
  CHECK_THAT(plan.cells[1].findings.at(0).hint, ContainsSubstring("gcc-10"));
  CHECK(plan.cells[2].status == Status::unsupported);
  CHECK(plan.shipped.at(1).status == Status::unsupported);
  CHECK(plan.jobs.size() == 2);
}

TEST_CASE("plan: keys don't depend on the order of workers or on how a compiler is named") {
  const auto twelve = offer("12.9");
  const auto thirteen = offer("12.9", {"gcc 13.1.0"});
  CHECK(keys_of(plan_of("", {twelve, thirteen}).cells) == keys_of(plan_of("", {thirteen, twelve}).cells));
  CHECK(plan_of("host_compilers = 'gcc, gcc-12, gcc-13'", {twelve, thirteen}).shipped.size() == 2);
}

TEST_CASE("plan: excludes remove builds, and allowed failures aren't required") {
  const auto plan = plan_of(R"(toolkits = [12.9, 13.0]
sm = [50, '90a']
exclude = [{ toolkit = 13.0, sm = 'maxwell' }, { toolkit = 12.9, shipped = true }]
allow_failure = [{ toolkit = 12.9, sm = 'hopper' }])");
  CHECK(sms_on(plan, "13.0") == "90a");
  CHECK(keys_of(plan.shipped) == Words{"linux-x86_64:13.0:gcc-12:default:shipped"});
  CHECK(plan.cells.at(0).required);
  CHECK_FALSE(plan.cells.at(1).required);
  CHECK(plan.cells.at(2).required);
}

TEST_CASE("plan: it waits for what no worker offers, unless that is excluded") {
  CHECK(plan_of("", {}).waiting_for == Words{"a worker with a CUDA toolkit"});
  CHECK(plan_of("toolkits = [12.6, 12.9]").waiting_for == Words{"a worker with CUDA 12.6"});
  CHECK(plan_of("toolkits = [12.6, 12.9]").cells.empty());
  const std::string pairs = "toolkits = [11.8, 12.9]\nhost_compilers = 'gcc-10, gcc-12'\n";
  CHECK(plan_of(pairs).waiting_for == Words{"a worker with CUDA 12.9 and gcc-10"});
  CHECK(plan_of(pairs + "exclude = { toolkit = 12.9, host_compiler = 'gcc-10' }").shipped.size() == 3);
}

TEST_CASE("plan: bad input is refused") {
  CHECK_THROWS_WITH(plan_of("toolkits = 12.7"), ContainsSubstring("12.7") && ContainsSubstring("11.8, 12.9 and 13.0"));
  CHECK_THROWS_WITH(plan_of("sm = 85"), ContainsSubstring("sm_85") && ContainsSubstring("80 and 86"));
  CHECK_THROWS_WITH(plan_of("sm = '86a'"), ContainsSubstring("without the suffix"));
  CHECK_THROWS_WITH(plan_of("exclude = { host_compiler = 'gcc' }"), ContainsSubstring("empty"));
  std::string variants;
  for (int i = 0; i < 60; ++i) variants += "[[variant]]\nname = 'v" + std::to_string(i) + "'\n";
  CHECK_THROWS_WITH(plan_of("sm = 'all'\nrdc = 'off,on'\n" + variants), ContainsSubstring("5000"));
}

TEST_CASE("plan: a toolkit and a target newer than our tables are taken from the offer") {
  auto future = offer("13.0");
  future.version = {14, 0};
  future.sms = {{90}, {130}, {131}};
  CHECK(sms_on(plan_of("", {future}), "14.0") == "90 130");
  CHECK(plan_of("toolkits = 14.0\nsm = 131", {future}).cells.at(0).status == Status::pending);
}

TEST_CASE("plan: loose sources have no shipped build, so they can't promise GPUs") {
  CHECK(plan_run(parse_config("build.system = 'loose'", "test"), farm(), true).shipped.empty());
  CHECK(plan_run(parse_config("build.system = 'make'", "test"), farm(), false).shipped.empty());
  CHECK_THROWS_AS(plan_run(parse_config("build.system = 'loose'\ncoverage.promise = 75", "test"), farm(), true),
                  BadInput);
}

TEST_CASE("verdict: a failure comes before a missing answer, and that before a pass") {
  auto plan = all_passed(plan_of("toolkits = 12.9\nsm = [75, 86]\nrdc = 'off,on'"));
  CHECK(verdict_of(plan) == "pass: 4 cells pass; 1 shipped build passes");
  plan.cells[0].smoke = SmokeStatus::error;
  CHECK(verdict_of(plan) == "error: 1 cell has no smoke result");
  plan.cells[0].smoke = SmokeStatus::not_run;
  plan.cells[0].status = Status::cancelled;
  plan.cells[1].status = Status::error;
  CHECK(verdict_of(plan) == "error: 2 required cells have no answer");
  plan.cells[2].smoke = SmokeStatus::fail;
  CHECK(verdict_of(plan) == "fail: 1 cell fails a smoke test");
  plan.cells[2].smoke = SmokeStatus::pass;
  plan.cells[3].status = Status::fail;
  plan.shipped[0].status = Status::fail;
  CHECK(verdict_of(plan) == "fail: 1 required cell fails; 1 shipped build fails");
  plan.shipped[0].status = Status::pending;
  CHECK(verdict_of(plan) == "undecided");
}

TEST_CASE("verdict: an allowed failure doesn't fail the run") {
  auto plan = all_passed(plan_of("toolkits = 12.9\nsm = [50, 86]\nallow_failure = { sm = 50 }"));
  plan.cells[0].status = Status::fail;
  CHECK(verdict_of(plan) == "pass: 1 cell passes; 1 shipped build passes; 1 cell fails, which is allowed");
  plan.cells[0].status = Status::error;
  CHECK(verdict_of(plan) == "error: no cell was built for sm_50");
}

TEST_CASE("verdict: what was asked for by name must be built") {
  const auto verdict = [](const std::string& matrix) { return verdict_of(all_passed(plan_of(matrix))); };
  CHECK(verdict("toolkits = [12.9, 13.0]\nsm = [50, 86]").starts_with("pass"));
  CHECK(verdict("toolkits = 13.0\nsm = [50, 86]") == "fail: no toolkit of the run supports sm_50");
  CHECK(verdict("toolkits = 13.0\nsm = 'pascal'") == "fail: no toolkit of the run supports pascal");
  CHECK(verdict("sm = [30, 86]") == "error: no toolkit of the run supports sm_30");
  CHECK(verdict("sm = 50").starts_with("pass"));
  CHECK(verdict("toolkits = [12.9, 13.0]\nsm = 50") == "error: no cell was built for CUDA 13.0");
  CHECK(verdict("toolkits = 13.0\nsm = [50, 86]\nexclude = { sm = 50 }") ==
        "fail: no toolkit of the run supports sm_50");
  CHECK(verdict("toolkits = 12.9\nsm = [50, 86]\nexclude = { sm = 50 }") ==
        "error: matrix.exclude leaves out every cell of sm_50, which the run names");
  CHECK(verdict("toolkits = [12.9, 13.0]\nsm = 86\nexclude = { toolkit = 13.0 }") ==
        "error: matrix.exclude leaves out every cell of CUDA 13.0, which the run names");
  CHECK(verdict("toolkits = [12.9, 13.0]\nsm = [75, 86]\nexclude = { toolkit = 13.0, sm = 75 }").starts_with("pass"));
  CHECK(verdict("sm = 'all'\nexclude = [{ toolkit = 13.0 }, { sm = 50 }]").starts_with("pass"));
  CHECK(verdict("host_compilers = 'gcc-99'") == "error: nothing was built");
}

TEST_CASE("verdict: a promise must be measured and kept") {
  auto plan = all_passed(plan_of("toolkits = 12.9\nsm = 86\n[coverage]\npromise = 75"));
  CHECK(spelt(plan.run_sms) == Words{"75", "86"});
  CHECK(verdict_of(plan).starts_with("error: the promise of sm_75"));
  for (const Start start : {Start::none, Start::partial}) {
    plan.shipped[0].coverage["75"] = start;
    CHECK(verdict_of(plan) == "fail: a shipped build doesn't start on the promised sm_75");
  }
  plan.shipped[0].coverage["75"] = Start::jit;
  CHECK(verdict_of(plan).starts_with("pass"));
  plan.shipped.clear();
  CHECK(verdict_of(plan).starts_with("error: the promise of sm_75"));
}

TEST_CASE("plan: a GPU can't be required for an SM that has no cell") {
  CHECK_THROWS_WITH(plan_of("sm = ['75', '90a']\n[gpu]\nrequire = ['90']"),
                    ContainsSubstring("gpu.require names sm_90"));
}
