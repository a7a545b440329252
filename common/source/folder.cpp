#include <fmt/core.h>

#include "common/error.hpp"
#include "common/source/config_file.hpp"
#include "common/source/git_url.hpp"
#include "common/source/history.hpp"
#include "common/source/leftovers.hpp"
#include "common/source/scan.hpp"
#include "common/source/submodules.hpp"
#include "common/source/times.hpp"
#include "common/source/work_tree.hpp"

namespace cufarm::source {
namespace {

/// A link that leaves the folder only to come back into it, as by an absolute path, is made relative.
void shorten_returning_links(Tree& tree, const fs::path& root) {
  for (auto& [path, entry] : tree) {
    if (entry.kind != Entry::Kind::link || resolve(tree, path)) continue;
    const auto folder = (root / path).parent_path();
    std::error_code error;
    const auto target = fs::weakly_canonical(folder / entry.target, error);
    if (error || !path_below_root(target.lexically_relative(root).native())) continue;
    entry.target = target.lexically_relative(folder);
  }
}

/// Writes a .gitmodules for a subfolder of a repository, whose own is above it. A worker needs the entry of an empty
/// submodule in order to name it, and git needs them all.
void declare_submodules(Tree& tree, const Git& git, const fs::path& file) {
  if (tree.contains(".gitmodules")) return;
  for (const auto& submodule : submodules_of(git)) {
    if (has_children(tree, submodule.path) && !tree.contains(".git/HEAD")) continue;
    for (const auto& [key, value] : {std::pair{"path", submodule.path}, {"url", without_credentials(submodule.url)}})
      git.list({"config", "--file", file, "--", fmt::format("submodule.{}.{}", submodule.name, key), value});
  }
  if (fs::exists(file)) tree[".gitmodules"] = {.store = file, .size = fs::file_size(file)};
}

}  // namespace

Snapshot pack_folder(const fs::path& folder, const fs::path& output, const std::stop_token& stop,
                     std::string_view config) {
  std::error_code error;
  const auto root = fs::canonical(folder / ".", error);
  if (error) throw BadInput("can't read the folder " + folder.string() + ": " + error.message());

  auto known = inspect_work_tree(root, stop);
  IgnoredFiles loosely_ignored;
  loosely_ignored.add(known.loosely_ignored, stop);
  std::vector<fs::path> repositories{root};
  auto tree = scan(root, [&](const fs::directory_entry& item) {
    throw_if_stopped(stop);
    if (item.path().parent_path() == root && is_config_name(item.path().filename())) {
      if (known.ignored.contains(item.path())) known.commit.reset();
      return true;
    }
    if (known.ignored.contains(item.path()) || !loosely_ignored.admits(item)) return false;
    // A submodule or a nested repository has ignore rules and edits of its own.
    if (!item.is_symlink() && fs::exists(item.path() / ".git", error)) {
      auto inner = inspect_work_tree(item.path(), stop);
      known.ignored.merge(inner.ignored);
      loosely_ignored.add(inner.loosely_ignored, stop);
      if (!inner.commit) known.commit.reset();
      repositories.push_back(item.path());
    }
    return true;
  });
  shorten_returning_links(tree, root);
  loosely_ignored.drop_outward_links(tree, root);
  empty_foreign_depfiles(tree);
  // A clone writes its files one after another, which says nothing about their age.
  rank_prerequisites(tree, std::chrono::milliseconds(known.commit ? 900 : 0), stop);

  const os::TempDir scratch(fs::absolute(output).parent_path());
  if (may_ask_git(tree, config, stop))
    add_histories(tree, {.root = root, .folders = repositories}, scratch.path(), stop);
  if (const auto git = fs::exists(root / ".git", error) ? std::nullopt : enclosing_repository(root, stop))
    declare_submodules(tree, *git, fs::absolute(scratch.path()) / "gitmodules");

  auto snapshot = pack(tree, output, stop);
  snapshot.commit = known.commit;
  if (known.commit) snapshot.parent = known.parent;
  return snapshot;
}

}  // namespace cufarm::source
