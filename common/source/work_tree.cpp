#include "common/source/work_tree.hpp"

#include "common/source/git_command.hpp"
#include "common/source/git_url.hpp"
#include "common/text.hpp"

namespace cufarm::source {
namespace {

Git git_for(const fs::path& folder, const fs::path& top, const fs::path& repository, const std::stop_token& stop) {
  Git git(folder, stop);
  git.set_variable("GIT_WORK_TREE", top);
  git.set_variable("GIT_DIR", repository);
  return git;
}

std::set<fs::path> ignored_paths(const Git& git, const std::string& rules) {
  std::set<fs::path> paths;
  for (auto& path : git.list({"ls-files", "-z", "--others", "--ignored", "--directory", rules})) {
    if (path.ends_with('/')) path.pop_back();
    paths.insert(git.folder() / path);
  }
  return paths;
}

std::optional<std::string> clean_commit(const Git& git) {
  const auto head = git.run({"rev-parse", "--verify", "--quiet", "HEAD"});
  const auto changes = git.run(
      {"status", "--porcelain", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty", "--", "."});
  if (!head.ok() || !changes.ok() || !changes.output.empty()) return std::nullopt;
  return std::string(text::trim(head.output));
}

/// CI checks out a branch's commit and not the branch, so this is the branch whose tip HEAD is, if that is clear.
std::string branch_at_head(const Git& git) {
  const auto refs = git.run(
      {"for-each-ref", "--points-at=HEAD", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin"});
  std::set<std::string> names;
  for (const auto line : text::lines(refs.output)) {
    const auto words = text::split(line, " ");
    auto name = text::replace_all(text::replace_all(words.back(), "refs/remotes/origin/", ""), "refs/heads/", "");
    if (words.front() == "refs/remotes/origin/HEAD") return name;
    names.insert(std::move(name));
  }
  for (const auto* usual : {"main", "master"}) {
    if (names.contains(usual)) return usual;
  }
  return names.size() == 1 ? *names.begin() : "";
}

/// A release's commit is often a branch's tip too. The reflog then says which of them was checked out.
std::string detached_label(const Git& git) {
  const auto branch = branch_at_head(git);
  const auto last_move = git.run({"reflog", "-1", "--format=%gs"}).output;
  const auto tags = git.run({"tag", "--points-at=HEAD", "--sort=-version:refname"}).output;
  for (const auto tag : text::lines(tags)) {
    const auto name = std::string(tag);
    if (branch.empty() || last_move.ends_with(" to " + name + '\n') || last_move.ends_with("tags/" + name + '\n'))
      return "refs/tags/" + name;
  }
  return branch.empty() ? "(detached HEAD)" : branch;
}

}  // namespace

std::optional<Git> enclosing_repository(const fs::path& folder, const std::stop_token& stop) {
  std::error_code error;
  auto top = folder;
  while (!fs::exists(top / ".git", error)) {
    if (top == top.parent_path()) return std::nullopt;
    top = top.parent_path();
  }
  auto git = git_for(folder, top, top / ".git", stop);
  if (!git.run({"rev-parse", "--git-dir"}).ok()) return std::nullopt;
  if (top != folder && git.run({"check-ignore", "--quiet", "."}).ok()) return std::nullopt;
  // A filter is a program of the repository's choosing, and `status` would run it.
  for (const auto& key : nul_separated(git.run({"config", "-z", "--name-only", "--get-regexp", "^filter\\."}).output)) {
    git.configure(key, "");
  }
  return git;
}

WorkTree inspect_work_tree(const fs::path& folder, const std::stop_token& stop) {
  if (const auto git = enclosing_repository(folder, stop)) {
    return {.ignored = ignored_paths(*git, "--exclude-standard"),
            .commit = clean_commit(*git),
            .parent = git->parent_of("HEAD")};
  }
  const os::TempDir empty;
  Git(empty.path(), stop).list({"init", "--quiet", "--template=", "--bare"});
  return {.loosely_ignored =
              ignored_paths(git_for(folder, folder, empty.path(), stop), "--exclude-per-directory=.gitignore")};
}

std::optional<fs::path> local_folder(std::string_view url) {
  constexpr std::string_view scheme = "file://";
  if (transport_of(url) != Transport::local) return std::nullopt;
  if (url.starts_with(scheme)) url.remove_prefix(scheme.size());
  std::error_code error;
  return fs::is_directory(url, error) ? std::optional<fs::path>(url) : std::nullopt;
}

Git git_at(const fs::path& folder, const std::stop_token& stop) {
  Git git(folder, stop);
  std::error_code error;
  git.set_variable("GIT_DIR", fs::exists(folder / ".git", error) ? ".git" : ".");
  git.set_variable("GIT_WORK_TREE", ".");
  return git;
}

bool is_bare_repository(const fs::path& folder) {
  return fs::is_regular_file(folder / "HEAD") && fs::is_directory(folder / "objects") &&
         fs::is_directory(folder / "refs");
}

std::optional<std::string> ref_label(std::string_view source, const std::optional<std::string>& ref,
                                     const Snapshot& snapshot, const std::stop_token& stop) {
  constexpr std::string_view scheme = "file://";
  constexpr std::string_view branches = "refs/heads/";
  if (ref && !ref->empty() && ref != "HEAD") return ref;
  if (source.starts_with(scheme)) source.remove_prefix(scheme.size());
  std::error_code error;
  auto folder = fs::canonical(source, error);
  if (folder.filename() == ".git") folder = folder.parent_path();
  if (error || !fs::is_directory(folder) || is_bare_repository(folder)) return ref;
  const auto git = enclosing_repository(folder, stop);
  if (!git) return ref;

  const auto head = git->run({"symbolic-ref", "--quiet", "HEAD"}).output;
  const auto name =
      head.starts_with(branches) ? std::string(text::trim(head).substr(branches.size())) : detached_label(*git);
  return text::valid_utf8(name) + (snapshot.commit ? "" : " (edited)");
}

}  // namespace cufarm::source
