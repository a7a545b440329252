// What nvcc defines or allows, and clang doesn't.

#include <fmt/core.h>

#include "common/diagnosis/rules/advice.hpp"
#include "common/diagnosis/rules/rules.hpp"
#include "common/text.hpp"

namespace cufarm::diagnosis::rules {
namespace {

const Pattern kNvccVersion(R"(\b(__CUDACC_VER_(?:MAJOR|MINOR|BUILD)__)\b)");

Explanation instead_of_version(const std::string& macro) {
  return {.kind = "nvcc-only",
          .subject = macro,
          .hint = fmt::format(
              "Only nvcc defines {}, so in an #if clang takes it for 0. Both define CUDART_VERSION, which is "
              "12090 for CUDA 12.9: write `(CUDART_VERSION / 1000)` for the major version, and "
              "`(CUDART_VERSION % 1000 / 10)` for the minor.",
              macro),
          .cascades = true};
}

/// The name is undeclared, or has put the line into a branch that is meant for an old toolkit.
RuleResult nvcc_version(const DiagnosticContext& context) {
  const bool is_undeclared = context.is(ErrorCategory::undeclared);
  if (const auto macro = kNvccVersion.first(context.parsed.name); macro && is_undeclared)
    return instead_of_version(*macro);
  if (!context.settings.by_clang || !context.location) return std::nullopt;
  if (const auto macro = kNvccVersion.first(text::join(context.guard.conditions, " ")))
    return instead_of_version(*macro);
  // Or it has hidden the declaration.
  for (const auto& path : is_undeclared ? context.evidence.sources() : std::span<const std::string>()) {
    const auto* file = context.evidence.project_file(path);
    for (const int line : file != nullptr ? file->lines_with(context.parsed.name) : std::vector<int>()) {
      if (const auto macro = kNvccVersion.first(text::join(file->guard_at(line).conditions, " ")))
        return instead_of_version(*macro);
    }
  }
  return std::nullopt;
}

RuleResult nvcc_feature(const DiagnosticContext& context) {
  static const Pattern device_launch(R"(reference to __global__ function '\w+' in __(?:global|device)__ function)");
  if (!device_launch.found_in(context.diagnostic.message)) return std::nullopt;
  return Explanation{
      .kind = "nvcc-only",
      .subject = "device launch",
      .hint =
          "This clang can't launch a kernel from device code. Put the launch under `#ifdef __NVCC__`, or "
          "launch from the host.",
      .cascades = true};
}

/// clang declares each intrinsic for every target, and refuses only its use.
RuleResult declared_everywhere(const DiagnosticContext& context) {
  static const Pattern warp_function(
      R"(Cannot select: intrinsic %llvm\.nvvm\.(?:shfl\.(?:up|down|bfly|idx)|vote\.(?:all|any|ballot)))");
  constexpr int kVolta = 70;
  if (warp_function.found_in(context.diagnostic.message)) {
    auto result =
        advice::removed_for_arch("A warp function without _sync", kVolta, "its _sync form, with a mask of the lanes");
    result.search_words = {"__shfl", "__shfl_up", "__shfl_down", "__shfl_xor", "__any", "__all", "__ballot"};
    return result;
  }
  const bool is_guarded = text::contains(text::join(context.guard.conditions, " "), "__CUDA_ARCH__");
  const auto& name = context.parsed.name;
  if (!context.settings.by_clang || !is_guarded || !context.is(ErrorCategory::redefinition) ||
      !name.starts_with("atomic") || context.clashes_within_project() || context.settings.targets.empty() ||
      context.settings.targets.front().number >= 60)
    return std::nullopt;
  return Explanation{
      .kind = "nvcc-only",
      .hint = fmt::format(
          "clang declares {} for every target, so a guard doesn't make room for yours. Give it another name.", name)};
}

}  // namespace

const Family kDialects = {nvcc_version, nvcc_feature, declared_everywhere};

}  // namespace cufarm::diagnosis::rules
