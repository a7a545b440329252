#include "common/matrix/toolchains.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "common/error.hpp"
#include "common/gpus.hpp"
#include "common/text.hpp"

namespace cufarm {
namespace {

void add_missing(std::vector<HostCompiler>& into, std::span<const HostCompiler> compilers) {
  for (const auto& compiler : compilers) {
    if (std::ranges::count(into, compiler.key(), &HostCompiler::key) == 0) into.push_back(compiler);
  }
}

/// Whether the matrix excludes every build of the toolkit with `choice`, or with any compiler if there is no choice.
bool wholly_excluded(const MatrixSettings& matrix, ToolkitVersion toolkit,
                     const std::optional<HostCompilerChoice>& choice) {
  const auto covers_choice = [&](const HostCompilerChoice& excluded) {
    return choice && excluded.family == choice->family && (!excluded.major || excluded.major == choice->major);
  };
  return std::ranges::any_of(matrix.exclude, [&](const BuildPattern& pattern) {
    return pattern.is_about_toolchains() &&
           (pattern.toolkits.empty() || std::ranges::count(pattern.toolkits, toolkit) != 0) &&
           (pattern.host_compilers.empty() || std::ranges::any_of(pattern.host_compilers, covers_choice));
  });
}

/// Pairs the toolkit with `choice`, or else with its default compiler. Nothing if the compiler is neither offered nor
/// known to be refused.
std::optional<OfferedToolchain> pair_with(const ToolkitOffer& toolkit,
                                          const std::optional<HostCompilerChoice>& choice) {
  for (const bool refused : {false, true}) {
    for (const auto& compiler : refused ? toolkit.refused_host_compilers : toolkit.host_compilers) {
      if (!choice || choice->matches(compiler)) return OfferedToolchain{toolkit, compiler, refused};
    }
  }
  const auto* release = find_release(toolkit.version);
  if (release != nullptr && choice && choice->family == "gcc" && choice->major > release->newest_gcc) {
    return OfferedToolchain{toolkit, {"gcc", std::to_string(*choice->major)}, true};
  }
  return std::nullopt;
}

void require_known_toolkits(std::span<const ToolkitVersion> asked, std::span<const ToolkitOffer> offers) {
  for (const auto version : asked) {
    if (find_release(version) != nullptr || std::ranges::count(offers, version, &ToolkitOffer::version) != 0) continue;
    std::set<ToolkitVersion> versions;
    for (const auto& offer : offers) versions.insert(offer.version);
    throw BadInput(fmt::format("CUDA {} is not a known toolkit release, and no worker has it{}", version.name(),
                               versions.empty() ? "" : ": the farm has " + text::listed(spelt(versions))));
  }
}

/// The toolchains of one compiler `choice` on one `version`, or on every toolkit that has such a compiler.
std::vector<OfferedToolchain> offered_toolchains(std::span<const ToolkitOffer> toolkits,
                                                 std::optional<ToolkitVersion> version,
                                                 const std::optional<HostCompilerChoice>& choice,
                                                 const CudaCompilerChoice& cuda) {
  std::vector<OfferedToolchain> found;
  for (const auto& toolkit : toolkits) {
    if (version && toolkit.version != *version) continue;
    const auto toolchain = pair_with(toolkit, choice);
    const auto cuda_compiler = toolkit.find(cuda);
    if (toolchain && cuda_compiler) found.emplace_back(*toolchain).cuda_compiler = *cuda_compiler;
  }
  return found;
}

/// The values that were named, or one empty value that stands for the axis's default.
template <class T>
std::vector<std::optional<T>> named_or_default(const std::vector<T>& values) {
  if (values.empty()) return {std::nullopt};
  return {values.begin(), values.end()};
}

auto identity_of(const OfferedToolchain& toolchain) {
  const auto& compiler = toolchain.host_compiler;
  return std::tuple(toolchain.toolkit.platform, toolchain.toolkit.version, compiler.family, compiler.major(),
                    !toolchain.cuda_compiler.compiler.is_default(), toolchain.cuda_compiler.compiler.key());
}

}  // namespace

std::vector<ToolkitOffer> merge_offers(std::span<const ToolkitOffer> offers) {
  std::vector<ToolkitOffer> ordered(offers.begin(), offers.end());
  std::ranges::stable_sort(ordered, std::greater{}, [](const ToolkitOffer& offer) {
    const auto first = offer.host_compilers.empty() ? HostCompiler{} : offer.host_compilers.front();
    return std::pair(first.family, first.major());
  });
  std::map<std::pair<std::string, ToolkitVersion>, ToolkitOffer> by_toolkit;
  for (const auto& offer : ordered) {
    auto& merged = by_toolkit.try_emplace({offer.platform, offer.version}, offer).first->second;
    add_missing(merged.host_compilers, offer.host_compilers);
    add_missing(merged.refused_host_compilers, offer.refused_host_compilers);
    for (const auto& each : offer.cuda_compilers) {
      if (std::ranges::count(merged.cuda_compilers, each) == 0) merged.cuda_compilers.push_back(each);
    }
  }
  std::vector<ToolkitOffer> merged;
  merged.reserve(by_toolkit.size());
  for (auto& [key, offer] : by_toolkit) merged.push_back(std::move(offer));
  return merged;
}

ToolchainSelection select_toolchains(const MatrixSettings& matrix, std::span<const ToolkitOffer> offers) {
  require_known_toolkits(matrix.toolkits, offers);
  const auto toolkits = merge_offers(offers);
  ToolchainSelection selection;
  for (const auto& version : named_or_default(matrix.toolkits)) {
    for (const auto& choice : named_or_default(matrix.host_compilers)) {
      if (version && wholly_excluded(matrix, *version, choice)) continue;
      for (const auto& named : named_or_default(matrix.cuda_compilers)) {
        const auto cuda = named.value_or(CudaCompilerChoice{});
        const auto found = offered_toolchains(toolkits, version, choice, cuda);
        selection.toolchains.insert(selection.toolchains.end(), found.begin(), found.end());
        if (found.empty())
          selection.waiting_for.push_back(worker_needed(version, {choice ? choice->name() : "", cuda.name()}));
      }
    }
  }
  auto& toolchains = selection.toolchains;
  std::ranges::sort(toolchains, {}, identity_of);
  toolchains.erase(std::ranges::unique(toolchains, {}, identity_of).begin(), toolchains.end());
  return selection;
}

std::optional<Toolchain> toolchain_for(const Toolchain& needed, std::span<const ToolkitOffer> offers) {
  const auto& wanted = needed.cuda_compiler;
  const auto choice = wanted.is_default() ? CudaCompilerChoice{} : CudaCompilerChoice{wanted.family, wanted.major()};
  for (const auto& offer : offers) {
    if (offer.platform != needed.platform || offer.version != needed.toolkit) continue;
    const auto host = std::ranges::find(offer.host_compilers, needed.host_compiler.key(), &HostCompiler::key);
    const auto cuda = offer.find(choice);
    if (host != offer.host_compilers.end() && cuda && !cuda->refusal)
      return Toolchain{needed.platform, needed.toolkit, *host, cuda->compiler};
  }
  return std::nullopt;
}

std::string worker_needed(std::optional<ToolkitVersion> toolkit, std::vector<std::string> compilers) {
  std::erase_if(compilers, [](const std::string& name) { return name.empty() || name == CudaCompilerId().key(); });
  compilers.insert(compilers.begin(), toolkit ? "CUDA " + toolkit->name() : "a CUDA toolkit");
  return "a worker with " + text::listed(compilers);
}

std::string worker_needed(const Toolchain& needed) {
  return worker_needed(needed.toolkit, {needed.host_compiler.key(), needed.cuda_compiler.key()});
}

std::optional<Finding> refusal_by_cuda_compiler(const OfferedToolchain& toolchain, std::optional<Sm> sm) {
  const auto& [compiler, sms, refusal] = toolchain.cuda_compiler;
  const auto toolkit = toolchain.toolkit.version.name();
  if (!refusal && (!sm || std::ranges::count(sms, *sm) > 0)) return std::nullopt;
  return make_finding("cuda-compiler", Severity::error,
                      refusal ? fmt::format("{} can't use CUDA {}: {}", compiler.key(), toolkit, *refusal)
                              : fmt::format("{} doesn't know sm_{}", compiler.key(), sm->name()),
                      fmt::format("A newer {} may.", compiler.family));
}

Finding refused_compiler(const OfferedToolchain& toolchain) {
  const auto& toolkit = toolchain.toolkit;
  const auto version = toolkit.version.name();
  const auto* release = find_release(toolkit.version);
  const auto accepted = to_strings(toolkit.host_compilers, &HostCompiler::key);

  auto hint = release != nullptr ? fmt::format("CUDA {} takes GCC up to {}. ", version, release->newest_gcc) : "";
  hint += accepted.empty() ? "Give it a compiler that it accepts: `cufarm toolkit add DIR --host-compiler CXX`."
                           : fmt::format("Use {} with it, or exclude this pair.", text::listed(accepted, "or"));
  return make_finding("host-compiler", Severity::error,
                      fmt::format("CUDA {} refuses {} as its host compiler", version, toolchain.host_compiler.key()),
                      hint);
}

}  // namespace cufarm
