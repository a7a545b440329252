#include <fmt/core.h>

#include "common/binaries/device_code.hpp"
#include "common/error.hpp"
#include "common/source/snapshot.hpp"
#include "tests/smoke/fake_driver.hpp"
#include "tests/smoke/results.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/doctor.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/test_farm.hpp"
#include "tests/support/workshop.hpp"
#include "worker/smoke/built_ins.hpp"
#include "worker/smoke/bundle.hpp"

// Real builds and real GPU workers, with a fake where the driver would be.

namespace cufarm::test {
namespace {

using namespace std::chrono_literals;
using enum SmokeSuite;

os::Command worker_command(TestFarm& farm, const Home& home, const std::string& flag) {
  auto command = home.command({"worker", "--server", farm.url(), flag});
  command.env["CUFARM_TOKEN"] = farm.token(Role::worker);
  return command;
}

struct GpuWorker {
  GpuWorker(TestFarm& farm, int sm, int version = 13000, int ptx_error = 0)
      : driver(sm, version, ptx_error), process(driver.in(worker_command(farm, home, "--no-build"))) {
    await("the GPU", [&] { return text::contains(farm.get("/workers").body, fmt::format("Fake {}", sm)); });
  }

  Home home;
  FakeDriver driver;
  Background process;
};

struct RealFarm : TestFarm {
  Run await_end() {
    await("the run's end", [&] { return run("1").state == RunState::done; });
    return run("1");
  }

  Home home;
  Background builder{worker_command(*this, home, "--no-gpu")};
};

/// Its program makes no CUDA call, so it runs on the fake.
Files project_with(const std::string& config, const std::string& flags = "-arch=sm_75") {
  return {{"main.cu", "__global__ void idle() {}\nint main() {}\n"},
          {"Makefile", "all:\n\tnvcc " + flags + " main.cu -o main\n"},
          {"cufarm.toml", config}};
}

TEST_CASE("The built-in kernels compile with every toolkit, for the cell's target alone", "[.][long]") {
  const auto* version = GENERATE("11.2", "11.8", "12.0", "12.4", "12.9", "13.0");
  const auto& tools = toolkit(version);
  const Workshop workshop(project_with(""));
  std::vector<std::pair<Sm, bool>> cells{{tools.sms.front(), true}, {tools.sms.back(), false}};
  if (tools.version == ToolkitVersion{12, 9}) cells.emplace_back(Sm{72}, true);
  for (const auto& [sm, rdc] : cells) {
    CAPTURE(version, sm.name(), rdc);
    const auto build = [&, sm = sm, rdc = rdc] {
      return worker::built_in_kernels(workshop.context, tools, tools.host_compilers.front(), sm, rdc);
    };
    const auto file = build();
    const auto program = os::read_file(file);
    const auto modules = binaries::DeviceCode(binaries::Bytes(program)).loadables();
    REQUIRE(modules.size() == 1);
    for (const auto& image : modules[0].module.images) CHECK(image.target.number == sm.number);
    CHECK(text::contains(program, "device-call") == rdc);
    CHECK(text::contains(program, "device-launch") == (rdc && sm.number != 72));
    const auto written = fs::last_write_time(file);
    CHECK(fs::last_write_time(build()) == written);
  }
}

TEST_CASE("The built-in kernels compile with clang") {
  const auto& tools = toolkit("12.9");
  const Workshop workshop(project_with(""));
  const auto program = os::read_file(
      worker::built_in_kernels(workshop.context, tools, tools.host_compilers.front(), Sm{75}, true, {"clang", "22"}));
  CHECK((text::contains(program, "clang version 22") && text::contains(program, "device-call")));
}

TEST_CASE("A cell whose program holds another SM's code isn't sent to a GPU") {
  Workshop workshop(
      Files{{"main.cu", "__global__ void idle() {}\nint main() {}\n"},
            {"Makefile", "all:\n\tnvcc -c main.cu\n\tnvcc -gencode arch=compute_90a,code=sm_90a main.cu -o main\n"}});
  const auto& build = workshop.build(workshop.spec("12.9", "75"));
  REQUIRE(build.outcome().status == Status::pass);
  CHECK_THROWS_WITH(worker::pack_bundle(build, false, workshop.context.worker.scratch / "bundle"),
                    "the cell's programs hold no code that is for sm_75 alone, so a GPU might run another SM's");
}

TEST_CASE("A bundle holds nothing that a build's links lead to outside the sandbox") {
  const Tree outside(Files{{"secret", "the secret"}});
  const auto links = fmt::format("\tln -s {0} folder; ln -s {0}/secret file; ln -s ../../.. up; ln -s main.cu own\n",
                                 outside.path().string());
  Workshop workshop(
      Files{{"main.cu", "__global__ void idle() {}\n"}, {"Makefile", "all:\n\tnvcc -arch=sm_75 -c main.cu\n" + links}});
  const auto& build = workshop.build(workshop.spec("12.9", ""));
  REQUIRE(build.outcome().status == Status::pass);
  const Tree unpacked;
  worker::pack_bundle(build, true, unpacked / "bundle");
  source::unpack(unpacked / "bundle", unpacked.path());
  CHECK(fs::exists(unpacked / "src/own"));
  // An absolute link stays, but counts from the bundle's own root.
  for (const auto* name : {"folder", "file", "up"}) CHECK_FALSE(fs::exists(unpacked / "src" / name));
}

TEST_CASE("A CMake project's tests run on a GPU worker, with its files and libraries") {
  RealFarm farm;
  const GpuWorker gpu(farm, 90);
  CHECK(farm.get("/workers").body.find(R"("memory_mib":8192,"driver":"580.1.2","cuda":"13.0")") != std::string::npos);
  auto submission = cells_for("75");
  submission.shipped = true;
  submission.config = R"(matrix.exclude = [{ sm = 75 }]
build.env = { GREETING = "hello" }
smoke = [
  { name = "libraries", command = "./main && ldd main", output = "/smoke/lib/libcudart.so.12" },
  { name = "files", command = "echo $GREETING $(cat linked.txt); exit 3", exit_status = 3, output = "hello data" },
  { name = "ctest", ctest = "^good$" },
  { name = "ctest fails", ctest = "^bad$" },
  { name = "ctest finds none", ctest = "absent" },
  { name = "slow", command = "sleep 60", timeout = 1 },
  { name = "tool", command = "cufarm-absent-tool" },
  { name = "sandbox", command = "! test -e /usr/local/cuda && ! touch /usr/x && test $(grep -c : /proc/net/dev) = 1" },
])";
  farm.submit(submission, {{"data.txt", "data"},
                           {"part.cu", "__global__ void idle() {}\nint part() { return 0; }\n"},
                           {"main.cpp", "int part();\nint main() { return part(); }\n"},
                           {"CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 75)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
project(p CXX CUDA)
add_library(part SHARED part.cu)
add_executable(main main.cpp)
target_link_libraries(main part)
file(CREATE_LINK ${CMAKE_SOURCE_DIR}/data.txt ${CMAKE_BINARY_DIR}/linked.txt SYMBOLIC)
enable_testing()
add_test(NAME good COMMAND main)
add_test(NAME bad COMMAND false))"}});

  const auto run = farm.await_end();
  const auto& build = run.shipped.at(0);
  INFO(farm.get("/runs/1").body);
  CHECK(results_of(build.smoke_results, load) == "libpart.so pass jit");
  CHECK(results_of(build.smoke_results, project) ==
        "libraries pass jit, files pass jit, ctest pass jit, ctest: good pass jit, ctest fails fail jit, "
        "ctest fails: bad fail jit, ctest finds none fail jit, "
        "slow fail jit, tool error jit, sandbox pass jit");
  CHECK((build.smoke_results.at(0).card == "Fake 90" && build.smoke_results[0].driver == "580.1.2"));
  CHECK(kinds_of(build.findings).starts_with("error wrong-result, error wrong-result, error timeout"));
  CHECK((build.status == Status::pass && build.smoke == SmokeStatus::fail && run.verdict == Verdict::fail));
}

TEST_CASE("check loads the code on the machine's own GPU, and says what it refuses") {
  const Home home;
  const FakeDriver driver(90, 12040, 222);
  const Tree source(
      project_with("smoke = [{ name = 'main', command = './main' }]", "-gencode arch=compute_86,code=sm_86"));
  const auto exit = os::run(driver.in(home.command({"check", source.path(), "--toolkit", "12.9", "--sm", "80"})));
  CAPTURE(exit.output, exit.errors);
  CHECK(exit.code == 0);
  for (const auto* part : {"On Fake 90, driver 580.1.2", "2 not-run", "no-kernel-image", "as its coverage predicted",
                           "the build has no code for sm_90", "ptx-too-new"}) {
    CAPTURE(part);
    CHECK(text::contains(exit.output, part));
  }
}

TEST_CASE("A sick card is taken out of service, and nothing is blamed on the project") {
  RealFarm farm;
  const GpuWorker gpu(farm, 90);
  gpu.driver.fall_sick();
  farm.submit(cells_for("90"), project_with("smoke = [{ name = 'main', command = 'false' }]"));
  const auto run = farm.await_end();
  CHECK(run.cells.at(0).smoke == SmokeStatus::not_run);
  CHECK(run.cells[0].smoke_reason == "the farm's GPUs are out of service");
  CHECK(text::contains(farm.get("/workers").body, "cuDevicePrimaryCtxRetain gave error 999"));
}

TEST_CASE("Doctor tells a sound card from an old driver and a sick card") {
  const Home home;
  const auto advice_with = [&](const FakeDriver& driver) {
    return consult(driver.in(home.command({"doctor", "gpu"})));
  };
  const FakeDriver driver(86, 99000);
  CHECK_THAT(advice_with(driver), ContainsSubstring("ok gpu: Fake 86 (sm_86, driver 580.1.2) runs kernels"));
  CHECK_THAT(advice_with(FakeDriver(86, 12040)), ContainsSubstring("warning gpu") && ContainsSubstring("up to 12.4"));
  CHECK_THAT(advice_with(FakeDriver(35, 99000)), ContainsSubstring("runs kernels"));
  driver.fall_sick();
  CHECK_THAT(advice_with(driver), ContainsSubstring("problem gpu") && ContainsSubstring("error 999"));
}

TEST_CASE("A required task waits for a card, and goes to another when its worker is lost") {
  RealFarm farm;
  farm.submit(cells_for("86"), project_with(R"(gpu.require = true
smoke = [{ name = "main", command = "grep -q ^90 /opt/cufarm/driver/libnvidia-fake.txt || sleep 600", timeout = 900 }])"));
  const GpuWorker too_old(farm, 75);
  await("the wait", [&] {
    return farm.run("1").waiting_for == std::vector<std::string>{"a GPU that runs sm_86 code of CUDA 12.9"};
  });

  const GpuWorker lost(farm, 86);
  await("the lease", [&] { return text::contains(farm.get("/workers").body, R"("run":"1")"); });
  lost.process.stop(SIGKILL);
  farm.advance(61s);
  const GpuWorker hopper(farm, 90);
  const auto run = farm.await_end();
  CHECK(results_of(run.cells.at(0).smoke_results, project) == "main pass jit");
  CHECK(run.cells[0].smoke_results.at(0).card == "Fake 90");
  CHECK(run.verdict == Verdict::pass);
}

}  // namespace
}  // namespace cufarm::test
