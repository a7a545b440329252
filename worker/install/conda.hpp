#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "common/os/environment.hpp"

// Prefixes made from conda-forge, by micromamba, mamba or conda. The caller keeps other writers away.

namespace cufarm::worker::conda {

/// conda-forge has no such set of packages. The message is the solver's.
class Unsolvable : public BadInput {
 public:
  using BadInput::BadInput;
};

struct Request {
  fs::path prefix;
  std::vector<std::string> packages;
  os::Environment variables;
  std::stop_token stop;
  /// Called before the download, with its size as words to end a line: " (12 MB)". They are empty when it is unknown.
  std::function<void(const std::string&)> announce;
};

/// Whether `create` made this prefix, and finished.
bool is_ours(const fs::path& prefix);
/// The same, and it hasn't been moved. Many packages hold their own path, though a toolkit's don't need it.
bool is_in_place(const fs::path& prefix);

/// Leaves nothing behind when it fails. Throws Unsolvable or FarmFault.
void create(const Request& request);

/// Adds to a prefix, and changes none of the packages in it. Throws Unsolvable or FarmFault.
void extend(const Request& request);

/// "eigen=3.4.0=h00ab1b0_0" for each package of any conda prefix, sorted.
std::vector<std::string> packages_in(const fs::path& prefix);

}  // namespace cufarm::worker::conda
