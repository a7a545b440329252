#include <set>

#include "cli/follow.hpp"
#include "common/report/wording.hpp"

namespace cufarm::cli::retry_command {
namespace {

struct Options {
  std::string run;
  std::vector<std::string> builds;
  bool failed = false;
  bool all = false;
  RunWatcher watcher;
};

std::vector<std::string> keys_to_rebuild(const proto::Client& client, const Options& options) {
  if (options.builds.empty() && !options.failed && !options.all) return {};
  const auto run = client.run(options.run);
  const auto statuses = report::statuses_of(run);
  std::set<std::string> keys;
  for (const auto& pattern : options.builds) {
    const auto named = builds_named(run, pattern);
    for (const auto& key : named) {
      if (named.size() == 1 || statuses.at(key) != Status::unsupported) keys.insert(key);
    }
  }
  each_build(run, [&](const BuildResult& build) {
    const bool has_failed = build.status == Status::fail || build.smoke == SmokeStatus::fail;
    const bool has_ended = build.status != Status::pending && build.smoke != SmokeStatus::pending;
    if ((options.failed && has_failed) || (options.all && has_ended && build.status != Status::unsupported)) {
      keys.insert(build.key);
    }
  });
  return {keys.begin(), keys.end()};
}

ExitStatus retry(const Options& options) {
  const auto& watcher = options.watcher;
  const auto client = watcher.remote.client();
  client.retry(options.run, keys_to_rebuild(client, options));
  if (watcher.waits() || watcher.output.json) return watcher.show(options.run);
  write(stdout, "Run " + options.run + " is queued again\n");
  return ExitStatus::pass;
}

void declare(Command& command) {
  auto& options = command.keep<Options>();
  command.option("RUN", options.run, "The run's id").required();
  command.option("BUILD", options.builds, "Builds to do again too, without the cache: keys, or parts such as 12.9:86");
  command.flag("--failed", options.failed, "Also each build that failed, without the cache");
  command.flag("--all", options.all, "Every build, without the cache");
  options.watcher.declare(command);
  command.on_run([&] { return retry(options); });
}

const Subcommand registered(Section::runs, "retry", "Build again what has no answer, or any build", declare);

}  // namespace
}  // namespace cufarm::cli::retry_command
