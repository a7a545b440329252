#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/source/tree.hpp"

namespace cufarm::worker {

/// Links a bundle's built modules into their packages among the sources, as an in-place build would, and the sources
/// into the build folder. `folders` lie below the latter. Returns the folders of the bundle for Python's path.
std::vector<std::string> place_modules(source::Tree& bundle, const std::string& subdir,
                                       std::span<const std::string> folders);

}  // namespace cufarm::worker
