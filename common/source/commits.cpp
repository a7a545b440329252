#include "common/source/commits.hpp"

#include <fmt/core.h>

#include "common/error.hpp"
#include "common/source/git_url.hpp"
#include "common/source/work_tree.hpp"

namespace cufarm::source {
namespace {

Git git_with_commits(const std::string& repository, const fs::path& scratch, const std::stop_token& stop) {
  if (const auto folder = local_folder(repository)) {
    Git git(*folder, stop);
    if (!git.run({"rev-parse", "--git-dir"}).ok()) throw BadInput(repository + " isn't a git repository");
    return git;
  }
  if (transport_of(repository) == Transport::local) throw BadInput(repository + " isn't a git repository");
  const auto exit =
      Git(scratch, stop).run({"clone", "--quiet", "--bare", "--filter=tree:0", "--", repository, "commits.git"});
  if (!exit.ok()) fail_to_fetch(without_credentials(repository), exit);
  return git_at(scratch / "commits.git", stop);
}

}  // namespace

Commits::Commits(const std::string& repository, const fs::path& scratch, const std::stop_token& stop)
    : git_(git_with_commits(repository, scratch, stop)) {}

std::string Commits::resolve(const std::string& name) const {
  for (const auto& each : {name, "origin/" + name}) {
    if (auto commit = git_.ask({"rev-parse", "--verify", "--quiet", "--end-of-options", each + "^{commit}"}))
      return std::move(*commit);
  }
  throw BadInput(
      fmt::format("the repository has no '{}'. In a shallow clone, run `git fetch --unshallow` first", name));
}

std::string Commits::between(const std::string& good, const std::string& bad) const {
  if (good == bad) throw BadInput("the good commit and the bad one are the same");
  // What the good commit's own branch has mended would be blamed on the other.
  if (const auto common = git_.ask({"merge-base", good, bad}); common != good) {
    const auto advice = common == bad ? ": they may be swapped" : common ? ". Their common ancestor is " + *common : "";
    throw BadInput("the good commit isn't an ancestor of the bad one" + advice);
  }
  const auto exit = git_.run({"rev-list", "--parents", "--topo-order", bad, "^" + good});
  if (!exit.ok()) throw BadInput("can't list the commits: " + first_error(exit));
  return exit.output;
}

std::string Commits::show(const std::string& commit, const std::string& format) const {
  return git_.ask({"log", "-1", "--no-show-signature", "--format=" + format, commit, "--"}).value_or("");
}

}  // namespace cufarm::source
