#include "worker/install/provisioner.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/build_systems/build_system.hpp"
#include "common/components.hpp"
#include "common/diagnosis/tables/packages.hpp"
#include "common/os/crypto.hpp"
#include "common/text.hpp"
#include "worker/install/conda.hpp"
#include "worker/install/installer.hpp"
#include "worker/install/registry.hpp"
#include "worker/install/user_tools.hpp"

namespace cufarm::worker {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kPyTorch = "pytorch";
constexpr std::size_t kMostSolverLines = 12;

Unavailable missing_environment(const std::string& message, const std::string& hint) {
  return {.finding = make_finding("missing-environment", Severity::error, message, hint)};
}

bool names_pytorch(const Words& packages) {
  return std::ranges::any_of(packages, [](const std::string& package) { return package_name(package) == kPyTorch; });
}

/// PyTorch refuses a toolkit of another major version, and the solver would pick a build for no GPU at all.
conda::Request request_for(const Words& named, ToolkitVersion toolkit) {
  std::set<std::string> packages(named.begin(), named.end());
  os::Environment variables{{"CONDA_OVERRIDE_CUDA", ""}};
  for (const auto& package : named) {
    const auto name = package_name(package);
    for (auto& companion : diagnosis::companions_of(name)) packages.insert(std::move(companion));
    if (name == "nccl" || name == "cudnn" || name == "cutensor" || name == "openmpi")
      packages.insert(fmt::format("cuda-version={}", toolkit.major));
  }
  if (names_pytorch(named)) {
    packages.insert({fmt::format("pytorch=*=cuda{}*", toolkit.major), "ninja", "numpy", "pip", "setuptools"});
    // As if the driver were new enough for any build of that major version.
    variables["CONDA_OVERRIDE_CUDA"] = fmt::format("{}.99", toolkit.major);
  }
  return {.packages = {packages.begin(), packages.end()}, .variables = std::move(variables)};
}

Unavailable unsolved(const Words& named, ToolkitVersion toolkit, const std::string& reason) {
  auto unavailable = missing_environment(fmt::format("conda-forge can't provide {}", text::listed(named)),
                                         "Check the names and versions in build.packages.");
  // The solver blames either the version that was named, or the pin on the toolkit's major version.
  static const RE2 blames_pytorch(R"(pytorch \S+ (cuda\d+\* does not exist|\S+ is not installable))");
  const bool none_for_toolkit =
      text::contains(reason, fmt::format("cuda{}*", toolkit.major)) && RE2::PartialMatch(reason, blames_pytorch);
  if (names_pytorch(named) && none_for_toolkit) {
    unavailable = {Status::unsupported,
                   make_finding("pytorch-refuses", Severity::error,
                                fmt::format("conda-forge has no build of this PyTorch for CUDA {}", toolkit.major),
                                "PyTorch only builds extensions with a toolkit of its own major version.")};
  }
  for (const auto line : text::lines(reason)) {
    if (unavailable.finding.echoes.size() < kMostSolverLines) unavailable.finding.echoes.emplace_back(line);
  }
  return unavailable;
}

}  // namespace

Provisioner::Provisioner(const BuildContext& context, Notify notify)
    : context_(context), policy_(notify ? context.worker.installs : InstallPolicy()), notify_(std::move(notify)) {}

std::optional<Unavailable> Provisioner::provide(BuildSpec& spec) const {
  const auto& settings = spec.settings;
  for (const auto& name : build_system(settings.system).programs) {
    if (auto tool = find_build_tool(context_, name)) spec.tools.push_back(std::move(*tool));
  }
  if (!settings.environment.empty()) {
    const auto registered = registered_environments(home_);
    if (!registered.contains(settings.environment)) {
      return missing_environment(
          fmt::format("this worker has no environment named {}", settings.environment),
          fmt::format("Register it there with `cufarm environment add {} DIR`.", settings.environment));
    }
    spec.environment = describe_environment(registered.at(settings.environment));
    return std::nullopt;
  }

  auto named = packages_for(settings);
  // A package for Python brings another interpreter, which wouldn't find the user's PyTorch.
  const auto brings_python = [](const std::string& package) {
    return package != kPyTorch && std::ranges::count(diagnosis::companions_of(package), "pip") > 0;
  };
  if (!context_.worker.user_path.empty() && std::ranges::count(named, kPyTorch) > 0 &&
      std::ranges::none_of(named, brings_python)) {
    const auto python = find_build_tool(context_, "python3");
    spec.pytorch = find_pytorch(python, spec.toolkit->version);
    if (spec.pytorch) std::erase(named, kPyTorch);
    if (spec.pytorch && python) spec.tools.push_back(*python);
  }
  return named.empty() ? std::nullopt : solve(named, spec);
}

bool Provisioner::may_install(const std::string& package) const {
  const auto name = package_name(package);
  const auto allows = [&](const std::string& pattern) { return text::matches_path(pattern, name); };
  return (policy_.automatic && diagnosis::is_known_package(name)) || std::ranges::any_of(policy_.packages, allows);
}

std::optional<Unavailable> Provisioner::solve(const Words& named, BuildSpec& spec) const {
  const auto toolkit = spec.toolkit->version;
  auto request = request_for(named, toolkit);
  request.prefix = environments_folder(home_) / os::sha256(text::join(request.packages, "\n")).substr(0, 16);
  request.stop = context_.stop;
  request.announce = [&](const std::string& size) {
    notify_(fmt::format("Installing {} from conda-forge{}", text::listed(named), size));
  };

  Words refused;
  for (const auto& package : named) {
    if (!conda::is_in_place(request.prefix) && !may_install(package)) refused.push_back(package_name(package));
  }
  if (!refused.empty()) {
    return missing_environment(
        fmt::format("the build needs {}, which this worker isn't allowed to install", text::listed(refused)),
        fmt::format("Give the worker, or `cufarm check`, --allow-packages {}. Or register an installation with `cufarm "
                    "environment add NAME DIR`, and set build.environment to that name.",
                    text::join(refused, ",")));
  }
  try {
    if (!conda::is_in_place(request.prefix)) {
      const auto lock = os::lock_file(request.prefix.string() + ".lock", true);
      if (!conda::is_in_place(request.prefix)) conda::create(request);
    }
  } catch (const conda::Unsolvable& problem) {
    return unsolved(named, toolkit, problem.what());
  }
  spec.environment = describe_environment(request.prefix);
  return std::nullopt;
}

bool Provisioner::owns(const Toolkit& toolkit) const {
  return toolkit.layout.root.parent_path() == toolkits_folder(home_) && conda::is_ours(toolkit.layout.root);
}

Words Provisioner::parts_of(const Toolkit& toolkit) const {
  if (!(policy_.automatic || policy_.components) || !owns(toolkit)) return {};
  const auto lock = os::lock_file(toolkit.layout.root.string() + ".lock", true);
  return conda::packages_in(toolkit.layout.root);
}

bool Provisioner::try_to_install(const Toolkit& toolkit, const std::string& package) const {
  if (!(policy_.automatic || policy_.components) || !owns(toolkit)) return false;
  Installer(home_, notify_, context_.stop).add_components(toolkit, {package}, {});
  return true;
}

std::string Provisioner::hint_for(const Toolkit& toolkit, const std::string& package) const {
  const auto name = component_name(package);
  const auto command = fmt::format("`cufarm toolkit install {} --with {}`", toolkit.version.name(), name);
  const auto lacks = fmt::format("The worker's CUDA {} lacks the optional part {}, so the project isn't at fault.",
                                 toolkit.version.name(), name);
  if (owns(toolkit)) return fmt::format("{} Run {} on the worker, or start it without --no-install.", lacks, command);
  const auto other =
      toolkit.version.major < 12 ? "" : fmt::format(", or run {} to use a toolkit of cufarm's own", command);
  return fmt::format(
      "{} cufarm doesn't change a toolkit that it didn't install: add the part as you installed the toolkit{}.", lacks,
      other);
}

}  // namespace cufarm::worker
