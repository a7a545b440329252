#pragma once

#include <string>
#include <vector>

#include "common/os/process.hpp"

namespace cufarm::test {

/// A temporary CUFARM_HOME with the real toolkits of the cache. Throws when scripts/test hasn't installed them.
class Home : public os::TempDir {
 public:
  Home();

  /// What cufarm needs to run with this home, and nothing of the user's own settings.
  os::Environment environment() const;

  /// The real cufarm with these arguments. Standard error is kept apart from standard output.
  os::Command command(std::vector<std::string> arguments) const;
  os::Exit cufarm(std::vector<std::string> arguments) const { return os::run(command(std::move(arguments))); }
};

/// The cache's record of a toolkit, with absolute paths, so that it holds in any folder.
std::string toolkit_record(const std::string& version);

}  // namespace cufarm::test
