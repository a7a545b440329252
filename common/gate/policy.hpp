#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/matrix/verdict.hpp"
#include "common/result.hpp"

// Whether a change may be merged, as a function of its run and its base's run. Both have the base's cufarm.toml.

namespace cufarm::gate {

/// A gate lists no more of the kernels that got worse.
constexpr std::size_t kMostKernelChanges = 20;

struct Rules {
  Policy policy = Policy::no_regressions;
  Expectations expectations;                 ///< of the change's run
  std::vector<ToolkitVersion> new_toolkits;  ///< advisory, unless the base's run has a result on them
  bool gpus = true;                          ///< false when this run may not use GPUs, as for a fork
  std::vector<std::string> unchecked;        ///< changed files that no compiler read, because builds failed
  std::vector<std::string> checked;          ///< changed files that one read
  bool same_settings = true;                 ///< whether the change was built with the settings inferred for its base
  KernelChanges kernel_changes;
  std::map<std::string, std::vector<std::string>> over_budget;  ///< by key: the new excesses of its kernels
  bool has_budgets = false;
};
BOOST_DESCRIBE_STRUCT(Rules, (),
                      (policy, expectations, new_toolkits, gpus, unchecked, checked, same_settings, kernel_changes,
                       over_budget, has_budgets))

struct Judgement {
  Verdict outcome = Verdict::error;
  std::string reason;  ///< one line
  std::vector<std::string> blockers;
  std::vector<std::string> notes;
  std::vector<std::string> new_fingerprints;
  std::optional<std::vector<BuildChange>> changes;
  KernelChanges kernel_changes;
};
BOOST_DESCRIBE_STRUCT(Judgement, (), (outcome, reason, blockers, notes, new_fingerprints, changes, kernel_changes))

/// Both runs have ended. With no `base`, every required build must pass. A missing answer never gives `pass`.
Judgement judge(const Run& change, const Run* base, const Rules& rules);

/// Puts the judgement into a run that has `gate_details`.
void show_judgement(Run& run, const Judgement& judgement);

/// Whether `base`, ended or not, will have a result for each build of `change` that isn't on a new toolkit, with
/// fingerprints that can be compared.
bool serves_as_base(const Run& base, const Run& change, std::span<const ToolkitVersion> new_toolkits);

}  // namespace cufarm::gate
