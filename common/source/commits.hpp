#pragma once

#include <string>

#include "common/source/git_command.hpp"

namespace cufarm::source {

/// Reads the commits of a repository, and writes nothing to it. Each function throws BadInput.
class Commits {
 public:
  /// `repository` is a folder or a URL. That of another machine is cloned into `scratch`, without its files.
  Commits(const std::string& repository, const fs::path& scratch, const std::stop_token& stop);

  /// The id for any of git's names for a commit, or for a branch of `origin`.
  std::string resolve(const std::string& name) const;

  /// A line for each commit that leads from `good` to `bad`, with its id and its parents'. The newest comes first.
  std::string between(const std::string& good, const std::string& bad) const;

  /// `format` is that of `git log`.
  std::string show(const std::string& commit, const std::string& format) const;

 private:
  Git git_;
};

}  // namespace cufarm::source
