#include "cli/local_run.hpp"

#include "cli/interrupt.hpp"
#include "cli/worker_options.hpp"
#include "common/os/entry_store.hpp"
#include "common/report/wording.hpp"
#include "common/text.hpp"
#include "worker/agent/scratch.hpp"

namespace cufarm::cli {
namespace {

/// The keys of the builds that failed when a source was last checked, so that they can be built first. They are kept
/// in the cache, since each check starts a new server.
class LastFailures {
 public:
  LastFailures(const RunRequest& request, const worker::WorkerOptions& options)
      : cache_(options.home / "cache", request.submission.cache ? options.cache.size : 0),
        source_(request.is_remote() ? request.source : fs::absolute(request.source).lexically_normal().native()) {}

  std::vector<std::string> keys() const { return text::split(cache_.get(kScope, source_).value_or(""), "\n"); }

  void save(const Run& run) const {
    if (run.state != RunState::done) return;
    std::vector<std::string> failed;
    for (const auto& [key, status] : report::statuses_of(run)) {
      if (status == Status::fail) failed.emplace_back(key);
    }
    if (failed != keys()) cache_.put(kScope, source_, text::join(failed, "\n"));
  }

 private:
  static constexpr std::string_view kScope = "last failures";
  os::EntryStore cache_;
  std::string source_;
};

}  // namespace

void LocalRun::declare(Command& command) {
  request.declare(command);
  declare_machine(command);
}

void LocalRun::declare_machine(Command& command) {
  command.flag("--allow-network", allow_network, "Let the build download, with this machine's network");
  worker_options = &declare_worker_options(command);
}

ExitStatus LocalRun::run(const OnEnd& on_end) const {
  const auto stop = interruption();
  const worker::Scratch scratch;
  const auto archive = scratch.path() / request.archive_name();
  const auto base_archive = scratch.path() / "base";
  auto submission = request.completed();
  const auto snapshot = request.pack(archive, submission, stop);
  const auto base = submission.base ? std::optional(request.pack_base(base_archive, submission, stop)) : std::nullopt;
  set_up_for_user(*worker_options);
  // Before the worker starts, so that bad input is reported ahead of any problem with this machine.
  const auto config = request.config_of(submission, snapshot, base);
  NetworkConsent(allow_network).require(config, stop);
  const LastFailures last_failures(request, *worker_options);

  LocalFarm farm(config.matrix, *worker_options,
                 {.data = scratch.path() / "farm",
                  .allow_network = allow_network,
                  .failed_before = last_failures.keys(),
                  .part = part});
  if (base) submission.base_snapshot = farm.client().store_snapshot(base_archive);
  const auto run = farm.finish(farm.client().submit(submission, archive).id);
  last_failures.save(run);
  return on_end(farm, run, archive, config);
}

}  // namespace cufarm::cli
