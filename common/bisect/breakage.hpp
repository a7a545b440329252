#pragma once

#include "common/bisect/search.hpp"
#include "common/result.hpp"

namespace cufarm::bisect {

struct Marking {
  Mark mark = Mark::skip;
  std::string reason;  ///< for a skip
};

/// How one build of a bad commit is worse than a good commit's, by the gate's comparison.
class Breakage {
 public:
  /// Takes the first build that got worse, and a required cell if there is one. Throws BadInput if none did, and
  /// FarmFault if a run has no answer.
  Breakage(Run good, Run bad);

  const BuildResult& build() const;
  /// "breaks sm_60 on CUDA 12.4: blend.cu:2: no atomicAdd for double".
  const std::string& description() const { return description_; }
  /// The same for what got worse in other builds, with other findings.
  const std::vector<std::string>& others() const { return others_; }

  /// A commit that is broken in another way may hide this one, and is skipped.
  Marking mark(const Run& run) const;

  /// What the build has in this run, and not in the good commit's.
  std::vector<Finding> findings_in(const Run& run) const;

 private:
  Run good_;
  Run bad_;
  std::string key_;
  std::string description_;
  std::vector<std::string> others_;
};

}  // namespace cufarm::bisect
