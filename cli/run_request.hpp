#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "cli/command.hpp"
#include "common/config/config.hpp"
#include "common/source/snapshot.hpp"
#include "proto/submission.hpp"

namespace cufarm::cli {

/// What `check` and `submit` are asked to build. Each function throws BadInput.
struct RunRequest {
  std::string source;
  std::optional<fs::path> config_file;
  proto::Submission submission;

  void declare(Command& command);
  /// All but SOURCE and `--ref`.
  void declare_build(Command& command);
  /// `--base`.
  void declare_base(Command& command);

  /// Whether the source is a git repository on another machine, which a server can fetch by itself.
  bool is_remote() const;

  /// The submission, with the text of `config_file`.
  proto::Submission completed() const;

  /// What to call the packed source's file. Without --project, the server names the project after it.
  std::string archive_name() const;

  /// Packs the source into `file`, and labels `upload` with where it came from.
  source::Snapshot pack(const fs::path& file, proto::Submission& upload, const std::stop_token& stop) const;

  /// The same for the submission's `base`, from the source's repository.
  source::Snapshot pack_base(const fs::path& file, proto::Submission& upload, const std::stop_token& stop) const;

  /// What a server will build by. A gated run has its base's cufarm.toml.
  Config config_of(const proto::Submission& upload, const source::Snapshot& snapshot,
                   const std::optional<source::Snapshot>& base = std::nullopt) const;
};

}  // namespace cufarm::cli
