#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/build_systems/build_system.hpp"

// What the build systems share for writing their recipes.

namespace cufarm::systems {

using Words = std::vector<std::string>;

Words joined(Words words, const Words& more);

/// A line of shell that shows the command in the log.
std::string announce(const Words& command);

/// Shows the command in the log, then runs it.
std::string step(const Words& command);

/// The same for a user's command line. A failure on any of its lines counts.
std::string shell_step(const std::string& command);

/// Runs each of the scripts, and fails if any did.
std::string keep_going(const Words& scripts);

/// For a target of make that runs tests. `arguments` are for each make.
FoundTest make_test(const std::string& target, const Words& arguments);

/// pytest, if the source has tests for it.
std::vector<FoundTest> find_pytests(const BuiltProject& project);

}  // namespace cufarm::systems
