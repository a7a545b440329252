#include "common/source/git_command.hpp"

#include <algorithm>
#include <array>

#include "common/error.hpp"
#include "common/source/git_url.hpp"
#include "common/source/tree.hpp"
#include "common/text.hpp"

namespace cufarm::source {
namespace {

/// Git's variables that say how to reach a remote. The others could point it at another repository.
bool is_kept(const std::string& name) {
  return !name.starts_with("GIT_") || name.starts_with("GIT_SSH") || name.starts_with("GIT_SSL_") ||
         name == "GIT_CONFIG_GLOBAL" || name == "GIT_CONFIG_NOSYSTEM" || name == "GIT_EXEC_PATH";
}

/// An unknown host and a refused connection don't count, because a mistyped URL gives those.
bool is_network_fault(const os::Exit& exit) {
  constexpr std::array signs{"timed out",
                             "timeout was reached",
                             "operation too slow",
                             "connection reset",
                             "recv failure",
                             "send failure",
                             "broken pipe",
                             "empty reply",
                             "transfer closed",
                             "early eof",
                             "unexpected disconnect",
                             "rpc failed; curl",
                             "non-properly terminated",
                             "network is unreachable",
                             "no route to host",
                             "temporary failure in name resolution",
                             "returned error: 5",
                             "returned error: 408",
                             "returned error: 429"};
  const auto errors = text::lower(exit.errors);
  return std::ranges::any_of(signs, [&](const char* sign) { return text::contains(errors, sign); });
}

}  // namespace

Git::Git(fs::path folder, std::stop_token stop)
    : folder_(std::move(folder)), stop_(std::move(stop)), environment_(os::environment()) {
  std::erase_if(environment_, [](const auto& variable) { return !is_kept(variable.first); });
  set_variable("LC_ALL", "C");
  set_variable("GIT_OPTIONAL_LOCKS", "0");
  set_variable("GIT_ALLOW_PROTOCOL", "none");
  set_variable("GIT_TERMINAL_PROMPT", "0");
  set_variable("GIT_ASKPASS", "");
  set_variable("GCM_INTERACTIVE", "never");
  set_variable("SSH_ASKPASS", "/bin/false");
  set_variable("SSH_ASKPASS_REQUIRE", "force");
  configure("core.fsmonitor", "false");
  configure("core.hooksPath", "/dev/null");
  configure("maintenance.auto", "false");
}

void Git::configure(const std::string& key, const std::string& value) {
  set_variable("GIT_CONFIG_KEY_" + std::to_string(settings_), key);
  set_variable("GIT_CONFIG_VALUE_" + std::to_string(settings_), value);
  set_variable("GIT_CONFIG_COUNT", std::to_string(++settings_));
}

std::uint64_t Git::size_of_objects() const {
  std::uint64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator file(folder_ / ".git/objects", error), end; file != end;
       file.increment(error)) {
    if (const auto size = file->file_size(error); !error) bytes += size;
  }
  return bytes;
}

os::Exit Git::run(const std::vector<std::string>& arguments, std::chrono::seconds time_limit) const {
  os::Command command{.argv = {"git"},
                      .env = environment_,
                      .cwd = folder_,
                      .input = input_,
                      .merge_errors = false,
                      .time_limit = time_limit,
                      .output_limit = most_output_,
                      .stop = stop_};
  if (most_objects_) command.watch = [this, most = *most_objects_](pid_t) { return size_of_objects() <= most; };
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  auto exit = os::run(std::move(command));
  throw_if_stopped(stop_);
  if (exit.reason == os::Exit::Reason::timed_out) {
    throw FarmFault("git " + arguments.front() + " got no answer in " + std::to_string(time_limit.count()) + " s");
  }
  if (exit.reason == os::Exit::Reason::too_much_output) throw BadInput("the repository has too many files or refs");
  if (exit.reason == os::Exit::Reason::stopped)
    throw BadInput("the repository is too large to fetch: upload the source");
  if (!exit.ok() && text::contains(exit.errors, "No space left on device")) throw FarmFault("git found the disk full");
  return exit;
}

std::vector<std::string> Git::list(const std::vector<std::string>& arguments) const {
  const auto exit = run(arguments);
  if (!exit.ok()) throw FarmFault("git " + arguments.front() + " failed: " + std::string(text::trim(exit.errors)));
  return nul_separated(exit.output);
}

std::optional<std::string> Git::ask(const std::vector<std::string>& arguments) const {
  const auto exit = run(arguments);
  return exit.ok() ? std::optional(exit.output.substr(0, exit.output.find('\n'))) : std::nullopt;
}

fs::path Git::git_path(const std::string& name) const {
  return fs::absolute(folder_) / ask({"rev-parse", "--git-path", name}).value_or(name);
}

std::optional<std::string> Git::parent_of(const std::string& commit) const {
  constexpr std::string_view kField = "parent ";
  const auto object = run({"cat-file", "commit", commit}).output;
  std::vector<std::string> parents;
  for (const auto line : text::lines(std::string_view(object).substr(0, object.find("\n\n")))) {
    if (line.starts_with(kField)) parents.emplace_back(line.substr(kField.size()));
  }
  return parents.size() == 1 ? std::optional(parents.front()) : std::nullopt;
}

std::string Git::tags() const { return run({"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"}).output; }

GitSettings Git::settings(std::vector<std::string> scope, const std::string& pattern) const {
  scope.insert(scope.begin(), "config");
  scope.insert(scope.end(), {"-z", "--get-regexp", pattern});
  GitSettings found;
  for (const auto& setting : nul_separated(run(scope).output)) {
    const auto end = setting.find('\n');
    found.emplace_back(setting.substr(0, end), end == std::string::npos ? "true" : setting.substr(end + 1));
  }
  return found;
}

std::vector<std::string> nul_separated(std::string_view output) { return text::split(output, {"\0", 1}); }

std::string first_error(const os::Exit& exit) {
  const auto lines = text::lines(exit.errors);
  const auto first = std::ranges::find_if(lines, [](std::string_view line) {
    return !line.empty() && !line.starts_with("Cloning") && !text::lower(line).starts_with("warning");
  });
  if (first == lines.end()) return "git gave no reason";
  return without_credentials(text::replace_all(*first, "fatal: ", ""));
}

void fail_to_fetch(const std::string& what, const os::Exit& exit) {
  const auto message = "can't fetch " + what + ": " + first_error(exit);
  if (is_network_fault(exit)) throw FarmFault(message);
  throw BadInput(message);
}

}  // namespace cufarm::source
