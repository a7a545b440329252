#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/gate/includes.hpp"
#include "common/result.hpp"

// Finds changed files that were never compiled. A build that fails as its base did may hide new errors in them.

namespace cufarm::gate {

/// What nvcc did in one build.
struct Compiled {
  std::vector<std::string> files;    ///< the sources that it was given
  std::vector<std::string> stopped;  ///< the CUDA and host sources that weren't read to their end
};

/// By build key.
using CompiledFiles = std::map<std::string, Compiled>;

/// The changed files that no compiler got through, in any build.
struct UncheckedFiles {
  std::vector<std::string> hidden;  ///< a required build might have compiled them if it hadn't failed
  std::vector<std::string> read;    ///< the others, that one did get through
  std::vector<std::string> unused;  ///< CUDA sources that the builds pass without
};

/// `changed` are the files that the change adds or edits, and `graph` is of its source. A file that is no code and no
/// build script, and that no code includes, needs no compiler.
UncheckedFiles unchecked_files(const Run& change, const CompiledFiles& compiled, std::span<const std::string> changed,
                               const IncludeGraph& graph);

/// The files that the base compiled in a build that the change passes, and that no build of the change compiles.
/// `deleted` is sorted, and its files are left out.
std::vector<std::string> no_longer_compiled(const Run& change, const CompiledFiles& now, const CompiledFiles& before,
                                            std::span<const std::string> deleted);

}  // namespace cufarm::gate
