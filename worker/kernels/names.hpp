#pragma once

#include <map>
#include <set>
#include <string>

#include "worker/workspace/workspace.hpp"

namespace cufarm::worker {

/// Gives kernels names that hold for every path, SM and toolkit. It remembers them, since cells have most in common.
class KernelNames {
 public:
  /// Throws FarmFault.
  void learn(const Workspace& workspace, const std::set<std::string>& symbols);
  const std::string& of(const std::string& symbol) const { return names_.at(symbol); }

 private:
  std::map<std::string, std::string> names_;
};

}  // namespace cufarm::worker
