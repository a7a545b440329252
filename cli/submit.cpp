#include "cli/follow.hpp"
#include "cli/interrupt.hpp"
#include "cli/run_request.hpp"
#include "proto/json.hpp"
#include "worker/agent/scratch.hpp"

namespace cufarm::cli::submit_command {
namespace {

proto::Accepted send(const proto::Client& client, const RunRequest& request) {
  auto submission = request.completed();
  if (request.is_remote()) return client.submit(submission);
  const worker::Scratch scratch;
  const auto archive = scratch.path() / request.archive_name();
  request.pack(archive, submission, interruption());
  if (submission.base && fs::is_directory(request.source)) {
    const auto base = scratch.path() / "base";
    request.pack_base(base, submission, interruption());
    submission.base_snapshot = client.store_snapshot(base);
  }
  return client.submit(submission, archive);
}

ExitStatus submit(const RunRequest& request, const RunWatcher& watcher) {
  const auto client = watcher.remote.client(interruption());
  const auto accepted = send(client, request);
  const auto announcement = printable_line("Submitted run " + accepted.id + ": " + accepted.url) + "\n";
  if (watcher.waits()) {
    write(stderr, announcement);
    return watcher.show(accepted.id);
  }

  write(stdout, watcher.output.json ? proto::encode(accepted) + "\n" : announcement);
  if (const auto needs = client.run(accepted.id).waiting_for; !needs.empty()) {
    write(stderr, printable_line("Waiting for " + text::listed(needs)) + "\n");
  }
  return ExitStatus::pass;
}

void declare(Command& command) {
  auto& request = command.keep<RunRequest>();
  auto& watcher = command.keep<RunWatcher>();
  request.declare(command);
  request.declare_base(command);
  command.flag("--fix", request.submission.fix, "Also look for a patch for what breaks");
  watcher.declare(command);
  command.on_run([&] {
    watcher.with_fix = request.submission.fix;
    return submit(request, watcher);
  });
}

const Subcommand registered(Section::runs, "submit", "Send a project to a farm", declare);

}  // namespace
}  // namespace cufarm::cli::submit_command
