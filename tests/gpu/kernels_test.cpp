#include <fmt/core.h>

#include "proto/json.hpp"
#include "proto/kernels.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/check.hpp"
#include "tests/support/paths.hpp"
#include "worker/smoke/device.hpp"

namespace cufarm::test {
namespace {

TEST_CASE("a kernel's figures are the driver's, and max_threads is the largest block that launches") {
  const Home home;
  const auto device = worker::find_devices(home.path()).at(0);
  const auto project = source_dir() / "tests/kernels/project";
  const std::vector<std::string> matrix{"--toolkit",          "13.0", "--sm", device.offer.sm.name(), "--rdc",
                                        GENERATE("off", "on")};
  auto arguments = matrix;
  arguments.insert(arguments.begin(), {"kernels", project, "--json"});
  proto::KernelList measured;
  proto::read_json(proto::parse_json(home.cufarm(arguments).output).at_pointer("/cells/0"), measured);
  REQUIRE(measured.kernels.size() == 4);
  std::string expected;
  for (const auto& each : measured.kernels)
    expected +=
        fmt::format("{} {} {} {} {}\\n", each.registers, each.stack, each.shared, each.max_threads, each.max_threads);

  const Tree config(
      Files{{"cufarm.toml",
             os::read_file(project / "cufarm.toml") +
                 fmt::format("[[smoke]]\nname = 'attributes'\ncommand = './kernels'\noutput = \"{}\"\n", expected)}});
  arguments = matrix;
  arguments.insert(arguments.begin(), {"check", project, "--no-shipped", "--config", config / "cufarm.toml", "--json"});
  auto command = home.command(arguments);
  command.env["CUDA_VISIBLE_DEVICES"] = device.uuid;
  command.env["LD_LIBRARY_PATH"] = device.driver_folder;
  const auto cell = proto::decode<Run>(os::run(command).output).cells.at(0);
  fmt::print("RDC {}: {}\n", matrix.back(), expected);
  INFO(proto::encode(cell.smoke_results));
  CHECK(cell.smoke == SmokeStatus::pass);
}

}  // namespace
}  // namespace cufarm::test
