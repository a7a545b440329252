#include "cli/run_output.hpp"
#include "common/diagnosis/causes.hpp"
#include "common/gate/parts.hpp"
#include "proto/json.hpp"

namespace cufarm::cli::join_command {
namespace {

struct Options {
  std::vector<std::string> files;
  RunOutput output;
};

gate::PartResult read_part(const std::string& file) {
  const auto json = text::decode(read_named_file(file));
  try {
    auto part = proto::decode<gate::PartResult>(json);
    const auto has_sm = [](const Cell& cell) { return cell.sm.has_value(); };
    if (!part.run.id.empty() && std::ranges::all_of(part.run.cells, has_sm)) return part;
  } catch (const BadInput& error) {
    throw BadInput(file + " isn't the output of `cufarm check --part`: " + error.what());
  }
  throw BadInput(file + " isn't the output of `cufarm check --part`");
}

ExitStatus join(const Options& options) {
  std::vector<gate::PartResult> parts;
  parts.reserve(options.files.size());
  for (const auto& file : options.files) parts.push_back(read_part(file));
  auto run = gate::join_parts(parts);
  run.causes = diagnosis::causes_of(run.cells, run.shipped);
  options.output.show(run, [](const std::string& /*key*/) { return ""; });
  bool is_whole = true;
  each_build(run, [&](const BuildResult& build) { is_whole = is_whole && build.status != Status::cancelled; });
  if (!is_whole)
    write(stderr, "No part has the builds that show as cancelled: a part is missing, or had other toolkits.\n");
  return exit_status_of(run);
}

void declare(Command& command) {
  auto& options = command.keep<Options>();
  command
      .option_with(
          "PART", [&options](const std::string& file) { options.files.push_back(file); },
          "The output of each `cufarm check --part`")
      .repeats()
      .required();
  options.output.declare(command);
  command.footer(
      "It exits as `cufarm check` would for the whole matrix.\n\n"
      "Examples:\n"
      "  cufarm check . --part 1/2 > 1.json\n"
      "  cufarm check . --part 2/2 > 2.json\n"
      "  cufarm join 1.json 2.json");
  command.on_run([&] { return join(options); });
}

const Subcommand registered(Section::local, "join", "Join the parts of a matrix that several machines built", declare);

}  // namespace
}  // namespace cufarm::cli::join_command
