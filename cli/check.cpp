#include <spdlog/spdlog.h>

#include <map>

#include "cli/local_run.hpp"
#include "cli/run_output.hpp"
#include "common/os/crypto.hpp"
#include "common/os/environment.hpp"
#include "common/report/wording.hpp"
#include "common/text.hpp"
#include "proto/json.hpp"

namespace cufarm::cli::check_command {
namespace {

struct Options : LocalRun {
  RunOutput output;
  std::optional<fs::path> logs;
  bool is_part = false;
};

constexpr std::size_t kChecksKept = 20;

void remove_oldest(const fs::path& checks) {
  std::error_code error;
  std::multimap<fs::file_time_type, fs::path> by_age;
  for (const auto& item : fs::directory_iterator(checks, error))
    by_age.emplace(item.last_write_time(error), item.path());
  for (; by_age.size() > kChecksKept; by_age.erase(by_age.begin())) os::remove_tree(by_age.begin()->second);
}

/// Saves logs before the embedded server ends, and returns their files by key. With a `folder`, every build's log goes
/// there. Otherwise those of failed builds go below CUFARM_HOME. A log that can't be saved only gives a warning.
std::map<std::string, fs::path> save_logs(const proto::Client& client, const Run& run,
                                          const std::optional<fs::path>& folder) {
  const auto checks = os::farm_home() / "checks";
  const auto destination = folder.value_or(checks / os::random_hex(3));
  std::map<std::string, fs::path> files;
  try {
    for (const auto& [name, status] : report::statuses_of(run)) {
      const bool wanted = status == Status::fail || status == Status::error || (folder && status == Status::pass);
      if (!wanted) continue;
      const std::string key(name);
      const auto file = destination / (text::replace_all(key, ":", "_") + ".log");
      // publish_file makes the file readable only by its owner, which matters: a log may quote secrets.
      os::publish_file(file, printable(client.log(run.id, key)));
      files[key] = file;
    }
  } catch (const std::runtime_error& error) {
    spdlog::warn("the logs aren't saved: {}", error.what());
  }
  std::error_code no_folder;
  fs::permissions(checks, fs::perms::owner_all, no_folder);
  remove_oldest(checks);
  return files;
}

/// A part alone can show a failure, but not a pass.
ExitStatus print_part(const gate::PartResult& part) {
  write(stdout, proto::encode(part) + "\n");
  auto status = part.run.state == RunState::done ? ExitStatus::pass : ExitStatus::farm_error;
  each_build(part.run, [&](const BuildResult& build) {
    if (build.required && build.status == Status::error) status = ExitStatus::farm_error;
  });
  return exit_status_of(part.run) == ExitStatus::fail ? ExitStatus::fail : status;
}

ExitStatus check(const Options& options) {
  const auto& output = options.output;
  if (options.is_part && (output.reports || output.patch))
    throw BadInput("--reports and --patch need the whole matrix: for the reports of parts, use `cufarm join`");
  return options.run([&](LocalFarm& farm, const Run& ended, const fs::path& /*snapshot*/, const Config& /*config*/) {
    const auto logs = save_logs(farm.client(), ended, options.logs);
    if (options.is_part) return print_part(farm.server().part_result(ended.id));
    const auto run = output.with_patch(farm.client(), ended, [&] { return farm.finish(ended.id); });
    output.show(run, [&](const std::string& key) { return logs.contains(key) ? logs.at(key).string() : ""; });
    if (output.json && !logs.empty()) {
      write(stderr, printable_line("The logs are in " + logs.begin()->second.parent_path().string()) + "\n");
    }
    return exit_status_of(run);
  });
}

void declare(Command& command) {
  auto& options = command.keep<Options>();
  command.option("--logs", options.logs, "Save every build's log in this folder").value_name("DIR");
  options.request.declare_base(command);
  const auto read_part = [&options](const std::string& word) {
    options.part = MatrixPart::parse(word);
    options.is_part = true;
  };
  command.option_with("--part", read_part, "Build one share of the matrix, as in 2/3, and print it for `cufarm join`")
      .value_name("K/N");
  options.output.declare(command);
  options.output.declare_patch(command);
  options.declare(command);
  command.footer(
      "Examples:\n"
      "  cufarm check .\n"
      "  cufarm check . --base origin/main\n"
      "  cufarm check . --toolkit 12.9,13.0 --sm 75,90a --rdc off,on");
  command.on_run([&] { return check(options); });
}

const Subcommand registered(Section::local, "check", "Build a project for each toolkit and GPU, with no server",
                            declare);

}  // namespace
}  // namespace cufarm::cli::check_command
