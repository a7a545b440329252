#pragma once

#include <array>
#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/enums.hpp"
#include "common/kernel.hpp"

// What a run's result says about its merge gate. Field names are the public JSON's.

namespace cufarm {

enum class Policy { no_regressions, strict };
constexpr std::array<std::string_view, 2> names_of(Policy) { return {"no-regressions", "strict"}; }

/// A pull or merge request.
struct MergeRequest {
  std::int64_t number = 0;
  std::string url;
};
BOOST_DESCRIBE_STRUCT(MergeRequest, (), (number, url))

struct GateOverride {
  std::string by;  ///< the name of the admin's token
  std::string reason;
  std::string at;  ///< RFC 3339, UTC
};
BOOST_DESCRIBE_STRUCT(GateOverride, (), (by, reason, at))

/// How a build differs from the base's with the same key. `broken` is whatever got worse.
enum class Trend { broken, fixed, unchanged, changed, added, removed };
constexpr std::array<std::string_view, 6> names_of(Trend) {
  return {"broken", "fixed", "unchanged", "changed", "added", "removed"};
}

struct BuildChange {
  std::string key;
  Trend change = Trend::unchanged;
  std::vector<std::string> regressions;  ///< when it is broken: "loses sm_75 in the shipped build on CUDA 12.4"
};
BOOST_DESCRIBE_STRUCT(BuildChange, (), (key, change, regressions))

struct GateDetails {
  Policy policy = Policy::no_regressions;
  std::string base;
  std::optional<std::string> base_commit;
  std::optional<std::string> base_run;
  std::optional<std::string> advisory_run;  ///< with the request's own cufarm.toml, where that differs
  std::optional<MergeRequest> request;
  std::vector<std::string> blockers;
  std::vector<std::string> notes;             ///< remarks that don't block the merge
  std::vector<std::string> new_fingerprints;  ///< of the findings that the base doesn't have
  /// The builds that aren't `unchanged`, once the run has been compared with its base.
  std::optional<std::vector<BuildChange>> changes;
  std::optional<GateOverride> overridden;
  KernelChanges kernel_changes;
};
BOOST_DESCRIBE_STRUCT(GateDetails, (),
                      (policy, base, base_commit, base_run, advisory_run, request, blockers, notes, new_fingerprints,
                       changes, overridden, kernel_changes))

}  // namespace cufarm
