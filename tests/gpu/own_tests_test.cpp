#include <fmt/core.h>

#include "proto/json.hpp"
#include "tests/smoke/results.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/check.hpp"
#include "tests/support/paths.hpp"
#include "worker/smoke/device.hpp"

namespace cufarm::test {
namespace {

/// On CUDA 13.0, for these SMs and the card's own.
Run check_on_card(const std::string& project, const std::string& sms, std::vector<std::string> options = {}) {
  const Home home;
  const auto device = worker::find_devices(home.path()).at(0);
  options.insert(options.begin(), {"check", source_dir() / "tests/gpu/projects" / project, "--toolkit", "13.0", "--sm",
                                   sms + device.offer.sm.name(), "--no-shipped", "--reports", home.path() / "reports"});
  auto command = home.command(options);
  command.env["CUDA_VISIBLE_DEVICES"] = device.uuid;
  command.env["LD_LIBRARY_PATH"] = device.driver_folder;
  const auto exit = os::run(command);
  fmt::print("{}{}", exit.errors, exit.output);
  return proto::decode<Run>(os::read_file(home.path() / "reports/result.json"));
}

TEST_CASE("An extension whose atomicAdd calls itself fails its Python test, with the PyTorch on the PATH") {
  const auto run = check_on_card("half-sum", "");
  for (const auto& cell : run.cells)
    CHECK(cell.smoke == (cell.variant == "mended" ? SmokeStatus::pass : SmokeStatus::fail));
  CHECK(run.cells.size() == 2);
}

TEST_CASE("With no config, a kernel that does nothing below sm_80 fails its CTest by JIT") {
  const auto run = check_on_card("empty-fallback", "75,");
  CHECK(run.causes.at(0).finding.message == "the smoke test 'ctest: warp_sum' fails");
  CHECK(run.causes[0].keys == std::vector{run.cells.at(0).key});
  CHECK_THAT(results_of(run.cells[0].smoke_results, SmokeSuite::project), ContainsSubstring("warp_sum fail jit"));
  CHECK_THAT(results_of(run.cells.at(1).smoke_results, SmokeSuite::project), ContainsSubstring("warp_sum pass native"));
}

TEST_CASE("A sum that differs between two code paths is drift, unless it is within the tolerance") {
  const Tree config(Files{{"cufarm.toml", R"(smoke = [
  { name = "lanes", command = "./lanes | grep lanes", drift = "output" },
  { name = "rounded", command = "./lanes | grep rounded", tolerance = 1e-3 },
])"}});
  const auto run = check_on_card("empty-fallback", "75,80,", {"--config", config / "cufarm.toml"});
  CHECK(results_of(run.cells.at(0).smoke_results, SmokeSuite::project) == "lanes fail jit, rounded pass jit");
  CHECK(run.cells[0].smoke_results.back().numbers.value().values !=
        run.cells.at(1).smoke_results.back().numbers.value().values);
  CHECK(run.causes.at(0).boundary == "differs below sm_80");
}

}  // namespace
}  // namespace cufarm::test
