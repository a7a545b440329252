#pragma once

#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "common/source/git_command.hpp"
#include "common/source/snapshot.hpp"

namespace cufarm::source {

/// What git knows of a folder.
struct WorkTree {
  std::set<fs::path> ignored;          ///< absolute; what lies in an ignored folder may be left out
  std::set<fs::path> loosely_ignored;  ///< what .gitignore files name outside a repository
  std::optional<std::string> commit;   ///< HEAD, if nothing in the folder differs from it
  std::optional<std::string> parent;   ///< of HEAD
};

/// A git in `folder`, which is canonical, that runs no program that the repository's own settings name.
/// Nothing when no repository applies: there is none, it is broken, or it ignores the whole folder.
std::optional<Git> enclosing_repository(const fs::path& folder, const std::stop_token& stop);

/// `folder` is canonical. Writes nothing.
WorkTree inspect_work_tree(const fs::path& folder, const std::stop_token& stop);

/// The folder that a path or a file:// URL names.
std::optional<fs::path> local_folder(std::string_view url);

/// A git for this work tree or bare repository. It never uses a repository above the folder.
Git git_at(const fs::path& folder, const std::stop_token& stop);

bool is_bare_repository(const fs::path& folder);

/// The `ref` of a run whose snapshot was packed from `source` at `ref`. A work tree's HEAD needn't be the default
/// branch, so it gets its branch's name, "fix", or a label that no branch can have: "fix (edited)", "(detached HEAD)".
/// Any other source keeps its `ref`.
std::optional<std::string> ref_label(std::string_view source, const std::optional<std::string>& ref,
                                     const Snapshot& snapshot, const std::stop_token& stop);

}  // namespace cufarm::source
