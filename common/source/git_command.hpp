#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "common/os/process.hpp"

namespace cufarm::source {

/// Keys and their values, in order.
using GitSettings = std::vector<std::pair<std::string, std::string>>;

/// Runs git without prompts, hooks or background programs, and without the variables that a calling hook would set.
class Git {
 public:
  Git(fs::path folder, std::stop_token stop);

  /// Each of these holds for all later commands, and for those that git itself starts.
  void configure(const std::string& key, const std::string& value);
  void set_variable(const std::string& name, const std::string& value) { environment_[name] = value; }

  /// The file that later commands have as their standard input.
  void set_input(fs::path file) { input_ = std::move(file); }

  /// Past either limit a command is stopped, and throws BadInput.
  void limit_output(std::size_t bytes) { most_output_ = bytes; }
  void limit_objects(std::uint64_t bytes) { most_objects_ = bytes; }
  /// The bytes that the repository in the folder has stored.
  std::uint64_t size_of_objects() const;

  const fs::path& folder() const { return folder_; }
  const std::stop_token& stop() const { return stop_; }

  /// Throws FarmFault when git is missing, is stopped, runs out of time or finds the disk full.
  os::Exit run(const std::vector<std::string>& arguments,
               std::chrono::seconds time_limit = std::chrono::minutes(30)) const;

  /// The NUL-separated output of a command that must succeed. Throws FarmFault.
  std::vector<std::string> list(const std::vector<std::string>& arguments) const;

  /// The first line that a command prints, or nothing when it fails.
  std::optional<std::string> ask(const std::vector<std::string>& arguments) const;

  /// Where the repository keeps one of its own files, such as "objects".
  fs::path git_path(const std::string& name) const;

  /// Nothing unless the commit has exactly one. A shallow clone knows it too.
  std::optional<std::string> parent_of(const std::string& commit) const;

  /// A line for each tag, as in packed-refs: its object's id and its full name.
  std::string tags() const;

  /// The settings whose keys match `pattern`. `scope` has the options of `git config` that say where to look.
  GitSettings settings(std::vector<std::string> scope, const std::string& pattern) const;

 private:
  fs::path folder_;
  std::stop_token stop_;
  os::Environment environment_;
  fs::path input_ = "/dev/null";
  int settings_ = 0;
  std::size_t most_output_ = std::size_t{64} << 20;
  std::optional<std::uint64_t> most_objects_;
};

/// Splits the output of git's `-z`.
std::vector<std::string> nul_separated(std::string_view output);

/// Git's first error message, which names the cause: the later ones follow from it.
std::string first_error(const os::Exit& exit);

/// Throws FarmFault when the network is to blame, and else BadInput.
[[noreturn]] void fail_to_fetch(const std::string& what, const os::Exit& exit);

}  // namespace cufarm::source
