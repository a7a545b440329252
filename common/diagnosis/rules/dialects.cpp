// What nvcc defines or allows, and clang doesn't.

#include <fmt/core.h>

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
  static const Pattern device_launch(R"(reference to __global__ function '\w+' in __(?:global|device)__ function)"
                                     R"(|kernel launch from __device__ or __global__ function)");
  if (!device_launch.found_in(context.diagnostic.message) &&
      !(context.settings.by_clang && text::contains(context.code, "<<<") &&
        text::contains(context.text, "cudaPushCallConfiguration")))
    return std::nullopt;
  return Explanation{
      .kind = "nvcc-only",
      .subject = "device launch",
      .hint =
          "This clang can't launch a kernel from device code. Put the launch under `#ifdef __NVCC__`, or "
          "launch from the host.",
      .cascades = true};
}

}  // namespace

const Family kDialects = {nvcc_version, nvcc_feature};

}  // namespace cufarm::diagnosis::rules
