#include "cli/commit_builder.hpp"

#include <spdlog/spdlog.h>

#include "cli/follow.hpp"
#include "cli/interrupt.hpp"
#include "cli/worker_options.hpp"

namespace cufarm::cli {

CommitBuilder::CommitBuilder(const LocalRun& local, Remote remote, fs::path scratch)
    : local_(local), remote_(std::move(remote)), scratch_(std::move(scratch)), consent_(local.allow_network) {}

CommitBuilder::~CommitBuilder() {
  for (const auto& id : unfinished_) {
    try {
      remote_.client().cancel(id);
    } catch (const std::exception& error) {
      spdlog::debug("run {} wasn't cancelled: {}", id, error.what());
    }
  }
}

std::string CommitBuilder::start(const std::string& commit, const proto::Submission& submission) {
  const auto stop = interruption();
  auto request = local_.request;
  request.submission = submission;
  request.submission.ref = commit;
  auto upload = request.completed();
  const auto archive = scratch_ / request.archive_name();
  const auto snapshot = request.pack(archive, upload, stop);
  // No branch can have this name, so an old commit never speaks for one.
  upload.ref = "(bisected commit)";
  if (!remote_.url.empty()) return *unfinished_.insert(remote_.client(stop).submit(upload, archive).id).first;

  const auto config = request.config_of(upload, snapshot);
  consent_.require(config, stop);
  if (!farm_) {
    set_up_for_user(*local_.worker_options);
    farm_.emplace(config.matrix, *local_.worker_options,
                  server::Options{.data = scratch_ / "farm", .allow_network = local_.allow_network});
  }
  return farm_->client().submit(upload, archive).id;
}

Run CommitBuilder::finish(const std::string& id) {
  const auto stop = interruption();
  auto run = farm_ ? farm_->finish(id) : follow(remote_.client(stop), id, stop, false);
  if (!run || stop.stop_requested()) throw FarmFault("the search was interrupted");
  unfinished_.erase(id);
  return std::move(*run);
}

}  // namespace cufarm::cli
