#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "common/error.hpp"
#include "common/source/git_remote.hpp"
#include "common/source/git_url.hpp"
#include "common/source/history.hpp"
#include "common/source/leftovers.hpp"
#include "common/source/scan.hpp"
#include "common/source/submodules.hpp"
#include "common/source/work_tree.hpp"
#include "common/text.hpp"

namespace cufarm::source {
namespace {

constexpr int kDeepestSubmodule = 10;
constexpr int kMostSubmodules = 1000;

void check_ref(const std::string& ref) {
  const auto is_special = [](unsigned char c) {
    return c <= ' ' || text::contains(":*?[^~\\", std::string(1, static_cast<char>(c)));
  };
  if (ref.starts_with('-') || ref.starts_with('+') || text::contains(ref, "..") ||
      std::ranges::any_of(ref, is_special)) {
    throw BadInput("the ref '" + ref + "' isn't the name of a branch, tag or commit");
  }
}

/// The top of the work tree, if `path` is a folder further down in it.
std::optional<fs::path> top_above(const fs::path& path, const std::stop_token& stop) {
  std::error_code error;
  const auto folder = fs::canonical(path, error);
  if (error || !fs::is_directory(folder) || fs::exists(folder / ".git") || is_bare_repository(folder)) return {};
  const auto git = enclosing_repository(folder, stop);
  if (!git) return {};
  return fs::canonical(folder / text::trim(git->run({"rev-parse", "--show-cdup"}).output));
}

std::optional<std::string> commit_of(const Git& git, const std::string& name) {
  return git.ask({"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"});
}

/// The arguments of a fetch. A local repository may have lost its work tree, as that of a removed submodule has.
std::vector<std::string> fetch_from(const GitRemote& remote, const std::vector<std::string>& more) {
  std::vector<std::string> arguments{"fetch", "--quiet"};
  if (transport_of(remote.url) == Transport::local)
    arguments.emplace_back("--upload-pack=git --work-tree=. upload-pack");
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

/// Fetches one commit without its history where the server allows that, and returns its id.
std::string fetch(const GitRemote& remote, const std::string& what, const std::string& ref) {
  const auto& git = remote.git;
  auto exit = git.run(fetch_from(remote, {"--no-tags", "--depth=1", "--", remote.url, ref}));
  if (text::contains(exit.errors, "does not support shallow")) {
    exit = git.run(fetch_from(remote, {"--no-tags", "--", remote.url, ref}));
  }

  std::optional<std::string> commit;
  if (exit.ok()) {
    commit = commit_of(git, "FETCH_HEAD");
  } else if (std::ranges::all_of(ref, [](unsigned char c) { return std::isxdigit(c) != 0; })) {
    // No server resolves a shortened id, and some refuse a whole one.
    exit = git.run(fetch_from(remote, {"--tags", "--", remote.url, "+refs/heads/*:refs/remotes/origin/*"}));
    if (!exit.ok()) fail_to_fetch(what, exit);
    commit = commit_of(git, ref);
  } else if (!text::contains(exit.errors, "couldn't find remote ref")) {
    fail_to_fetch(what, exit);
  }
  if (commit) return *commit;
  if (ref == "HEAD") throw BadInput(what + " has no default branch: it is empty, or needs a ref");
  throw BadInput("the ref '" + ref + "' doesn't exist in " + what);
}

/// The branch, in full, that a clone of `ref` would be on.
std::optional<std::string> branch_of(const GitRemote& remote, const std::string& ref) {
  constexpr std::string_view symbolic = "ref: ";
  if (ref.starts_with("refs/heads/")) return ref;
  const auto listing = remote.git.run({"ls-remote", "--symref", "--", remote.url, ref}).output;
  for (const auto line : text::lines(listing)) {
    if (line.ends_with("\trefs/heads/" + ref)) return "refs/heads/" + ref;
    if (line.starts_with(symbolic) && line.ends_with("\t" + ref))
      return std::string(line.substr(symbolic.size(), line.find('\t') - symbolic.size()));
  }
  return std::nullopt;
}

/// Uses a local repository's objects as alternates. That copies nothing, and a partial clone couldn't serve a fetch.
void link_history(const Git& local, const fs::path& git_folder) {
  os::write_file(git_folder / "objects/info/alternates", local.git_path("objects").string() + "\n");
  os::write_file(git_folder / "packed-refs", local.tags());
  fs::remove(git_folder / "shallow");
  if (const auto shallow = local.git_path("shallow"); fs::exists(shallow))
    fs::copy_file(shallow, git_folder / "shallow");
}

/// Adds the commits before `commit` and the tags, without their files where the server allows that.
void fetch_history(const GitRemote& remote, const std::string& commit, const std::string& what) {
  auto git = remote.git;
  if (const auto folder = local_folder(remote.url))
    return link_history(git_at(*folder, git.stop()), git.folder() / ".git");
  // A filter needs a remote with a name.
  git.configure("remote.history.url", remote.url);
  auto arguments = fetch_from(remote, {"--filter=blob:none", "--update-shallow"});
  if (git.ask({"rev-parse", "--is-shallow-repository"}) == "true") arguments.emplace_back("--unshallow");
  arguments.insert(arguments.end(), {"history", "+refs/tags/*:refs/tags/*", commit});
  auto exit = git.run(arguments);
  if (!exit.ok()) {
    // Some servers give a commit only by a ref's name.
    arguments.back() = "+refs/heads/*:refs/remotes/history/*";
    exit = git.run(arguments);
  }
  if (!exit.ok()) fail_to_fetch("the history of " + what, exit);
}

/// Each submodule is fetched like the repository above it, and not by `git submodule update`, so that its URL meets
/// the same rules and its files count against the same limits.
class Checkout {
 public:
  explicit Checkout(const GitSource& source) : source_(source) {}

  /// Returns the commit's id.
  std::string add(const Origin& origin, const std::string& ref, const fs::path& folder, const std::string& what,
                  int depth) {
    Git(folder, source_.stop).list({"init", "--quiet", "--template="});
    auto remote = reach_any(origin, folder, what);
    auto& git = remote.git;
    // Git LFS looks for its server here.
    git.list({"remote", "add", "--", "origin", remote.url});
    git.limit_objects(kMostBytes - std::min(downloaded_, kMostBytes));
    auto commit = fetch(remote, what, ref);
    downloaded_ += git.size_of_objects();

    count_files(git, commit);
    // Git LFS goes wherever the remote or .lfsconfig sends it.
    if (source_.rules && (!remote.vouched || git.run({"cat-file", "-e", commit + ":.lfsconfig"}).ok())) {
      git.set_variable("GIT_LFS_SKIP_SMUDGE", "1");
    }
    if (const auto exit = git.run({"checkout", "--quiet", "--detach", commit}); !exit.ok()) {
      throw BadInput("can't check out " + commit + ": " + first_error(exit));
    }
    clones_.push_back({remote, commit, what});
    for (const auto& submodule : submodules_of(git)) add_submodule(git, origin, submodule, depth + 1);
    return commit;
  }

  /// Makes each repository as a clone of `ref` would have it, and returns their folders.
  std::vector<fs::path> deepen(const std::string& ref) {
    std::vector<fs::path> folders;
    for (auto& [remote, commit, what] : clones_) {
      const auto had = remote.git.size_of_objects();
      remote.git.limit_objects(had + kMostBytes - std::min(downloaded_, kMostBytes));
      fetch_history(remote, commit, what);
      downloaded_ += std::max(remote.git.size_of_objects(), had) - had;
      folders.push_back(remote.git.folder());
    }
    const auto& top = clones_.front();
    const auto branch = source_.branch ? source_.branch : branch_of(top.remote, ref);
    if (branch && branch->starts_with("refs/heads/") && top.remote.git.run({"update-ref", *branch, top.commit}).ok())
      top.remote.git.list({"symbolic-ref", "HEAD", *branch});
    return folders;
  }

 private:
  struct Clone {
    GitRemote remote;
    std::string commit;
    std::string what;
  };

  /// The first of its URLs that answers.
  GitRemote reach_any(const Origin& origin, const fs::path& folder, const std::string& what) const {
    const auto attempt = [&](const std::string& url) { return reach(source_, url, folder, what, origin.settings); };
    try {
      return attempt(origin.url);
    } catch (const BadInput&) {
      if (!origin.fallback) throw;
      return attempt(*origin.fallback);
    }
  }

  /// Checks the limits before the checkout: a few small trees that name each other can expand to billions of files.
  void count_files(Git git, const std::string& commit) {
    constexpr std::size_t kRoomForEntry = 200;
    git.limit_output(kMostEntries * kRoomForEntry);
    const auto exit = git.run({"ls-tree", "-r", "-t", "--long", commit});
    if (!exit.ok()) throw BadInput("can't list " + commit + ": " + first_error(exit));
    for (const auto line : text::lines(exit.output)) {
      const auto size = text::split(line.substr(0, line.find('\t')), " ").at(3);
      bytes_ += static_cast<std::uint64_t>(text::to_integer(size).value_or(0));
      check_limits(++entries_, bytes_);
    }
  }

  void add_submodule(const Git& git, const Origin& parent, const Submodule& submodule, int depth) {
    if (!submodule.is_cloned) return;
    const auto what = "the submodule " + submodule.path;
    if (depth > kDeepestSubmodule) throw BadInput(fmt::format("{} is nested over {} deep", what, kDeepestSubmodule));
    if (++submodules_ > kMostSubmodules) {
      throw BadInput(fmt::format("the source has more than {} submodules", kMostSubmodules));
    }
    const auto folder = fs::canonical(git.folder()) / submodule.path;
    std::error_code error;
    if (fs::canonical(folder, error) != folder) throw BadInput(what + " lies behind a link");
    if (submodule.url.empty()) throw BadInput(what + " has no url in .gitmodules");
    add(origin_of(submodule, parent, source_), submodule.commit, folder, what, depth);
  }

  const GitSource& source_;
  std::vector<Clone> clones_;
  int submodules_ = 0;
  std::size_t entries_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t downloaded_ = 0;
};

}  // namespace

std::optional<std::string> remote_commit(const GitSource& source, const fs::path& scratch) {
  const auto& ref = source.ref.value();
  check_ref(ref);
  const auto what = without_credentials(source.url);
  const auto remote = reach(source, source.url, scratch, what);
  const auto exit = remote.git.run({"ls-remote", "--", remote.url, ref});
  if (!exit.ok()) fail_to_fetch(what, exit);
  for (const auto line : text::lines(exit.output)) {
    if (line.ends_with("\t" + ref)) return std::string(line.substr(0, line.find('\t')));
  }
  return std::nullopt;
}

Snapshot pack_git(const GitSource& source, const fs::path& output) {
  const auto ref = source.ref && !source.ref->empty() ? *source.ref : "HEAD";
  check_ref(ref);
  const bool is_path = transport_of(source.url) == Transport::local && !source.url.starts_with("file://");
  auto url = is_path ? fs::absolute(source.url).string() : source.url;
  const auto top = is_path && source.allow_local ? top_above(url, source.stop) : std::nullopt;
  const auto part = top ? fs::canonical(url).lexically_relative(*top) : fs::path();
  if (top) url = *top;

  const os::TempDir clone(fs::absolute(output).parent_path());
  const auto root = fs::canonical(clone.path());
  Checkout checkout(source);
  const auto commit = checkout.add(origin_at(url, source), ref, root, without_credentials(source.url), 0);
  const auto folder = top ? root / part : root;
  if (!fs::is_directory(folder) || fs::canonical(folder) != folder) {
    throw BadInput(fmt::format("'{}' has no folder '{}'", ref, part.string()));
  }
  auto tree = scan(folder, [](const fs::directory_entry&) { return true; });
  empty_foreign_depfiles(tree);
  const os::TempDir scratch(root.parent_path());
  if (may_ask_git(tree, source.config, source.stop)) {
    auto folders = checkout.deepen(ref);
    std::erase_if(folders, [&](const fs::path& each) { return !each.native().starts_with(folder.native() + "/"); });
    folders.insert(folders.begin(), folder);
    add_histories(tree, {.root = folder, .folders = folders, .are_fresh = true}, scratch.path(), source.stop);
  }
  auto snapshot = pack(tree, output, source.stop);
  snapshot.commit = commit;
  snapshot.parent = Git(root, source.stop).parent_of(commit);
  return snapshot;
}

}  // namespace cufarm::source
