#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

#include <span>
#include "common/result.hpp"

namespace cufarm::smoke {

/// The smoke results of one build on one GPU.
struct Outcome {
  SmokeStatus status = SmokeStatus::not_run;
  std::optional<std::string> reason;  ///< with `not-run` and `error`
  std::vector<SmokeResult> results;
  std::vector<Finding> findings;
};
BOOST_DESCRIBE_STRUCT(Outcome, (), (status, reason, results, findings))

// The reasons for `not-run` that are no fault of the farm's.
constexpr std::string_view kSkippedByRunner = "its runner didn't run it";
constexpr std::string_view kOverTimeBudget = "gpu.time_budget was used up before it";

/// Whether a runner's failure is only that of its tests, which have results of their own.
bool is_told_by_parts(const SmokeResult& result, std::span<const SmokeResult> all);

/// "It ended with: ...", for a hint.
std::string last_words_of(std::string_view output);

/// For a failed test that was found, or is part of another.
Finding finding_of(const SmokeResult& result);

/// Adapts the outcome for a build that must run on a GPU: `not-run` becomes `error`.
Outcome as_required(Outcome outcome);

/// Stores the outcome in the build, and adds its findings to the build's.
void attach(BuildResult& build, Outcome outcome);

}  // namespace cufarm::smoke
