#include "common/diagnosis/causes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "common/diagnosis/boundary.hpp"
#include "common/finding_kinds.hpp"
#include "common/text.hpp"

namespace cufarm::diagnosis {
namespace {

struct FindingGroup {
  const Finding* finding = nullptr;
  const BuildResult* source = nullptr;  ///< the build that `finding` is from
  std::set<std::pair<std::string, bool>> remedies;

  std::set<const BuildResult*> builds;
  std::set<Status> statuses;
  bool is_root_cause = false;  ///< it is some build's root cause
};

/// Which of a cause's findings is shown: an error first, then one whose remedy is verified.
auto priority(const Finding& finding) {
  return std::pair(finding.severity, !(finding.remedy && finding.remedy->verified));
}

auto rank(const FindingGroup& group) {
  const bool only_unsupported = group.statuses == std::set{Status::unsupported};
  return std::tuple(group.finding->severity, only_unsupported, -std::ssize(group.builds), !group.is_root_cause);
}

std::vector<FindingGroup> groups_of(std::span<const Sample> builds) {
  std::vector<FindingGroup> groups;
  std::map<std::string_view, std::size_t> index;
  for (const auto& sample : builds) {
    for (const auto& finding : sample.build->findings) {
      const auto [entry, is_new] = index.try_emplace(finding.fingerprint, groups.size());
      if (is_new) groups.emplace_back();
      auto& group = groups[entry->second];
      if (is_new || priority(finding) < priority(*group.finding)) {
        group.finding = &finding;
        group.source = sample.build;
      }
      if (finding.remedy) group.remedies.emplace(finding.remedy->description, finding.remedy->verified);
      group.builds.insert(sample.build);
      group.statuses.insert(sample.build->status);
      group.is_root_cause |= &finding == sample.build->findings.data();
    }
  }
  std::ranges::stable_sort(groups, {}, rank);
  return groups;
}

std::string verb_of(const FindingGroup& group) {
  if (group.finding->kind == "drift") return "differs";
  if (group.finding->severity == Severity::warning) return "warns";
  if (group.finding->severity == Severity::note && group.statuses != std::set{Status::unsupported}) return "applies";
  // A build that passed has an error when its binary breaks a promise, or fails on a GPU.
  if (group.statuses.contains(Status::fail) || group.statuses.contains(Status::pass)) return "fails";
  return group.statuses.contains(Status::error) ? "has no answer" : "can't be built";
}

/// Whether a build without the cause proves that it is unaffected. A failed build may have stopped before a warning.
bool is_known_unaffected(const BuildResult& build, const FindingGroup& group) {
  return build.status == Status::pass || (build.status == Status::fail && !group.statuses.contains(Status::pass));
}

/// Whether only a GPU showed the cause, which says nothing of the builds that no GPU ran.
bool needs_gpu_to_show(const FindingGroup& group) {
  return group.finding->severity == Severity::error && std::ranges::all_of(group.builds, [](const BuildResult* build) {
           return build->status == Status::pass && build->smoke == SmokeStatus::fail;
         });
}

bool ran_tests(const BuildResult& build) {
  return build.smoke == SmokeStatus::pass || build.smoke == SmokeStatus::fail ||
         std::ranges::any_of(build.smoke_results, [](const SmokeResult& result) {
           return result.found && result.status == SmokeStatus::pass;
         });
}

/// The boundary, worded so that it doesn't count cells that were cancelled or met a fault of the farm.
std::string boundary_in_words(std::span<const Sample> samples, std::span<const Sample> builds,
                              const FindingGroup& group) {
  auto boundary = boundary_of(samples);
  const auto is_unanswered = [&](const Sample& sample) {
    const auto status = sample.build->status;
    return sample.build->sm && !group.builds.contains(sample.build) &&
           (status == Status::cancelled || status == Status::error);
  };
  if (std::ranges::none_of(builds, is_unanswered)) return boundary;
  const auto built = std::ranges::count_if(samples, [](const Sample& sample) { return sample.build->sm.has_value(); });
  return text::replace_all(
      boundary, "every cell",
      built == 1 ? "the only cell that was built" : fmt::format("the {} cells that were built", built));
}

/// The lines of the cause in all of its builds, since a guard may hide some from each.
void gather_places(Finding& shown, std::span<const Sample> builds) {
  for (const auto& [build, hit] : builds) {
    for (const auto& finding : build->findings) {
      if (finding.fingerprint != shown.fingerprint) continue;
      auto places = finding.places;
      if (finding.file && finding.line) places.push_back({*finding.file, *finding.line});
      for (const auto& place : places) {
        const bool is_own = place.file == shown.file && place.line == shown.line;
        if (!is_own && std::ranges::count(shown.places, place) == 0) shown.places.push_back(place);
      }
      if (!shown.edit_at) shown.edit_at = finding.edit_at;
    }
  }
  std::ranges::sort(shown.places, {}, [](const Place& place) { return std::tie(place.file, place.line); });
}

/// For an error that no rule explains: the toolkit on which the same build passes, if there is one.
std::optional<ToolkitVersion> passing_toolkit(const FindingGroup& group, std::span<const Sample> builds) {
  const auto& failing = *group.source;
  for (const auto& [build, hit] : builds) {
    const bool is_alike = build->sm == failing.sm && build->variant == failing.variant && build->rdc == failing.rdc &&
                          build->cuda_compiler.key() == failing.cuda_compiler.key();
    if (is_alike && build->status == Status::pass && build->toolkit != failing.toolkit) return build->toolkit;
  }
  return std::nullopt;
}

Cause cause_of(const FindingGroup& group, std::span<const Sample> builds, bool pending) {
  Cause cause{.finding = *group.finding};
  gather_places(cause.finding, builds);
  const bool is_unexplained = kind_info(cause.finding.kind).generic && group.source->status == Status::fail;
  if (const auto other = is_unexplained ? passing_toolkit(group, builds) : std::nullopt) {
    cause.finding.hint +=
        fmt::format(" It builds with CUDA {}, and not with {}.", other->name(), group.source->toolkit.name());
  }
  // What mends one build may not mend the others.
  if (cause.finding.remedy && group.remedies.size() > 1) {
    const auto& source = *group.source;
    const auto target = source.sm ? " and sm_" + source.sm->name() : "";
    cause.finding.remedy->description += ", for CUDA " + source.toolkit.name() + target;
  }
  const bool needs_gpu = needs_gpu_to_show(group);
  bool some_untried = false;
  std::vector<Sample> samples;
  for (auto sample : builds) {
    sample.hit = group.builds.contains(sample.build);
    if (sample.hit) cause.keys.push_back(sample.build->key);
    if (!sample.hit && !is_known_unaffected(*sample.build, group)) continue;
    if (needs_gpu && !ran_tests(*sample.build)) {
      some_untried = true;
    } else {
      samples.push_back(sample);
    }
  }
  cause.boundary = verb_of(group) + " " + boundary_in_words(samples, builds, group) + (pending ? " so far" : "") +
                   (some_untried ? " (of the builds that a GPU ran)" : "");
  return cause;
}

}  // namespace

std::vector<Cause> causes_of(std::span<const Cell> cells, std::span<const ShippedBuild> shipped) {
  std::vector<Sample> builds;
  for (const auto& cell : cells) builds.push_back({.build = &cell});
  for (const auto& build : shipped) builds.push_back({.build = &build});
  const bool pending =
      std::ranges::any_of(builds, [](const Sample& sample) { return sample.build->status == Status::pending; });

  std::vector<Cause> causes;
  for (const auto& group : groups_of(builds)) causes.push_back(cause_of(group, builds, pending));
  return causes;
}

}  // namespace cufarm::diagnosis
