#include "common/status/nvcc_only.hpp"

#include <algorithm>

#include "common/diagnosis/pattern.hpp"
#include "common/text.hpp"

namespace cufarm::status {

std::optional<Finding> written_for_nvcc(const BuildTrace& trace) {
  using diagnosis::Pattern;
  if (trace.cuda_compiler.is_default()) return std::nullopt;
  const auto finding = [](const std::string& why) {
    return make_finding("nvcc-only", Severity::error, "the build is written for nvcc alone: " + why,
                        "To build with clang too, use CMake's CUDA language, and give nvcc's options only to it, with "
                        "$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>. Or leave this compiler out of the matrix.");
  };
  if (trace.calls.by_nvcc > 0) return finding("it calls nvcc");
  if (!trace.failed()) return std::nullopt;

  // Errors of clang's driver are about its options. It takes -lineinfo for a library, and a value for a file.
  static const Pattern refused_option(
      R"((?m)(?:clang[-+\d]*: error: |^error: |ld: )((?:unknown (?:argument|warning option)|unsupported (?:option|argument))"
      R"(|invalid (?:integral )?(?:value|argument)|argument unused|language not recognized)[^\n]*)"
      R"(|no such file or directory: '[^'./]*'|cannot find -lineinfo))");
  // Apart from a few, nvcc has no option that is spelt as these are.
  static const Pattern of_clang(R"('-(?:f|m|std|-cuda|-offload|Xclang|Xcuda|Xarch))");
  static const Pattern of_nvcc(R"('-(?:fmad|ftz|forward-|fatbin|maxrreg))");
  for (const auto& message : refused_option.each(trace.output)) {
    if (!of_clang.found_in(message) || of_nvcc.found_in(message)) return finding("clang says " + message);
  }

  static const Pattern asks_for_compiler(R"(CUDA_COMPILER_ID|\b__NVCC__\b)");
  for (const auto& error : trace.errors) {
    const bool is_check = error.tool == diagnosis::Tool::build_system || text::contains(error.code, "#");
    if (is_check && !error.conditions.empty() && asks_for_compiler.found_in(error.conditions.back()))
      return finding("it stops with: " + error.message);
  }
  return std::nullopt;
}

}  // namespace cufarm::status
