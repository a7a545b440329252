#pragma once

#include <memory>

#include "cli/local_run.hpp"
#include "cli/remote.hpp"

namespace cufarm::cli {

/// Builds commits of one repository, on a farm or else on this machine.
class CommitBuilder {
 public:
  /// `local` has the request, and must outlive this.
  CommitBuilder(const LocalRun& local, Remote remote, fs::path scratch);
  CommitBuilder(const CommitBuilder&) = delete;
  CommitBuilder& operator=(const CommitBuilder&) = delete;
  /// Cancels the runs that a farm still has.
  ~CommitBuilder();

  /// Returns the run's id. `submission` takes the place of the request's. Throws BadInput if it can't be built.
  std::string start(const std::string& commit, const proto::Submission& submission);
  /// Throws FarmFault after Ctrl-C.
  Run finish(const std::string& id);

 private:
  const LocalRun& local_;
  Remote remote_;
  fs::path scratch_;
  NetworkConsent consent_;
  std::optional<LocalFarm> farm_;
  std::set<std::string> unfinished_;
};

}  // namespace cufarm::cli
