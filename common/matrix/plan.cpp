#include "common/matrix/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "common/build_systems/build_system.hpp"
#include "common/config/detect.hpp"
#include "common/error.hpp"
#include "common/matrix/toolchains.hpp"
#include "common/targets.hpp"
#include "common/text.hpp"

namespace cufarm {
namespace {

/// Why the toolchain can't build for that target, if it can't.
std::optional<Finding> obstacle_to(const OfferedToolchain& toolchain, std::optional<Sm> sm) {
  const auto& toolkit = toolchain.toolkit;
  if (sm && std::ranges::count(toolkit.sms, *sm) == 0) return unsupported_target(*sm, toolkit.version);
  if (toolchain.refused) return refused_compiler(toolchain);
  return refusal_by_cuda_compiler(toolchain, sm);
}

/// Adds the builds of `targets` that aren't excluded, and `job` for those that can be built.
void add_job(Plan& plan, const MatrixSettings& matrix, const OfferedToolchain& toolchain, PlannedJob job,
             const Variant& variant, std::span<const std::optional<Sm>> targets) {
  for (const auto& sm : targets) {
    BuildResult build{BuildKey::of(job, sm)};
    // Patterns know the variants of cufarm.toml, and not the subprojects.
    BuildKey named = build;
    named.variant = variant.name;
    const auto matches = [&](const BuildPattern& pattern) { return pattern.matches(named, toolchain.toolkit.sms); };
    if (std::ranges::any_of(matrix.exclude, matches)) continue;
    build.required = std::ranges::none_of(matrix.allow_failure, matches);
    if (auto finding = obstacle_to(toolchain, sm)) {
      build.status = Status::unsupported;
      build.findings.push_back(std::move(*finding));
    } else {
      job.tasks.push_back(build);
    }
    if (sm) {
      plan.cells.push_back({std::move(build)});
    } else {
      plan.shipped.push_back({std::move(build)});
    }
  }
  if (plan.cells.size() > kMostCells) {
    throw BadInput(fmt::format("the matrix has more than {} cells: name fewer values, or exclude some", kMostCells));
  }
  if (!job.tasks.empty()) plan.jobs.push_back(std::move(job));
}

std::vector<std::optional<Sm>> targets_of(const MatrixSettings& matrix, const ToolkitOffer& toolkit) {
  auto [sms, lacking] = select_targets(matrix.sms, toolkit.sms);
  if (matrix.sms.empty()) sms = default_targets(toolkit.sms);
  sms.insert(sms.end(), lacking.begin(), lacking.end());
  std::ranges::sort(sms);
  return {sms.begin(), sms.end()};
}

/// A variant's name for each subproject's folder. It is part of a key, so it has only a name's characters.
std::map<std::string, std::string> names_of_subprojects(const BuildSettings& settings) {
  std::map<std::string, std::string> names;
  std::map<std::string, int> uses;
  for (const auto& each : settings.subprojects) {
    auto name = text::replace_all(each.subdir, "/", ".");
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
    const int use = ++uses[name];
    names[each.subdir] = use == 1 ? name : fmt::format("{}+{}", name, use);
  }
  return names;
}

void add_toolchain(Plan& plan, const Config& config, const OfferedToolchain& toolchain, bool shipped) {
  const auto targets = targets_of(config.matrix, toolchain.toolkit);
  const auto modes = config.matrix.rdc.empty() ? std::vector{Rdc::project} : config.matrix.rdc;
  const std::vector<std::optional<Sm>> as_written{std::nullopt};
  const auto subprojects = names_of_subprojects(config.build);
  for (const auto& build : builds_in(config.build)) {
    for (const auto& variant : config.variants) {
      auto name = subprojects.empty() ? variant.name : subprojects.at(build.subdir);
      if (!subprojects.empty() && variant.name != kDefaultVariant) name += "+" + variant.name;
      PlannedJob job{{{toolchain.toolkit.platform, toolchain.toolkit.version, toolchain.host_compiler,
                       toolchain.cuda_compiler.compiler},
                      name},
                     with_variant(build, variant)};
      for (const Rdc rdc : modes) {
        job.rdc = rdc;
        add_job(plan, config.matrix, toolchain, job, variant, targets);
      }
      job.rdc = Rdc::project;
      if (shipped) add_job(plan, config.matrix, toolchain, job, variant, as_written);
    }
  }
}

/// Every target of the toolkits, with repeats.
template <class Toolkits, class ToOffer = std::identity>
std::vector<Sm> all_targets(const Toolkits& toolkits, ToOffer to_offer = {}) {
  std::vector<Sm> sms;
  for (const auto& toolkit : toolkits) {
    const ToolkitOffer& offer = std::invoke(to_offer, toolkit);
    sms.insert(sms.end(), offer.sms.begin(), offer.sms.end());
  }
  return sms;
}

Expectations expect(const Config& config, std::span<const Sm> supported) {
  const auto& matrix = config.matrix;
  std::set<Sm> implied(config.smoke.required_sms.begin(), config.smoke.required_sms.end());
  Expectations expectations{.toolkits = matrix.toolkits, .named_toolkits = !matrix.toolkits.empty()};
  for (const auto& choice : matrix.sms) {
    if (choice.sm) expectations.sms.push_back(*choice.sm);
    if (choice.is_generation()) std::ranges::copy(choice.among(supported), std::inserter(implied, implied.end()));
    if (!select_targets({&choice, 1}, supported).lacking.empty()) {
      expectations.unsupported_sms.push_back(choice.sm ? "sm_" + choice.name : choice.name);
    }
  }
  expectations.implied_sms.assign(implied.begin(), implied.end());
  return expectations;
}

}  // namespace

Plan plan_run(const Config& config, std::span<const ToolkitOffer> offers, bool shipped) {
  require_known_targets(config.matrix.sms, all_targets(offers));
  const bool loose = build_system(config.build.system).file_by_file;
  if (loose && shipped && !config.coverage.promised.empty()) {
    throw BadInput(
        "coverage.promise needs a shipped build, and loose sources have none: set build.command, or drop the promise");
  }
  const auto [toolchains, waiting_for] = select_toolchains(config.matrix, offers);
  if (!waiting_for.empty()) return {.waiting_for = waiting_for};

  Plan plan{.ships = config.coverage.ships, .smoke = config.smoke};
  for (const auto& toolchain : toolchains) add_toolchain(plan, config, toolchain, shipped && !loose);
  if (plan.cells.empty() && plan.shipped.empty()) {
    throw BadInput("the matrix is empty: matrix.exclude leaves out every build");
  }
  for (const Sm sm : config.smoke.required_sms) {
    if (std::ranges::count(plan.cells, sm, &Cell::sm) == 0) {
      throw BadInput(fmt::format("gpu.require names sm_{}, and the matrix has no cell for it", sm.name()));
    }
  }
  plan.expectations = expect(config, all_targets(toolchains, &OfferedToolchain::toolkit));
  if (shipped) plan.expectations.promised = config.coverage.promised;

  std::set<Sm> sms(plan.expectations.promised.begin(), plan.expectations.promised.end());
  for (const auto& cell : plan.cells) sms.insert(*cell.sm);
  plan.run_sms.assign(sms.begin(), sms.end());
  return plan;
}

}  // namespace cufarm
